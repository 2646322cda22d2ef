"""The command that compares saved runs."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from advqa.workflow.cli import options as o
from advqa.workflow.cli.output import emit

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

    paths = [a, *filter(None, [b]), *(more or ())]
    if not b or more or against or any(seed_folders(p) or is_hardening(p) for p in paths):
        table = standings(paths, against)
        emit(as_json, table, standings_table(table), *table.notes)
    elif any((path / name).exists() for path in paths for name in (ATTACKS, ".advqa-audit")):
        second = replace(Audit.load(b), judge=checked_judge(judge) if judge else None)
        compared = compare_audits(first := Audit.load(a), second)
        caveats = list(filter(None, [compared.caveat, label_caveat(first.examples)]))
        summary = compared.summary() | {"caveat": " ".join(caveats)}
        emit(as_json, summary, audits_table(compared, f"A is {a}, and B {b}"), *caveats)
    else:
        before, after = saved_scores([a]), saved_scores([b])
        for caveat in before.caveats:
            log.warning("%s", caveat)
        each = [after.against(before, metric).contrasts for metric in METRICS]
        sets = {name: [contrasts[Part(name)] for contrasts in each] for name in before.seeds[0]}
        summary = {name: {one.metric: one.summary() for one in its} for name, its in sets.items()}
        emit(as_json, summary, comparison_table(sets))
