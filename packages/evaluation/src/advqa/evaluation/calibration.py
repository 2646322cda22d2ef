"""Fitting a reader's calibration on labelled questions. docs/reader.md has the method."""

import logging
import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from advqa.core import Example
from advqa.core.errors import require
from advqa.core.predictions import Prediction
from advqa.core.results import Result
from advqa.core.seeding import digest
from advqa.evaluation.confidence import Confidence, confidence_summary, cuts, without_declining
from advqa.evaluation.null_threshold import with_threshold
from advqa.evaluation.rightness import is_right_prediction
from advqa.evaluation.statistics import Estimate, Floats, resample, summarise
from advqa.reader import Reader
from advqa.reader.confidence import BIAS, FEATURES, Calibration, features

log = logging.getLogger(__name__)
MIN_QUESTIONS = 50
ADVISED_QUESTIONS = 200
MIN_OF_EACH = 5  # Right answers, and wrong ones.
MIN_ANSWERS = 20  # A precision is not believed on fewer.
FOLDS = 10
RIDGE = 3.0  # On the weights of standardised features.


@dataclass(frozen=True)
class Declining:
    """The threshold for the precision `asked`, the share answered at it, and their precision."""

    asked: float
    threshold: float
    answered: Estimate
    precision: Estimate


@dataclass(frozen=True, eq=False)
class CalibrationResult(Result):
    """In `calibrated`, each question is judged by a fit that saw none on its passage."""

    questions: int
    raw: Confidence
    calibrated: Confidence
    declining: Declining | None
    about: Mapping[str, Any] = field(default_factory=dict)  # The model, the data and the folder.

    def summary(self) -> dict[str, Any]:
        sets = {"raw": self.raw.summary(), "calibrated": self.calibrated.summary()}
        declining = {"declining": asdict(self.declining)} if self.declining else {}
        return {"questions": self.questions, **sets, **declining, **self.about}


def check_calibration_data(examples: Sequence[Example], precision: float | None = None) -> int:
    """The number of labelled questions, if they can give a calibration. It needs no answers."""
    count = len({example.parent_id or example.id for example in examples if example.labelled})
    require(count, "the data has no labels: a calibration needs questions with gold answers")
    require(
        count >= MIN_QUESTIONS,
        f"a calibration needs at least {MIN_QUESTIONS} labelled questions, and the data has "
        f"{count}: a few hundred are advised",
    )
    require(
        precision is None or 0 < precision < 1,
        f"--precision is a share above 0 and below 1, such as 0.9, not {precision or 0:g}",
    )
    return count


def calibrate_reader(
    reader: Reader,
    examples: Sequence[Example],
    predictions: Sequence[Prediction],
    *,
    precision: float | None = None,
) -> CalibrationResult:
    """Fit `reader.calibration` on what the reader answered, and say how good it is.

    Only the predictions' candidates and null scores are read, so they may come from before the
    null threshold was tuned, or from an earlier calibration, which is replaced.

    Args:
        precision: Also set the threshold at which this share of the answers given is right.

    Raises:
        InputError: The questions are too few, the answers nearly all right or all wrong, or the
            precision out of reach. The reader is left as it was.
    """
    check_calibration_data(examples, precision)
    if unlabelled := sum(not example.labelled for example in examples):
        log.warning("%d unlabelled questions are left out of the calibration", unlabelled)
    pairs = [(e, p) for e, p in zip(examples, predictions, strict=True) if e.labelled]
    if spanless := sum(not prediction.candidates for _, prediction in pairs):
        log.warning("%d questions have no candidate span, and are left out of the fit", spanless)
    examples = [example for example, prediction in pairs if prediction.candidates]
    require(examples, "the predictions have no candidate spans: give those of `reader.predict`")
    if (count := check_calibration_data(examples)) < ADVISED_QUESTIONS:
        log.warning("%d questions give a rough calibration: a few hundred are advised", count)
    raw = [without_declining(reader.settings, p) for _, p in pairs if p.candidates]

    evidence = [features(example, p) for example, p in zip(examples, raw, strict=True)]
    table = np.array([[row[name] for name in FEATURES] for row in evidence])
    spans = [with_threshold(prediction, math.inf) for prediction in raw]
    right = np.array(list(map(is_right_prediction, examples, spans)))
    require(
        min(right.sum(), (~right).sum()) >= MIN_OF_EACH,
        f"{right.sum()} of the model's {len(right)} answers are right, and a calibration needs at "
        f"least {MIN_OF_EACH} right answers and as many wrong ones: use more questions, which suit "
        "the model and which it was not trained on",
    )
    unanswerable = np.array([example.label == "unanswerable" for example in examples])

    def fit(rows: NDArray[np.bool_]) -> Calibration:
        span, no_answer = (fit_logistic(table[rows], y[rows]) for y in (right, unanswerable))
        return Calibration(span, no_answer)

    folds = _folds(examples)
    fits = [fit(folds != fold) for fold in range(FOLDS)]
    held_out = [fits[fold].apply(e, p) for fold, e, p in zip(folds, examples, raw, strict=True)]
    before, after = (confidence_summary(examples, answers) for answers in (raw, held_out))
    assert before and after
    calibration, chosen = fit(np.full(len(examples), True)), None
    if precision is not None:
        confidence = np.array([p.confidence if p.text else -1.0 for p in held_out])
        passages = [example.passage_id for example in examples]
        chosen = precision_threshold(confidence, right, passages, precision)
        calibration = replace(calibration, threshold=chosen.threshold, precision=precision)
    reader.calibration = calibration
    return CalibrationResult(len(examples), before, replace(after, calibrated=True), chosen)


def precision_threshold(
    confidence: Floats, right: NDArray[np.bool_], passages: Sequence[str], precision: float
) -> Declining:
    """The lowest confidence at which this share of the answers is expected to be right.

    Args:
        confidence: Calibrated without sight of the row; negative where the reader abstains.

    Raises:
        InputError: No threshold gives that precision on enough answers to show it.
    """
    given = confidence >= 0
    require(
        given.sum() >= MIN_ANSWERS,
        f"the model answers {given.sum()} of these questions, and a precision needs at least "
        f"{MIN_ANSWERS} answers: add answerable questions, or raise reader.null_threshold",
    )
    levels, counts, hits = cuts(confidence[given], right[given])
    # The mean confidence varies less between samples than the share right does, and is trusted
    # while that share is within two standard errors of it.
    expected = np.cumsum(levels * np.diff(counts, prepend=0)) / counts
    doubted = hits / counts < expected - 2 * np.sqrt(expected * (1 - expected) / counts)
    expected, enough = np.where(doubted, hits / counts, expected), counts >= MIN_ANSWERS
    shown = (hits + 1) / (counts + 2)  # By Laplace's rule.
    highest = min(expected[enough].max(), shown[enough].max())
    require(
        highest >= precision,
        f"a precision of {precision:g} is out of reach: the most that these {len(confidence)} "
        f"questions show is {np.floor(highest * 1000) / 1000:g}. Ask for less, or use more "
        "questions or a better model",
    )
    last = np.flatnonzero(expected >= precision)[-1]
    threshold = float(levels[last : last + 2].mean()) if last + 1 < len(levels) else 0.0
    kept = confidence >= threshold
    answered, reached = (
        summarise(float(hit.mean()), resample(hit.tolist(), clusters.tolist()))
        for hit, clusters in ((kept, np.array(passages)), (right[kept], np.array(passages)[kept]))
    )
    return Declining(precision, threshold, answered, reached)


def fit_logistic(table: Floats, outcomes: NDArray[np.bool_]) -> dict[str, float]:
    """Ridge logistic regression; the weights are for unscaled features.

    With next to no outcomes of one kind, it is their smoothed share alone.
    """
    from sklearn.linear_model import LogisticRegression  # Slow to import.
    from sklearn.preprocessing import StandardScaler

    hits, misses = int(outcomes.sum()), int((~outcomes).sum())
    if min(hits, misses) < 2:
        return {BIAS: math.log((hits + 0.5) / (misses + 0.5))}
    scaler = StandardScaler()
    fitted = LogisticRegression(C=1 / RIDGE, solver="newton-cholesky", tol=1e-10)
    fitted.fit(scaler.fit_transform(table), outcomes)
    slopes = fitted.coef_[0] / scaler.scale_
    bias = float(fitted.intercept_[0] - slopes @ scaler.mean_)
    return {BIAS: bias, **dict(zip(FEATURES, slopes.tolist(), strict=True))}


def _folds(examples: Sequence[Example]) -> NDArray[np.int64]:
    """By passage, or with few passages by question, whatever the order of the examples."""
    keys = [example.passage_id for example in examples]
    if len(set(keys)) < FOLDS:
        keys = [example.parent_id or example.id for example in examples]
    ranks = {key: rank for rank, key in enumerate(sorted(set(keys), key=digest))}
    return np.array([ranks[key] % FOLDS for key in keys])
