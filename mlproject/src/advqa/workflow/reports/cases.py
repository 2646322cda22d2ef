"""Questions on which an answer turned wrong, or changed, ready to be shown."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from itertools import pairwise, zip_longest
from typing import Any, TypeVar

from advqa.core import Example, Span
from advqa.core.example import SEPARATOR
from advqa.core.predictions import Prediction
from advqa.evaluation import Scores, score, score_robustness
from advqa.evaluation.robustness import RIGHT_F1, AttackEffect
from advqa.evaluation.scoring import in_inserted_text
from advqa.evaluation.stability import score_stability
from advqa.workflow.reports.wording import CLEAN

MARGIN = 200  # Characters shown around a highlight; the rest of a long passage is left out.
ADDED_MARGIN = 60  # In a passage that the attack added.
Item = TypeVar("Item", Example, Prediction)
Piece = tuple[str, list[str]]
"""Text with its marks: `edit`, `gold` and `wrong`."""


@dataclass(frozen=True)
class Case:
    """A right answer, `clean`, and the wrong one that took its place, `fooled`.

    The first is to the original, or is another model's to the same variant. `hardened` is the
    hardened model's answer to the variant, beside the base model's two.
    """

    original: Example
    variant: Example
    clean: Prediction
    fooled: Prediction
    hardened: Prediction | None = None
    repaired: bool = False

    @property
    def from_inserted_text(self) -> bool:
        """The wrong answer's place, which scores zero whatever its words."""
        wrong = self.fooled
        return in_inserted_text(self.variant, wrong.start, wrong.end, wrong.passage)

    def row(self) -> dict[str, Any]:
        row = {
            "id": self.variant.id,
            "adversary": self.variant.adversary,
            "question": self.variant.question,
            "passage": "".join(text for text, _ in self.pieces()),
            "gold": " | ".join(dict.fromkeys(self.variant.gold_texts)),
            "clean_answer": self.clean.text,
            "attacked_answer": self.fooled.text,
        }
        return row | ({"hardened_answer": self.hardened.text} if self.hardened else {})

    def pieces(self) -> list[Piece]:
        """Those of all passages, with a blank line between two."""
        return [piece for _, own in self.passages() for piece in ((SEPARATOR, []), *own)][1:]

    def passages(self) -> list[tuple[str, list[Piece]]]:
        """Each attacked passage in pieces, with a title where there are several."""
        variant = self.variant
        edits = variant.inserted + variant.changed
        marks = [(span, "edit") for span in edits]
        marks += [(answer.span, "gold") for answer in variant.answers[:1]]
        if self.fooled.start is not None and self.fooled.end is not None:
            place = self.fooled.passage, self.fooled.start, self.fooled.end
            marks.append((variant.context_span(*place), "wrong"))
        edges = {place for span, _ in marks for place in (span.start, span.end)}
        shown = []
        for number, bound in enumerate(variant.passages or [Span(0, len(variant.context))], 1):
            inside = {bound.start, bound.end, *(p for p in edges if bound.start < p < bound.end)}
            added = bool(variant.passages) and any(span.contains(bound) for span in edits)
            own = [mark for mark in marks if not (added and mark[1] == "edit")]
            pieces, margin = [], ADDED_MARGIN if added else MARGIN
            for start, end in pairwise(sorted(inside)):
                text = variant.context[start:end]
                names = [name for span, name in own if span.overlaps(Span(start, end))]
                if not names and len(text) > 3 * margin:
                    text = f"{text[:margin]} […] {text[-margin:]}"
                pieces.append((text, names))
            title = f"Passage {number}" + ", added" * added if variant.passages else ""
            shown.append((title, pieces))
        return shown

    def question(self) -> list[tuple[str, bool]]:
        """The attacked question in words and blanks, each with whether the attack changed it."""
        old, new = (re.split(r"(\s+)", e.question) for e in (self.original, self.variant))
        runs = SequenceMatcher(None, old, new).get_opcodes()
        return [("".join(new[start:end]), kind != "equal") for kind, _, _, start, end in runs]


@dataclass(frozen=True)
class Group:
    """One adversary's cases, the most confident mistakes first, `out_of` all that could be one."""

    name: str
    cases: list[Case]
    out_of: int


def fooled_groups(examples: Sequence[Example], predictions: Sequence[Prediction]) -> list[Group]:
    """Right answers that an attack turned wrong. The adversary that does so most often leads."""
    rows, answers = _by_id(examples), _by_id(predictions)
    effects = score_robustness(examples, predictions).adversaries
    return _worst_first(
        Group(
            name,
            [Case(rows[a], rows[b], answers[a], answers[b]) for a, b in effect.fooled()],
            _right(effect.clean),
        )
        for name, effect in effects.items()
    )


def changed_groups(examples: Sequence[Example], predictions: Sequence[Prediction]) -> list[Group]:
    """Like `fooled_groups`, where there are no labels: the answers that an attack changed."""
    rows, answers, groups = _by_id(examples), _by_id(predictions), []
    for name, scores in score_stability(examples, predictions).adversaries.items():
        changed = [(q.id, q.row_id) for q in scores.questions if not q.exact]
        cases = [Case(rows[a], rows[b], answers[a], answers[b]) for a, b in changed]
        groups.append(Group(name, cases, scores.total))
    return _worst_first(groups)


def lost_groups(
    examples: Sequence[Example], first: Sequence[Prediction], second: Sequence[Prediction]
) -> list[Group]:
    """Questions that the first model answers right and the second wrong: clean, then attacked."""
    rows, right, wrong = _by_id(examples), _by_id(first), _by_id(second)
    before, after = (score_robustness(examples, answers) for answers in (first, second))
    pairs = {CLEAN: (before.clean, after.clean)}
    pairs |= {n: (e.attacked, after.adversaries[n].attacked) for n, e in before.adversaries.items()}
    groups = []
    for name, (old, new) in pairs.items():
        lost = AttackEffect(old, new, 1.0).fooled()
        cases = [Case(rows[a], rows[b], right[b], wrong[b]) for a, b in lost]
        groups.append(Group(name, cases, _right(old)))
    return sorted(_worst_first(groups), key=lambda group: group.name != CLEAN)


def fooled_cases(examples: Sequence[Example], predictions: Sequence[Prediction]) -> list[Case]:
    return _in_turns(fooled_groups(examples, predictions))


def changed_cases(examples: Sequence[Example], predictions: Sequence[Prediction]) -> list[Case]:
    return _in_turns(changed_groups(examples, predictions))


def before_and_after(
    examples: Sequence[Example], base: Sequence[Prediction], hardened: Iterable[Prediction]
) -> list[Case]:
    """The base model's fooled cases, each with the hardened model's answer."""
    answers = {prediction.id: prediction for prediction in hardened}
    scores = score(examples, answers.values(), "positional")
    right = {q.id for q in scores.questions if q.f1 >= RIGHT_F1}
    return [
        replace(case, hardened=answers[case.variant.id], repaired=case.variant.id in right)
        for case in fooled_cases(examples, base)
    ]


def _by_id(items: Iterable[Item]) -> dict[str, Item]:
    return {item.id: item for item in items}


def _right(scores: Scores) -> int:
    return sum(question.f1 >= RIGHT_F1 for question in scores.questions)


def _worst_first(groups: Iterable[Group]) -> list[Group]:
    """Those that have cases."""
    found = [
        replace(group, cases=sorted(group.cases, key=lambda case: -(case.fooled.confidence or 0)))
        for group in groups
        if group.cases
    ]
    return sorted(found, key=lambda group: -len(group.cases) / group.out_of)


def _in_turns(groups: Iterable[Group]) -> list[Case]:
    return [case for turn in zip_longest(*(g.cases for g in groups)) for case in turn if case]
