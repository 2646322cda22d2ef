"""The command that compares saved runs."""

import logging
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

from advqa.core.errors import require
from advqa.workflow.cli import options as o
from advqa.workflow.cli.output import emit, emit_text, one_line
from advqa.workflow.reports.table import Table

log = logging.getLogger(__name__)
app = typer.Typer()


@app.command()
def compare(
    a: Annotated[Path, Argument(help="A folder of evaluate, audit, train --test or harden.")],
    b: Annotated[Path | None, Argument(help="Another, on the same data.")] = None,
    more: Annotated[list[Path] | None, Argument(help="Any number of others.")] = None,
    against: Annotated[
        str | None, Option(help="The row that the others are compared with; by default the first.")
    ] = None,
    judge: o.Judge = None,
    style: Annotated[
        Literal["csv", "markdown", "latex"] | None,
        Option("--format", help="Print the table alone, for a spreadsheet or a paper."),
    ] = None,
    as_json: o.Json = False,
) -> None:
    """Paired differences: B minus A, or one table of many runs and their seeds."""
    from advqa.evaluation import Audit
    from advqa.evaluation.audits.audit import ATTACKS
    from advqa.evaluation.audits.pairing import compare_audits
    from advqa.evaluation.comparison import Part
    from advqa.evaluation.evaluations import saved_scores
    from advqa.evaluation.labels import label_caveat
    from advqa.evaluation.scores import METRICS
    from advqa.workflow.jobs.auditing import checked_judge
    from advqa.workflow.jobs.comparing import is_hardening, standings
    from advqa.workflow.reports.tables import audits_table, comparison_table, standings_table
    from advqa.workflow.seeds import seed_folders

    require(not (style and as_json), "give either --format or --json")
    paths = [a, *filter(None, [b]), *(more or ())]
    if not b or more or against or any(seed_folders(p) or is_hardening(p) for p in paths):
        runs = standings(paths, against)
        summary, table, notes = runs.summary(), standings_table(runs), runs.notes
        figures = [
            {"run": run, "data": data, "metric": metric, **asdict(cell.mean)}
            | {f"difference_{key}": value for key, value in asdict(cell.difference).items()}
            for (run, data, metric), cell in runs.cells.items()
        ]
    elif any((path / name).exists() for path in paths for name in (ATTACKS, ".advqa-audit")):
        second = replace(Audit.load(b), judge=checked_judge(judge) if judge else None)
        compared = compare_audits(first := Audit.load(a), second)
        notes = list(filter(None, [compared.caveat, label_caveat(first.examples)]))
        summary = compared.summary() | {"caveat": " ".join(notes)}
        table = audits_table(compared, f"A is {a}, and B {b}")
        figures = [
            {"part": name, **its.summary(), "adjusted_p": its.adjusted_p}
            for name, its in compared.rows()
        ]
    else:
        before, after = saved_scores([a]), saved_scores([b])
        each = [after.against(before, metric).contrasts for metric in METRICS]
        sets = {name: [contrasts[Part(name)] for contrasts in each] for name in before.seeds[0]}
        summary = {name: {one.metric: one.summary() for one in its} for name, its in sets.items()}
        table, notes = comparison_table(sets), list(before.caveats)
        figures = [
            {"data": name, "metric": m, **summary[name][m]} for name in sets for m in METRICS
        ]
    for note in notes if style or (as_json and "notes" not in summary) else ():
        log.warning("%s", note)
    if style:
        emit_text(_csv(figures) if style == "csv" else _typeset(table, style))
    else:
        emit(as_json, summary, table, *notes)


def _csv(figures: list[dict[str, Any]]) -> str:
    """A number to a cell. A name that a spreadsheet would take for a formula gets a quote."""
    import pandas as pd

    rows = pd.DataFrame(figures).replace(r"^([=+\-@\t\r])", r"'\1", regex=True)
    return str(rows.to_csv(index=False, lineterminator="\n")).rstrip()


def _typeset(table: Table, style: str) -> str:
    from tabulate import tabulate

    from advqa.workflow.reports.markdown import as_text

    # Tabulate escapes LaTeX itself, and nothing in Markdown.
    escape, form = (as_text, "github") if style == "markdown" else (one_line, "latex_booktabs")
    header, *rows = ([escape(cell) for cell in row] for row in (table.header, *table.rows))
    return str(tabulate(rows, header, form, disable_numparse=True))
