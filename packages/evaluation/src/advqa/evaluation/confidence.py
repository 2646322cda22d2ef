"""How far a reader's confidence can be trusted: calibration error, AUROC, risk and coverage."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from advqa.core import Example
from advqa.core.predictions import Prediction
from advqa.core.results import Result
from advqa.evaluation.null_threshold import with_threshold
from advqa.evaluation.rightness import Judge, is_right_prediction
from advqa.evaluation.statistics import Floats
from advqa.reader import Reader, ReaderSettings

BINS = 10
CURVE_POINTS = 50


@dataclass(frozen=True)
class Declined:
    """What a reader's threshold did: the share that it answered, and their precision."""

    asked: float | None
    threshold: float
    answered: float
    precision: float | None


@dataclass(frozen=True, eq=False)
class Confidence(Result):
    """Shares are on 0 to 1. docs/reader.md explains the fields."""

    total: int
    without_confidence: int
    calibrated: bool
    right: float
    mean_confidence: float
    calibration_error: float
    noise_floor: float
    auroc: float | None
    curve: list[dict[str, float]]
    declining: Declined | None

    def summary(self) -> dict[str, Any]:
        return {k: v for k, v in asdict(self).items() if v or k != "declining"}


def confidence_summary(
    examples: Sequence[Example],
    predictions: Iterable[Prediction],
    reader: Reader | None = None,
    *,
    judge: Judge | None = None,
) -> Confidence | None:
    """None where no labelled example has a confidence.

    Each example counts by itself, a variant too. Predictions are found by id, and others are
    ignored.

    Args:
        reader: The reader that answered. Answers that it declined are then judged as if given,
            and what its threshold did is under `declining`.
        judge: Stands in for `is_right`.
    """
    given = {p.id: p for p in predictions if p.confidence is not None}
    labelled = [example for example in examples if example.labelled]
    examples = [example for example in labelled if example.id in given]
    if not examples:
        return None
    said = answers = [given[example.id] for example in examples]
    calibration = reader.calibration if reader else None
    if reader and calibration and calibration.threshold:
        lenient = replace(calibration, threshold=0.0)
        answers = [
            p if p.text else lenient.apply(example, without_declining(reader.settings, p))
            for example, p in zip(examples, said, strict=True)
        ]
    confidence = np.array([p.confidence for p in answers], dtype=float)
    right = np.array(list(map(partial(is_right_prediction, judge=judge), examples, answers)))
    spans = np.array([bool(p.text) for p in answers])
    declining = None
    if calibration and calibration.threshold:
        kept = np.array([bool(p.text) for p in said])
        precision = float(right[kept].mean()) if kept.any() else None
        answered = float(kept.mean())
        declining = Declined(calibration.precision, calibration.threshold, answered, precision)
    return Confidence(
        total=len(examples),
        without_confidence=len(labelled) - len(examples),
        calibrated=calibration is not None,
        right=float(right.mean()),
        mean_confidence=float(confidence.mean()),
        calibration_error=calibration_error(confidence, right),
        noise_floor=noise_floor(confidence),
        auroc=auroc(confidence, right),
        curve=risk_coverage(confidence[spans], right[spans], len(examples)),
        declining=declining,
    )


def without_declining(settings: ReaderSettings, prediction: Prediction) -> Prediction:
    """What a reader with these settings says before any calibration."""
    abstains = settings.abstain == "allow"
    return with_threshold(prediction, settings.null_threshold if abstains else math.inf)


def calibration_error(confidence: Floats, right: NDArray[np.bool_]) -> float:
    """The gap between confidence and share right, in ten bins of equal width, weighed by size."""
    bins = np.searchsorted(np.linspace(0, 1, BINS + 1)[1:-1], confidence)
    gaps = np.bincount(bins, weights=confidence - right)
    return float(np.abs(gaps).sum() / len(confidence))


def noise_floor(confidence: Floats) -> float:
    """The calibration error that chance would give on average if every confidence were true."""
    draws = np.random.default_rng(0)
    ordered = np.sort(confidence)
    luck = (draws.random(len(ordered)) < ordered for _ in range(200))
    return float(np.mean([calibration_error(ordered, right) for right in luck]))


def auroc(confidence: Floats, right: NDArray[np.bool_]) -> float | None:
    """How often a right answer is more confident than a wrong one; None without both kinds."""
    from sklearn.metrics import roc_auc_score  # Slow to import.

    return float(roc_auc_score(right, confidence)) if 0 < right.sum() < len(right) else None


def cuts(confidence: Floats, right: NDArray[np.bool_]) -> tuple[Floats, Floats, Floats]:
    """Each confidence from the highest, the answers that reach it, and the right ones of those."""
    negated, group, sizes = np.unique(-confidence, return_inverse=True, return_counts=True)
    return -negated, sizes.cumsum(dtype=float), np.bincount(group, right).cumsum()


def risk_coverage(
    confidence: Floats, right: NDArray[np.bool_], questions: int
) -> list[dict[str, float]]:
    """At falling thresholds, the share of questions answered and the share of those wrong."""
    if not len(confidence):
        return []
    levels, counts, hits = cuts(confidence, right)
    wanted = np.linspace(0, len(confidence), CURVE_POINTS + 1)[1:]
    points = np.column_stack([levels, counts / questions, 1 - hits / counts])
    chosen = points[np.unique(np.searchsorted(counts, wanted))].tolist()
    return [dict(zip(("threshold", "coverage", "risk"), point, strict=True)) for point in chosen]
