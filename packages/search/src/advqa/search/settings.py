"""How to search, and how much work that is."""

import math
from dataclasses import dataclass
from typing import Literal, get_args

from advqa.core.errors import require, unknown
from advqa.core.policy import MAX_TOTAL_RATE
from advqa.core.user_code import name_of

MethodName = Literal["bayes", "rl", "random"]
SPACES = ("compact", "focused", "bayesaugment", "autoaugment")
UPDATE_EVERY = 10  # Trials for each update of the controller of `rl`.
_COUNTS = ("trials", "initial_trials", "repeats", "workers", "worker_cpus")
_OPTIONAL_COUNTS = ("finalists", "hyperparameter_trials")


@dataclass(frozen=True, slots=True)
class SearchSettings:
    """The method, the space and the size of each round.

    Attributes:
        method: `bayes` (Gaussian process, upper confidence bound), `rl` (LSTM controller,
            REINFORCE; needs hundreds of trials) or `random`.
        space: `compact` (total rate and the share of each family of adversaries), `focused`
            (the default's total rate, shared so as to favour a few families),
            the paper's `bayesaugment` and `autoaugment`, or your own, or its `module:name`.
        trials: Short trials, the default policy's included.
        initial_trials: How many of them come before `bayes` uses its model. It keeps the last
            third of the trials for the model in any case.
        finalists: How many of the best policies run again, beside the default. With 0 the short
            trials decide.
        repeats: The number of new seeds that each finalist runs with.
        final_budget: The length of a finalist's trial, in short trials.
        hyperparameter_trials: Short trials that tune the winner's learning rate, batch size,
            warm-up and weight decay, followed by finals of their own. 0 skips the stage.
        max_rate: The largest total rate in the compact space.
        confidence: How sure the search must be that a rival beats the default; None takes any lead.
        time_budget_minutes: Start no trial that is expected to end after this time. The clock
            runs on when a search is resumed.
        workers: Trials at a time. More than one needs the `ray` extra.
        worker_cpus: CPU cores for each Ray worker.
        ray_address: An existing Ray cluster to run on, instead of a private local one.
        worker_gpus: GPUs for each Ray worker; by default one if the cluster has any. A cluster
            that adds GPUs on demand has none until workers ask.
    """

    OPERATIONAL = ("time_budget_minutes", "workers", "worker_cpus", "worker_gpus", "ray_address")

    method: MethodName = "bayes"
    space: str = "compact"
    trials: int = 20
    initial_trials: int = 8
    finalists: int = 2
    repeats: int = 2
    final_budget: float = 2.0
    hyperparameter_trials: int = 0
    max_rate: float = 2.0
    confidence: float | None = 0.9
    time_budget_minutes: float | None = None
    workers: int = 1
    worker_cpus: int = 1
    ray_address: str | None = None
    worker_gpus: int | None = None

    def __post_init__(self) -> None:
        if self.method not in get_args(MethodName):
            raise unknown("search method", str(self.method), get_args(MethodName))
        object.__setattr__(self, "space", name_of(self.space, "search.space"))
        if self.space not in SPACES and ":" not in self.space:
            raise unknown("search space", self.space, [*SPACES, "module:name"])
        for name in (*_COUNTS, *_OPTIONAL_COUNTS):
            value, least = getattr(self, name), int(name in _COUNTS)
            self._check(name, type(value) is int and value >= least, f"a whole number from {least}")
        self._check("worker_gpus", self.worker_gpus in (None, 0, 1), "0, 1 or null")
        self._check("final_budget", 1 <= self.final_budget < math.inf, "a number from 1")
        self._check(
            "max_rate", 0 < self.max_rate < MAX_TOTAL_RATE, f"between 0 and {MAX_TOTAL_RATE}"
        )
        level = self.confidence
        self._check("confidence", level is None or 0.5 <= level < 1, "at least 0.5 and below 1")
        minutes = self.time_budget_minutes
        self._check("time_budget_minutes", minutes is None or minutes > 0, "above 0, or null")
        self._check("ray_address", self.ray_address != "", "HOST:PORT, auto or null")

    def _check(self, name: str, valid: bool, expected: str) -> None:
        require(valid, f"search.{name} must be {expected}, not {getattr(self, name)!r}")


def planned_trials(settings: SearchSettings) -> int:
    """The most trials that a search with these settings runs."""
    return settings.trials + settings.hyperparameter_trials + _finals(settings)


def planned_budget(settings: SearchSettings) -> float:
    """The length of all planned trials together, in short trials."""
    short = settings.trials + settings.hyperparameter_trials
    return short + _finals(settings) * settings.final_budget


def _finals(settings: SearchSettings) -> int:
    """The trials in the finals of both stages. The default alone needs no finals."""
    stages = settings.trials, settings.hyperparameter_trials
    entrants = (min(settings.finalists + 1, short) for short in stages)
    return sum(count * settings.repeats for count in entrants if count > 1)
