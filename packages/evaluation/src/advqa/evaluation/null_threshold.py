"""Tuning a reader's null threshold on dev data."""

from collections.abc import Sequence
from dataclasses import replace

from advqa.core import Example
from advqa.core.attack_set import originals
from advqa.evaluation.scores import compare
from advqa.evaluation.scoring import score
from advqa.evaluation.thresholds import tune_null_threshold, with_threshold
from advqa.reader import Prediction, Reader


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
