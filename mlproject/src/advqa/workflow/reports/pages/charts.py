"""Charts for inline SVG. Places are percentages, so a chart stretches and its labels do not."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress, pairwise

from matplotlib.ticker import MaxNLocator

from advqa.search import SearchResult
from advqa.workflow.reports.confidence import Sets
from advqa.workflow.reports.trials import BEST, best_so_far, first_round, kinds

LOOKS = ("after", "broken", "ring")  # Of each of the `kinds` of trial.


@dataclass(frozen=True)
class Series:
    """`style` has the classes of style.css: `line` or `dot`, and a look."""

    label: str
    style: str
    points: Sequence[tuple[float, float]]


@dataclass(frozen=True)
class Axis:
    label: str
    ticks: Sequence[float]
    unit: str

    @classmethod
    def around(cls, label: str, values: Sequence[float], unit: str, whole: bool = False) -> "Axis":
        low, high = min(values), max(values)
        locator = MaxNLocator(5, steps=[1, 2, 5, 10], integer=whole)
        ticks = locator.tick_values(low, high if high - low > 1e-6 else low + 1)
        return cls(label, [round(float(tick), 9) + 0.0 for tick in ticks], unit)

    def place(self, value: float) -> float:
        return round(100 * (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]), 2)


@dataclass(frozen=True)
class Chart:
    title: str
    x: Axis
    y: Axis
    series: Sequence[Series]

    @classmethod
    def of(cls, title: str, x: str, y: str, series: Sequence[Series], unit: str = "") -> "Chart":
        xs, ys = zip(*(point for one in series for point in one.points), strict=True)
        across = Axis.around(x, xs, unit, whole=all(isinstance(value, int) for value in xs))
        return cls(title, across, Axis.around(y, ys, unit), [one for one in series if one.points])


def risk_charts(sets: Sets) -> list[Chart]:
    """One, or none where no set has a confidence."""
    series = []
    for name, summary in sets.items():
        if summary and summary["curve"]:
            points = [(100 * point["coverage"], 100 * point["risk"]) for point in summary["curve"]]
            shape = "line" if points[1:] else "dot"
            look = "before" if name.startswith("base") or name == "clean" else "after"
            series.append(Series(name, f"{shape} {look}" + " dashed" * ("attack" in name), points))
    title = "Mistakes, if only the most confident answers are given"
    return [Chart.of(title, "questions answered", "wrong answers", series, "%")] if series else []


def search_charts(search: SearchResult) -> list[Chart]:
    if not (scored := first_round(search)):
        return []

    def dots(across: Sequence[float]) -> list[Series]:
        places = [(x, outcome.reward) for x, (_, outcome) in zip(across, scored, strict=True)]
        return [
            Series(label, f"dot {look}", list(compress(places, among)))
            for look, (label, among) in zip(LOOKS, kinds(search).items(), strict=True)
        ]

    best = best_so_far(scored)
    steps = best[:1] + [at for (_, old), (x, y) in pairwise(best) for at in ((x, old), (x, y))]
    series = [Series(BEST, "line before", steps), *dots([trial.number for trial, _ in scored])]
    charts = [Chart.of("The first round, trial by trial", "trial", "reward", series)]
    if all(outcome.slack is not None for _, outcome in scored):
        slacks = [outcome.slack or 0.0 for _, outcome in scored]
        charts.append(Chart.of("Reward against clean accuracy", "slack", "reward", dots(slacks)))
    return charts
