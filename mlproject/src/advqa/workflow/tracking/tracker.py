"""Recording a run in MLflow. A store that fails during the run never costs its results."""

import json
import logging
import os
import re
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from advqa.core import Example
from advqa.core.errors import InputError, require
from advqa.core.example import data_digest
from advqa.core.sources import Source, dvc_version
from advqa.core.storage import check_format, read_json, write_json
from advqa.evaluation import Robustness
from advqa.search import Trial
from advqa.workflow.config.layers import to_flat, to_tree
from advqa.workflow.config.schema import Config
from advqa.workflow.tracking.links import run_line
from advqa.workflow.tracking.liveness import alive, close_abandoned
from advqa.workflow.tracking.store import (
    connect,
    find_model,
    first_line,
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
BATCH = 100  # MLflow's limit on the parameters of one request.


class Tracker:
    """One MLflow run. Without a client, and after the first failure, every call does nothing."""

    def __init__(
        self, client: "MlflowClient | None" = None, run_id: str = "", quoting: bool | None = False
    ) -> None:
        self._client, self._quoting = client, quoting
        self.run_id = run_id
        self.failure: str | None = None

    def attempt(self, action: Callable[["MlflowClient"], object]) -> None:
        if self._client is None or self.failure:
            return
        try:
            action(self._client)
        except Exception as error:  # HTTP, SQL and each artifact store raise their own types.
            self.failure = first_line(error)
            log.warning("MLflow failed (%s); the work goes on without it", self.failure)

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

    def has_metric(self, key: str) -> bool:
        found: list[bool] = []
        self.attempt(lambda client: found.append(key in client.get_run(self.run_id).data.metrics))
        return any(found)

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

    def trial(self, trial: Trial, adversaries: list[str]) -> None:
        """Log a child run, or finish one cut short. Each has every rate, so all compare."""

        def action(client: "MlflowClient") -> None:
            name, experiment = _trial_name(trial.number), client.get_run(self.run_id).info
            child = self._children(client, name).get(name)
            if child and child.info.status in ("FINISHED", "FAILED"):
                return
            tags = {"mlflow.parentRunId": self.run_id, "advqa.command": "trial"}
            if trial.failure:
                tags["advqa.failure"] = first_line(trial.failure)
            if trial.outcome:
                tags["advqa.keeps_constraint"] = str(trial.outcome.feasible).lower()
            started = int(1000 * (time.time() - trial.seconds))
            child = child or client.create_run(experiment.experiment_id, started, tags, name)
            rates = {f"rate.{a}": round(trial.policy.rates.get(a, 0.0), 4) for a in adversaries}
            setup = {"round": trial.round, "budget": trial.budget, "seed": trial.seed}
            metrics = {"seconds": trial.seconds}
            if trial.outcome:
                metrics |= {"reward": trial.outcome.reward, **trial.outcome.metrics}
                metrics |= {} if trial.outcome.slack is None else {"slack": trial.outcome.slack}
            due = {k: v for k, v in metrics.items() if metric_key(k) not in child.data.metrics}
            _log(client, child.info.run_id, {**rates, **setup, **trial.hyperparameters}, due)
            ended = child.info.start_time + int(1000 * trial.seconds)
            status = "FAILED" if trial.failure else "FINISHED"
            client.set_terminated(child.info.run_id, status, ended)

        self.attempt(action)

    def mark_trials(self, roles: Mapping[int, Sequence[str]]) -> None:
        """Tag and name the child runs as `chosen` or `default`, or no longer so."""

        def action(client: "MlflowClient") -> None:
            children = self._children(client)
            for number, own in roles.items():
                name = _trial_name(number)
                title = f"{name} ({', '.join(own)})" if own else name
                if (child := children.get(name)) and child.info.run_name != title:
                    for role in ("chosen", "default"):
                        client.set_tag(child.info.run_id, f"advqa.{role}", str(role in own).lower())
                    client.update_run(child.info.run_id, name=title)

        self.attempt(action)

    def _children(self, client: "MlflowClient", prefix: str = "trial-") -> dict[str, Any]:
        """By their names without the roles."""
        query = f"tags.mlflow.parentRunId = '{self.run_id}' and run_name LIKE '{prefix}%'"
        experiment = client.get_run(self.run_id).info.experiment_id
        found = client.search_runs([experiment], query, max_results=50000)
        return {run.info.run_name.split()[0]: run for run in found}


def _trial_name(number: int) -> str:
    return f"trial-{number:03d}"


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
        close_abandoned(client)
        run_id = _open_run(client, config, command, out, memory)
        info = client.get_run(run_id).info
    where, quoting = run_line(info.experiment_id, run_id), config.tracking.upload_examples
    if quoting is None and is_local(tracking_uri()) and is_local(info.artifact_uri):
        quoting = True
    tracker = Tracker(client, run_id, quoting)
    tracker.parameters(to_flat(config))
    tracker.attempt(lambda client: client.log_dict(run_id, to_tree(config), "config.yaml"))
    status = "FAILED"
    try:
        with alive(run_id):
            yield tracker
        status = "FINISHED"
    except KeyboardInterrupt:
        status = "KILLED"
        raise
    finally:
        tracker.attempt(lambda client: client.set_terminated(run_id, status))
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
    name = f"{command}-{out.absolute().name}" if out else command
    run_id, earlier = os.environ.get("MLFLOW_RUN_ID"), _remembered(memory)
    if not run_id:
        experiment = open_experiment(client, config.tracking.experiment)
        known = earlier and client.search_runs([experiment], f"run_id = '{earlier}'")
        run_id = earlier if known else client.create_run(experiment, run_name=name).info.run_id
    client.update_run(run_id, "RUNNING", name)
    client.set_tag(run_id, "advqa.command", command)
    client.set_tag(run_id, "advqa.base_model", config.model)
    if "mlflow.source.name" not in client.get_run(run_id).data.tags:
        client.set_tag(run_id, "mlflow.source.name", f"advqa {command}")
        if commit := _git_commit():
            client.set_tag(run_id, "mlflow.source.git.commit", commit)
    if memory:
        write_json(memory, {"format": FORMAT, "run_id": run_id})
    return str(run_id)


def _remembered(memory: Path | None) -> str:
    if not (memory and memory.exists()):
        return ""
    try:
        document = read_json(memory)
    except InputError:
        document = None
    run_id = document.get("run_id") if isinstance(document, dict) else None
    require(
        isinstance(run_id, str) and re.fullmatch(r"[\w-]+", run_id) and "format" in document,
        f"{memory} is damaged: delete it and run the same command again. It only names the "
        "MLflow run, so the work goes on where it stopped, in a new run",
    )
    return str(check_format(document, FORMAT, memory)["run_id"])


def _git_commit() -> str:
    """The commit of the repository that the user works in, if any."""
    try:
        command = ["git", "rev-parse", "--verify", "--quiet", "HEAD"]
        return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()
    except FileNotFoundError:
        return ""


def _log(
    client: "MlflowClient",
    run_id: str,
    parameters: Mapping[str, object] | None = None,
    metrics: Mapping[str, float] | None = None,
    step: int = 0,
) -> None:
    from mlflow.entities import Metric, Param

    now = int(1000 * time.time())
    params = (Param(metric_key(k), str(v)[:6000]) for k, v in (parameters or {}).items())
    values = (Metric(metric_key(k), float(v), now, step) for k, v in (metrics or {}).items())
    while any(batch := (list(islice(values, BATCH)), list(islice(params, BATCH)))):
        client.log_batch(run_id, *batch)


def flat_scores(prefix: str, scores: Robustness, each: bool = True) -> dict[str, float]:
    flat = {f"{prefix}/clean_f1": scores.clean.f1}
    if scores.coverage:
        flat[f"{prefix}/robust_f1"] = scores.robust.f1
    if each:
        flat[f"{prefix}/coverage"] = scores.coverage
        flat |= {f"{prefix}/{n}/f1": effect.attacked.f1 for n, effect in scores.adversaries.items()}
    return flat
