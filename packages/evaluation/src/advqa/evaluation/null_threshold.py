"""The null score above which a reader says "no answer", and its tuning on dev data."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, pairwise

from advqa.core import Example
from advqa.core.attack_set import originals
from advqa.evaluation.matching import overlap
from advqa.evaluation.scores import compare
from advqa.evaluation.scoring import score
from advqa.reader import Prediction, Reader


def with_threshold(prediction: Prediction, threshold: float) -> Prediction:
    """What the reader would have said with this null threshold, before any calibration."""
    if prediction.null_score is None or not prediction.candidates:
        return prediction
    if prediction.null_score > threshold:
        silent = replace(prediction, text="", start=None, end=None, passage=None)
        return replace(silent, confidence=None if prediction.text else prediction.confidence)
    best = prediction.candidates[0]
    placed = replace(prediction, start=best.start, end=best.end, passage=best.passage)
    return replace(placed, text=best.text, confidence=best.probability)


def tune_null_threshold(examples: Sequence[Example], predictions: Sequence[Prediction]) -> float:
    """The threshold with the best F1 on these examples; of equals, the one nearest 0.

    It lies halfway between two observed scores, so rounding cannot flip an answer.
    """
    gains: dict[float, float] = defaultdict(float)  # Of answering over abstaining, by null score.
    for example, prediction in zip(examples, predictions, strict=True):
        if example.labelled and prediction.null_score is not None and prediction.candidates:
            text, golds = prediction.candidates[0].text, example.gold_texts
            gains[prediction.null_score] += overlap(text, golds)[1] - overlap("", golds)[1]
    edges = [min([*gains, 0]) - 2, *sorted(gains), max([*gains, 0]) + 2]
    thresholds = [0.0 if low < 0 < high else (low + high) / 2 for low, high in pairwise(edges)]
    totals = accumulate((gains[edge] for edge in edges[1:-1]), initial=0.0)
    options = zip(totals, thresholds, strict=True)
    return max(options, key=lambda option: (round(option[0], 9), -abs(option[1])))[1]


def tunable(reader: Reader, dev: Sequence[Example]) -> bool:
    """With one kind of question only, the best threshold would be "always" or "never"."""
    labels = {example.label for example in originals(dev)}
    return reader.settings.abstain == "allow" and labels >= {"answerable", "unanswerable"}


def clear_threshold(examples: Sequence[Example], predictions: Sequence[Prediction]) -> float:
    """The best threshold if its gain over 0 is significant, and otherwise 0.

    F1 is nearly flat in the threshold, so on a small set the best one lies anywhere. In another
    domain it is far from flat, and such a threshold can silence the model.
    """
    best = tune_null_threshold(examples, predictions)
    before, after = (
        score(examples, [with_threshold(p, threshold) for p in predictions])
        for threshold in (0.0, best)
    )
    return best if compare(before, after).is_gain else 0.0


def tune_threshold(
    reader: Reader, dev: Sequence[Example], *, exact: bool = False
) -> list[Prediction]:
    """Set the threshold from dev's clean questions, where possible, and answer all of dev.

    `exact` takes the best threshold even where its gain may be chance.
    """
    predictions = reader.predict(dev)
    if not tunable(reader, dev):
        return predictions
    clean = [p for e, p in zip(dev, predictions, strict=True) if e.parent_id is None]
    threshold = (tune_null_threshold if exact else clear_threshold)(originals(dev), clean)
    reader.settings = replace(reader.settings, null_threshold=threshold)
    predictions = [with_threshold(prediction, threshold) for prediction in predictions]
    calibration = reader.calibration
    return list(map(calibration.apply, dev, predictions)) if calibration else predictions
