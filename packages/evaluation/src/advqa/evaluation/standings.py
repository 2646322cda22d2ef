"""Any number of runs, with their seeds, against one of them."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from advqa.core.errors import unknown
from advqa.core.results import Result
from advqa.evaluation.comparison import Comparison, SeedMean
from advqa.evaluation.scores import METRICS, Metric, Scorecard

MEAN = "mean of sets"  # No file's name gives it.


@dataclass(frozen=True)
class RunScores:
    """A run's scorecard for each seed, by data set.

    Attributes:
        caveats: What must be said beside these scores.
        averaged: Whether a mean over its data sets means anything.
    """

    seeds: Sequence[Scorecard]
    caveats: Sequence[str] = ()
    averaged: bool = True

    def against(self, reference: "RunScores", metric: Metric) -> Comparison:
        seeds, names = self.seeds, reference.seeds[0]
        if len(names) == len(seeds[0]) == 1:  # A copy under another name is still the same data.
            seeds = [dict(zip(names, card.values(), strict=True)) for card in seeds]
        return Comparison(reference.seeds, seeds, metric)


@dataclass(frozen=True, eq=False, repr=False)
class Standings(Result):
    """Each run's mean over its seeds on each set, and its difference from the run `against`."""

    runs: Mapping[str, RunScores]
    against: str

    def __post_init__(self) -> None:
        if self.against not in self.runs:
            raise unknown("run in --against", self.against, self.runs)

    @property
    def columns(self) -> dict[str, list[str]]:
        """Each with the sets that it averages."""
        reference = self.runs[self.against]
        columns = {name: [name] for name in reference.seeds[0]}
        return columns | ({MEAN: list(columns)} if len(columns) > 1 and reference.averaged else {})

    @cached_property
    def cells(self) -> dict[tuple[str, str, Metric], SeedMean]:
        """By run, column and metric."""
        return {
            (name, column, metric): run.against(self.runs[self.against], metric).over_seeds(sets)
            for name, run in self.runs.items()
            for column, sets in self.columns.items()
            for metric in METRICS
        }

    @property
    def notes(self) -> list[str]:
        notes = ["The 95% intervals cover the choice of passages, and of training seeds."]
        if single := [name for name, run in self.runs.items() if len(run.seeds) == 1]:
            notes.append(f"With one seed, they cover passages alone for: {', '.join(single)}.")
        return [*notes, *self.runs[self.against].caveats]

    def summary(self) -> dict[str, Any]:
        runs: dict[str, Any] = {
            n: {"seeds": len(r.seeds), "sets": {}} for n, r in self.runs.items()
        }
        for (name, column, metric), cell in self.cells.items():
            found = asdict(cell.mean) | {"by_seed": cell.by_seed}
            if name != self.against:
                found["difference"] = asdict(cell.difference)
            runs[name]["sets"].setdefault(column, {})[metric] = found
        questions = {name: its.total for name, its in self.runs[self.against].seeds[0].items()}
        return {"against": self.against, "questions": questions, "runs": runs, "notes": self.notes}
