"""From a request's rows to the rows of its answer."""

import json
import threading
from bisect import bisect
from typing import Any

import numpy as np
import pandas
from mlflow.exceptions import MlflowException

from advqa.core.errors import InputError, require
from advqa.core.example import Example
from advqa.reader import CandidateSpan, Prediction, Reader

MAX_ROWS = 256
MAX_CHARACTERS = 500_000  # In one request, so that it ends within the server's time limit.
MAX_PASSAGES = 2_000  # However short, each is a window.
MAX_ANSWERS = 20
LANES = (5_000, 50_000)  # The sizes, in characters, at which a request takes the next lane.
Row = dict[str, Any]


class Service:
    """A model's folder, loaded. Any number of threads may call `answer`.

    Requests of like size share a lane and take turns in it, which bounds the memory. The lanes run
    side by side, so a small request never waits for a large one.
    """

    def __init__(self, folder: str) -> None:
        self._reader = Reader.load(folder)
        self._lanes = [threading.Lock() for _ in range(len(LANES) + 1)]

    def answer(self, rows: list[Row], k: int = 1) -> list[Row]:
        try:
            valid = type(k) is int and 1 <= k <= MAX_ANSWERS
            require(valid, f"k must be a whole number from 1 to {MAX_ANSWERS}, not {k}")
            _check_size(len(rows), MAX_ROWS, "rows")
            examples = [_example(f"row {number}", row) for number, row in enumerate(rows)]
            _check_size(sum(len(e.passages) for e in examples), MAX_PASSAGES, "passages")
            size = sum(len(example.question) + len(example.context) for example in examples)
            _check_size(size, MAX_CHARACTERS, "characters")
            windows = sum(len(example.passage_texts) for example in examples)
            with self._lanes[bisect(LANES, max(size, windows * MAX_CHARACTERS // MAX_PASSAGES))]:
                return [_row(*found) for found in self._reader.predict_with_answers(examples, k)]
        except InputError as error:
            raise MlflowException.invalid_parameter_value(str(error)) from None


def _check_size(size: int, limit: int, unit: str) -> None:
    require(size <= limit, f"the request has {size:,} {unit}; the limit is {limit:,}")


def _example(id: str, row: Row) -> Example:
    question, context, passages = (_cell(row, name) for name in ("question", "context", "passages"))
    require(isinstance(question, str), f"{id}: the question must be text")
    require(question.strip(), f"{id}: the question is empty")
    if passages in (None, ""):
        if isinstance(context, str):
            return Example(id, question, context, labelled=False)
        require(isinstance(context, list), f"{id}: give the context as text, or a list of passages")
        passages = context
    else:
        require(context in (None, ""), f"{id}: give the context or the passages, not both")
    if isinstance(passages, str):  # As in CSV, which has no lists.
        try:
            passages = json.loads(passages)
        except (ValueError, RecursionError):
            passages = None
    listed = isinstance(passages, list) and all(isinstance(text, str) for text in passages)
    require(listed, f'{id}: the passages must be a list of texts, as in ["One.", "Two."]')
    # A retriever that found nothing is no mistake: there is no answer, as in an empty context.
    return Example.from_passages(id, question, passages or [""])


def _cell(row: Row, name: str) -> Any:
    """pandas fills in NaN where a row lacks a column, and MLflow turns some lists into arrays."""
    value = row.get(name)
    if isinstance(value, np.ndarray | tuple):
        return np.array(value, dtype=object).tolist()
    return value if isinstance(value, list) or not pandas.isna(value) else None


def _row(prediction: Prediction, best: list[CandidateSpan]) -> Row:
    def place(span: Prediction | CandidateSpan) -> Row:
        return {"answer": span.text, "start": span.start, "end": span.end, "passage": span.passage}

    return place(prediction) | {
        "confidence": prediction.confidence,
        "null_score": prediction.null_score,
        "read_as": prediction.read_as,
        "answers": [place(span) | {"probability": span.probability} for span in best],
    }
