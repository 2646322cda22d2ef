"""Choosing when a reader says "no answer": by its null score, or by its confidence."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from advqa.core import Example
from advqa.core.errors import InputError, require
from advqa.core.predictions import Prediction
from advqa.evaluation.matching import BY_CHARACTERS, character_tokens, match, squad_tokens
from advqa.evaluation.scores import METRICS, QuestionScore
from advqa.evaluation.statistics import Estimate, Floats, resample, summarise

MIN_ANSWERS = 20  # A precision is not believed on fewer.


@dataclass(frozen=True)
class Declining:
    """The threshold for the precision `asked`, the share answered at it, and their precision."""

    asked: float
    threshold: float
    answered: Estimate
    precision: Estimate


def official_best(
    rows: Sequence[QuestionScore], answered: Set[str], null_scores: Mapping[str, float]
) -> dict[str, float]:
    """SQuAD 2.0's `best_*` keys: start with no answers, and admit them by rising null score."""
    by_id = {row.id: row for row in rows}
    missing = by_id.keys() - null_scores.keys()
    require(
        not missing, f"{len(missing)} questions have no null score ({min(missing, default='')})"
    )
    order = [id for id in sorted(null_scores, key=lambda id: null_scores[id]) if id in by_id]
    keys: dict[str, float] = {}
    for metric in METRICS:
        best = running = float(sum(not row.answerable for row in rows))
        threshold = 0.0
        for id in order:
            row = by_id[id]
            running += getattr(row, metric) / 100 if row.answerable else -(id in answered)
            if running > best:
                best, threshold = running, null_scores[id]
        keys |= {f"best_{metric}": 100 * best / len(rows), f"best_{metric}_thresh": threshold}
    return keys


def tune_null_threshold(examples: Sequence[Example], predictions: Sequence[Prediction]) -> float:
    """The threshold with the best F1 on these examples; of equals, the one nearest 0.

    It lies halfway between two observed scores, so rounding cannot flip an answer.
    """
    gains = []  # (null score, what answering gains over abstaining)
    for example, prediction in zip(examples, predictions, strict=True):
        if example.labelled and prediction.null_score is not None and prediction.candidates:
            tokens = character_tokens if BY_CHARACTERS.search(example.question) else squad_tokens
            answering, abstaining = (
                match(text, example.gold_texts, tokens, abstaining=True)[1]
                for text in (prediction.candidates[0].text, "")
            )
            gains.append((prediction.null_score, answering - abstaining))
    steps = [(s, sum(g for _, g in tied)) for s, tied in groupby(sorted(gains), lambda g: g[0])]
    if not steps:
        return 0.0
    edges = [min(steps[0][0], 0) - 2, *(score for score, _ in steps), max(steps[-1][0], 0) + 2]
    options, total = [], 0.0
    for index, gain in enumerate([0.0, *(gain for _, gain in steps)]):
        total += gain
        low, high = edges[index], edges[index + 1]
        options.append((round(total, 9), 0.0 if low < 0 < high else (low + high) / 2))
    return max(options, key=lambda option: (option[0], -abs(option[1])))[1]


def with_threshold(prediction: Prediction, threshold: float) -> Prediction:
    """What the reader would have said with this null threshold, before any calibration."""
    if prediction.null_score is None or not prediction.candidates:
        return prediction
    if prediction.null_score > threshold:
        confidence = None if prediction.text else prediction.confidence
        return replace(
            prediction, text="", start=None, end=None, passage=None, confidence=confidence
        )
    best = prediction.candidates[0]
    placed = replace(prediction, start=best.start, end=best.end, passage=best.passage)
    return replace(placed, text=best.text, confidence=best.probability)


def check_precision(precision: float) -> None:
    require(
        0 < precision < 1,
        f"--precision is a share above 0 and below 1, such as 0.9, not {precision:g}",
    )


def ranked_cuts(confidence: Floats) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The order of falling confidence, and each count of rows that some threshold keeps."""
    order = np.argsort(-confidence, kind="stable")
    return order, np.flatnonzero(np.diff(confidence[order], append=-np.inf)) + 1


def precision_threshold(
    confidence: Floats, right: NDArray[np.bool_], passages: Sequence[str], precision: float
) -> Declining:
    """The lowest confidence at which this share of the answers is expected to be right.

    Args:
        confidence: Calibrated without sight of the row; negative where the reader abstains.

    Raises:
        InputError: No threshold gives that precision on enough answers to show it.
    """
    order, counts = ranked_cuts(confidence)
    counts = counts[(counts >= MIN_ANSWERS) & (confidence[order][counts - 1] >= 0)]
    require(
        len(counts),
        f"the model answers {np.sum(confidence >= 0)} of these questions, and a precision needs "
        f"at least {MIN_ANSWERS} answers: add answerable questions, or raise reader.null_threshold",
    )
    # The mean confidence varies less between samples than the share right does, and is trusted
    # while that share is within two standard errors of it.
    hits = np.cumsum(right[order])[counts - 1]
    expected = np.cumsum(confidence[order])[counts - 1] / counts
    doubted = hits / counts < expected - 2 * np.sqrt(expected * (1 - expected) / counts)
    expected = np.where(doubted, hits / counts, expected)
    highest = min(expected.max(), np.max((hits + 1) / (counts + 2)))  # By Laplace's rule.
    if highest < precision:
        raise InputError(
            f"a precision of {precision:g} is out of reach: the most that these "
            f"{len(confidence)} questions show is {np.floor(highest * 1000) / 1000:g}. Ask for "
            "less, or use more questions or a better model"
        )
    count = counts[expected >= precision][-1]
    threshold = (
        0.0 if count == counts[-1] else float(confidence[order[count - 1 : count + 1]].mean())
    )
    kept = confidence >= threshold
    passages_kept = np.array(passages)[kept].tolist()
    return Declining(
        precision, threshold, _share(kept, passages), _share(right[kept], passages_kept)
    )


def _share(hits: NDArray[np.bool_], passages: Sequence[str]) -> Estimate:
    return summarise(float(hits.mean()), resample(hits.astype(float).tolist(), passages))
