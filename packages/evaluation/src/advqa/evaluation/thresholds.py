"""Choosing the null score above which a reader says "no answer"."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import replace
from itertools import groupby

from advqa.core import Example
from advqa.core.errors import require
from advqa.core.predictions import Prediction
from advqa.evaluation.matching import match, squad_tokens
from advqa.evaluation.scores import METRICS, QuestionScore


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
            answering, abstaining = (
                match(text, example.gold_texts, squad_tokens, abstaining=True)[1]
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
    """What the reader would have said with this null threshold."""
    if prediction.null_score is None or not prediction.candidates:
        return prediction
    if prediction.null_score > threshold:
        confidence = None if prediction.text else prediction.confidence
        return replace(prediction, text="", start=None, end=None, confidence=confidence)
    best = prediction.candidates[0]
    return replace(
        prediction, text=best.text, start=best.start, end=best.end, confidence=best.probability
    )
