"""The registered model's entry point.

MLflow also runs this file while it saves the model, when the stored code is not yet on the path.
Packaging replaces the `advqa.` in its module names by the name of the stored package.
"""

import sys
from importlib import import_module
from typing import Any

import pandas
from mlflow.models import set_model
from mlflow.pyfunc.model import PythonModel, PythonModelContext


class QuestionAnswering(PythonModel):
    """Rows of a `question` and its `context` or `passages`, to rows of answers."""

    def load_context(self, context: PythonModelContext) -> None:
        self._service = import_module("advqa.serving.service").Service(context.artifacts["model"])
        # Only where the process is MLflow's server for this one model, as in its Docker image.
        if "mlflow.pyfunc.scoring_server.app" in sys.modules:
            import_module("advqa.serving.front").guard_scoring_server()

    def predict(self, context: Any, model_input: pandas.DataFrame, params: Any = None) -> Any:
        return self._service.answer(model_input.to_dict("records"), **(params or {}))


set_model(QuestionAnswering())
