"""A calibration: from what the reader saw to the probability that its answer is right.

It has a file of its own beside the model's settings, so the model also opens without it.
"""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from advqa.core import Example
from advqa.core.errors import require
from advqa.core.predictions import CandidateSpan, Prediction
from advqa.core.storage import read_stored, write_json
from advqa.reader.wording import matched, matched_near, words

FILE_NAME = "advqa-calibration.json"
FORMAT = 1
FEATURES = ("same_place", "same_words", "score", "null", "lead", "near", "passage")
BIAS = "bias"
_FAR = 10.0  # A lead in logits past which more says nothing.


def features(example: Example, prediction: Prediction) -> dict[str, float]:
    """The evidence on the best span, given or not. Stored weights depend on these definitions.

    docs/reader.md says what each is. None depends on the order of the passages.
    """
    spans, texts = prediction.candidates, example.passage_texts
    best = spans[0]
    alike = [span for span in spans if _alike(span.text, best.text)]
    same = [span for span in spans if span.overlaps(best) or words(span.text) == words(best.text)]
    rivals = [span for span in spans if span.passage != best.passage and span not in alike]
    question, text = prediction.read_as or example.question, texts[best.passage or 0]
    return {
        "same_place": _log_odds(same),
        "same_words": _log_odds(alike),
        "score": best.score,
        "null": prediction.null_score or 0.0,
        "lead": min(_FAR, best.score - rivals[0].score) if rivals else _FAR,
        "near": matched_near(question, text, best.start, best.end),
        "passage": matched(question, text) - max(matched(question, other) for other in texts),
    }


@dataclass(frozen=True)
class Calibration:
    """Two logistic models over `features`, and the confidence that an answer needs.

    Neither model depends on the null threshold, which may be tuned again.

    Attributes:
        span: Weights for "the best span has an F1 of 50 or more", by feature, and the bias.
        no_answer: The same for "the question has no answer".
        threshold: An answer whose confidence is lower is declined. With 0, none is.
        precision: The share of right answers that the threshold was chosen for.
    """

    span: Mapping[str, float]
    no_answer: Mapping[str, float]
    threshold: float = 0.0
    precision: float | None = None

    def apply(self, example: Example, prediction: Prediction) -> Prediction:
        """The prediction with the probability that it is right, or declined.

        A declined answer is empty and keeps its candidates. Like any empty answer, it is right
        where the question has none, and its confidence is the probability of that.
        """
        if not prediction.candidates:
            return prediction
        evidence = features(example, prediction)
        confidence = _probability(self.span, evidence)
        if prediction.text and confidence >= self.threshold:
            return replace(prediction, confidence=confidence)
        confidence = _probability(self.no_answer, evidence)
        return replace(
            prediction, text="", start=None, end=None, passage=None, confidence=confidence
        )

    def save(self, folder: Path) -> None:
        write_json(folder / FILE_NAME, {"format": FORMAT, **asdict(self)})

    @classmethod
    def read(cls, path: Path) -> "Calibration":
        stored = read_stored(path, FORMAT)
        remedy = "delete the file, and run `advqa calibrate` again"
        for name in ("span", "no_answer"):
            weights = stored.get(name)
            require(
                isinstance(weights, dict)
                and BIAS in weights
                and all(key in (BIAS, *FEATURES) and _finite(weights[key]) for key in weights),
                f'{path}: "{name}" must give numbers for {BIAS} and any of '
                f"{', '.join(FEATURES)}; {remedy}",
            )
        threshold, precision = stored.get("threshold", 0.0), stored.get("precision")
        for name, share in (("threshold", threshold), ("precision", precision or 0)):
            valid = _finite(share) and 0 <= share <= 1
            require(valid, f'{path}: "{name}" must be a number from 0 to 1; {remedy}')
        return cls(stored["span"], stored["no_answer"], threshold, precision)


def _alike(first: str, second: str) -> bool:
    """Whether one has an F1 of 50 or more against the other."""
    ours, theirs = Counter(words(first)), Counter(words(second))
    return 4 * (ours & theirs).total() >= ours.total() + theirs.total()


def _log_odds(spans: Iterable[CandidateSpan]) -> float:
    mass = min(1.0, sum(span.probability for span in spans))
    return math.log((mass + 1e-3) / (1 - mass + 1e-3))


def _probability(weights: Mapping[str, float], evidence: Mapping[str, float]) -> float:
    logit = sum(w if name == BIAS else w * evidence[name] for name, w in weights.items())
    return 0.5 + 0.5 * math.tanh(logit / 2)


def _finite(value: object) -> bool:
    return isinstance(value, int | float) and math.isfinite(value)
