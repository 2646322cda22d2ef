"""Recording a run in MLflow. A store that fails during the run never costs its results."""

import json
import logging
import os
import re
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from filelock import FileLock, Timeout

from advqa.core import Example
from advqa.core.errors import InputError
from advqa.core.example import data_digest
from advqa.core.seeding import digest
from advqa.core.sources import Source, dvc_version
from advqa.core.storage import cache_dir, read_stored, refusing_damage, remove, write_json
from advqa.evaluation import Robustness
from advqa.search import Trial
from advqa.workflow.config.layers import to_flat, to_tree
from advqa.workflow.config.schema import Config
from advqa.workflow.tracking.links import run_line
from advqa.workflow.tracking.store import (
    connect,
    find_model,
    first_line,
    if_found,
    is_local,
    open_experiment,
    reaching_mlflow,
    tracking_uri,
)

if TYPE_CHECKING:
    from mlflow import MlflowClient

log = logging.getLogger(__name__)
FORMAT = 1
REGISTERING = ("harden", "train", "register")
_READING = ("model", "seed", "reader.", "data.strict", "data.columns", "data.documents")
USED = {  # The settings of the commands that do not train, by prefix.
    "audit": (*_READING, "attack.", "adversaries."),
    "evaluate": (*_READING, "translation."),
    "calibrate": _READING,
    "register": ("model", "reader."),
}
T = TypeVar("T")


class Tracker:
    """One MLflow run. Without a client, and after the first failure, every call does nothing."""

    def __init__(
        self, client: "MlflowClient | None" = None, run_id: str = "", quoting: bool | None = False
    ) -> None:
        self._client, self._quoting = client, quoting
        self.run_id = run_id
        self.failure: str | None = None

    def attempt(self, action: Callable[["MlflowClient"], T]) -> T | None:
        if self._client is None or self.failure:
            return None
        try:
            return action(self._client)
        except Exception as error:  # HTTP, SQL and each artifact store raise their own types.
            self.failure = first_line(error)
            log.warning("MLflow failed (%s); the work goes on without it", self.failure)
            return None

    def may_quote(self) -> bool:
        """Whether the user's text may be uploaded. None stands for a remote store, unasked."""
        if self._quoting is None:
            log.warning(
                "MLflow's store is on another machine, so your questions and passages are not sent "
                "to it; --upload-examples sends them"
            )
        return bool(self._quoting)

    def metrics(self, values: Mapping[str, float], step: int = 0) -> None:
        self.attempt(lambda client: _log(client, self.run_id, metrics=values, step=step))

    def parameters(self, values: Mapping[str, object]) -> None:
        """Those that the run has already, as `mlflow run` or an earlier start logged them, stay."""

        def action(client: "MlflowClient") -> None:
            known = client.get_run(self.run_id).data.params
            _log(client, self.run_id, {k: v for k, v in values.items() if k not in known})

        self.attempt(action)

    def tag(self, key: str, value: str) -> None:
        self.attempt(lambda client: client.set_tag(self.run_id, metric_key(key), value))

    def file(self, path: Path, folder: str | None = None) -> None:
        self.attempt(lambda client: client.log_artifact(self.run_id, str(path), folder))

    def table(self, rows: list[dict[str, Any]], name: str) -> None:
        """MLflow appends to a table, so one that the run has already is left as it is."""

        def action(client: "MlflowClient") -> None:
            if rows and name not in {item.path for item in client.list_artifacts(self.run_id)}:
                client.log_table(self.run_id, {k: [row[k] for row in rows] for k in rows[0]}, name)

        self.attempt(action)

    def sources(self, role: str, sources: Sequence[Source]) -> None:
        for one in sources:
            self.dataset(one.name, role, one.examples, one.location, dvc_version(one.location))

    def dataset(
        self, name: str, role: str, examples: Sequence[Example], source: str, dvc: str | None
    ) -> None:
        def action(client: "MlflowClient") -> None:
            from mlflow.entities import Dataset, DatasetInput, InputTag

            dataset = Dataset(name, data_digest(examples), "local", json.dumps({"uri": source}))
            tags = [InputTag("mlflow.data.context", role)]
            client.log_inputs(self.run_id, [DatasetInput(dataset, tags)])

        self.attempt(action)
        if dvc:
            self.tag(f"dvc.{name}", dvc)

    def trial(
        self, trial: Trial, adversaries: list[str], roles: Sequence[str] = (), verdict: str = ""
    ) -> None:
        """Log a child run, or bring it up to date. Each has every rate, so that all compare.

        Once the search is over, `roles` has `chosen` or `default`, and `verdict` the reason.
        """
        name, outcome = f"trial-{trial.number:03d}", trial.outcome
        setup: dict[str, object] = {
            f"rate.{a}": round(trial.policy.rates.get(a, 0.0), 4) for a in adversaries
        }
        setup |= {"round": trial.round, "budget": trial.budget, "seed": trial.seed}
        setup |= trial.hyperparameters
        tags = {f"advqa.{role}": str(role in roles).lower() for role in ("chosen", "default")}
        tags["mlflow.runName"] = f"{name} ({', '.join(roles)})" if roles else name
        tags["advqa.search"] = verdict if roles else ""
        metrics: dict[str, float] = {}
        if outcome:  # MLflow's comparison opens on the first metric.
            metrics = {"reward": outcome.reward, **outcome.metrics}
            metrics |= {} if outcome.slack is None else {"slack": outcome.slack}
            tags["advqa.keeps_constraint"] = str(outcome.feasible).lower()
        else:
            tags["advqa.failure"] = first_line(trial.failure)

        def action(client: "MlflowClient") -> None:
            experiment = client.get_run(self.run_id).info.experiment_id
            query = f"tags.mlflow.parentRunId = '{self.run_id}' and run_name LIKE '{name}%'"
            parent = {"mlflow.parentRunId": self.run_id, "advqa.command": "trial"}
            started = int(1000 * (time.time() - trial.seconds))
            found = {
                run.info.run_name.split()[0]: run for run in client.search_runs([experiment], query)
            }
            child = found.get(name) or client.create_run(experiment, started, parent, name)
            new = not child.data.metrics
            _log(client, child.info.run_id, setup if new else {}, metrics if new else {}, tags)
            ended = child.info.start_time + int(1000 * trial.seconds)
            client.set_terminated(child.info.run_id, "FINISHED" if outcome else "FAILED", ended)

        self.attempt(action)


def metric_key(name: str) -> str:
    """MLflow refuses `+`, `@` and most other signs in a key."""
    return re.sub(r"[^\w./ -]", "_", name.replace("+", "_and_"))[:250]


@contextmanager
def tracked(
    config: Config, command: str, out: Path | None = None, memory: Path | None = None
) -> Iterator[Tracker]:
    """Run the block as an MLflow run: that of `mlflow run`, the one in `memory`, or a new one.

    Raises:
        InputError: The store is unreachable at the start, or failed during the block.
    """
    if not config.tracking.enabled:
        yield Tracker()
        return
    with reaching_mlflow("; --no-track runs without it"):
        client = connect(config.tracking.name)
    if command in REGISTERING and config.tracking.register:
        # A registry that is down or refuses the name is better met now than after the training.
        with reaching_mlflow("; --no-register runs without the registry, --no-track without both"):
            find_model(client, config.tracking.name)
    with reaching_mlflow("; --no-track runs without it"):
        _close_abandoned(client)
        run_id = _open_run(client, config, command, out, memory)
        info = client.get_run(run_id).info
    where, quoting = run_line(info.experiment_id, run_id), config.tracking.upload_examples
    if quoting is None and is_local(tracking_uri()) and is_local(info.artifact_uri):
        quoting = True
    tracker = Tracker(client, run_id, quoting)
    used = USED.get(command, "")
    tracker.parameters({k: value for k, value in to_flat(config).items() if k.startswith(used)})
    tracker.attempt(lambda client: client.log_dict(run_id, to_tree(config), "config.yaml"))
    status = "FAILED"
    try:
        with FileLock(_locks() / run_id):
            yield tracker
        status = "FINISHED"
    except KeyboardInterrupt:
        status = "KILLED"
        raise
    finally:
        tracker.attempt(lambda client: client.set_terminated(run_id, status))
        remove(_locks() / run_id)
    if tracker.failure:
        kept = f"the results are kept in {out}; " if out else ""
        raise InputError(
            f"MLflow failed during the run ({tracker.failure}); {kept}"
            "run the same command again when it is back, to finish the record"
        )
    if where:
        log.info("%s", where, extra={"link": True})


def _open_run(
    client: "MlflowClient", config: Config, command: str, out: Path | None, memory: Path | None
) -> str:
    from mlflow.utils.git_utils import get_git_commit

    name = f"{command}-{out.absolute().name}" if out else command
    tags = {"advqa.command": command, "advqa.base_model": config.model}
    if not (run_id := os.environ.get("MLFLOW_RUN_ID")):
        experiment, run = open_experiment(client, config.tracking.experiment), None
        if memory and memory.exists():
            with refusing_damage(memory):
                run = if_found(client.get_run, read_stored(memory, FORMAT)["run_id"])
        if not run or (run.info.experiment_id, run.info.lifecycle_stage) != (experiment, "active"):
            run = client.create_run(experiment, run_name=name)
            tags["mlflow.source.name"] = f"advqa {command}"
            tags["mlflow.source.git.commit"] = get_git_commit(os.curdir) or ""
        run_id = str(run.info.run_id)
    client.update_run(run_id, "RUNNING", name)
    _log(client, run_id, tags={key: value for key, value in tags.items() if value})
    if memory:
        write_json(memory, {"format": FORMAT, "run_id": run_id})
    return run_id


def _locks() -> Path:
    """Has a file for each run of this machine on this store. Its process holds a lock on it."""
    return cache_dir("running", digest(tracking_uri()))


def _close_abandoned(client: "MlflowClient") -> None:
    """End the runs of killed processes, and their trials, which would stay RUNNING for good."""
    for path in _locks().iterdir():
        with suppress(Timeout), FileLock(path, blocking=False):
            experiments = [experiment.experiment_id for experiment in client.search_experiments()]
            for key in ("run_id", "tags.mlflow.parentRunId"):
                query = f"{key} = '{path.name}' and status = 'RUNNING'"
                for run in client.search_runs(experiments, query):
                    client.set_terminated(run.info.run_id, "KILLED")
            remove(path)


def _log(
    client: "MlflowClient",
    run_id: str,
    parameters: Mapping[str, object] | None = None,
    metrics: Mapping[str, float] | None = None,
    tags: Mapping[str, str] | None = None,
    step: int = 0,
) -> None:
    from mlflow.entities import Metric, Param, RunTag

    now = int(1000 * time.time())
    client.log_batch(
        run_id,
        [Metric(metric_key(k), float(v), now, step) for k, v in (metrics or {}).items()],
        [Param(metric_key(k), str(v)[:6000]) for k, v in (parameters or {}).items()],
        [RunTag(*pair) for pair in (tags or {}).items()],
    )


def flat_scores(prefix: str, scores: Robustness, each: bool = True) -> dict[str, float]:
    flat = {f"{prefix}/clean_f1": scores.clean.f1}
    if scores.coverage:
        flat[f"{prefix}/robust_f1"] = scores.robust.f1
    if each:
        flat[f"{prefix}/coverage"] = scores.coverage
        flat |= {f"{prefix}/{n}/f1": effect.attacked.f1 for n, effect in scores.adversaries.items()}
    return flat
