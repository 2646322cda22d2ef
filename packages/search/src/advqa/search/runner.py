"""Running planned trials exactly once: the journal first, then the objective, against the clock."""

import itertools
import logging
import math
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from advqa.search.journal import Entry, Journal
from advqa.search.settings import SearchSettings
from advqa.search.trial import Attempt, Candidate, Point, Trial

logger = logging.getLogger(__name__)

# Runs candidates, and yields the index and the attempt of each as it ends.
Execute = Callable[[Sequence[Candidate]], Iterator[tuple[int, Attempt]]]


@dataclass(frozen=True, slots=True)
class Task:
    """A candidate and its place in the plan."""

    slot: str
    candidate: Candidate
    point: Point | None = None


class Runner:
    """Fills the journal's empty slots."""

    def __init__(
        self,
        execute: Execute,
        journal: Journal,
        settings: SearchSettings,
        on_trial: Callable[[Trial], None] | None,
    ) -> None:
        self.journal = journal
        self.cut_short = False
        self._execute = execute
        self._settings = settings
        self._on_trial = on_trial
        self._scored = {t.candidate.key: t.outcome for t in journal.trials if t.outcome}
        used = max((entry.elapsed for entry in journal.entries.values()), default=0.0)
        self._start = time.monotonic() - used

    def has_time(self, slots: Sequence[str], budget: float, reserve: float = 0.0) -> bool:
        """Whether the empty slots can be filled in time, leaving `reserve` short trials' worth.

        At most half of the time is reserved, so that a tight budget still explores. The first
        trials of a search always run.
        """
        minutes, workers = self._settings.time_budget_minutes, self._settings.workers
        trials = sum(slot not in self.journal.entries for slot in slots)
        if minutes is None or not trials or not self.journal.entries:
            return True
        paces = [t.seconds / t.budget for t in self.journal.trials if t.outcome and t.seconds]
        # The low median ignores the first trial's loading time as soon as there is a second.
        pace = statistics.median_low(paces or [0.0])
        needed = math.ceil(trials / workers) * budget * pace
        needed += min(reserve * pace / workers, minutes * 30)
        fits = time.monotonic() - self._start + needed <= minutes * 60
        self.cut_short |= not fits
        return fits

    def run(self, round_name: str, tasks: Sequence[Task]) -> list[Trial]:
        """The trial of each task, from the journal or else from the objective."""
        taken = {entry.trial.number for entry in self.journal.entries.values()}
        # Numbers are given out before anything runs, so they do not depend on what ends first.
        free = (number for number in itertools.count() if number not in taken)
        fresh: list[tuple[int, Task]] = []
        for task in tasks:
            if task.slot in self.journal.entries:
                continue
            if outcome := self._scored.get(task.candidate.key):
                self._record(next(free), round_name, task, Attempt(outcome, None, 0.0))
            else:
                fresh.append((next(free), task))
        if fresh:
            candidates = [replace(task.candidate, round=round_name) for _, task in fresh]
            for index, attempt in self._execute(candidates):
                number, task = fresh[index]
                self._record(number, round_name, task, attempt)
        return [self.journal.entries[task.slot].trial for task in tasks]

    def _record(self, number: int, round_name: str, task: Task, attempt: Attempt) -> None:
        tried = task.candidate
        trial = Trial(
            number,
            round_name,
            tried.policy,
            tried.hyperparameters,
            tried.budget,
            tried.seed,
            *attempt,
        )
        self.journal.append(Entry(task.slot, task.point, time.monotonic() - self._start, trial))
        if trial.outcome:
            self._scored[tried.key] = trial.outcome
        else:
            logger.warning("trial %d failed, and the search goes on: %s", number, trial.failure)
        if self._on_trial:
            self._on_trial(trial)
