"""The per-question scores that a run saved, by seed and data set."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from advqa.evaluation import Scores


@dataclass(frozen=True)
class RunScores:
    """One row of `compare`.

    Attributes:
        caveats: What must be said beside these scores.
        averaged: Whether a mean over its data sets means anything.
    """

    seeds: Sequence[Mapping[str, Scores]]
    caveats: Sequence[str] = ()
    averaged: bool = True
