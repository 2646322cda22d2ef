"""Two audits, question by question: for `compare` and for the gate's baseline."""

from collections import defaultdict
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, replace
from typing import Any

from advqa.core import Example
from advqa.core.attack_set import CLEAN, WORST, AttackSet, adversary_of, originals
from advqa.core.errors import require
from advqa.evaluation.audits.audit import Audit
from advqa.evaluation.comparison import Comparison, Contrast

DIFFERENT = "its variants differ"
Rows = Sequence[Example]
TITLES = {CLEAN: "clean questions", WORST: "worst of all"}


@dataclass(frozen=True)
class AuditComparison:
    """The second audit minus the first, on the rows that both answered.

    Attributes:
        comparisons: By measure. The first decides: right answers, or unchanged ones.
        failed: The rows whose call failed in either.
        left_out: Why each adversary that is not compared is not.
        missing: The first audit's adversaries that are left out, or have no variant in a sample.
        right_before: The rows that the first audit got right.
    """

    comparisons: Mapping[str, Comparison]
    questions: int
    failed: int
    left_out: Mapping[str, str]
    missing: Sequence[str]
    right_before: Set[str]

    @property
    def deciding(self) -> Comparison:
        return next(iter(self.comparisons.values()))

    def rows(self) -> list[tuple[str, Contrast]]:
        """The contrasts that decide, each with its title."""
        return [
            (f"{TITLES.get(name, name)}{', answerable' if answerable else ''}", contrast)
            for (name, answerable), contrast in self.deciding.contrasts.items()
        ]

    @property
    def caveat(self) -> str:
        if not any(contrast.loss and contrast.few_passages for _, contrast in self.rows()):
            return ""
        return (
            "With so few passages no p could reach 0.05, so a looser test found the loss. It may "
            "be chance: add questions on more passages."
        )

    def summary(self) -> dict[str, Any]:
        """docs/audit.md has the keys."""
        parts: dict[str, dict[str, Any]] = defaultdict(dict)
        for measure, comparison in self.comparisons.items():
            for (name, answerable), its in comparison.contrasts.items():
                judged = {key: getattr(its, key) for key in ("adjusted_p", "few_passages", "loss")}
                found = its.summary() | judged
                parts[name][f"answerable_{measure}" if answerable else measure] = found
        whole = {"clean": parts.pop(CLEAN, None), "robust": parts.pop(WORST, None)}
        return {
            "questions": self.questions,
            "failed": self.failed,
            "left_out": self.left_out,
            "families": dict(parts),
            **{key: part for key, part in whole.items() if part},
            "caveat": self.caveat,
        }


def in_common(first: Rows, second: Rows) -> tuple[list[Example], dict[str, str]]:
    """The shared rows, and why each other adversary is left out. One audit may be a sample."""
    mine, theirs = ({(e.id, e.content_digest) for e in originals(rows)} for rows in (first, second))
    require(
        mine <= theirs or theirs <= mine,
        f"the audits are not comparable: they have {len(mine):,} and {len(theirs):,} questions, "
        f"and share {len(mine & theirs):,}. Replay the attacks.jsonl of one for the other",
    )
    ids = {id for id, _ in mine & theirs}
    before: dict[str, set[tuple[str, str]]] = defaultdict(set)
    after: dict[str, set[tuple[str, str]]] = defaultdict(set)
    for variants, rows in ((before, first), (after, second)):
        for example in rows:
            if example.parent_id in ids:
                variants[adversary_of(example)].add((example.id, example.content_digest))
    left_out = {
        name: DIFFERENT if name in before and name in after else "only one audit has it"
        for name in before | after
        if before.get(name) != after.get(name)
    }
    asked = (e for e in first if (e.parent_id or e.id) in ids)
    return [e for e in asked if not (e.parent_id and adversary_of(e) in left_out)], left_out


def compare_audits(first: Audit, second: Audit) -> AuditComparison:
    """Both are scored anew from their answers, so audits of any two releases compare."""
    require(first.labelled == second.labelled, "the audits are not comparable: one has no labels")
    shared, left_out = in_common(first.examples, second.examples)
    families = {**second.attacks.families, **first.attacks.families}
    both = first.predictions.keys() & second.predictions.keys()
    sides = [{id: audit.predictions[id] for id in both} for audit in (first, second)]
    # Offsets show mistakes that text hides, so they count only where both have them.
    for id in both:
        if any(side[id].text and side[id].start is None for side in sides):
            for side in sides:
                side[id] = replace(side[id], start=None, end=None, passage=None)
    before, after = (
        Audit(AttackSet(shared, families=families), side, second.judge) for side in sides
    )
    asked = [e for e in originals(before.scorable) if e.labelled or not before.labelled]
    require(asked, "the audits are not comparable: no question was answered in both")
    comparisons = {
        name: Comparison([card], [after.scorecards[name]], "f1" if name == "f1" else "exact")
        for name, card in before.scorecards.items()
    }
    measured = {adversary_of(example) for example in shared if example.parent_id}
    missing = sorted(set(map(adversary_of, first.attacks.variants)) - measured)
    right = {id for id, is_right in before.right.items() if is_right}
    return AuditComparison(comparisons, len(asked), before.failed, left_out, missing, right)
