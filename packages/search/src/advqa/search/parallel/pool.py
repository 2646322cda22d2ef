"""Trials on Ray: one long-lived worker for each device, which Ray restarts when it dies."""

import logging
import pickle
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property
from typing import Any

import ray
from ray import cloudpickle
from ray.exceptions import OutOfMemoryError, RayActorError

from advqa.core.errors import InputError, require
from advqa.search.parallel.cluster import cluster
from advqa.search.settings import SearchSettings
from advqa.search.trial import Objective, Trial, attempt

logger = logging.getLogger(__name__)

# A trial that has taken down this many workers is recorded as failed.
MAX_DEATHS = 3
CANNOT_LOAD = "a Ray worker cannot load {}: install the same packages on every node"


class Worker:
    """Holds one copy of the objective, and so whatever the objective has loaded."""

    def __init__(self, pickled: bytes) -> None:
        self._pickled = pickled

    def ready(self) -> None:
        """Returns once Ray has found room for this worker."""

    def run(self, trial: Trial) -> Trial | InputError | KeyboardInterrupt:
        try:
            return attempt(self._objective, trial)
        except (InputError, KeyboardInterrupt) as error:
            # Raised, it would reach the driver wrapped in a remote traceback.
            return error

    @cached_property
    def _objective(self) -> Any:
        try:
            return pickle.loads(self._pickled)
        except Exception as error:
            raise InputError(CANNOT_LOAD.format(f"the objective ({error!r})")) from error


class Pool(ExitStack):
    """Starts Ray at the first trial, so that reading a finished search costs nothing.

    The objective travels through Ray's object store and outcomes come back as values, so workers
    need no disk in common with the driver. A connection that the caller made is left open.
    """

    def __init__(self, objective: Objective, settings: SearchSettings) -> None:
        super().__init__()
        self._settings = settings
        try:
            self._pickled = cloudpickle.dumps(objective)  # type: ignore[no-untyped-call]
        except (pickle.PicklingError, TypeError) as error:
            raise InputError(
                f"the objective cannot be sent to Ray workers ({error}): "
                "make it open files and load models on its first call"
            ) from error
        self._idle: list[Any] = []
        # For each call under way, its worker and its trial; None while it starts.
        self._busy: dict[Any, tuple[Any, Trial | None]] = {}

    def execute(self, trials: Sequence[Trial]) -> Iterator[Trial]:
        """Yield each trial as it ends."""
        if not self._idle and not self._busy:
            self._start()
        waiting = deque(trials)
        while waiting or any(trial for _, trial in self._busy.values()):
            while waiting and self._idle:
                worker, following = self._idle.pop(), waiting.popleft()
                self._busy[worker.run.remote(following)] = worker, following
            [call], _ = ray.wait(list(self._busy))
            worker, trial = self._busy.pop(call)
            self._idle.append(worker)
            try:
                result = ray.get(call)
            except (RayActorError, OutOfMemoryError) as error:
                if trial is None:
                    raise InputError(CANNOT_LOAD.format("advqa")) from error
                failure = f"{type(error).__name__}: its worker died {MAX_DEATHS} times"
                result = replace(trial, failure=failure)
            if isinstance(result, BaseException):
                raise result
            if trial:
                yield result

    def _start(self) -> None:
        settings = self._settings
        private = not ray.is_initialized() and settings.ray_address is None
        if not ray.is_initialized():
            cpus = settings.workers * settings.worker_cpus
            self.enter_context(cluster(settings.ray_address, cpus))
        actor: Any = ray.remote(
            num_cpus=settings.worker_cpus,
            num_gpus=_worker_gpus(settings, private),
            max_restarts=-1,
            max_task_retries=MAX_DEATHS - 1,
        )(Worker)
        self._stored = ray.put(self._pickled)
        for _ in range(settings.workers):
            worker = actor.remote(self._stored)
            self.callback(ray.kill, worker)
            self._busy[worker.ready.remote()] = worker, None


def _worker_gpus(settings: SearchSettings, private: bool) -> int:
    """The GPUs that each worker asks for. Warns where the cluster has no room for them all."""
    gpus, free = ray.cluster_resources().get("GPU", 0), ray.available_resources()
    each = int(gpus >= 1) if settings.worker_gpus is None else settings.worker_gpus
    require(
        gpus or not each or not private,
        "search.worker_gpus asks for a GPU, and Ray finds none on this machine: set it to "
        "null, or name a cluster in search.ray_address",
    )
    if not gpus and settings.worker_gpus is None and not private:
        logger.warning(
            "the Ray cluster shows no GPU, so workers ask for none; if it adds GPUs on demand, "
            "set search.worker_gpus to 1 (0 silences this)"
        )
    room = free.get("CPU", 0) // settings.worker_cpus
    if each:
        room = min(room, free.get("GPU", 0))
    if room < settings.workers:  # Not an error: a cluster may grow when it sees the demand.
        logger.warning("Ray has room for %d of %d workers; the rest wait", room, settings.workers)
    return each
