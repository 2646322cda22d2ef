"""What MLflow's scoring server gets wrong before a model sees the request.

It parses a body of any size, reads an empty cell or `NA` in CSV as a missing value, shifts the
columns of a row with a cell too many, takes a row's passages for rows, drops unknown parameters,
and gives status 500 without a content type or for deep nesting.

This imports no other part of advqa, so that a model runs on the core and reader stored with it.
"""

import asyncio
import json
import os
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from io import BytesIO
from typing import Any

import pandas
from mlflow.exceptions import MlflowException
from mlflow.pyfunc import scoring_server
from mlflow.pyfunc.scoring_server import CONTENT_TYPE_CSV, CONTENT_TYPE_JSON, InvocationsResponse

MAX_BYTES = 8_000_000  # JSON may spend 12 on each of the 500,000 characters that are allowed.
MAX_NESTING = 64
THREADS = 64  # One for each request under way. With asyncio's few, large ones could take them all.
COLUMNS = ("question", "context", "passages")
_refusal = MlflowException.invalid_parameter_value


def application() -> Any:
    """The server of `advqa serve`, which also guards models that were stored without this file."""
    guard_scoring_server()
    model = scoring_server.load_model_with_mlflow_config(os.environ["ADVQA_SERVED_MODEL"])
    app = scoring_server.init(model)

    async def bounded(scope: Any, receive: Any, send: Any) -> None:
        """Ends a body once it is sure to be refused, so that it never fills the memory."""
        if scope["type"] == "lifespan":
            asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(THREADS))
        size = 0

        async def receive_part() -> Any:
            nonlocal size
            message = await receive()
            size += len(message.get("body", b""))
            return message if size <= MAX_BYTES else message | {"more_body": False}

        await app(scope, receive_part, send)

    return bounded


def guard_scoring_server() -> None:
    """MLflow has no hook for a request, so this wraps the function that its one route calls."""
    if not isinstance(scoring_server.invocations, partial):
        scoring_server.invocations = partial(_invoke, scoring_server.invocations)


def _invoke(invoke: Any, data: bytes, content_type: str | None, model: Any, schema: Any) -> Any:
    if len(data) > MAX_BYTES:
        raise _refusal(f"the request is too large; the limit is {MAX_BYTES:,} bytes")
    if not content_type:
        message = f"the request has no Content-Type: send {CONTENT_TYPE_JSON} or {CONTENT_TYPE_CSV}"
        return InvocationsResponse(_refusal(message).serialize_as_json(), 415, CONTENT_TYPE_JSON)
    kind, separator, options = content_type.partition(";")
    parse = {CONTENT_TYPE_CSV: _from_csv, CONTENT_TYPE_JSON: _from_json}.get(kind.strip())
    if not parse:
        return invoke(data, content_type, model, schema)
    body = parse(data)
    if isinstance(body, dict):
        _check_parameters(body, [spec.name for spec in model.metadata.get_params_schema() or ()])
        body = _lists_kept(body)
    return invoke(json.dumps(body), f"{CONTENT_TYPE_JSON}{separator}{options}", model, schema)


def _from_csv(data: bytes) -> Any:
    """Every cell is text, as it stands."""
    try:  # Told of the header, pandas would take a cell too many for the row's name.
        table = pandas.read_csv(BytesIO(data), header=None, dtype=object, keep_default_na=False)
    except ValueError as error:
        wanted = "UTF-8 CSV with a header line, and quotes around each cell that has a comma"
        raise _refusal(f"the request is not {wanted} ({str(error).strip()})") from None
    header, *rows = table.to_numpy().tolist()
    if twice := [name for name in COLUMNS if header.count(name) > 1]:
        raise _refusal(f"the request has two columns named {twice[0]}")
    return {"dataframe_records": [dict(zip(header, row, strict=True)) for row in rows]}


def _from_json(data: bytes) -> Any:
    try:
        body = json.loads(data)
        shallow = _depth(body) <= MAX_NESTING
    except RecursionError:
        shallow = False
    except ValueError as error:
        raise _refusal(f"the request is not valid JSON ({error})") from None
    if not shallow:
        raise _refusal(f"the request is nested more than {MAX_NESTING} deep: send rows of text")
    return body


def _depth(value: Any) -> int:
    parts = list(value.values()) if isinstance(value, dict) else value
    return 1 + max(map(_depth, parts), default=0) if isinstance(parts, list) else 0


def _check_parameters(body: dict[str, Any], known: list[str]) -> None:
    given = body.get("params") or {}
    if not isinstance(given, dict):
        raise _refusal('"params" must be an object, as in {"k": 3}')
    if strange := sorted(given.keys() - known):
        takes = ", ".join(known) or "none"
        raise _refusal(f"unknown parameter {strange[0][:80]!r}: this model takes {takes}")
    if astray := [name for name in known if name in body]:
        raise _refusal(f'{astray[0]} is a parameter: send it as "params": {{"{astray[0]}": …}}')


def _lists_kept(body: dict[str, Any]) -> dict[str, Any]:
    """`inputs` and `instances` become arrays, which would take a row's passages for rows."""
    for form in ("inputs", "instances"):
        rows = body.get(form)
        if isinstance(rows, dict):
            rows = _by_row(rows) if isinstance(rows.get("question"), list) else [rows]
        if isinstance(rows, list) and any(
            isinstance(row, dict) and ("passages" in row or isinstance(row.get("context"), list))
            for row in rows
        ):
            return {k: v for k, v in body.items() if k != form} | {"dataframe_records": rows}
    return body


def _by_row(columns: dict[str, Any]) -> list[dict[str, Any]]:
    size = len(columns["question"])
    columns = {name: columns[name] for name in COLUMNS if name in columns}
    if isinstance(columns.get("context"), str):
        columns["context"] = [columns["context"]] * size
    if not all(isinstance(column, list) and len(column) == size for column in columns.values()):
        raise _refusal(f"with a list of {size} questions, every other input must list {size} too")
    return [{name: column[row] for name, column in columns.items()} for row in range(size)]
