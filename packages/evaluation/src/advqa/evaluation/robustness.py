"""Clean and attacked scores of the same questions."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from itertools import chain
from statistics import fmean
from typing import Any

from advqa.core import Example
from advqa.core.attack_set import CLEAN, WORST, adversary_of
from advqa.core.predictions import Prediction
from advqa.evaluation.scores import QuestionScore, Scorecard, Scores, paired, worst_rows
from advqa.evaluation.scoring import mostly_unspaced, score
from advqa.evaluation.statistics import Difference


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
        return sum(question.exact > 0 for question in self.clean.questions)

    def fooled(self) -> list[tuple[str, str]]:
        """Of `score_rightness`: (question id, variant id) wherever a right answer turned wrong."""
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

    def summary(self) -> dict[str, Any]:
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
    if not variants and mostly_unspaced(examples):
        by_characters = _with_answered(score(examples, predictions), answered)
        return Robustness(by_characters, by_characters, 0.0, {})
    effects = {}
    for name, attacked in variants.items():
        parents = [originals[id] for id in dict.fromkeys(str(e.parent_id) for e in attacked)]
        effects[name] = AttackEffect(
            score(parents, predictions),
            score([*parents, *attacked], predictions, "addsent"),
            len(parents) / len(originals),
        )
    every = [example for attacked in variants.values() for example in attacked]
    robust = score([*originals.values(), *every], predictions, "addsent")
    if attack_signature:
        robust = replace(robust, signature={**robust.signature, "attack_version": attack_signature})
    coverage = len({example.parent_id for example in every}) / len(originals)
    clean = score(list(originals.values()), predictions)
    clean, robust = _with_answered(clean, answered), _with_answered(robust, answered)
    return Robustness(clean, robust, coverage, effects)


def score_rightness(examples: Sequence[Example], right: Mapping[str, bool]) -> Robustness:
    """The like of `score_robustness`, where a row that is `right` scores 100 and any other 0."""
    originals = {e.id: e for e in examples if e.parent_id is None and e.labelled}
    rows = defaultdict(list)
    for example in examples:
        if parent := originals.get(example.parent_id or example.id):
            value, answerable = 100.0 * right[example.id], parent.label == "answerable"
            row = QuestionScore(parent.id, example.id, parent.passage_id, value, value, answerable)
            rows[adversary_of(example) if example.parent_id else CLEAN].append(row)
    clean = worst_rows(rows.pop(CLEAN))
    effects = {}
    for name, own in rows.items():
        parents = clean.subset(row.id for row in own)
        effects[name] = AttackEffect(parents, worst_rows(own), parents.total / clean.total)
    attacked = {row.id: row for row in worst_rows(chain(*rows.values())).questions}
    robust = Scores(tuple(attacked.get(row.id, row) for row in clean.questions), {})
    return Robustness(clean, robust, len(attacked) / clean.total, effects)


def _with_answered(scores: Scores, answered: set[str]) -> Scores:
    given = [question.row_id in answered for question in scores.answerable().questions]
    return replace(scores, extra={**scores.extra, "answered": fmean(given)}) if given else scores
