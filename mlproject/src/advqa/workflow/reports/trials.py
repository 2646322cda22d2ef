"""What the reports, the plots and MLflow say alike of a search's trials."""

from advqa.search import Candidate, SearchResult, Trial
from advqa.workflow.reports.table import Table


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
