"""The course of a search: short trials, then longer ones for the best few, then a verdict."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from types import MappingProxyType

from advqa.core.errors import require, unknown
from advqa.core.policy import Policy
from advqa.core.seeding import digest, generator
from advqa.search.factors import Choice, as_factors
from advqa.search.journal import open_journal
from advqa.search.methods import make_method
from advqa.search.runner import Execute, Runner
from advqa.search.settings import UPDATE_EVERY, SearchSettings, planned_budget
from advqa.search.spaces import HyperparameterSpace, Space, describes, policy_space
from advqa.search.trial import Candidate, Objective, Outcome, SearchResult, Trial, attempt
from advqa.search.verdict import decide, trade_off_front

logger = logging.getLogger(__name__)


def search(
    objective: Objective,
    adversaries: Sequence[Choice],
    settings: SearchSettings,
    *,
    journal: Path,
    seed: int = 0,
    default: Policy | None = None,
    identity: Mapping[str, str] = MappingProxyType({}),
    on_trial: Callable[[Trial], None] | None = None,
    hyperparameters: Mapping[str, float] | None = None,
) -> SearchResult:
    """Find the mixture of adversaries with the best reward, or keep the default and say so.

    Args:
        objective: Scores a `Candidate`. If it raises, the trial is recorded as failed and the
            search goes on, unless it raises `InputError`. Each Ray worker unpickles it once and
            keeps it, so it can load its model on first use.
        adversaries: Names or functions, or `Factor`s that also say how they are related.
        journal: Finished trials go to this file. Call again with it to resume, or with more
            `trials` to extend.
        default: The policy to beat; unless given, all adversaries equally at a total rate of 1,
            or of `max_rate` if that is less.
        identity: What else decides the rewards, such as digests of model and data. A journal
            that was started with other values is refused.
        on_trial: Called in this process after each new trial has reached the journal.
        hyperparameters: What the objective trains with where a candidate overrides nothing. The
            hyperparameter stage looks around these values; without them, in the paper's ranges.

    Raises:
        InputError: The journal belongs to another search, or no trial succeeded.
    """
    factors = as_factors(adversaries)
    names = [factor.name for factor in factors]
    if default is None:
        default = Policy.uniform(names, min(1.0, settings.max_rate))
    for name in default.rates:
        if name not in names:
            raise unknown("adversary in the default policy", name, names)
    space = policy_space(factors, settings, default)
    if idle := _idle_controller(settings, settings.trials):
        logger.warning("%s", idle)
    fixed = {
        **identity,
        "search.method": settings.method,
        "search.space": settings.space,
        "search.max_rate": settings.max_rate,
        "search.adversaries": names,
        "search.default": default.rates,
        "search.seed": seed,
    }
    with open_journal(Path(journal), fixed) as record, executor(objective, settings) as execute:
        runner = Runner(execute, record, settings, on_trial)
        stage = Stage("explore", "final", "policy", settings, runner, seed)
        winner, reason = stage.choose(space, Candidate(default))
        chosen, sentences = Candidate(winner.policy if winner else default), [reason]
        if short := settings.hyperparameter_trials:
            tuning = replace(settings, method="bayes", trials=short, hyperparameter_trials=0)
            stage = Stage("tune", "tune-final", "hyperparameters", tuning, runner, seed)
            tuned, reason = stage.choose(HyperparameterSpace(chosen, hyperparameters), chosen)
            chosen = tuned or chosen
            sentences.append(reason)
    trials = record.trials
    if failed := sum(trial.outcome is None for trial in trials):
        sentences.append(f"{failed} of {len(trials)} trials failed.")
    if idle := _idle_controller(settings, sum(trial.round == "explore" for trial in trials)):
        sentences.append(idle)
    if runner.cut_short:
        sentences.append(f"The time budget ended the search after {len(trials)} trials.")
    return SearchResult(
        policy=chosen.policy,
        hyperparameters=chosen.hyperparameters,
        trials=trials,
        front=trade_off_front([trial for trial in trials if trial.round == "explore"]),
        kept_default=winner is None,
        verdict=" ".join(sentences),
    )


def _idle_controller(settings: SearchSettings, trials: int) -> str:
    """Empty unless `rl` has too few trials to learn from any. The default's may teach nothing."""
    if settings.method != "rl" or trials > UPDATE_EVERY + settings.workers:
        return ""
    return (
        f"The controller is updated after every {UPDATE_EVERY} of its trials, so a search of "
        f"{trials} is in effect a random one: give it hundreds of trials, or use bayes."
    )


@dataclass(frozen=True, slots=True)
class Stage:
    """The rounds that choose one `subject`. Each follows from the seed and the trials before it."""

    short_round: str
    final_round: str
    subject: str
    settings: SearchSettings
    runner: Runner
    seed: int

    def choose(self, space: Space, default: Candidate) -> tuple[Candidate | None, str]:
        """The candidate that clearly beats the default, if one does, and the verdict in words."""
        ranked = self._explore(space, default)
        if not ranked:
            return None, decide(None, [], 0, self.subject).reason
        rows = self._finals(ranked[: self.settings.finalists + 1])
        # Without finals, the method's ranking is a better guide than the luckiest score.
        favourite = None if rows else 0
        rows = rows or [[trial.outcome] if trial.outcome else None for trial in ranked]
        rivals = [(trial, row) for trial, row in zip(ranked[1:], rows[1:], strict=False) if row]
        short = [ranked[0].outcome, *(trial.outcome for trial, _ in rivals)]
        earlier = [outcome.reward for outcome in short if outcome and favourite is None]
        table, confidence = [row for _, row in rivals], self.settings.confidence
        winner, reason = decide(rows[0], table, confidence, self.subject, favourite, earlier)
        return None if winner is None else rivals[winner][0].candidate, reason

    def _explore(self, space: Space, default: Candidate) -> list[Trial]:
        """The default's short trial, then those of its distinct scored rivals, best first."""
        settings, runner, journal = self.settings, self.runner, self.runner.journal
        count, seed = settings.trials, self._round_seed(self.short_round)
        default = replace(default, seed=seed, round=self.short_round)
        planned = [digest(self.short_round, default.key, index) for index in range(count)]
        done = [journal.entries[slot] for slot in planned if slot in journal.entries]
        require(
            all(describes(space, entry.point, entry.trial.candidate) for entry in done),
            f"{journal.path} belongs to a search in another space for the {self.subject}: "
            "undo the change to resume, or delete the file to start again",
        )
        default_point = space.locate(default)
        initial = min(settings.initial_trials, count - max(count // 3, 1)) - (default_point is None)
        method = make_method(settings.method, space.levels, self.seed, initial)
        trials: list[Trial] = []
        told: list[Trial] = []
        for start in range(0, count, settings.workers):
            slots = planned[start : start + settings.workers]
            if not runner.has_time(slots, 1, reserve=planned_budget(settings) - count):
                break
            if any(slot not in journal.entries for slot in slots):
                plan = {} if start else {slots[0]: (default, default_point)}
                if open_slots := slots[len(plan) :]:
                    # A default that the method is yet to be told of uses up its first proposal.
                    skipped = 0 if start or default_point is None else 1
                    points = method.ask(skipped + len(open_slots))[skipped:]
                    for slot, point in zip(open_slots, points, strict=True):
                        candidate = replace(space.decode(point), seed=seed, round=default.round)
                        plan[slot] = candidate, point
                runner.run(plan)
            for entry in (journal.entries[slot] for slot in slots):
                trials.append(entry.trial)
                if entry.point is not None:
                    method.tell(entry.point, entry.trial.outcome)
                    told.append(entry.trial)
        if trials:
            require(
                any(trial.outcome for trial in journal.trials),
                f"all {len(trials)} trials failed, the first with {trials[0].failure}: "
                f"mend that, and delete {journal.path} to start again",
            )
        distinct: dict[str, Trial] = {}
        for trial in trials[:1] + [told[index] for index in method.ranking()]:
            distinct.setdefault(trial.candidate.key, trial)
        return list(distinct.values())

    def _finals(self, entrants: Sequence[Trial]) -> list[list[Outcome] | None]:
        """Each entrant's outcomes with the new seeds, None if it failed; empty if none ran."""
        budget = self.settings.final_budget
        columns: list[list[Trial]] = []
        for repeat in range(1, self.settings.repeats + 1 if len(entrants) > 1 else 0):
            name = f"{self.final_round}-{repeat}"
            seed = self._round_seed(name)
            again = [replace(t.candidate, budget=budget, seed=seed, round=name) for t in entrants]
            plan = {digest(name, candidate.key): (candidate, None) for candidate in again}
            if not self.runner.has_time(plan, budget):
                break
            columns.append(self.runner.run(plan))
        # A seed with which the default failed gives nothing to compare with.
        columns = [column for column in columns if column[0].outcome] or columns
        rows = [[t.outcome for t in row if t.outcome] for row in zip(*columns, strict=True)]
        complete = [row if len(row) == len(columns) else None for row in rows]
        return complete if any(complete) else []

    def _round_seed(self, name: str) -> int:
        return generator(self.seed, "round", name).getrandbits(31)


@contextmanager
def executor(objective: Objective, settings: SearchSettings) -> Iterator[Execute]:
    if settings.workers == 1 and settings.ray_address is None:
        yield lambda trials: (attempt(objective, trial) for trial in trials)
        return
    require(
        find_spec("ray"),
        "parallel trials need Ray: run pip install '.[ray]' in the checkout, "
        "or set search.workers to 1",
    )
    from advqa.search.parallel.pool import Pool

    with Pool(objective, settings) as pool:
        yield pool.execute
