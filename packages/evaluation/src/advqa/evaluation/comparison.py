"""Paired differences of per-question scores, between two runs or many. They need no text."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from advqa.core.attack_set import CLEAN, WORST
from advqa.core.errors import require, unknown
from advqa.core.results import Result
from advqa.evaluation.scores import METRICS, Metric, Scorecard, Scores, check_comparable, compare
from advqa.evaluation.statistics import Difference, Estimate, Floats, over_seeds

LEVEL = 0.05
MEAN = "mean of sets"  # No file's name gives it.


class Part(NamedTuple):
    """A scorecard's entry, or its answerable questions alone: silence scores 100 on the others."""

    name: str
    answerable: bool = False


@dataclass(frozen=True)
class Contrast:
    """One part's scores in both runs. The more parts are looked at, the more are low by chance."""

    before: Scores
    after: Scores
    metric: Metric
    parts: int

    @cached_property
    def difference(self) -> Difference:
        return compare(self.before, self.after, self.metric)

    @property
    def means(self) -> tuple[float, float]:
        return getattr(self.before, self.metric), getattr(self.after, self.metric)

    @property
    def adjusted_p(self) -> float:
        """Bonferroni's, which holds however the parts depend on each other."""
        return min(1.0, self.difference.p * self.parts)

    @property
    def few_passages(self) -> bool:
        """No result could be significant at the adjusted p, not even the loss of every answer."""
        return 2.0 ** (1 - len(set(self.before.passages()))) * self.parts >= LEVEL

    @property
    def loss(self) -> bool:
        """With few passages a normal approximation decides, which errs toward finding a loss."""
        change = self.difference
        if not self.few_passages:
            return replace(change, p=self.adjusted_p).is_loss
        margin = NormalDist().inv_cdf(1 - LEVEL / 2 / self.parts) * change.error
        return max(change.high, change.value + margin) < 0

    def summary(self) -> dict[str, Any]:
        return dict(zip("ab", self.means, strict=True)) | asdict(self.difference)


@dataclass(frozen=True)
class SeedMean:
    """A run's mean over its seeds, whose intervals cover both seeds and passages."""

    mean: Estimate
    by_seed: list[float]
    difference: Estimate


@dataclass(frozen=True)
class Comparison:
    """The later run minus the earlier one. Each has a scorecard for each of its training seeds.

    Raises:
        InputError: The runs differ in parts, data, scorer or attacks.
    """

    before: Sequence[Scorecard]
    after: Sequence[Scorecard]
    metric: Metric = "f1"

    def __post_init__(self) -> None:
        first, *others = *self.before, *self.after
        for other in others:
            require(
                first.keys() == other.keys(),
                f"the runs are not comparable: one has {', '.join(first)}, and the other has "
                f"{', '.join(other)}",
            )
            for name, scores in first.items():
                check_comparable(scores, other[name], f" on {name}")

    @cached_property
    def contrasts(self) -> dict[Part, Contrast]:
        """Of the first seeds."""
        pairs = {}
        for name, before in self.before[0].items():
            pairs[Part(name)] = before, (after := self.after[0][name])
            if 0 < (part := after.answerable()).total < after.total:
                pairs[Part(name, True)] = before.subset(q.id for q in part.questions), part
        return {part: Contrast(*pair, self.metric, len(pairs)) for part, pair in pairs.items()}

    def difference(self, name: str) -> Difference:
        return self.contrasts[Part(name)].difference

    def on_answerable(self, name: str) -> Difference | None:
        """None where the questions are all of one kind."""
        contrast = self.contrasts.get(Part(name, True))
        return contrast.difference if contrast else None

    def over_seeds(self, names: Sequence[str]) -> SeedMean:
        """The later run's mean over these parts."""
        passages = [self.before[0][name].passages() for name in names]
        before, after = (
            [self._table(seeds, name) for name in names] for seeds in (self.before, self.after)
        )
        by_seed = np.mean([table.mean(1) for table in after], axis=0).tolist()
        return SeedMean(over_seeds(after, passages), by_seed, over_seeds(after, passages, before))

    @property
    def attacked(self) -> bool:
        """Whether the scorecards have robust scores that are not just the clean ones."""
        card = self.after[0]
        return card.get(WORST, card[CLEAN]).signature["data"] != card[CLEAN].signature["data"]

    def summary(self) -> dict[str, Any]:
        """Of scorecards with the parts `CLEAN` and `WORST`."""
        keys = {CLEAN: "clean_f1", WORST: "robust_f1"}
        return {
            f"answerable_{keys[name]}" if answerable else keys[name]: asdict(contrast.difference)
            for (name, answerable), contrast in self.contrasts.items()
        }

    def __str__(self) -> str:
        clean = f"clean F1 {self.difference(CLEAN)}"
        return f"robust F1 {self.difference(WORST)}, {clean}" if self.attacked else clean

    def _table(self, seeds: Sequence[Scorecard], name: str) -> Floats:
        """(seeds, questions), with the questions in one order for all."""
        rows = [{q.id: getattr(q, self.metric) for q in card[name].questions} for card in seeds]
        return np.array([[row[q.id] for q in self.before[0][name].questions] for row in rows])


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
