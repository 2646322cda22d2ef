"""Reaching MLflow's tracking store, by default ./mlflow.db, and its registry."""

import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn
from urllib.parse import urlsplit

from filelock import FileLock

from advqa.core.errors import InputError, require
from advqa.core.seeding import digest
from advqa.core.storage import atomic, cache_dir

if TYPE_CHECKING:
    from mlflow import MlflowClient

SQLITE, DATABRICKS, UNITY_CATALOG = "sqlite:///", "databricks", "databricks-uc"


def set_mlflow_defaults() -> None:
    """Before MLflow is imported. What the user has set stays."""
    os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
    os.environ.setdefault("MLFLOW_LOGGING_LEVEL", "WARNING")
    os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
    os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
    os.environ.setdefault("GIT_PYTHON_REFRESH", "quiet")  # Else it warns where git is missing.
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "3")  # Its own 7 wait for minutes.


def tracking_uri() -> str:
    """Absolute, so that it holds in any folder."""
    return _absolute(os.environ.get("MLFLOW_TRACKING_URI") or f"{SQLITE}mlflow.db")


def registry_uri(name: str = "") -> str:
    """The registry that holds the model `name`.

    Beside a Databricks tracking store that is Unity Catalog, as in MLflow, unless the name has one
    part: only the workspace's own registry takes those.
    """
    if uri := os.environ.get("MLFLOW_REGISTRY_URI"):
        return _absolute(uri)
    uri = tracking_uri()
    if scheme(uri) == DATABRICKS and (not name or "." in name):
        return uri.replace(DATABRICKS, UNITY_CATALOG, 1)
    return uri


def scheme(uri: str) -> str:
    """`databricks` is its own scheme; a plain path has none."""
    return match[0] if (match := re.match(r"[a-z][a-z0-9+-]*(?=:|$)", uri)) else ""


def is_local(uri: str) -> bool:
    """Whether a store is on this machine. A tracking server proxies `mlflow-artifacts:/`."""
    host = urlsplit(uri).hostname
    if scheme(uri) in ("", "file", "sqlite") or (scheme(uri) == "mlflow-artifacts" and not host):
        return True
    return host in ("localhost", "127.0.0.1", "::1")


def connect(name: str = "") -> "MlflowClient":
    """A client on the tracking store, and on the registry of the model `name`."""
    set_mlflow_defaults()
    uris = tracking_uri(), registry_uri(name)
    from mlflow import MlflowClient

    # Processes that open a new database together race on its migrations.
    with FileLock(cache_dir("locks") / digest(uris[0])):
        # MLflow cannot open a file in which the migrations stopped half way.
        for path in filter(None, map(_missing_file, uris)):
            with atomic(path) as new:
                MlflowClient(f"{SQLITE}{new}", f"{SQLITE}{new}")
        return MlflowClient(*uris)


@contextmanager
def existing_store(name: str = "") -> Iterator["MlflowClient"]:
    """`connect`, for a command that needs earlier runs: it makes no store where there is none."""
    if missing := _missing_file(tracking_uri()):
        raise InputError(
            f"there are no runs here, as {missing} does not exist: change to the folder that you "
            "ran advqa in, or set MLFLOW_TRACKING_URI"
        )
    with reaching_mlflow():
        yield connect(name)


def open_experiment(client: "MlflowClient", name: str) -> str:
    require(
        scheme(tracking_uri()) != DATABRICKS or name.startswith("/"),
        f"Databricks names an experiment by its path: give --experiment /Users/YOU/{name}",
    )
    if experiment := client.get_experiment_by_name(name):
        require(
            experiment.lifecycle_stage == "active",
            f"the experiment {name!r} is deleted: restore it, or name another with --experiment",
        )
        return str(experiment.experiment_id)
    # Without a kind, MLflow's UI opens an experiment on its traces.
    kind = {"mlflow.experimentKind": "custom_model_development"}
    return str(client.create_experiment(name, tags=kind))


def check_model_name(name: str) -> None:
    require(
        scheme(registry_uri(name)) not in (UNITY_CATALOG, "uc")
        or re.fullmatch(r"[^.]+\.[^.]+\.[^.]+", name),
        f"Unity Catalog names a model by three parts, not {name!r}: "
        "give --name CATALOG.SCHEMA.MODEL",
    )


def find_model(client: "MlflowClient", name: str) -> Any:
    """The registered model, or None."""
    check_model_name(name)
    return if_found(client.get_registered_model, name)


def if_found(get: Callable[..., Any], *keys: str) -> Any:
    """What a client's `get` returns, or None where the store has no such thing."""
    from mlflow.exceptions import MlflowException

    try:
        return get(*keys)
    except MlflowException as error:
        if error.error_code not in ("RESOURCE_DOES_NOT_EXIST", "NOT_FOUND"):
            raise
        return None


def first_line(error: object) -> str:
    return without_credentials(str(error).strip().split("\n")[0])[:200]


def without_credentials(text: str) -> str:
    """MLflow's errors quote the URI that they were given."""
    return re.sub(r"(?<=://)[^/\s]*@", "", text)


@contextmanager
def reaching_mlflow(remedy: str = "") -> Iterator[None]:
    """Report a failure of the store or of the registry in one line."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # HTTP, SQL and each artifact store raise their own types.
        uris = dict.fromkeys([tracking_uri(), registry_uri()])
        where = ", with its registry at ".join(uri.partition("?")[0] for uri in uris)
        message = f"MLflow at {without_credentials(where)}: {first_line(error)}{remedy}"
        raise InputError(message) from error


def become(module: str, *arguments: str) -> NoReturn:
    """Replace this process by `python -m MODULE`, on our store."""
    set_mlflow_defaults()
    os.environ["MLFLOW_TRACKING_URI"] = tracking_uri()
    # MLflow starts `uvicorn` by name.
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    os.execv(sys.executable, [sys.executable, "-P", "-m", module, *arguments])


def _missing_file(uri: str) -> Path | None:
    path = Path(uri.removeprefix(SQLITE).partition("?")[0])
    return path if uri.startswith(SQLITE) and not path.exists() else None


def _absolute(uri: str) -> str:
    return f"{SQLITE}{Path(uri.removeprefix(SQLITE)).absolute()}" if uri.startswith(SQLITE) else uri
