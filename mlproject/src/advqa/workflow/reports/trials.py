"""What the reports, the plots and MLflow say alike of a search's trials."""

from math import inf

from advqa.search import Candidate, Outcome, SearchResult, Trial
from advqa.workflow.reports.table import Table

BEST = "best so far within the constraint"
Scored = list[tuple[Trial, Outcome]]


def roles(search: SearchResult) -> dict[int, list[str]]:
    """By trial number, whether it tried the `chosen` policy, and whether the `default`."""
    if not search.trials:
        return {}
    default = search.policy if search.kept_default else search.trials[0].policy

    def of(trial: Trial) -> list[str]:
        tuned = search.hyperparameters if trial.round.startswith("tune") else {}
        known = {"chosen": Candidate(search.policy, tuned), "default": Candidate(default)}
        own = Candidate(trial.policy, trial.hyperparameters)
        return [role for role, candidate in known.items() if candidate.key == own.key]

    return {trial.number: of(trial) for trial in search.trials}


def first_round(search: SearchResult) -> Scored:
    """Later rounds have other budgets, and so rewards that do not compare with these."""
    return [(t, t.outcome) for t in search.trials if t.round == "explore" and t.outcome]


def kinds(search: SearchResult) -> dict[str, list[bool]]:
    """For a chart's legend, which trials of the first round are of each kind."""
    scored, marks = first_round(search), roles(search)
    return {
        "trial": [outcome.feasible for _, outcome in scored],
        "breaks the constraint": [not outcome.feasible for _, outcome in scored],
        "chosen": ["chosen" in marks[trial.number] for trial, _ in scored],
    }


def best_so_far(scored: Scored) -> list[tuple[float, float]]:
    """After each trial, the best reward among those that keep the constraint, once one does."""
    points: list[tuple[float, float]] = []
    best = -inf
    for trial, outcome in scored:
        best = max(best, outcome.reward if outcome.feasible else -inf)
        if best > -inf:
            points.append((trial.number, best))
    return points


def trials_table(search: SearchResult) -> Table:
    rows, marks = [], roles(search)
    for trial in search.trials:
        outcome, remarks = trial.outcome, marks[trial.number]
        if not (outcome and outcome.feasible):
            remarks = [*remarks, "breaks the constraint" if outcome else f"failed: {trial.failure}"]
        reward = f"{outcome.reward:.2f}" if outcome else ""
        slack = f"{outcome.slack:+.2f}" if outcome and outcome.slack is not None else ""
        values = sorted(trial.policy.rates.items(), key=lambda item: -item[1])
        tuned = [f"{k} {v:.4g}" for k, v in trial.hyperparameters.items()]
        tried = ", ".join([*(f"{k} {v:.2g}" for k, v in values), *tuned])
        name = f"trial {trial.number}"
        rows.append(
            [name, trial.round, reward, slack, ", ".join(remarks), tried or "no adversaries"]
        )
    return Table("Trials", ["trial", "round", "reward", "slack", "outcome", "policy"], rows)
