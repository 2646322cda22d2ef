"""Bootstrap intervals and paired tests, resampled by passage.

Questions on one passage are not independent, so passages are the units that are drawn. Where
there is only one, its questions are drawn, and the interval speaks of that passage alone.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

SAMPLES = 10_000
Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Estimate:
    """A mean with its 95% percentile interval and standard error."""

    value: float
    low: float
    high: float
    error: float

    def __str__(self) -> str:
        return f"{self.value:.1f} [{self.low:.1f}, {self.high:.1f}]"


@dataclass(frozen=True)
class Difference(Estimate):
    """A paired difference. `p` is two-sided, and 1 for a system against itself."""

    p: float

    def __str__(self) -> str:
        return f"{self.value:+.1f} [{self.low:+.1f}, {self.high:+.1f}]"

    @property
    def is_gain(self) -> bool:
        """The interval lies above zero, and p is below 0.05."""
        return self.low > 0 and self.p < 0.05

    @property
    def is_loss(self) -> bool:
        return self.high < 0 and self.p < 0.05

    @property
    def detectable(self) -> float:
        """The true difference that a test of this size finds four times in five."""
        return 2.8 * self.error


def resample(
    values: Sequence[float], clusters: Sequence[str], samples: int = SAMPLES, seed: int = 0
) -> Floats:
    """The mean of `values` in each of `samples` draws of the clusters with replacement."""
    _, members = np.unique(np.array(clusters), return_inverse=True)
    members = members if members.any() else np.arange(len(members))
    sums, sizes = np.bincount(members, weights=values), np.bincount(members)
    random = np.random.default_rng(seed)
    step = max(1, 2_000_000 // len(sums))
    means = []
    for done in range(0, samples, step):
        drawn = random.integers(len(sums), size=(min(step, samples - done), len(sums)))
        means.append(sums[drawn].sum(axis=1) / sizes[drawn].sum(axis=1))
    return np.concatenate(means)


def summarise(value: float, means: Floats) -> Estimate:
    low, high = np.percentile(means, [2.5, 97.5])
    return Estimate(value, float(low), float(high), float(means.std()))


@lru_cache(maxsize=256)  # The terminal, the report and the JSON each ask.
def estimate(values: tuple[float, ...], clusters: tuple[str, ...], least: float = 0) -> Estimate:
    """The mean of scores that range from `least` to 100.

    A bootstrap would call equal scores on one passage certain. There, the share of unseen scores
    that may differ is Clopper and Pearson's bound for none among so many.
    """
    value = fmean(values)
    if len(set(clusters)) > 1 or len(set(values)) > 1:
        return summarise(value, resample(values, clusters))
    share = 1 - 0.025 ** (1 / len(values))
    low, high = value - share * (value - least), value + share * (100 - value)
    return Estimate(value, low, high, (high - low) / 3.92)


def paired_difference(
    before: Sequence[float],
    after: Sequence[float],
    clusters: Sequence[str],
    samples: int = SAMPLES,
) -> Difference:
    """The mean of `after - before`. `p` is the share of draws at least as far from it as 0 is."""
    differences = tuple(b - a for a, b in zip(before, after, strict=True))
    value = float(np.mean(differences))
    means = resample(differences, clusters, samples)
    extreme = int(np.sum(np.abs(means - value) >= abs(value) - 1e-12))
    # The bootstrap is too sure of few passages: n of them agree in sign by chance this often.
    p = max((extreme + 1) / (samples + 1), 2.0 ** (1 - len(set(clusters))))
    several = len(set(clusters)) > 1
    found = summarise(value, means) if several else estimate(differences, tuple(clusters), -100)
    return Difference(**vars(found), p=p)


def over_seeds(
    runs: Sequence[Floats], clusters: Sequence[Sequence[str]], minus: Sequence[Floats] = ()
) -> Estimate:
    """A mean over seeds and data sets, whose interval covers both seeds and passages.

    Each draw of the passages gets a draw of Student's t for the mean over seeds, as resampling
    two or three seeds would show far too little of their spread. A seed's luck on single
    questions is in both parts, so the interval errs on the wide side.

    Args:
        runs: For each data set, the scores as (seeds, questions).
        minus: The like, to subtract. Equal numbers of seeds are paired in order.
    """
    sides = [(1, runs), (-1, minus)] if minus else [(1, runs)]
    by_seed = [sign * np.mean([table.mean(1) for table in side], axis=0) for sign, side in sides]
    value = float(sum(means.mean() for means in by_seed))
    draws = np.zeros(SAMPLES)
    for number, own in enumerate(clusters):
        questions = np.sum([sign * side[number].mean(0) for sign, side in sides], axis=0)
        draws += resample(questions.tolist(), own, seed=number) / len(clusters)
    if len({len(means) for means in by_seed}) == 1:
        by_seed = [np.sum(by_seed, axis=0)]
    random = np.random.default_rng(len(clusters))
    for means in by_seed:
        if (count := len(means)) > 1:
            draws += random.standard_t(count - 1, SAMPLES) * means.std(ddof=1) / np.sqrt(count)
    low, high = map(float, np.percentile(draws, [2.5, 97.5]))
    return Estimate(value, low, high, (high - low) / 3.92)  # Few seeds' t has no variance.
