"""Charts, as PNG files for MLflow and DVC."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import compress, pairwise
from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from advqa.search import SearchResult
from advqa.workflow.reports.trials import BEST, best_so_far, first_round, kinds
from advqa.workflow.reports.wording import model_title

BLUE, ORANGE, GREY = "#2f6fb3", "#e08214", "#8a8f98"
LOOKS = (("o", GREY), ("x", ORANGE), ("*", BLUE))  # Of each of the `kinds` of trial.
STYLE: Any = {
    "text.parse_math": False,  # Names are the user's text.
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "font.size": 9,
}
Bar = tuple[float, Mapping[str, float] | None]  # A value and its interval.


def audit_plots(metrics: Mapping[str, Any], folder: Path) -> dict[str, Path]:
    """Empty where no question was attacked."""
    if not (families := metrics["families"]):
        return {}
    if not metrics["labelled"]:
        return {"scores": _change_rates(families, folder / "scores.png")}
    rows: dict[str, tuple[Bar, ...]] = {
        name: ((effect["clean_f1"], None), (effect["attacked_f1"], effect["attacked_interval"]))
        for name, effect in families.items()
    }
    rows["worst of all"] = _clean_and_robust(metrics)
    return {"scores": _bars(rows, folder / "scores.png")}


def harden_plots(metrics: Mapping[str, Any], search: SearchResult, folder: Path) -> dict[str, Path]:
    models = next(iter(metrics["tests"].values()))["models"]
    rows = {model_title(name): _clean_and_robust(summary) for name, summary in models.items()}
    return {"scores": _bars(rows, folder / "scores.png")} | search_plots(search, folder)


def search_plots(search: SearchResult, folder: Path) -> dict[str, Path]:
    """Of the first round. A run that searched nothing has none, but DVC still needs the folder."""
    folder.mkdir(parents=True, exist_ok=True)
    if not (scored := first_round(search)):
        return {}
    short, outcomes = zip(*scored, strict=True)
    numbers = [trial.number for trial in short]
    rewards = [outcome.reward for outcome in outcomes]
    names = sorted({name for trial in short for name in trial.policy.rates})
    points = [[trial.policy.rates.get(name, 0.0) for name in names] for trial in short]
    plots = {name: folder / f"{name}.png" for name in ("progress", "effects", "distance")}

    with chart(plots["progress"], "trial", "reward") as axes:
        if best := best_so_far(scored):
            axes.step(*zip(*best, strict=True), where="post", c=BLUE, label=BEST)
        for (marker, colour), (label, among) in zip(LOOKS, kinds(search).items(), strict=True):
            if any(among):
                x, y = (list(compress(values, among)) for values in (numbers, rewards))
                axes.plot(x, y, marker, c=colour, label=label)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.legend()
    with chart(plots["effects"], "the adversary's rate", "reward") as axes:
        for column, name in enumerate(names):
            rates = [point[column] for point in points]
            axes.plot(rates, rewards, "os^vD<>ph*XP"[column % 12], alpha=0.7, label=name)
        if names:
            axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), fontsize=7)
    with chart(plots["distance"], "trial", "distance from the previous policy") as axes:
        axes.plot(numbers[1:], [math.dist(a, b) for a, b in pairwise(points)], "o-", c=BLUE)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    if front := [trial.number for trial in search.front]:
        plots["front"] = folder / "front.png"
        slacks = {n: (o.slack or 0.0, o.reward) for n, o in zip(numbers, outcomes, strict=True)}
        with chart(plots["front"], "clean F1 above the allowed minimum", "reward") as axes:
            axes.axvline(0, c=ORANGE, ls=":")
            axes.plot(*zip(*slacks.values(), strict=True), "o", c=GREY, label="trial")
            axes.plot(
                *zip(*map(slacks.__getitem__, front), strict=True), "o-", c=BLUE, label="front"
            )
            axes.legend()
    return plots


def _change_rates(families: Mapping[str, Any], path: Path) -> Path:
    size = (8, 1.1 + 0.3 * len(families))
    with chart(path, "answers that changed, %", "", size=size) as axes:
        for place, family in enumerate(families.values()):
            low, high = (100 * family["change_interval"][end] for end in ("low", "high"))
            axes.barh(place, 100 * family["change_rate"], 0.6, color=ORANGE)
            axes.hlines(place, low, high, colors="black", lw=1)
        axes.set_yticks(range(len(families)), list(families))
        axes.invert_yaxis()
        axes.set_xlim(0, 100)
    return path


def _clean_and_robust(summary: Mapping[str, Any]) -> tuple[Bar, ...]:
    kinds = ("clean", "robust") if summary["coverage"] else ("clean",)
    return tuple((summary[kind]["f1"], summary[kind]["intervals"]["f1"]) for kind in kinds)


def _bars(rows: Mapping[str, tuple[Bar, ...]], path: Path) -> Path:
    with chart(path, "F1", "", size=(8, 1.1 + 0.5 * len(rows))) as axes:
        for side, bars in enumerate(zip(*rows.values(), strict=True)):
            label, colour = (("clean", BLUE), ("under attack", ORANGE))[side]
            places = [row - 0.19 + 0.38 * side for row in range(len(rows))]
            axes.barh(places, [value for value, _ in bars], 0.36, color=colour, label=label)
            for place, (value, interval) in zip(places, bars, strict=True):
                if interval:
                    axes.hlines(place, interval["low"], interval["high"], colors="black", lw=1)
                right = interval["high"] if interval else value
                axes.text(right + 1, place, f"{value:.1f}", va="center", fontsize=8)
        axes.set_yticks(range(len(rows)), list(rows))
        axes.invert_yaxis()
        axes.set_xlim(0, 106)
        axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
    return path


@contextmanager
def chart(path: Path, x: str, y: str, size: tuple[float, float] = (4.6, 2.9)) -> Iterator[Axes]:
    with rc_context(STYLE):
        figure = Figure(size, layout="constrained")
        axes = figure.subplots()
        axes.set(xlabel=x, ylabel=y)
        yield axes
        path.parent.mkdir(parents=True, exist_ok=True)
        figure.savefig(path, dpi=160)
