"""Search spaces. Each maps the unit cube onto candidates, so any method can search any space."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

from advqa.core.errors import require
from advqa.core.policy import Policy, PolicyEntry
from advqa.search.settings import SearchSettings
from advqa.search.trial import Candidate

Point = tuple[float, ...]
Levels = tuple[int | None, ...]

# The paper's positive perturbations: they reword the text and add nothing to it.
REWORDINGS = ("perturb-answer", "perturb-question")
SUB_POLICIES = 3
PROBABILITIES = (0.0, 0.2, 0.4, 0.6, 0.8, 1.0)
BATCH_SIZES = (8, 16, 24, 32)


class Space(Protocol):
    """`levels` gives each axis's number of choices, or None where it is continuous."""

    levels: Levels

    def decode(self, point: Point) -> Candidate: ...

    def locate(self, candidate: Candidate) -> Point | None:
        """The point that describes a candidate made elsewhere, if there is one."""


def level(coordinate: float, count: int) -> int:
    """Which of `count` equal parts of the unit interval holds the coordinate."""
    return min(int(coordinate * count), count - 1)


class CompactSpace:
    """The total rate, and how it is shared among families of adversaries.

    A combination belongs to the family of its first part, and the rewordings are one family.
    Members of a family get equal rates. Shares come from breaking a stick in such a way that a
    uniform point gives a uniform mixture: no family gains from its place in the order.
    """

    def __init__(self, adversaries: Sequence[str], max_rate: float) -> None:
        families: dict[str, list[str]] = {}
        for name in sorted(adversaries):
            head = name.partition("+")[0]
            families.setdefault(REWORDINGS[0] if head in REWORDINGS else head, []).append(name)
        self._families = list(families.values())
        self._max_rate = max_rate
        self.levels: Levels = (None,) * len(families)

    def decode(self, point: Point) -> Candidate:
        left = point[0] * self._max_rate
        rates: dict[str, float] = {}
        for index, family in enumerate(self._families, 1):
            later = len(self._families) - index
            rest = left * (1 - point[index]) ** (1 / later) if later else 0.0
            rates |= dict.fromkeys(family, round((left - rest) / len(family), 6))
            left = rest
        return Candidate(Policy.from_rates(rates))

    def locate(self, candidate: Candidate) -> Point | None:
        rates = candidate.policy.rates
        masses = [math.fsum(rates.get(name, 0.0) for name in family) for family in self._families]
        if sum(masses) > self._max_rate + 1e-9:
            return None
        point = [min(sum(masses) / self._max_rate, 1.0)]
        for index in range(1, len(masses)):
            left, rest = math.fsum(masses[index - 1 :]), math.fsum(masses[index:])
            point.append(1 - (rest / left) ** (len(masses) - index) if left else 0.5)
        return tuple(point)


class BayesAugmentSpace:
    """A probability p for each of n adversaries. One is picked uniformly, so its rate is p/n."""

    def __init__(self, adversaries: Sequence[str]) -> None:
        self._names = sorted(adversaries)
        self.levels: Levels = (None,) * len(adversaries)

    def decode(self, point: Point) -> Candidate:
        rates = {name: p / len(point) for name, p in zip(self._names, point, strict=True)}
        return Candidate(Policy.from_rates(rates))

    def locate(self, candidate: Candidate) -> Point | None:
        rates = candidate.policy.rates
        point = tuple(round(rates.get(name, 0.0) * len(self._names), 9) for name in self._names)
        return point if max(point) <= 1 else None


class AutoAugmentSpace:
    """Three sub-policies: a negative adversary or none, a rewording or none, and a probability.

    A pair that the caller does not allow falls back to its negative part, then to its rewording.
    """

    def __init__(self, adversaries: Sequence[str]) -> None:
        self._allowed = frozenset(adversaries)
        parts = {part for name in adversaries for part in name.split("+")}
        self._negatives = ("", *sorted(parts.difference(REWORDINGS)))
        self._rewordings = ("", *sorted(parts.intersection(REWORDINGS)))
        sizes = (len(self._negatives), len(self._rewordings), len(PROBABILITIES))
        self.levels: Levels = sizes * SUB_POLICIES

    def decode(self, point: Point) -> Candidate:
        entries = []
        for start in range(0, len(point), 3):
            negative = self._negatives[level(point[start], len(self._negatives))]
            rewording = self._rewordings[level(point[start + 1], len(self._rewordings))]
            probability = PROBABILITIES[level(point[start + 2], len(PROBABILITIES))]
            names = (f"{negative}+{rewording}", negative, rewording)
            if name := next((name for name in names if name in self._allowed), None):
                entries.append(PolicyEntry(name, probability / SUB_POLICIES))
        return Candidate(Policy(tuple(entries)))

    def locate(self, candidate: Candidate) -> Point | None:
        return None


class HyperparameterSpace:
    """The paper's ranges of training settings, around a fixed policy."""

    levels: Levels = (None, len(BATCH_SIZES), None, None)

    def __init__(self, candidate: Candidate) -> None:
        self._candidate = candidate

    def decode(self, point: Point) -> Candidate:
        hyperparameters = {
            "learning_rate": _between(1e-5, 2e-5, point[0]),
            "batch_size": BATCH_SIZES[level(point[1], len(BATCH_SIZES))],
            "warmup": _between(0.01, 0.5, point[2]),
            "weight_decay": _between(0.01, 0.1, point[3]),
        }
        return replace(self._candidate, hyperparameters=hyperparameters)

    def locate(self, candidate: Candidate) -> Point | None:
        return None


def policy_space(adversaries: Sequence[str], settings: SearchSettings) -> Space:
    require(adversaries, "the search has no adversary to choose from: name at least one")
    repeated = sorted({name for name in adversaries if adversaries.count(name) > 1})
    require(not repeated, f"the search's adversaries name {', '.join(repeated)} more than once")
    match settings.space:
        case "compact":
            return CompactSpace(adversaries, settings.max_rate)
        case "bayesaugment":
            return BayesAugmentSpace(adversaries)
        case "autoaugment":
            return AutoAugmentSpace(adversaries)


def _between(low: float, high: float, coordinate: float) -> float:
    return float(f"{low + (high - low) * coordinate:.4g}")
