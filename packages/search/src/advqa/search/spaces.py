"""Search spaces. Each maps the unit cube onto candidates, so any method can search any space."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from advqa.core.errors import InputError, require
from advqa.core.policy import Policy, PolicyEntry
from advqa.core.user_code import load_named
from advqa.search.factors import Factor, families
from advqa.search.settings import SearchSettings
from advqa.search.trial import Candidate, Levels, Point

SUB_POLICIES = 3
PROBABILITIES = (0.0, 0.2, 0.4, 0.6, 0.8, 1.0)
BATCH_SIZES = (8, 16, 24, 32)
FOCUS = 3


class Space:
    """`levels` gives each axis's number of choices, or None where it is continuous."""

    levels: Levels

    def decode(self, point: Point) -> Candidate:
        raise NotImplementedError

    def locate(self, candidate: Candidate) -> Point | None:
        """The point that describes a candidate made elsewhere, if there is one."""
        return None


def level(coordinate: float, count: int) -> int:
    """Which of `count` equal parts of the unit interval holds the coordinate."""
    return min(int(coordinate * count), count - 1)


class CompactSpace(Space):
    """The total rate, and how it is shared among families.

    Members of a family get equal rates. Shares come from breaking a stick in such a way that a
    uniform point gives a uniform mixture: no family gains from its place in the order.
    """

    def __init__(self, factors: Sequence[Factor], max_rate: float) -> None:
        self._families = list(families(factors).values())
        self._max_rate = max_rate
        self.levels = (None,) * len(self._families)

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
        masses = _masses(candidate.policy, self._families)
        if sum(masses) > self._max_rate + 1e-9:
            return None
        point = [min(sum(masses) / self._max_rate, 1.0)]
        for index in range(1, len(masses)):
            left, rest = math.fsum(masses[index - 1 :]), math.fsum(masses[index:])
            point.append(1 - (rest / left) ** (len(masses) - index) if left else 0.5)
        return tuple(point)


class FocusedSpace(Space):
    """The default's total rate, shared by a weight for each family.

    A weight is its coordinate to the power `FOCUS`, so most points favour a few families, and an
    axis means the same whatever the others are. Members keep the default's proportions.
    """

    def __init__(self, factors: Sequence[Factor], default: Policy | None) -> None:
        self._families = list(families(factors, default).values())
        self._total = (default.total if default else 0) or 1.0
        self.levels = (None,) * len(self._families)

    def decode(self, point: Point) -> Candidate:
        weights = [x**FOCUS for x in point]
        unit = self._total / (sum(weights) or 1)
        rates = {
            name: round(unit * weight * share, 3)
            for family, weight in zip(self._families, weights, strict=True)
            for name, share in family.items()
        }
        return Candidate(Policy.from_rates(rates))

    def locate(self, candidate: Candidate) -> Point | None:
        masses = _masses(candidate.policy, self._families)
        if not math.isclose(sum(masses), self._total, abs_tol=0.01):
            return None
        return tuple((mass / max(masses)) ** (1 / FOCUS) for mass in masses)


class BayesAugmentSpace(Space):
    """A probability p for each of n adversaries. One is picked uniformly, so its rate is p/n."""

    def __init__(self, factors: Sequence[Factor]) -> None:
        self._names = [factor.name for factor in factors]
        self.levels = (None,) * len(factors)

    def decode(self, point: Point) -> Candidate:
        rates = {name: p / len(point) for name, p in zip(self._names, point, strict=True)}
        return Candidate(Policy.from_rates(rates))

    def locate(self, candidate: Candidate) -> Point | None:
        rates = candidate.policy.rates
        point = tuple(round(rates.get(name, 0.0) * len(self._names), 9) for name in self._names)
        return point if max(point) <= 1 else None


class AutoAugmentSpace(Space):
    """Three sub-policies: a negative adversary or none, a rewording or none, and a probability.

    A pair that the caller does not allow falls back to its negative part, then to its rewording.
    """

    def __init__(self, factors: Sequence[Factor]) -> None:
        self._allowed = {factor.name for factor in factors}
        parts = [part for factor in factors for part in factor.parts or [factor]]
        self._negatives = ("", *sorted({part.name for part in parts if not part.modifier}))
        self._rewordings = ("", *sorted({part.name for part in parts if part.modifier}))
        sizes = (len(self._negatives), len(self._rewordings), len(PROBABILITIES))
        self.levels = sizes * SUB_POLICIES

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


class HyperparameterSpace(Space):
    """Training settings for a fixed policy, in the paper's ranges or around the `present` ones.

    The learning rate then runs from a third of the present one to three times it, evenly in its
    logarithm. The other ranges widen to hold the present values.
    """

    def __init__(self, candidate: Candidate, present: Mapping[str, float] | None = None) -> None:
        present = present or {}
        self._candidate = candidate
        self._rate = present.get("learning_rate")
        require(self._rate is None or self._rate > 0, "the present learning_rate must be above 0")
        self._sizes = sorted({*BATCH_SIZES, int(present.get("batch_size", BATCH_SIZES[0]))})
        self._warmups = 0.01, 0.5, present.get("warmup", 0.01)
        self._decays = 0.01, 0.1, present.get("weight_decay", 0.01)
        self.levels = (None, len(self._sizes), None, None)

    def decode(self, point: Point) -> Candidate:
        rate = _between((1e-5, 2e-5), point[0])
        if self._rate:
            rate = _rounded(min(self._rate * 3 ** (2 * point[0] - 1), 1))
        hyperparameters = {
            "learning_rate": rate,
            "batch_size": self._sizes[level(point[1], len(self._sizes))],
            "warmup": _between(self._warmups, point[2]),
            "weight_decay": _between(self._decays, point[3]),
        }
        return replace(self._candidate, hyperparameters=hyperparameters)


class CustomSpace(Space):
    """Calls the user's `space(factors, settings)`, and holds what that returns to the contract."""

    def __init__(self, factors: Sequence[Factor], settings: SearchSettings) -> None:
        self._name = name = f"search.space={settings.space}"
        self._allowed = {factor.name for factor in factors}
        make = load_named(settings.space, name)
        try:
            self._space = make(factors, settings)
            self.levels = tuple(self._space.levels)
            self.decode((0.5,) * len(self.levels))
        except (TypeError, AttributeError, IndexError) as error:
            raise InputError(
                f"{name} must take (factors, settings) and return an object with `levels` and "
                f"`decode(point)` ({error})"
            ) from error
        require(
            self.levels and all(n is None or (type(n) is int and n > 0) for n in self.levels),
            f"{name} has the levels {self.levels}: give each axis its number of choices, or None",
        )

    def decode(self, point: Point) -> Candidate:
        candidate: Candidate = self._space.decode(point)
        require(isinstance(candidate, Candidate), f"{self._name} must decode to a Candidate")
        foreign = ", ".join(sorted(candidate.policy.rates.keys() - self._allowed))
        require(not foreign, f"{self._name} gave a rate to {foreign}: keep to the given factors")
        require(
            not candidate.hyperparameters and candidate.budget == 1,
            f"{self._name} set hyperparameters or a budget: a space chooses only the policy",
        )
        return candidate

    def locate(self, candidate: Candidate) -> Point | None:
        point = self._space.locate(candidate) if hasattr(self._space, "locate") else None
        require(
            point is None or (len(point) == len(self.levels) and all(0 <= x <= 1 for x in point)),
            f"{self._name} located a policy at {point}: give None, or 0 to 1 for each axis",
        )
        return None if point is None else tuple(map(float, point))


def policy_space(
    factors: Sequence[Factor], settings: SearchSettings, default: Policy | None = None
) -> Space:
    match settings.space:
        case "focused":
            return FocusedSpace(factors, default)
        case "compact":
            return CompactSpace(factors, settings.max_rate)
        case "bayesaugment":
            return BayesAugmentSpace(factors)
        case "autoaugment":
            return AutoAugmentSpace(factors)
    return CustomSpace(factors, settings)


def describes(space: Space, point: Point | None, candidate: Candidate) -> bool:
    """Whether a trial that was recorded at this point could have come from this space."""
    if point is None:
        return True
    if len(point) != len(space.levels):
        return False
    if replace(space.decode(point), seed=candidate.seed).key == candidate.key:
        return True
    located = space.locate(candidate)
    return located is not None and math.dist(located, point) < 1e-6


def _masses(policy: Policy, groups: Sequence[Iterable[str]]) -> list[float]:
    """Each group's total rate."""
    rates = policy.rates
    return [math.fsum(rates.get(name, 0.0) for name in group) for group in groups]


def _between(values: Sequence[float], coordinate: float) -> float:
    return _rounded(min(values) + (max(values) - min(values)) * coordinate)


def _rounded(value: float) -> float:
    return float(f"{value:.4g}")
