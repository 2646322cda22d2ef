"""Questions on which an answer turned wrong, or changed, ready to be shown."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from itertools import pairwise, zip_longest
from typing import Any

from advqa.core import Example, Span
from advqa.core.attack_set import CLEAN
from advqa.core.example import SEPARATOR
from advqa.core.predictions import Prediction
from advqa.evaluation.audits.audit import Audit
from advqa.evaluation.rightness import is_right
from advqa.evaluation.robustness import AttackEffect
from advqa.evaluation.scoring import in_inserted_text

MARGIN = 200  # Characters shown around a highlight; the rest of a long passage is left out.
ADDED_MARGIN = 60  # In a passage that the attack added.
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
        return in_inserted_text(self.variant, self.fooled)

    @property
    def gold(self) -> str:
        """The accepted answer by which `clean` is right; empty where there is none."""
        golds, text = self.variant.gold_texts, self.clean.text
        return min(golds, key=lambda gold: (gold != text, not is_right(text, [gold])), default="")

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
        matched = sorted(variant.answers, key=lambda answer: answer.text != self.gold)
        marks += [(answer.span, "gold") for answer in matched[:1]]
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
                pieces.append((text if names else shortened(text, margin), names))
            title = f"Passage {number}, added" if added else f"Passage {number}"
            shown.append((title if variant.passages else "", pieces))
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


def shortened(text: str, margin: int) -> str:
    """A long text's two ends, each of up to `margin` characters and cut between words."""
    if len(text) <= 3 * margin:
        return text
    return f"{text[:margin].rsplit(' ', 1)[0]} […] {text[-margin:].split(' ', 1)[-1]}"


def fooled_groups(audit: Audit) -> list[Group]:
    """Right answers that an attack turned wrong or, without labels, answers that it changed.

    The adversary that does so most often leads.
    """
    answers = audit.predictions
    return _groups(audit, audit.rightness.adversaries, lambda a, b: (answers[a], answers[b]))


def lost_groups(first: Audit, second: Audit) -> list[Group]:
    """Questions that the first model answers right and the second wrong: clean, then attacked."""
    before, after = first.rightness, second.rightness
    lost = {CLEAN: AttackEffect(before.clean, after.clean, 1.0)}
    for name, effect in before.adversaries.items():
        lost[name] = AttackEffect(effect.attacked, after.adversaries[name].attacked, 1.0)
    groups = _groups(first, lost, lambda _, b: (first.predictions[b], second.predictions[b]))
    return sorted(groups, key=lambda group: group.name != CLEAN)


def fooled_cases(audit: Audit) -> list[Case]:
    """Those of `fooled_groups`, from each group in turn."""
    turns = zip_longest(*(group.cases for group in fooled_groups(audit)))
    return [case for turn in turns for case in turn if case]


def before_and_after(base: Audit, hardened: Audit) -> list[Case]:
    """The base model's fooled cases, each with the hardened model's answer."""
    answers = hardened.predictions
    return [
        replace(case, hardened=answers[case.variant.id], repaired=hardened.right[case.variant.id])
        for case in fooled_cases(base)
    ]


def _groups(
    audit: Audit,
    effects: Mapping[str, AttackEffect],
    answers: Callable[[str, str], tuple[Prediction, Prediction]],
) -> list[Group]:
    """Those that have cases. `answers` gives the two for a question's id and its variant's."""
    rows, groups = {example.id: example for example in audit.scorable}, []
    for name, effect in effects.items():
        if cases := [Case(rows[a], rows[b], *answers(a, b)) for a, b in effect.fooled()]:
            cases.sort(key=lambda case: -(case.fooled.confidence or 0))
            groups.append(Group(name, cases, effect.right_before))
    return sorted(groups, key=lambda group: -len(group.cases) / group.out_of)
