"""The command that gives a model a confidence to be trusted: calibrate."""

from typing import Annotated

import typer
from typer import Option

from advqa.workflow.cli import options as o
from advqa.workflow.cli.output import emit

app = typer.Typer()


@app.command()
def calibrate(
    context: typer.Context,
    data: o.Data,
    out: o.OutFolder,
    model: o.Model = None,
    precision: Annotated[
        float | None,
        Option(help="Decline unsure answers, so that this share of the rest is right: 0.9, say."),
    ] = None,
    scorer: o.Scorer = "auto",
    language: o.Language = None,
    limit: o.Limit = None,
    strict: o.Strict = False,
    column: o.Columns = None,
    seed: o.Seed = None,
    file: o.File = None,
    set_: o.Set = None,
    as_json: o.Json = False,
    experiment: o.Experiment = None,
    track: o.Track = None,
) -> None:
    """Fit the probability that an answer is right, and save the model with it."""
    config = o.settings(context)
    from advqa.workflow.jobs import calibrating
    from advqa.workflow.reports.confidence import confidence_tables, declining_line

    result = calibrating.calibrate(
        config, data, out, precision=precision, scorer=scorer, limit=limit
    )
    sets = {"raw": result["raw"], "calibrated, cross-validated": result["calibrated"]}
    lines = [declining_line(result["declining"])] if "declining" in result else []
    emit(as_json, result, *confidence_tables(sets), *lines, f"Wrote the calibrated model to {out}")
