"""The registered model's entry point. It travels with the model, beside core and reader."""

import threading
from typing import Any

import pandas
from mlflow.exceptions import MlflowException
from mlflow.models import set_model
from mlflow.pyfunc.model import PythonModel, PythonModelContext

from advqa.core.errors import InputError, require
from advqa.core.example import Example
from advqa.reader import Reader

MAX_ROWS = 256
MAX_CHARACTERS = 500_000  # In one request, so that it ends within the server's time limit.


class QuestionAnswering(PythonModel):
    """Rows of `question` and `context` to rows of `answer`, `start`, `end` and `confidence`."""

    def load_context(self, context: PythonModelContext) -> None:
        self._reader = Reader.load(context.artifacts["model"])
        self._turn = threading.Lock()  # One batch at a time already uses every core.

    def predict(self, context: Any, model_input: pandas.DataFrame, params: Any = None) -> Any:
        try:
            examples = _examples(model_input.to_dict("records"))
        except InputError as error:
            raise MlflowException.invalid_parameter_value(str(error)) from None
        with self._turn:
            predictions = self._reader.predict(examples)
        return [
            {"answer": p.text, "start": p.start, "end": p.end, "confidence": p.confidence}
            for p in predictions
        ]


def _examples(rows: list[dict[str, Any]]) -> list[Example]:
    require(len(rows) <= MAX_ROWS, f"the request has {len(rows)} rows; the limit is {MAX_ROWS}")
    for number, row in enumerate(rows):
        for name in ("question", "context"):
            require(isinstance(row.get(name), str), f"row {number}: the {name} must be text")
        require(row["question"].strip(), f"row {number}: the question is empty")
    size = sum(len(row["question"]) + len(row["context"]) for row in rows)
    require(
        size <= MAX_CHARACTERS,
        f"the request has {size:,} characters; the limit is {MAX_CHARACTERS:,}",
    )
    return [
        Example(f"row {number}", row["question"], row["context"], labelled=False)
        for number, row in enumerate(rows)
    ]


set_model(QuestionAnswering())
