"""Charts, as PNG files for MLflow and DVC, and as SVG for the reports."""

from collections.abc import Mapping, Sequence
from io import StringIO
from pathlib import Path

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from advqa.adversaries.titles import threat_title
from advqa.evaluation.audits.audit import Confidences
from advqa.evaluation.audits.threats import Threat
from advqa.search import SearchResult
from advqa.workflow.reports.trials import roles

BLUE, ORANGE, GREY = "#3b7be0", "#d9660f", "#8a93a3"
Charts = dict[str, Figure]
# Names are the user's text, and not TeX. In SVG they stay text, which the page's style reaches.
_styled = rc_context({"text.parse_math": False, "svg.fonttype": "none", "font.size": 9})


@_styled
def threat_charts(threats: Sequence[Threat], unit: str, before: str, after: str) -> Charts:
    if not threats:
        return {}
    figure, axes = _axes("", f"{unit}, %", "", (8, 1.2 + 0.5 * len(threats)))
    sides = [
        (before, -0.19, GREY, [threat.before for threat in threats]),
        (after, 0.19, BLUE, [threat.after for threat in threats]),
    ]
    for label, shift, colour, shares in sides:
        places = [row + shift for row in range(len(threats))]
        axes.bar_label(axes.barh(places, shares, 0.36, color=colour, label=label), fmt=" %.1f")
    axes.set_yticks(range(len(threats)), [threat_title(threat.family) for threat in threats])
    axes.set(xlim=(0, 108), ylim=(len(threats) - 0.5, -0.5))
    return _with_legends({"scores": figure})


@_styled
def risk_charts(sets: Confidences) -> Charts:
    """One, or none where no set has a confidence."""
    title = "Mistakes, if only the surest answers are given"
    figure, axes = _axes(title, "questions answered, %", "wrong answers, %")
    for name, summary in sets.items():
        if summary and summary.curve:
            x, y = ([100 * point[key] for point in summary.curve] for key in ("coverage", "risk"))
            colour = GREY if name.startswith("base") or name == "clean" else BLUE
            axes.plot(x, y, ".--" if "attack" in name else ".-", color=colour, ms=2, label=name)
            if (cut := summary.declining) and cut.precision is not None:
                _ring(axes, [(100 * cut.answered, 100 - 100 * cut.precision)], "it declines here")
    return _with_legends({"risk-coverage": figure}) if axes.lines else {}


@_styled
def search_charts(search: SearchResult) -> Charts:
    """Of the first round: later ones have other budgets, so their rewards do not compare."""
    scored = [(t, t.outcome) for t in search.trials if t.round == "explore" and t.outcome]
    if not scored:
        return {}
    progress, axes = _axes("The first round, trial by trial", "trial", "reward")
    for kept, style, colour in ((True, "o", BLUE), (False, "x", ORANGE)):
        if points := [(t.number, its.reward) for t, its in scored if its.feasible == kept]:
            label = f"{'keeps' if kept else 'breaks'} the constraint"
            axes.plot(*zip(*points, strict=True), style, color=colour, label=label)
    marks = roles(search)
    _ring(axes, [(t.number, its.reward) for t, its in scored if "chosen" in marks[t.number]])
    axes.locator_params("x", integer=True)
    effects, axes = _axes("Reward by each adversary’s rate", "rate", "reward")
    for name in sorted({name for trial, _ in scored for name in trial.policy.rates}):
        rates = [trial.policy.rates.get(name, 0.0) for trial, _ in scored]
        axes.plot(rates, [outcome.reward for _, outcome in scored], "o", ms=4, label=name)
    return _with_legends({"progress": progress, "effects": effects})


@_styled
def save_charts(charts: Mapping[str, Figure], folder: Path) -> list[Path]:
    for name, figure in charts.items():
        folder.mkdir(parents=True, exist_ok=True)
        figure.savefig(folder / f"{name}.png", dpi=200, bbox_inches="tight")
    return [folder / f"{name}.png" for name in charts]


@_styled
def svg(figure: Figure) -> str:
    """An element in which black is the colour of the page's text."""
    figure.savefig(text := StringIO(), format="svg", transparent=True, bbox_inches="tight")
    return "<svg" + text.getvalue().partition("<svg")[2].replace("#000000", "currentColor")


def _axes(title: str, x: str, y: str, size: tuple[float, float] = (3.6, 3)) -> tuple[Figure, Axes]:
    """By default narrow enough to be read on a phone."""
    figure = Figure(size, layout="constrained")
    axes = figure.subplots()
    figure.suptitle(title, fontsize=9, fontweight="bold")
    axes.set(xlabel=x, ylabel=y)
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def _ring(axes: Axes, points: Sequence[tuple[float, float]], label: str = "chosen") -> None:
    for point in points:
        axes.plot(*point, "ko", ms=10, fillstyle="none", label=label)


def _with_legends(charts: Charts) -> Charts:
    for figure in charts.values():
        handles, labels = figure.axes[0].get_legend_handles_labels()
        if once := dict(zip(labels, handles, strict=True)):
            figure.legend(
                once.values(), once, loc="outside lower center", ncols=2, fontsize=8, frameon=False
            )
    return charts
