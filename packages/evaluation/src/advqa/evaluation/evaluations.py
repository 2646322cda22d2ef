"""A model's scores on several data sets: what `evaluate` returns, and `compare` reads."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any, Literal

import numpy as np

from advqa.core import Example
from advqa.core.errors import require
from advqa.core.results import Result
from advqa.core.storage import check_format, read_json, write_json
from advqa.evaluation.audits.audit import Confidences, confidences_summary
from advqa.evaluation.comparison import RunScores
from advqa.evaluation.labels import label_summary
from advqa.evaluation.scores import METRICS, Metric, Scores, compare
from advqa.evaluation.statistics import Estimate, over_seeds
from advqa.evaluation.translation import TranslateTest
from advqa.reader import ReaderSettings

FORMAT = 1
FILE_NAME = "evaluation.json"
BREAKDOWNS: tuple[Literal["question_type", "domain"], ...] = ("question_type", "domain")


@dataclass(frozen=True)
class SetResult:
    """`zero_shot` is a multilingual model's name, and its scores without translation."""

    examples: Sequence[Example]
    scores: Scores
    confidence: Confidences = field(default_factory=dict)
    translation: TranslateTest | None = None
    zero_shot: tuple[str, Scores] | None = None

    def summary(self) -> dict[str, Any]:
        summary = self.scores.summary() | label_summary(self.examples)
        for key in BREAKDOWNS:
            summary[f"by_{key}"] = {
                name: {"total": part.total, "exact": part.exact, "f1": part.f1}
                | {"interval": asdict(part.interval())}
                for name, part in self.scores.by(key).items()
            }
        if translation := self.translation:
            counts = asdict(translation.counts)
            summary["translation"] = counts | {"signature": translation.signature}
        if self.zero_shot:
            model, other = self.zero_shot
            change = asdict(compare(self.scores, other))
            summary["zero_shot"] = {"model": model, **other.summary(), "change": change}
        return summary | {"confidence": confidences_summary(self.confidence)}


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Result):
    """`exact` and `f1` are the macro average over the sets."""

    model: str
    reader: ReaderSettings
    sets: Mapping[str, SetResult]

    @property
    def f1(self) -> float:
        return fmean(its.scores.f1 for its in self.sets.values())

    @property
    def exact(self) -> float:
        return fmean(its.scores.exact for its in self.sets.values())

    @property
    def examples(self) -> list[Example]:
        return [example for its in self.sets.values() for example in its.examples]

    @property
    def total(self) -> int:
        return sum(its.scores.total for its in self.sets.values())

    def interval(self, metric: Metric = "f1") -> Estimate:
        sets = [its.scores for its in self.sets.values()]
        tables = [np.array([scores.values(metric)]) for scores in sets]
        return over_seeds(tables, [scores.passages() for scores in sets])

    def summary(self) -> dict[str, Any]:
        sets = {name: its.summary() for name, its in self.sets.items()}
        if len(sets) == 1:
            (whole,) = sets.values()
        else:
            whole = {"exact": self.exact, "f1": self.f1, "total": self.total}
            whole["intervals"] = {metric: asdict(self.interval(metric)) for metric in METRICS}
        about = {"model": self.model, "reader": self.reader.saved(), "sets": sets}
        return whole | about | label_summary(self.examples)

    def save(self, folder: Path) -> Path:
        """With the per-question scores, and no text of the data."""
        scores = {name: its.scores.to_dict() for name, its in self.sets.items()}
        write_json(folder / FILE_NAME, {"format": FORMAT, **self, "scores": scores})
        return folder / FILE_NAME


def saved_scores(seeds: Sequence[Path]) -> RunScores:
    """From each seed's saved evaluation, or its folder."""
    documents = list(map(_saved, seeds))
    sets = documents[0].get("sets", {})
    return RunScores(
        [{n: Scores.from_dict(saved) for n, saved in d["scores"].items()} for d in documents],
        [f"In {name}, {found['caveat']}" for name, found in sets.items() if "caveat" in found],
    )


def _saved(path: Path) -> Mapping[str, Any]:
    file = path / FILE_NAME if path.is_dir() else path
    document = read_json(file) if file.exists() or not path.exists() else None
    scores = document.get("scores") if isinstance(document, dict) else None
    require(
        scores and isinstance(scores, dict) and all(isinstance(s, dict) for s in scores.values()),
        f"{path} has no per-question scores: name finished runs of `evaluate --out`, "
        "`train --test` or `harden`, or two audits",
    )
    return check_format(document, FORMAT, file)
