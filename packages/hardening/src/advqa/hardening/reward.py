"""What the search maximises."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

import numpy as np

from advqa.adversaries.attack_sets import family_by_name
from advqa.core import Example
from advqa.core.attack_set import originals
from advqa.core.errors import require
from advqa.core.user_code import load_named
from advqa.evaluation import score_robustness
from advqa.evaluation.null_threshold import tune_threshold
from advqa.evaluation.statistics import SAMPLES, Difference, paired_difference, resample
from advqa.evaluation.translation import TranslationSettings
from advqa.evaluation.translation.translate_test import predictor, translation_for
from advqa.evaluation.victims import expected_f1
from advqa.hardening.settings import RewardSettings
from advqa.reader import Prediction, Reader
from advqa.search import Outcome

RESAMPLES = 200
MIN_ANSWERED = 0.5  # The share of answerable questions below which the reward is cut.
Parts = dict[str, dict[str, float]]
"""For `clean`, `robust` and `target`, the score of each original question."""


@dataclass(frozen=True)
class Measurement:
    """A reader's scores. Under `by_family`, `families` replaces the part `robust`."""

    parts: Parts
    metrics: dict[str, float]
    families: Parts = field(default_factory=dict)

    @property
    def credit(self) -> float:
        """Silence scores 100 on unanswerable questions, so the reward falls to nothing with it."""
        return min(1.0, self.metrics.get("dev/answered", 1.0) / MIN_ANSWERED)


class Reward:
    """Scores a reader on the attacked dev set and on the target's reward half."""

    def __init__(
        self,
        dev: list[Example],
        target: list[Example],
        settings: RewardSettings,
        translation: TranslationSettings | None = None,
    ) -> None:
        self._settings = settings
        self.weights = reward_weights(settings, bool(target))
        self._dev = dev if self.weights["robust"] else originals(dev)
        self._target = target if self.weights["target"] else []
        self._translation = translation_for(translation, target) if translation and target else None
        self._function = _custom(settings.function)
        self._passages = {example.id: example.passage_id for example in [*dev, *target]}
        self._answerable = {example.id for example in dev if example.label == "answerable"}

    def measure(self, reader: Reader, *, custom: bool = True) -> Measurement:
        """The reader's null threshold is tuned first, as every final model's will be."""
        predictions = tune_threshold(reader, self._dev)
        result = score_robustness(self._dev, predictions)
        metrics = {"dev/clean_f1": result.clean.f1}
        if reader.settings.abstain == "allow" and "answered" in result.clean.extra:
            metrics["dev/answered"] = result.clean.extra["answered"]
        parts = {"clean": self._values(originals(self._dev), predictions, reader)}
        families: Parts = {}
        if self.weights["robust"]:
            metrics["dev/robust_f1"] = result.robust.f1
            parts["robust"] = self._values(self._dev, predictions, reader)
            if self._settings.by_family:
                families = self._by_family(parts["clean"], predictions, reader)
                metrics |= {f"dev/family/{f}": fmean(own.values()) for f, own in families.items()}
        if self._target:
            answers = predictor(reader, self._translation)(without_twins(self._target))
            answers += [Prediction(id, "") for id in _twins(self._target)]
            metrics["dev/target_f1"] = score_robustness(self._target, answers).robust.f1
            parts["target"] = self._values(self._target, answers, reader)
        if self._function and custom:
            metrics["dev/custom"] = float(self._function(reader))
        return Measurement(parts, metrics, families)

    def value(self, measurement: Measurement) -> float:
        means = _summed_up(measurement, lambda values: fmean(values.values()))
        means["custom"] = measurement.metrics.get("dev/custom", 0.0)
        total = sum(weight * means[name] for name, weight in self.weights.items() if weight)
        return float(min(total, total * measurement.credit))

    def outcome(self, measurement: Measurement, base: Measurement) -> Outcome:
        """The slack is that of the change in clean F1 from the base model.

        A gain on unanswerable questions does not pay for a significant loss on the others.
        """
        before, after = base.parts["clean"], measurement.parts["clean"]

        def difference(ids: Collection[str]) -> Difference:
            return self.difference(before, {id: after[id] for id in ids}, samples=1000)

        change, tolerance = difference(after), self._settings.tolerance
        answerable = [id for id in after if id in self._answerable]
        least = min(change.value, difference(answerable or after).high)
        return Outcome(
            self.value(measurement),
            None if tolerance is None else least + tolerance,
            measurement.metrics,
            slack_error=change.error,
            resamples=() if self.weights["custom"] else self._resamples(measurement),
        )

    def difference(
        self, before: dict[str, float], after: dict[str, float], samples: int = SAMPLES
    ) -> Difference:
        """The change in the scores of the questions in `after`."""
        sides = [before[id] for id in after], list(after.values())
        return paired_difference(*sides, self._clusters(after), samples)

    def _resamples(self, measurement: Measurement) -> list[float]:
        """The reward on draws of the passages, which are the same for every measurement."""
        draws = _summed_up(
            measurement, lambda own: resample(list(own.values()), self._clusters(own), RESAMPLES)
        )
        weighted = [self.weights[name] * means for name, means in draws.items()]
        return [
            round(measurement.credit * float(sum(parts)), 3)
            for parts in zip(*weighted, strict=True)
        ]

    def _clusters(self, ids: Iterable[str]) -> list[str]:
        return [self._passages[id] for id in ids]

    def _by_family(
        self, clean: dict[str, float], predictions: Sequence[Prediction], reader: Reader
    ) -> Parts:
        variants = defaultdict(list)
        for example in self._dev:
            if example.parent_id in clean:
                variants[family_by_name(example.adversary or "given")].append(example)
        parents = originals(self._dev)
        return {
            family: self._values(parents + own, predictions, reader)
            for family, own in variants.items()
        }

    def _values(
        self, examples: Sequence[Example], predictions: Sequence[Prediction], reader: Reader
    ) -> dict[str, float]:
        """Each question's worst score over its variants, or its own if it has none."""
        if not self._settings.smooth:
            return {q.id: q.f1 for q in score_robustness(examples, predictions).robust.questions}
        by_id = {prediction.id: prediction for prediction in predictions}
        threshold = reader.settings.null_threshold if reader.settings.abstain == "allow" else None
        own, attacked = {}, defaultdict(list)
        for example in examples:
            value = expected_f1(example, by_id[example.id], threshold)
            if example.parent_id:
                attacked[example.parent_id].append(value)
            else:
                own[example.id] = value
        return {id: min(attacked[id], default=value) for id, value in own.items()}


def without_twins(target: Sequence[Example]) -> list[Example]:
    """The rows that count: a question with variants is scored on those alone."""
    twins = _twins(target)
    return [example for example in target if example.id not in twins]


def _twins(examples: Sequence[Example]) -> set[str]:
    return {e.id for e in originals(examples)} & {e.parent_id for e in examples}


def _summed_up(measurement: Measurement, mean: Callable[[dict[str, float]], Any]) -> dict[str, Any]:
    """Each part's `mean`, a number or an array. Of the families, the worst counts twice."""
    means = {name: mean(values) for name, values in measurement.parts.items()}
    if each := [mean(values) for values in measurement.families.values()]:
        means["robust"] = np.mean([*each, np.min(each, axis=0)], axis=0)
    return means


def reward_weights(settings: RewardSettings, has_target: bool) -> dict[str, float]:
    """The weights in use, summing to 1."""
    alone = settings.target_alone and settings.target and has_target
    weights = {
        "robust": 0.0 if alone else settings.robust,
        "clean": settings.clean,
        "target": settings.target if has_target else 0.0,
        "custom": settings.custom if settings.function else 0.0,
    }
    total = sum(weights.values())
    require(total, "the reward has no part with a weight: set reward.robust or reward.clean")
    return {name: weight / total for name, weight in weights.items()}


def _custom(name: str | None) -> Callable[[Reader], float] | None:
    if name is None:
        return None
    function: Callable[[Reader], float] = load_named(name, f"reward.function={name}")
    require(callable(function), f"reward.function={name} is not a function")
    return function
