"""A model in the loop: how well it fares on each candidate attack."""

from collections.abc import Callable, Sequence

from advqa.core import Example
from advqa.evaluation.scoring import score
from advqa.evaluation.smooth import expected_f1
from advqa.reader import Reader

TIE_BREAK = 1e-4


def victim(reader: Reader) -> Callable[[Sequence[Example]], list[float]]:
    """For the bank's `worst_of`: a number for each labelled example, the lower the more it hurts.

    It is the F1 that an audit gives. Among equals, expected F1 finds the nearest miss. The reader
    answers as it is when the function is called, so a model in training can be its own victim.
    """

    def fare(examples: Sequence[Example]) -> list[float]:
        predictions, settings = reader.predict(examples), reader.settings
        threshold = settings.null_threshold if settings.abstain == "allow" else None
        scores = score(examples, predictions, "positional").values("f1")
        return [
            f1 + TIE_BREAK * expected_f1(example, prediction, threshold)
            for example, prediction, f1 in zip(examples, predictions, scores, strict=True)
        ]

    return fare
