"""The course of a search: short trials, then longer ones for the best few, then a verdict."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from types import MappingProxyType

from advqa.core.errors import require, unknown
from advqa.core.policy import Policy
from advqa.core.seeding import digest, generator
from advqa.search.factors import Factor, as_factors
from advqa.search.journal import open_journal
from advqa.search.methods import make_method
from advqa.search.runner import Execute, Runner, Task
from advqa.search.settings import MethodName, SearchSettings, planned_budget, stage_budget
from advqa.search.spaces import HyperparameterSpace, Space, describes, policy_space
from advqa.search.trial import Candidate, Objective, Outcome, SearchResult, Trial, attempt
from advqa.search.verdict import decide, trade_off_front


def search(
    objective: Objective,
    adversaries: Sequence[str | Factor],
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
        adversaries: Names, or `Factor`s that also say how they are related.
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
        first = Stage("explore", "final", "policy", settings.method, space, Candidate(default))
        later = planned_budget(settings) - settings.trials
        choice = policy_choice = _Rounds(first, runner, settings, seed).run(settings.trials, later)
        sentences = [choice.reason]
        if (short := settings.hyperparameter_trials) > 0:
            winner = Candidate(choice.candidate.policy)
            tuned = HyperparameterSpace(winner, hyperparameters)
            second = Stage("tune", "tune-final", "hyperparameters", "bayes", tuned, winner)
            later = stage_budget(settings, short) - short
            choice = _Rounds(second, runner, settings, seed).run(short, later)
            sentences.append(choice.reason)
    trials = record.trials
    if failed := sum(trial.outcome is None for trial in trials):
        sentences.append(f"{failed} of {len(trials)} trials failed.")
    if runner.cut_short:
        sentences.append(f"The time budget ended the search after {len(trials)} trials.")
    return SearchResult(
        policy=choice.candidate.policy,
        hyperparameters=choice.candidate.hyperparameters,
        trials=trials,
        front=trade_off_front([trial for trial in trials if trial.round == first.short_round]),
        kept_default=policy_choice.is_default,
        verdict=" ".join(sentences),
    )


@dataclass(frozen=True, slots=True)
class Stage:
    """One thing to choose (`subject`): the names of its rounds, and where and how to look."""

    short_round: str
    final_round: str
    subject: str
    method: MethodName
    space: Space
    default: Candidate


@dataclass(frozen=True, slots=True)
class Choice:
    candidate: Candidate
    is_default: bool
    reason: str


class _Rounds:
    """The rounds of one stage. Each plan follows from the seed and the trials before it."""

    def __init__(self, stage: Stage, runner: Runner, settings: SearchSettings, seed: int) -> None:
        self._stage = stage
        self._runner = runner
        self._settings = settings
        self._seed = seed

    def run(self, trials: int, reserve: float) -> Choice:
        """Run `trials` short trials and the finals, saving time for `reserve` after the first."""
        ranked = self._explore(trials, reserve)
        if not ranked:
            return Choice(
                self._stage.default, True, decide(None, [], 0, self._stage.subject).reason
            )
        rows = self._finals(ranked[: self._settings.finalists + 1])
        # Without finals, the method's ranking is a better guide than the luckiest score.
        favourite = None if rows else 0
        rows = rows or [[trial.outcome] if trial.outcome else None for trial in ranked]
        rivals = [(trial, row) for trial, row in zip(ranked[1:], rows[1:], strict=False) if row]
        short = [ranked[0].outcome, *(trial.outcome for trial, _ in rivals)]
        verdict = decide(
            rows[0],
            [row for _, row in rivals],
            self._settings.confidence,
            self._stage.subject,
            favourite,
            [outcome.reward for outcome in short if outcome] if favourite is None else (),
        )
        if verdict.winner is None:
            return Choice(self._stage.default, True, verdict.reason)
        return Choice(rivals[verdict.winner][0].candidate, False, verdict.reason)

    def _explore(self, count: int, reserve: float) -> list[Trial]:
        """The default's short trial, then those of its distinct scored rivals, best first."""
        stage, runner, workers = self._stage, self._runner, self._settings.workers
        name, seed = stage.short_round, self._round_seed(stage.short_round)
        default = replace(stage.default, seed=seed)
        planned = [digest(name, default.key, index) for index in range(count)]
        space, journal = stage.space, runner.journal
        done = [journal.entries[slot] for slot in planned if slot in journal.entries]
        require(
            all(describes(space, entry.point, entry.trial.candidate) for entry in done),
            f"{journal.path} belongs to a search in another space for the {stage.subject}: "
            "undo the change to resume, or delete the file to start again",
        )
        default_point = space.locate(default)
        initial = min(self._settings.initial_trials, count - max(count // 3, 1))
        method = make_method(
            stage.method, space.levels, self._seed, initial - (default_point is None)
        )
        trials: list[Trial] = []
        told: list[Trial] = []
        for start in range(0, count, workers):
            slots = planned[start : start + workers]
            if missing := runner.missing(slots):
                if runner.journal.entries and not runner.has_time(missing, 1, reserve):
                    break
                tasks = [] if start else [Task(slots[0], default, default_point)]
                if open_slots := slots[len(tasks) :]:
                    # A default that the method is yet to be told of uses up its first proposal.
                    skipped = sum(task.point is not None for task in tasks)
                    points = method.ask(skipped + len(open_slots))[skipped:]
                    for slot, point in zip(open_slots, points, strict=True):
                        candidate = replace(space.decode(point), seed=seed)
                        tasks.append(Task(slot, candidate, point))
                runner.run(name, tasks)
            for entry in (runner.journal.entries[slot] for slot in slots):
                trials.append(entry.trial)
                if entry.point is not None:
                    method.tell(entry.point, entry.trial.outcome)
                    told.append(entry.trial)
        if trials:
            require(
                any(trial.outcome for trial in runner.journal.trials),
                f"all {len(trials)} trials failed, the first with {trials[0].failure}: "
                f"mend that, and delete {runner.journal.path} to start again",
            )
        distinct: dict[str, Trial] = {}
        for trial in trials[:1] + [told[index] for index in method.ranking()]:
            distinct.setdefault(trial.candidate.key, trial)
        return list(distinct.values())

    def _finals(self, entrants: Sequence[Trial]) -> list[list[Outcome] | None]:
        """Each entrant's outcomes with the new seeds, None if it failed; empty if nothing came."""
        budget = self._settings.final_budget
        columns: list[list[Trial]] = []
        for repeat in range(1, self._settings.repeats + 1 if len(entrants) > 1 else 0):
            name = f"{self._stage.final_round}-{repeat}"
            seed = self._round_seed(name)
            candidates = [replace(t.candidate, budget=budget, seed=seed) for t in entrants]
            tasks = [Task(digest(name, candidate.key), candidate) for candidate in candidates]
            if not self._runner.has_time(
                self._runner.missing([task.slot for task in tasks]), budget
            ):
                break
            columns.append(self._runner.run(name, tasks))
        # A seed with which the default failed gives nothing to compare with.
        columns = [column for column in columns if column[0].outcome] or columns
        rows = [[t.outcome for t in row if t.outcome] for row in zip(*columns, strict=True)]
        complete = [row if len(row) == len(columns) else None for row in rows]
        return complete if any(complete) else []

    def _round_seed(self, name: str) -> int:
        return generator(self._seed, "round", name).getrandbits(31)


@contextmanager
def executor(objective: Objective, settings: SearchSettings) -> Iterator[Execute]:
    if settings.workers == 1 and settings.ray_address is None:
        yield lambda batch: ((i, attempt(objective, one)) for i, one in enumerate(batch))
        return
    require(
        find_spec("ray"),
        "parallel trials need Ray: run pip install '.[ray]' in the checkout, "
        "or set search.workers to 1",
    )
    from advqa.search.parallel.pool import Pool

    with Pool(objective, settings) as pool:
        yield pool.execute
