"""The command that gives a model a confidence to be trusted: calibrate."""

from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from advqa.workflow.cli import options as o
from advqa.workflow.cli.output import emit

if TYPE_CHECKING:
    from advqa.workflow.config.schema import Config

app = typer.Typer()


@app.command()
@o.configured("model", "experiment", "track", *o.READING)
def calibrate(
    config: "Config",
    data: o.Data,
    out: o.OutFolder,
    precision: Annotated[
        float | None,
        Option(help="Decline unsure answers, so that this share of the rest is right: 0.9, say."),
    ] = None,
    limit: o.Limit = None,
    as_json: o.Json = False,
) -> None:
    """Fit the probability that an answer is right, and save the model with it."""
    from advqa.workflow.jobs import calibrating
    from advqa.workflow.reports.confidence import confidence_tables, declining_line

    result = calibrating.calibrate(config, data, out, precision=precision, limit=limit)
    sets = {"raw": result.raw, "calibrated, cross-validated": result.calibrated}
    lines = [declining_line(result.declining)] if result.declining else []
    emit(as_json, result, *confidence_tables(sets), *lines, f"Wrote the calibrated model to {out}")
