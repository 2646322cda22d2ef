"""Calibration error, AUROC and the risk–coverage curve of named sets, such as clean and attacked.

Each set is a `confidence_summary`; those that are None are passed over.
"""

from collections.abc import Mapping
from pathlib import Path

from advqa.workflow.reports.tables import Summary, Table
from advqa.workflow.reports.wording import model_title

Sets = Mapping[str, Summary | None]


def named_confidence(summaries: Mapping[str, Summary]) -> Sets:
    """The sets of several models or files. Results of the first release have none."""
    return {
        f"{name}, {kind}": part
        for name, summary in summaries.items()
        for kind, part in summary.get("confidence", {}).items()
    }


def hardened_confidence(metrics: Summary) -> Sets:
    models = next(iter(metrics["tests"].values()))["models"]
    return named_confidence({model_title(name): summary for name, summary in models.items()})


def confidence_tables(sets: Sets) -> list[Table]:
    """One table, a second where a threshold declined answers, and none without a confidence."""
    known = {name: summary for name, summary in sets.items() if summary}
    header = ["", "answers", "right", "mean confidence", "calibration error", "by chance", "AUROC"]
    rows = [_quality(name, summary) for name, summary in known.items()]
    title = "Confidence"
    if not any(summary["calibrated"] for summary in known.values()):
        title += " (not calibrated: see advqa calibrate)"
    tables = [Table(title, header, rows)]
    rows = [
        [name, f"{d['threshold']:.3f}", *(_share(d[k]) for k in ("answered", "precision", "asked"))]
        for name, summary in known.items()
        if (d := summary.get("declining"))
    ]
    header = ["", "threshold", "answered", "precision", "asked for"]
    tables.append(Table("Declining unsure answers", header, rows))
    return [table for table in tables if table.rows]


def confidence_plots(sets: Sets, folder: Path) -> dict[str, Path]:
    """`risk-coverage`, a line for each set, or nothing where none gave an answer."""
    from matplotlib.ticker import PercentFormatter

    from advqa.workflow.reports.plots import BLUE, GREY, ORANGE, chart

    drawn = {name: summary for name, summary in sets.items() if summary and summary["curve"]}
    if not drawn:
        return {}
    path = folder / "risk-coverage.png"
    with chart(path, "questions answered", "answers that are wrong", size=(6.4, 2.9)) as axes:
        lines = []
        for number, summary in enumerate(drawn.values()):
            x, y = ([point[key] for point in summary["curve"]] for key in ("coverage", "risk"))
            colour = (BLUE, ORANGE, GREY)[number] if number < 3 else f"C{number}"
            lines += axes.plot(x, y, "-" if len(x) > 1 else ".", c=colour)
            if (cut := summary.get("declining")) and cut["precision"] is not None:
                axes.plot(cut["answered"], 1 - cut["precision"], "o", c=colour)
        axes.set_xlim(0, 1.02)
        axes.set_ylim(bottom=0)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(PercentFormatter(1))
        axes.legend(lines, list(drawn), loc="center left", bbox_to_anchor=(1, 0.5))
    return {"risk-coverage": path}


def declining_line(declining: Summary) -> str:
    """What `calibrate_reader` expects of the threshold that it chose."""
    answered, precision = (
        "{value:.1%} [{low:.1%}, {high:.1%}]".format(**declining[key])
        for key in ("answered", "precision")
    )
    rule = f"declines answers with a confidence below {declining['threshold']:.3f}"
    return (
        f"For a precision of {declining['asked']:g} the reader "
        f"{rule if declining['threshold'] else 'need decline nothing'}. On questions like these "
        f"it answers {answered}, of which {precision} are right."
    )


def _quality(name: str, summary: Summary) -> list[str]:
    left_out = summary["without_confidence"]
    figures = (summary[key] for key in ("calibration_error", "noise_floor", "auroc"))
    return [
        name,
        f"{summary['total']:,}" + (f" of {summary['total'] + left_out:,}" if left_out else ""),
        _share(summary["right"]),
        _share(summary["mean_confidence"]),
        *("" if figure is None else f"{figure:.3f}" for figure in figures),
    ]


def _share(value: float | None) -> str:
    return "" if value is None else f"{value:.1%}"
