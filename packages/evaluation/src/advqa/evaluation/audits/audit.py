"""One answerer's answers and scores on one attack set."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import Any, Literal

from advqa.core import Example, write_examples
from advqa.core.attack_set import CLEAN, WORST, AttackSet, adversary_of, labelled_rows, originals
from advqa.core.errors import require
from advqa.core.predictions import Prediction, read_predictions, write_predictions
from advqa.core.reading import load
from advqa.core.storage import read_stored, remove
from advqa.evaluation.confidence import Confidence, confidence_summary
from advqa.evaluation.matching import overlap
from advqa.evaluation.rightness import Judge, is_right_prediction
from advqa.evaluation.robustness import AttackEffect, Robustness, score_robustness
from advqa.evaluation.scores import Scorecard, Scores
from advqa.evaluation.scoring import question_score
from advqa.evaluation.systems.calls import Failed
from advqa.reader import Reader

FORMAT = 1
ATTACKS, WORST_ATTACKS = "attacks.jsonl", "worst.jsonl"
PREDICTIONS, METRICS = "predictions.json", "metrics.json"
FAIR_COVERAGE = 0.8
MILD_FAMILIES = {"rewording", "typing", "speech", "retrieval", "invalidate-answer"}


@dataclass(frozen=True)
class Audit:
    """`predictions` are by id, and a row whose call failed has none. Each score is computed once.

    A `judge` stands in for `is_right`.
    """

    attacks: AttackSet
    predictions: Mapping[str, Prediction]
    judge: Judge | None = None

    @classmethod
    def of(
        cls, attacks: AttackSet, predictions: Iterable[Prediction], judge: Judge | None = None
    ) -> "Audit":
        return cls(attacks, {p.id: p for p in predictions if not isinstance(p, Failed)}, judge)

    @classmethod
    def load(cls, folder: Path) -> "Audit":
        for name in (ATTACKS, PREDICTIONS, METRICS):
            require((folder / name).is_file(), f"{folder} is no finished audit: it has no {name}")
        stored = read_stored(folder / METRICS, FORMAT).get("families", {})
        families = {name: family for family, its in stored.items() for name in its["adversaries"]}
        attacks = AttackSet(load(folder / ATTACKS).examples, families=families)
        return cls.of(attacks, read_predictions(folder / PREDICTIONS))

    def save(self, folder: Path) -> None:
        write_examples(self.examples, folder / ATTACKS)
        remove(folder / WORST_ATTACKS)
        # The questions, each with the one variant of each adversary that hurt most.
        effects = (self.robustness if self.labelled else self.rightness).adversaries.values()
        worst = {q.row_id for effect in effects for q in effect.attacked.questions}
        worst |= {example.id for example in originals(self.scorable)}
        if len(worst) < len(self.scorable):
            write_examples((e for e in self.examples if e.id in worst), folder / WORST_ATTACKS)
        write_predictions(list(self.predictions.values()), folder / PREDICTIONS)

    @property
    def examples(self) -> list[Example]:
        return self.attacks.examples

    @cached_property
    def labelled(self) -> bool:
        return any(example.labelled for example in originals(self.examples))

    @property
    def failed(self) -> int:
        return sum(example.id not in self.predictions for example in self.examples)

    @cached_property
    def scorable(self) -> list[Example]:
        """The answered rows of the answered questions.

        Where an answer has no offsets, inserted text counts as changed, so its words are scored.
        """
        asked = {e.id for e in originals(self.examples) if e.id in self.predictions}
        unplaced = {id for id, p in self.predictions.items() if p.text and p.start is None}
        return [
            replace(e, inserted=(), changed=e.inserted + e.changed) if e.id in unplaced else e
            for e in self.examples
            if e.id in self.predictions and (e.parent_id or e.id) in asked
        ]

    @cached_property
    def robustness(self) -> Robustness:
        """In F1. It needs labels."""
        attacks, answers = self.attacks, self.predictions.values()
        return score_robustness(self.scorable, answers, attacks.signature, attacks.families)

    @cached_property
    def right(self) -> dict[str, bool]:
        """By id, whether a labelled row's answer is right."""
        answered = (e for e in self.examples if e.labelled and e.id in self.predictions)
        return {e.id: is_right_prediction(e, self.predictions[e.id], self.judge) for e in answered}

    @cached_property
    def rightness(self) -> Robustness:
        """100 for a right answer, and 0 for a wrong one.

        Without labels, each answer is scored against the answer to its clean question instead.
        """
        examples, rows = labelled_rows(self.scorable) if self.labelled else self.scorable, []
        for example in examples:
            if self.labelled:
                exact = f1 = float(self.right[example.id])
            else:
                clean = self.predictions[example.parent_id or example.id]
                exact, f1 = overlap(self.predictions[example.id].text, [clean.text])
            rows.append(question_score(example, exact, f1))
        return Robustness.of(replace(self.attacks, examples=examples), Scores(tuple(rows), {}))

    @property
    def coverage(self) -> float:
        """The share of the questions that were attacked."""
        return self.rightness.coverage

    @property
    def answered(self) -> float:
        """The share of the clean questions that got an answer."""
        return fmean(bool(self.predictions[e.id].text) for e in originals(self.scorable))

    @property
    def scorecards(self) -> dict[str, Scorecard]:
        """By measure, the one that decides first: clean questions, each family, and their worst."""
        if not self.labelled:
            return {"unchanged": _by_family(self.rightness, self.rightness.worst.attacked)}
        measures = {"right": self.rightness, "f1": self.robustness}
        return {m: {CLEAN: its.clean} | _by_family(its, its.robust) for m, its in measures.items()}

    def effects(self, by: Literal["adversaries", "families"]) -> dict[str, dict[str, Any]]:
        """As JSON values."""
        right: dict[str, AttackEffect] = getattr(self.rightness, by)
        if not self.labelled:
            return {name: its.change_summary() for name, its in right.items()}
        f1 = getattr(self.robustness, by)
        return {name: f1[name].summary() | its.right_summary() for name, its in right.items()}

    def summary(self) -> dict[str, Any]:
        right, each = self.rightness, {"adversaries": self.effects("adversaries")}
        if not self.labelled:
            whole = {"total": right.clean.total, "answered": self.answered}
            return right.worst.change_summary() | whole | each
        shares = {"clean_right": right.clean.exact, "robust_right": right.robust.exact}
        return self.robustness.summary() | shares | each

    def unmeasured(self) -> list[str]:
        """The families of which every call failed."""
        scored = {self.attacks.family(adversary_of(e)) for e in self.scorable if e.parent_id}
        return [family for family in self.attacks.members() if family not in scored]

    def coverage_caveat(self) -> str:
        """What a headline must add where many questions count as clean for want of an attack.

        Mild attacks reach nearly any question, and must not hide that misleading sentences did not.
        """
        scores = self.robustness
        if scores.coverage < FAIR_COVERAGE:
            own = ""
            if scores.coverage:
                own = f"; on the attacked ones alone it is {scores.worst.attacked.f1:.1f}"
            return (
                f"Only {scores.coverage:.0%} of the questions could be attacked. The others count "
                f"as clean, so robust F1 is too high{own}."
            )
        reached = dict.fromkeys(self.attacks.skipped, 0.0)
        reached |= {name: effect.coverage for name, effect in scores.adversaries.items()}
        hard = [reached[name] for name in reached if self.attacks.family(name) not in MILD_FAMILIES]
        if 0 < len(hard) < len(reached) and max(hard) < FAIR_COVERAGE:
            return (
                f"No misleading sentence reached more than {max(hard):.0%} of the questions. The "
                "others met only milder attacks, so robust F1 is too high."
            )
        return ""


def _by_family(scores: Robustness, worst: Scores) -> dict[str, Scores]:
    families = {name: effect.attacked for name, effect in scores.families.items()}
    return families | ({WORST: worst} if len(families) > 1 else {})


Confidences = Mapping[str, Confidence | None]  # For each named set of rows.


def confidences_summary(sets: Confidences) -> dict[str, Any]:
    return {name: its and its.summary() for name, its in sets.items()}


def confidence_by_kind(
    examples: Sequence[Example],
    predictions: Iterable[Prediction],
    reader: Reader | None,
    judge: Judge | None = None,
) -> Confidences:
    """Of the clean rows and of the attacked ones, where there are any."""
    kinds = {"clean": originals(examples), "under attack": [e for e in examples if e.parent_id]}
    answers = list(predictions)
    return {
        kind: confidence_summary(rows, answers, reader, judge=judge)
        for kind, rows in kinds.items()
        if rows
    }
