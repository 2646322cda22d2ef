"""What a reader answered, in memory and on disk."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from advqa.core.errors import InputError, require
from advqa.core.example import Example
from advqa.core.storage import check_format, read_json, read_stored, write_json

FORMAT = 1


@dataclass(frozen=True, slots=True)
class CandidateSpan:
    """A span of the context, or of its `passage`.

    `score` is its start plus its end logit; among several passages, less a penalty for how
    poorly its passage fits the question.
    """

    text: str
    start: int
    end: int
    score: float
    probability: float
    passage: int | None = None

    def overlaps(self, other: "CandidateSpan") -> bool:
        return self.passage == other.passage and self.start < other.end and other.start < self.end


@dataclass(frozen=True, slots=True)
class Prediction:
    """An answer: `context[start:end] == text`, or `""` without offsets for no answer.

    Attributes:
        confidence: With a calibrated model, the probability that the answer is right. Otherwise
            the model's probability of this answer within its window.
        null_score: The score of "no answer" minus that of the best span.
        candidates: The best spans, best first, also where the reader abstained.
        passage: The index of the passage, among several, in which `start` and `end` then count.
        read_as: The question as it was read, if it was repaired or shortened.
    """

    id: str
    text: str
    start: int | None = None
    end: int | None = None
    confidence: float | None = None
    null_score: float | None = None
    candidates: tuple[CandidateSpan, ...] = ()
    passage: int | None = None
    read_as: str | None = None


Answerer = Callable[[Sequence[Example]], list[Prediction]]
"""One prediction for each example, in order: the `predict` of a reader or of a system."""
_DETAILS = ("text", "start", "end", "confidence", "null_score", "read_as")


def details_path(path: Path) -> Path:
    return path.with_name(f"{path.stem}.details.json")


def write_predictions(predictions: Sequence[Prediction], path: Path) -> None:
    """Write the official `{id: text}` file, and spans and scores in a second file beside it."""
    details = {
        p.id: {name: getattr(p, name) for name in _DETAILS}
        | {"best_text": p.candidates[0].text if p.candidates else ""}
        | ({} if p.passage is None else {"passage": p.passage})
        for p in predictions
    }
    write_json(details_path(path), {"format": FORMAT, "predictions": details})
    write_json(path, {p.id: p.text for p in predictions})


def read_predictions(path: Path) -> list[Prediction]:
    """Read `{id: text}`, with spans from the file beside it where the two agree on the text."""
    texts = read_json(path)
    require(isinstance(texts, dict), f'{path}: expected a JSON object such as {{"id": "answer"}}')
    details = {}
    if (beside := details_path(path)).exists():
        details = read_stored(beside, FORMAT).get("predictions", {})
    predictions = []
    for id, text in texts.items():
        if not isinstance(text, str):
            raise InputError(f'{path}: the prediction for {id!r} is not text (no answer is "")')
        known = details.get(id, {})
        names = (*_DETAILS, "passage") if known.get("text") == text else ()
        fields = {name: known.get(name) for name in names}
        predictions.append(Prediction(id, **{**fields, "text": text}))
    return predictions


def read_null_scores(path: Path) -> dict[str, float]:
    """Read the official `{id: score}` file, or the details that `write_predictions` wrote."""
    scores = read_json(path)
    if isinstance(scores, dict) and isinstance(scores.get("predictions"), dict):
        details = check_format(scores, FORMAT, path)["predictions"]
        scores = {id: row["null_score"] or 0.0 for id, row in details.items()}
    require(
        isinstance(scores, dict) and all(isinstance(s, int | float) for s in scores.values()),
        f'{path}: expected a JSON object such as {{"id": 0.5}}',
    )
    return dict(scores)
