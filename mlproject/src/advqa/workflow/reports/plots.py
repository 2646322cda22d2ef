"""Charts, as PNG files for MLflow and DVC."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from advqa.evaluation import Estimate, Robustness
from advqa.evaluation.audits.audit import Confidences
from advqa.evaluation.audits.result import AuditResult
from advqa.hardening import HardenResult
from advqa.search import SearchResult
from advqa.workflow.reports.charts import Chart, policy_charts, risk_charts, search_charts
from advqa.workflow.reports.confidence import hardened_confidence
from advqa.workflow.reports.table import model_title

BLUE, ORANGE, GREY = "#2f6fb3", "#e08214", "#8a8f98"
LOOKS: dict[str, dict[str, Any]] = {  # The classes of style.css.
    "dot": {"marker": "o", "linestyle": ""},
    "dashed": {"linestyle": "--"},
    "before": {"color": GREY},
    "after": {"color": BLUE},
    "broken": {"color": ORANGE, "marker": "x"},
    "ring": {"color": "black", "markersize": 11, "fillstyle": "none"},
}
STYLE: Any = {
    "text.parse_math": False,  # Names are the user's text.
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "font.size": 9,
}
BARS = {"clean": BLUE, "under attack": ORANGE}


def audit_plots(result: AuditResult, folder: Path) -> list[Path]:
    audit, plots = result.audit, confidence_plots(result.confidence, folder)
    if not audit.coverage:
        return plots
    if not audit.labelled:
        steady = audit.rightness.families.items()
        rows = {name: [its.attacked.interval("exact")] for name, its in steady}
        return [*plots, score_bars(rows, folder, "answers that stay the same, %", ["under attack"])]
    families = audit.robustness.families.items()
    rows = {name: [its.clean.interval(), its.attacked.interval()] for name, its in families}
    return [*plots, score_bars(rows | {"worst of all": clean_and_robust(audit.robustness)}, folder)]


def harden_plots(result: HardenResult, folder: Path) -> None:
    audits = result.audits[result.tests[0]].items()
    score_bars({model_title(model): clean_and_robust(a.robustness) for model, a in audits}, folder)
    search_plots(result.search, folder)
    confidence_plots(hardened_confidence(result), folder)


def search_plots(search: SearchResult, folder: Path) -> list[Path]:
    return _saved(search_charts(search) | policy_charts(search), folder)


def confidence_plots(sets: Confidences, folder: Path) -> list[Path]:
    return _saved(risk_charts(sets), folder)


def clean_and_robust(scores: Robustness) -> list[Estimate]:
    return [scores.clean.interval(), *([scores.robust.interval()] if scores.coverage else [])]


def score_bars(
    rows: Mapping[str, Sequence[Estimate]],
    folder: Path,
    unit: str = "F1",
    labels: Sequence[str] = tuple(BARS),
) -> Path:
    with _axes(folder / "scores.png", unit, "", size=(8, 1.1 + 0.5 * len(rows))) as axes:
        for side, bars in enumerate(zip(*rows.values(), strict=True)):
            places, label = [row - 0.19 + 0.38 * side for row in range(len(rows))], labels[side]
            axes.barh(places, [bar.value for bar in bars], 0.36, color=BARS[label], label=label)
            for place, bar in zip(places, bars, strict=True):
                axes.hlines(place, bar.low, bar.high, colors="black", lw=1)
                axes.text(bar.high + 1, place, f"{bar.value:.1f}", va="center", fontsize=8)
        axes.set_yticks(range(len(rows)), list(rows))
        axes.invert_yaxis()
        axes.set_xlim(0, 106)
        axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
    return folder / "scores.png"


def _saved(charts: Mapping[str, Chart], folder: Path) -> list[Path]:
    for name, chart in charts.items():
        with _axes(folder / f"{name}.png", chart.x.label, chart.y.label, size=(7, 2.9)) as axes:
            lines = []
            for series in chart.series:
                look = {
                    k: v for word in series.style.split() for k, v in LOOKS.get(word, {}).items()
                }
                lines += axes.plot(*zip(*series.points, strict=True), **look)
            for axis, own in ((axes.xaxis, chart.x), (axes.yaxis, chart.y)):
                axis.set_ticks(own.ticks, [f"{tick:g}{own.unit}" for tick in own.ticks])
            if any(labels := [series.label for series in chart.series]):
                axes.legend(lines, labels, loc="center left", bbox_to_anchor=(1, 0.5), fontsize=7)
    return [folder / f"{name}.png" for name in charts]


@contextmanager
def _axes(path: Path, x: str, y: str, size: tuple[float, float]) -> Iterator[Axes]:
    with rc_context(STYLE):
        figure = Figure(size, layout="constrained")
        axes = figure.subplots()
        axes.set(xlabel=x, ylabel=y)
        yield axes
        path.parent.mkdir(parents=True, exist_ok=True)
        figure.savefig(path, dpi=160)
