"""One answerer's answers and scores on one attack set."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from advqa.core import Example, write_examples
from advqa.core.attack_set import CLEAN, WORST, AttackSet, adversary_of, originals
from advqa.core.errors import require
from advqa.core.predictions import Prediction, read_predictions, write_predictions
from advqa.core.reading import load
from advqa.core.storage import read_stored, remove
from advqa.evaluation.confidence import confidence_summary
from advqa.evaluation.robustness import Robustness, score_robustness
from advqa.evaluation.scores import Scorecard
from advqa.evaluation.stability import Stability, score_stability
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

    Labelled questions have a `robustness`, and unlabelled ones a `stability`.
    """

    attacks: AttackSet
    predictions: Mapping[str, Prediction]

    @classmethod
    def of(cls, attacks: AttackSet, predictions: Iterable[Prediction]) -> "Audit":
        return cls(attacks, {p.id: p for p in predictions if not isinstance(p, Failed)})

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
        if len(worst := self._worst()) < len(self.scorable):
            write_examples(worst, folder / WORST_ATTACKS)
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
        lost = {e.id for e in self.examples if e.id not in self.predictions}
        return [
            replace(e, inserted=(), changed=e.inserted + e.changed) if self._unplaced(e) else e
            for e in self.examples
            if e.id not in lost and e.parent_id not in lost
        ]

    @cached_property
    def robustness(self) -> Robustness:
        return score_robustness(self.scorable, self.predictions.values(), self.attacks.signature)

    @cached_property
    def family_robustness(self) -> Robustness:
        """With families in place of adversaries."""
        return score_robustness(self._by_family(), self.predictions.values())

    @cached_property
    def stability(self) -> Stability:
        return score_stability(self.scorable, self.predictions.values())

    @cached_property
    def family_stability(self) -> Stability:
        return score_stability(self._by_family(), self.predictions.values())

    @property
    def coverage(self) -> float:
        """The share of the questions that were attacked."""
        if self.labelled:
            return self.robustness.coverage
        return self.stability.worst.total / self.stability.questions

    @property
    def scorecard(self) -> Scorecard:
        """The clean questions, each family, and the worst of all if there are several."""
        if self.labelled:
            scores = self.family_robustness
            card, worst = {CLEAN: scores.clean}, scores.robust
            families = {name: effect.attacked for name, effect in scores.adversaries.items()}
        else:
            card, worst = {}, self.family_stability.worst
            families = self.family_stability.adversaries
        return card | families | ({WORST: worst} if len(families) > 1 else {})

    def coverage_caveat(self) -> str:
        """What a headline must add where many questions count as clean for want of an attack.

        Mild attacks reach nearly any question, and must not hide that misleading sentences did not.
        """
        scores = self.robustness
        if scores.coverage < FAIR_COVERAGE:
            own = (
                f"; on the attacked ones alone it is {scores.attacked.f1:.1f}"
                if scores.coverage
                else ""
            )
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

    def needing_offsets(self) -> list[str]:
        """Adversaries that insert the right answer's text, where only offsets show a wrong pick."""

        def copies_answer(example: Example) -> bool:
            inserted = [example.context[span.start : span.end] for span in example.inserted]
            return any(gold in text for gold in example.gold_texts for text in inserted)

        rows = (e for e in self.examples if self._unplaced(e) and copies_answer(e))
        return list(dict.fromkeys(map(adversary_of, rows)))

    def _by_family(self) -> list[Example]:
        return [
            replace(e, adversary=self.attacks.family(adversary_of(e))) if e.parent_id else e
            for e in self.scorable
        ]

    def _worst(self) -> list[Example]:
        """The questions, each with the one variant of each adversary that hurt most."""
        if self.labelled:
            each = [effect.attacked for effect in self.robustness.adversaries.values()]
        else:
            each = list(self.stability.adversaries.values())
        kept = {q.row_id for scores in each for q in scores.questions}
        kept |= {example.id for example in originals(self.scorable)}
        return [example for example in self.examples if example.id in kept]

    def _unplaced(self, example: Example) -> bool:
        found = self.predictions.get(example.id)
        return bool(example.inserted and found and found.text and found.start is None)


Confidences = Mapping[str, Mapping[str, Any] | None]
"""A `confidence_summary` for each named set of rows."""


def confidence_by_kind(
    examples: Sequence[Example],
    predictions: Iterable[Prediction],
    reader: Reader | None,
    **how: Any,
) -> Confidences:
    """Of the clean rows and of the attacked ones, where there are any."""
    kinds = {"clean": originals(examples), "under attack": [e for e in examples if e.parent_id]}
    answers = list(predictions)
    return {
        kind: confidence_summary(rows, answers, reader, **how)
        for kind, rows in kinds.items()
        if rows
    }
