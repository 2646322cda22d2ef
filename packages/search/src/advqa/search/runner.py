"""Running planned trials exactly once: the journal first, then the objective, against the clock."""

import logging
import math
import statistics
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count

from advqa.search.journal import Entry, Journal
from advqa.search.settings import SearchSettings
from advqa.search.trial import Candidate, Point, Trial

logger = logging.getLogger(__name__)

Execute = Callable[[Sequence[Trial]], Iterable[Trial]]
"""Runs trials, and yields each as it ends."""


@dataclass
class Runner:
    """Fills the journal's empty slots."""

    execute: Execute
    journal: Journal
    settings: SearchSettings
    on_trial: Callable[[Trial], None] | None
    cut_short: bool = False

    def __post_init__(self) -> None:
        self._scored = {t.candidate.key: t.outcome for t in self.journal.trials if t.outcome}
        used = max((entry.elapsed for entry in self.journal.entries.values()), default=0.0)
        self._start = time.monotonic() - used

    def has_time(self, slots: Iterable[str], budget: float, reserve: float = 0.0) -> bool:
        """Whether the empty slots can be filled in time, leaving `reserve` short trials' worth.

        At most half of the time is reserved, so that a tight budget still explores. The first
        trials of a search always run.
        """
        minutes, workers = self.settings.time_budget_minutes, self.settings.workers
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

    def run(self, plan: Mapping[str, tuple[Candidate, Point | None]]) -> list[Trial]:
        """The trial of each slot of the plan, from the journal or else from the objective."""
        taken = {entry.trial.number for entry in self.journal.entries.values()}
        # Numbers are given out before anything runs, so they do not depend on what ends first.
        free = (number for number in count() if number not in taken)
        slots = {next(free): slot for slot in plan if slot not in self.journal.entries}
        known, fresh = [], []
        for number, slot in slots.items():
            c, _ = plan[slot]
            trial = Trial(number, c.round, c.policy, c.hyperparameters, c.budget, c.seed)
            if c.key in self._scored:
                known.append(replace(trial, outcome=self._scored[c.key]))
            else:
                fresh.append(trial)
        for trial in chain(known, self.execute(fresh) if fresh else ()):
            slot = slots[trial.number]
            self.journal.append(slot, Entry(plan[slot][1], time.monotonic() - self._start, trial))
            if trial.outcome:
                self._scored[trial.candidate.key] = trial.outcome
            else:
                logger.warning(
                    "trial %d failed, and the search goes on: %s", trial.number, trial.failure
                )
            if self.on_trial:
                self.on_trial(trial)
        return [self.journal.entries[slot].trial for slot in plan]
