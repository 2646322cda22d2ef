"""Clean and attacked scores of the same questions."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from statistics import fmean
from typing import Any

from advqa.core import Example
from advqa.core.attack_set import CLEAN, WORST
from advqa.core.predictions import Prediction
from advqa.evaluation.scores import Scorecard, Scores, paired
from advqa.evaluation.scoring import mostly_unspaced, score
from advqa.evaluation.statistics import Difference

RIGHT_F1 = 50.0  # An answer with at least this F1 counts as right in success rates.


@dataclass(frozen=True)
class AttackEffect:
    """One adversary's effect, on only the questions that it could attack."""

    clean: Scores
    attacked: Scores
    coverage: float

    @cached_property
    def change(self) -> Difference:
        return paired(self.clean, self.attacked)

    @property
    def right_before(self) -> int:
        return sum(question.f1 >= RIGHT_F1 for question in self.clean.questions)

    def fooled(self) -> list[tuple[str, str]]:
        """(question id, variant id) wherever a right answer turned wrong."""
        right = {q.id for q in self.clean.questions if q.f1 >= RIGHT_F1}
        wrong = (q for q in self.attacked.questions if q.f1 < RIGHT_F1)
        return [(q.id, q.row_id) for q in wrong if q.id in right]

    def summary(self) -> dict[str, Any]:
        right, fooled = self.right_before, len(self.fooled())
        parts = {key: value for key, value in self.attacked.extra.items() if "Ans_" in key}
        return {
            "questions": self.attacked.total,
            "coverage": self.coverage,
            "clean_f1": self.clean.f1,
            "attacked_f1": self.attacked.f1,
            "clean_exact": self.clean.exact,
            "attacked_exact": self.attacked.exact,
            "attacked_interval": asdict(self.attacked.interval()),
            "change": asdict(self.change),
            "right_before": right,
            "fooled": fooled,
            "success_rate": fooled / right if right else None,
            **parts,
            **{f"clean_{key}": value for key, value in self.clean.extra.items() if key in parts},
        }


@dataclass(frozen=True)
class Robustness:
    """`robust` gives each question its worst variant's score, or its clean one if it has none."""

    clean: Scores
    robust: Scores
    coverage: float
    adversaries: dict[str, AttackEffect]

    @property
    def scorecard(self) -> Scorecard:
        return {CLEAN: self.clean, WORST: self.robust}

    @property
    def attacked(self) -> Scores:
        """`robust`, on only the questions that have a variant."""
        return self.robust.subset(q.id for q in self.robust.questions if q.row_id != q.id)

    def summary(self) -> dict[str, Any]:
        return {
            "clean_f1": self.clean.f1,
            "robust_f1": self.robust.f1,
            "coverage": self.coverage,
            "attacked_f1": self.attacked.f1 if self.coverage else None,
            "clean": self.clean.summary(),
            "robust": self.robust.summary(),
            "adversaries": {name: effect.summary() for name, effect in self.adversaries.items()},
        }


def score_robustness(
    examples: Sequence[Example], predictions: Iterable[Prediction], attack_signature: str = ""
) -> Robustness:
    """Score originals and their attacked variants, given together.

    Data in a script without spaces, such as Chinese, is scored by characters.
    """
    predictions = list(predictions)
    answered = {prediction.id for prediction in predictions if prediction.text}
    originals = {e.id: e for e in examples if e.parent_id is None and e.labelled}
    variants = defaultdict(list)
    for example in examples:
        if example.parent_id in originals:
            variants[example.adversary or "given"].append(example)
    unspaced = mostly_unspaced(examples)
    plain = "characters" if unspaced else "squad"
    if not variants and unspaced:
        by_characters = _with_answered(score(examples, predictions, plain), answered)
        return Robustness(by_characters, by_characters, 0.0, {})
    effects = {}
    for name, attacked in variants.items():
        parents = [originals[id] for id in dict.fromkeys(str(e.parent_id) for e in attacked)]
        effects[name] = AttackEffect(
            score(parents, predictions, plain),
            score([*parents, *attacked], predictions, "addsent", by_characters=unspaced),
            len(parents) / len(originals),
        )
    every = [example for attacked in variants.values() for example in attacked]
    robust = score([*originals.values(), *every], predictions, "addsent", by_characters=unspaced)
    if attack_signature:
        robust = replace(robust, signature={**robust.signature, "attack_version": attack_signature})
    coverage = len({example.parent_id for example in every}) / len(originals)
    clean = score(list(originals.values()), predictions, plain)
    clean, robust = _with_answered(clean, answered), _with_answered(robust, answered)
    return Robustness(clean, robust, coverage, effects)


def _with_answered(scores: Scores, answered: set[str]) -> Scores:
    given = [question.row_id in answered for question in scores.answerable().questions]
    return replace(scores, extra={**scores.extra, "answered": fmean(given)}) if given else scores
