"""The command that compares saved runs."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from advqa.core.errors import require
from advqa.workflow.cli import options as o
from advqa.workflow.cli.output import emit
from advqa.workflow.reports.tables import Table, audits_table, comparison_table, estimate, signed

app = typer.Typer()


@app.command()
def compare(
    a: Annotated[Path, Argument(help="A folder of evaluate, audit, train --test or harden.")],
    b: Annotated[Path | None, Argument(help="Another, on the same data.")] = None,
    more: Annotated[list[Path] | None, Argument(help="Any number of others.")] = None,
    against: Annotated[
        str | None, Option(help="The row that the others are compared with; by default the first.")
    ] = None,
    as_json: o.Json = False,
) -> None:
    """Paired differences: B minus A, or one table of many runs and their seeds."""
    from advqa.workflow.hardening.scores import is_hardening
    from advqa.workflow.inputs.audits import Audited, is_audit
    from advqa.workflow.inputs.generation import label_caveat
    from advqa.workflow.jobs.comparing import compare_evaluations
    from advqa.workflow.jobs.comparing_audits import compare_audits
    from advqa.workflow.seeds import seed_folders

    paths = [a, *filter(None, [b]), *(more or ())]
    if not b or more or against or any(seed_folders(p) or is_hardening(p) for p in paths):
        result = compared(paths, against)
        emit(as_json, result, *shown(result))
    elif is_audit(a) or is_audit(b):
        first = Audited.load(a)
        differences = compare_audits(first, Audited.load(b))
        caveats = differences["caveat"], label_caveat(first.examples).get("caveat")
        differences["caveat"] = " ".join(filter(None, caveats))
        table = audits_table(differences, f"A is {a}, and B {b}")
        emit(as_json, differences, table, *filter(None, [differences["caveat"]]))
    else:
        differences = compare_evaluations(a, b)
        emit(as_json, differences, comparison_table(differences))


def compared(paths: list[Path], against: str | None = None) -> dict[str, Any]:
    """A row for each path; a run of harden gives one for each of its models."""
    from advqa.workflow.hardening.scores import hardening_scores, is_hardening
    from advqa.workflow.inputs.run_scores import RunScores
    from advqa.workflow.jobs.comparing import compare_runs, evaluation_scores

    require(len(set(paths)) == len(paths), "a run is named twice")
    runs: dict[str, RunScores] = {}
    for path in paths:
        if is_hardening(path):
            prefix = f"{path}/" if paths[1:] else ""
            runs |= {prefix + model: scores for model, scores in hardening_scores(path).items()}
        else:
            runs[str(path)] = evaluation_scores(path)
    return compare_runs(runs, against and str(Path(against)))


def shown(result: dict[str, Any]) -> list[Table | str]:
    """The table of `compared`, and its notes."""

    def cell(f1: dict[str, Any]) -> str:
        return (
            f"{f1['value']:.1f}: {signed(f1['difference'])}" if "difference" in f1 else estimate(f1)
        )

    runs, against = result["runs"], result["against"]
    rows = [
        [name, str(run["seeds"]), *(cell(scores["f1"]) for scores in run["sets"].values())]
        for name, run in runs.items()
    ]
    title = f"F1, and its difference from {against}" if len(runs) > 1 else "F1"
    return [Table(title, ["run", "seeds", *runs[against]["sets"]], rows), *result["notes"]]
