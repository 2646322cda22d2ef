"""What the search hands to an objective, what it gets back, and what it returns."""

import logging
import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from advqa.core.errors import InputError
from advqa.core.policy import Policy
from advqa.core.seeding import digest

logger = logging.getLogger(__name__)

# A place in the unit cube; and each axis's number of choices, or None where it is continuous.
Point = tuple[float, ...]
Levels = tuple[int | None, ...]


@dataclass(frozen=True, slots=True)
class Candidate:
    """One thing to try. Equal candidates are taken to give equal outcomes, and run once.

    Attributes:
        hyperparameters: Overrides of `learning_rate`, `batch_size`, `warmup` and `weight_decay`;
            empty outside the hyperparameter stage, and for that stage's default.
        budget: The trial's length, in short trials.
        seed: The same for all trials of a round, so that only the policy differs.
        round: The `Trial.round` that asks, for an objective that explores in a cheaper way.
    """

    policy: Policy
    hyperparameters: Mapping[str, float] = field(default_factory=dict)
    budget: float = 1.0
    seed: int = 0
    round: str = field(default="", compare=False)

    @property
    def key(self) -> str:
        """Equal for candidates that ask for the same work."""
        rates = {name: round(float(rate), 9) for name, rate in self.policy.rates.items()}
        return digest(rates, dict(self.hyperparameters), float(self.budget), self.seed)


@dataclass(frozen=True, slots=True)
class Outcome:
    """The score of a candidate.

    Attributes:
        reward: Higher is better.
        slack: By how much the constraint holds; negative where it is broken, None without one.
        metrics: Anything else worth keeping in the journal.
        error: The reward's standard error, where known; 0 for an exact reward.
        slack_error: The slack's standard error.
        resamples: The reward on bootstrap resamples of its data, the same ones in every trial.
            Used in place of `error`, so that the luck which two trials share cancels.
    """

    reward: float
    slack: float | None = None
    metrics: Mapping[str, float] = field(default_factory=dict)
    error: float | None = None
    slack_error: float = 0.0
    resamples: Sequence[float] = field(default=(), repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "resamples", tuple(self.resamples))

    @property
    def feasible(self) -> bool:
        return self.slack is None or self.slack >= 0


def standing(outcome: Outcome) -> tuple[float, float]:
    """Sort key: all that keep the constraint by reward, above all that break it by how far."""
    return min(outcome.slack or 0.0, 0.0), outcome.reward


Objective = Callable[[Candidate], Outcome | float]


@dataclass(frozen=True, slots=True)
class Trial:
    """A candidate in its place. Once it has run, it has either an outcome or a failure.

    Attributes:
        number: Counts from 0, in the order in which trials were planned.
        round: `explore`, then `final-1`, `final-2`, ... (one for each new seed); in the
            hyperparameter stage `tune`, then `tune-final-1`, ...
        seconds: Time in the objective; 0 where an equal candidate's outcome was reused.
    """

    number: int
    round: str
    policy: Policy
    hyperparameters: Mapping[str, float]
    budget: float
    seed: int
    outcome: Outcome | None = None
    failure: str | None = None
    seconds: float = 0.0

    @property
    def candidate(self) -> Candidate:
        return Candidate(self.policy, self.hyperparameters, self.budget, self.seed, self.round)


@dataclass(frozen=True, slots=True)
class SearchResult:
    """The choice and its evidence.

    Attributes:
        hyperparameters: Overrides to train with; empty unless tuning clearly helped.
        trials: Every trial in the journal, by number.
        front: The `explore` trials that no other beats in both reward and slack, by rising
            reward; empty without a constraint.
        kept_default: Whether `policy` is the default.
        verdict: Why, in words for the user.
    """

    policy: Policy
    hyperparameters: Mapping[str, float]
    trials: tuple[Trial, ...]
    front: tuple[Trial, ...]
    kept_default: bool
    verdict: str


def attempt(objective: Objective, trial: Trial) -> Trial:
    """Call the objective. Any exception but `InputError` becomes the trial's failure."""
    start = time.monotonic()
    try:
        trial = replace(trial, outcome=_checked(objective(trial.candidate)))
    except InputError:
        raise
    except Exception as error:
        logger.debug("the objective raised", exc_info=True)
        trial = replace(trial, failure=f"{type(error).__name__}: {error}")
    return replace(trial, seconds=time.monotonic() - start)


def _checked(result: Outcome | float) -> Outcome:
    """The outcome in plain floats, so that it reads back from the journal unchanged."""
    outcome = result if isinstance(result, Outcome) else Outcome(result)
    return Outcome(
        _finite("reward", outcome.reward),
        None if outcome.slack is None else _finite("slack", outcome.slack),
        {str(name): float(value) for name, value in outcome.metrics.items()},
        None if outcome.error is None else _finite("error", outcome.error),
        _finite("slack's error", outcome.slack_error),
        [_finite("resampled reward", value) for value in outcome.resamples],
    )


def _finite(name: str, value: float) -> float:
    if not math.isfinite(value):
        raise ValueError(f"the {name} is {value}")
    return float(value)
