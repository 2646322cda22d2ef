"""Ending the MLflow runs of killed processes, which would stay RUNNING for good."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout

from advqa.core.seeding import digest
from advqa.core.storage import cache_dir, remove
from advqa.workflow.tracking.store import tracking_uri

if TYPE_CHECKING:
    from mlflow import MlflowClient


@contextmanager
def alive(run_id: str) -> Iterator[None]:
    """Hold a lock on a mark of the run. A kill frees the lock and leaves the mark."""
    mark = _marks() / run_id
    with FileLock(mark.with_suffix(".lock")):
        mark.touch()
        try:
            yield
        finally:
            remove(mark)


def close_abandoned(client: "MlflowClient") -> None:
    """Those of this machine on this store, with the trials that they were logging."""
    for mark in (path for path in _marks().iterdir() if not path.suffix):
        with suppress(Timeout), FileLock(mark.with_suffix(".lock"), blocking=False):
            experiments = [experiment.experiment_id for experiment in client.search_experiments()]
            for key in ("run_id", "tags.mlflow.parentRunId"):
                for run in client.search_runs(
                    experiments, f"{key} = '{mark.name}' and status = 'RUNNING'"
                ):
                    client.set_terminated(run.info.run_id, "KILLED")
            remove(mark)


def _marks() -> Path:
    return cache_dir("running", digest(tracking_uri()))
