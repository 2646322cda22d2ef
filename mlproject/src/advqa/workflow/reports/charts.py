"""Line and dot charts as values, which the reports draw as SVG and `plots` as PNG."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress, pairwise

from matplotlib.ticker import MaxNLocator

from advqa.evaluation.audits.audit import Confidences
from advqa.search import SearchResult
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
        """As a percentage, so that a chart stretches and its labels do not."""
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


def risk_charts(sets: Confidences) -> dict[str, Chart]:
    """One, or none where no set has a confidence."""
    series, cuts = [], []
    for name, summary in sets.items():
        if summary and summary.curve:
            points = [(100 * point["coverage"], 100 * point["risk"]) for point in summary.curve]
            shape = "line" if points[1:] else "dot"
            look = "before" if name.startswith("base") or name == "clean" else "after"
            dashed = " dashed" if "attack" in name else ""
            series.append(Series(name, f"{shape} {look}{dashed}", points))
            if (cut := summary.get("declining")) and cut["precision"] is not None:
                cuts.append((100 * cut["answered"], 100 - 100 * cut["precision"]))
    if not series:
        return {}
    title = "Mistakes, if only the most confident answers are given"
    series.append(Series("where it declines", "dot ring", cuts))
    return {"risk-coverage": Chart.of(title, "questions answered", "wrong answers", series, "%")}


def search_charts(search: SearchResult) -> dict[str, Chart]:
    """Of the first round."""
    if not (scored := first_round(search)):
        return {}

    def dots(across: Sequence[float]) -> list[Series]:
        places = [(x, outcome.reward) for x, (_, outcome) in zip(across, scored, strict=True)]
        return [
            Series(label, f"dot {look}", list(compress(places, among)))
            for look, (label, among) in zip(LOOKS, kinds(search).items(), strict=True)
        ]

    best = best_so_far(scored)
    steps = best[:1] + [at for (_, old), (x, y) in pairwise(best) for at in ((x, old), (x, y))]
    series = [Series(BEST, "line before", steps), *dots([trial.number for trial, _ in scored])]
    charts = {"progress": Chart.of("The first round, trial by trial", "trial", "reward", series)}
    if all(outcome.slack is not None for _, outcome in scored):
        front = [(o.slack or 0.0, o.reward) for trial, o in scored if trial in search.front]
        slacks = [outcome.slack or 0.0 for _, outcome in scored]
        series = [Series("front", "line before", sorted(front)), *dots(slacks)]
        charts["front"] = Chart.of("Reward against clean accuracy", "slack", "reward", series)
    return charts


def policy_charts(search: SearchResult) -> dict[str, Chart]:
    """The reward by each adversary's rate, and how far each trial's policy is from the last."""
    scored = first_round(search)
    names = sorted({name for trial, _ in scored for name in trial.policy.rates})
    if not (names and scored[1:]):
        return {}
    rates = [[trial.policy.rates.get(name, 0.0) for name in names] for trial, _ in scored]
    rewards = [outcome.reward for _, outcome in scored]
    effects = [
        Series(name, "dot", list(zip(column, rewards, strict=True)))
        for name, column in zip(names, zip(*rates, strict=True), strict=True)
    ]
    moves = zip(scored[1:], pairwise(rates), strict=True)
    distance = Series(
        "", "line after", [(trial.number, math.dist(*pair)) for (trial, _), pair in moves]
    )
    return {
        "effects": Chart.of("", "the adversary's rate", "reward", effects),
        "distance": Chart.of("", "trial", "distance from the previous policy", [distance]),
    }
