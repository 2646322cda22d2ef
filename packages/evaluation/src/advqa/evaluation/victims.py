"""How a reader fares, by a score that moves with its confidence: to tell attacks or trials apart.

Plain F1 on a few hundred questions changes only when an answer flips.
"""

import math
from collections.abc import Callable, Sequence

from advqa.core import Example
from advqa.core.predictions import Prediction
from advqa.evaluation.matching import overlap
from advqa.evaluation.scoring import in_inserted_text, score
from advqa.reader import Reader

# Below 1, so that the value stays near the F1 of the top answer, which is what users get.
TEMPERATURE = 0.5
TIE_BREAK = 1e-4


def expected_f1(example: Example, prediction: Prediction, null_threshold: float | None) -> float:
    """F1 on 0 to 100, averaged over the best spans by their softmax weight.

    "No answer" competes too, unless `null_threshold` is None.
    """

    def f1(text: str) -> float:
        return 100 * overlap(text, example.gold_texts)[1]

    options = [
        (c.score, 0.0 if in_inserted_text(example, c) else f1(c.text))
        for c in prediction.candidates
    ]
    if not options:
        return f1(prediction.text)
    if null_threshold is not None and prediction.null_score is not None:
        options.append((options[0][0] + prediction.null_score - null_threshold, f1("")))
    top = max(logit for logit, _ in options)
    weights = [math.exp((logit - top) / TEMPERATURE) for logit, _ in options]
    return sum(w * value for w, (_, value) in zip(weights, options, strict=True)) / sum(weights)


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
