"""An HTTP service: plain JSON, or an MLflow scoring server."""

from typing import NamedTuple

from advqa.core.seeding import digest
from advqa.evaluation.systems.calls import Context, Endpoint
from advqa.evaluation.systems.client import Client, Reply

MLFLOW_PATH = "/invocations"


class _Route(NamedTuple):
    """Where a row is posted, and the key under which MLflow takes a list of rows."""

    path: str
    key: str = ""


def service_endpoint(client: Client) -> Endpoint:
    """The first answer settles which protocol is spoken."""
    settled: _Route | None = None

    def post(route: _Route, row: dict[str, Context]) -> Reply:
        return client.post(route.path, {route.key: [row]} if route.key else row)

    def call(question: str, context: Context) -> object:
        nonlocal settled
        row, searching = {"question": question, "context": context}, not settled
        reply = post(route := settled or _Route(client.url.path), row)
        while searching and (other := _next_route(route, reply)):
            if (again := post(other, row)).status in (404, 405):
                break
            route, reply = other, again
        answer, settled = client.read(reply), route
        if isinstance(answer, dict) and "predictions" in answer and "answer" not in answer:
            rows = answer["predictions"]
            return rows[0] if isinstance(rows, list) and len(rows) == 1 else rows
        return answer

    # The query may choose the model, so it is part of the identity.
    return Endpoint(client.name, digest(client.url.geturl()), call)


def _next_route(route: _Route, reply: Reply) -> _Route | None:
    """What to try, if a request was refused as MLflow's server refuses one."""
    scoring = route.path.rstrip("/").endswith(MLFLOW_PATH)
    if reply.status in (404, 405) and not scoring:
        return _Route(route.path.rstrip("/") + MLFLOW_PATH, "dataframe_records")
    if reply.status in (400, 422) and route.key != "inputs":
        if b"'inputs' key" in reply.body:  # A model with type hints takes nothing else.
            return _Route(route.path, "inputs")
        if not route.key and (scoring or b"dataframe_records" in reply.body):
            return _Route(route.path, "dataframe_records")
    return None
