"""Clean and attacked scores of the same questions: in F1, in right answers, or in steady ones."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from statistics import fmean
from typing import Any

from advqa.core import Example
from advqa.core.attack_set import CLEAN, WORST, AttackSet, adversary_of, labelled_rows, originals
from advqa.core.predictions import Prediction
from advqa.evaluation.scores import Scorecard, Scores, compare
from advqa.evaluation.scoring import score, score_rows, worst_variants
from advqa.evaluation.statistics import Difference

ALIKE_F1 = 50.0


@dataclass(frozen=True)
class AttackEffect:
    """The effect of an adversary or a family, on only the questions that it could attack."""

    clean: Scores
    attacked: Scores
    coverage: float

    @cached_property
    def change(self) -> Difference:
        return compare(self.clean, self.attacked)

    @property
    def right_before(self) -> int:
        return sum(question.exact > 0 for question in self.clean.questions)

    def fooled(self) -> list[tuple[str, str]]:
        """(question id, variant id) wherever an exact answer is exact no more."""
        right = {q.id for q in self.clean.questions if q.exact}
        return [(q.id, q.row_id) for q in self.attacked.questions if q.id in right and not q.exact]

    def right_summary(self) -> dict[str, Any]:
        right, fooled = self.right_before, len(self.fooled())
        return {
            "clean_right": self.clean.exact,
            "attacked_right": self.attacked.exact,
            "right_before": right,
            "fooled": fooled,
            "success_rate": fooled / right if right else None,
        }

    @property
    def replaced(self) -> int:
        """How many answers have little in common with their reference."""
        return sum(question.f1 < ALIKE_F1 for question in self.attacked.questions)

    def change_summary(self) -> dict[str, Any]:
        changed, total = len(self.fooled()), self.attacked.total
        same = self.attacked.interval("exact") if total else None
        return {
            "questions": total,
            "coverage": self.coverage,
            "changed": changed,
            "replaced": self.replaced,
            "change_rate": changed / total if total else None,
            "change_interval": same and {"low": 1 - same.high / 100, "high": 1 - same.low / 100},
        }

    def summary(self) -> dict[str, Any]:
        return {
            "questions": self.attacked.total,
            "coverage": self.coverage,
            "clean_f1": self.clean.f1,
            "attacked_f1": self.attacked.f1,
            "clean_exact": self.clean.exact,
            "attacked_exact": self.attacked.exact,
            "attacked_interval": asdict(self.attacked.interval()),
            "change": asdict(self.change),
            **self.attacked.answerability(),
            **{f"clean_{key}": value for key, value in self.clean.answerability().items()},
        }


@dataclass(frozen=True)
class Robustness:
    """`robust` gives each question its worst variant's score, or its clean one if it has none.

    `worst` is the effect of all attacks together, on only the questions that have a variant.
    """

    clean: Scores
    robust: Scores
    worst: AttackEffect
    adversaries: dict[str, AttackEffect]
    families: dict[str, AttackEffect]

    @classmethod
    def of(cls, attacks: AttackSet, rows: Scores) -> "Robustness":
        """`rows` has each example's own score."""
        clean = rows.subset(example.id for example in originals(attacks.examples))

        def effect(variants: Sequence[Example]) -> AttackEffect:
            parents = clean.subset(str(variant.parent_id) for variant in variants)
            coverage = parents.total / clean.total
            return AttackEffect(parents, worst_variants(rows, variants), coverage)

        adversaries, families = defaultdict(list), defaultdict(list)
        for variant in attacks.variants:
            adversaries[adversary_of(variant)].append(variant)
            families[attacks.family(adversary_of(variant))].append(variant)
        each = ({name: effect(own) for name, own in by.items()} for by in (adversaries, families))
        return cls(clean, worst_variants(rows, attacks.examples), effect(attacks.variants), *each)

    @property
    def coverage(self) -> float:
        return self.worst.coverage

    @property
    def scorecard(self) -> Scorecard:
        return {CLEAN: self.clean, WORST: self.robust}

    def summary(self) -> dict[str, Any]:
        return {
            "clean_f1": self.clean.f1,
            "robust_f1": self.robust.f1,
            "coverage": self.coverage,
            "attacked_f1": self.worst.attacked.f1 if self.coverage else None,
            "clean": self.clean.summary(),
            "robust": self.robust.summary(),
            "adversaries": {name: effect.summary() for name, effect in self.adversaries.items()},
        }


def score_robustness(
    examples: Sequence[Example],
    predictions: Iterable[Prediction],
    attack_signature: str = "",
    families: Mapping[str, str] | None = None,
) -> Robustness:
    """Score originals and their attacked variants, given together.

    Data in a script without spaces, such as Chinese, is scored by characters.
    """
    attacks = AttackSet(labelled_rows(examples), families=families or {})
    given = {prediction.id: prediction for prediction in predictions}
    clean = score(originals(attacks.examples), given.values())
    rows = score_rows(attacks.examples, given, "addsent")
    if attack_signature:
        rows = replace(rows, signature={**rows.signature, "attack_version": attack_signature})
    found = Robustness.of(attacks, rows)
    return replace(found, clean=_answered(clean, given), robust=_answered(found.robust, given))


def _answered(scores: Scores, given: Mapping[str, Prediction]) -> Scores:
    rows = [question.row_id for question in scores.answerable().questions]
    said = [id in given and bool(given[id].text) for id in rows]
    return replace(scores, extra={**scores.extra, "answered": fmean(said)}) if said else scores
