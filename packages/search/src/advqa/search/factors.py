"""What a search may know of the things that it mixes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from advqa.core.errors import require
from advqa.core.policy import Policy
from advqa.core.user_code import name_of

# The paper's two rewordings, which its spaces put after another adversary.
REWORDINGS = ("perturb-answer", "perturb-question")


@dataclass(frozen=True, slots=True)
class Factor:
    """One thing that a policy can give a rate.

    Attributes:
        family: The members of a family get one share among them; by default it is its own.
        parts: What a combination is made of, in order. Its name joins theirs by `+`.
        modifier: It adds nothing and only rewords, so `autoaugment` puts it after another.
    """

    name: str
    family: str = ""
    parts: tuple["Factor", ...] = ()
    modifier: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "name", name_of(self.name, "an adversary of the search"))


Choice = str | Factor | Callable[..., object]


def named(name: str) -> Factor:
    """What a name alone tells: `a+b` is a combination, in the family of `a`."""
    if "+" in name:
        parts = tuple(map(named, name.split("+")))
        return Factor(name, parts[0].family, parts)
    modifier = name in REWORDINGS
    return Factor(name, REWORDINGS[0] if modifier else name, (), modifier)


def as_factors(adversaries: Sequence[Choice]) -> list[Factor]:
    """In the order of their names, so that the caller's order changes no result."""
    factors = [
        one if isinstance(one, Factor) else named(name_of(one, "an adversary"))
        for one in adversaries
    ]
    names = [factor.name for factor in factors]
    require(names, "the search has no adversary to choose from: name at least one")
    repeated = sorted({name for name in names if names.count(name) > 1})
    require(not repeated, f"the search's adversaries name {', '.join(repeated)} more than once")
    return sorted(factors, key=lambda factor: factor.name)


def families(factors: Sequence[Factor], like: Policy | None = None) -> dict[str, dict[str, float]]:
    """Each family's members with their shares of it: as in `like`, or equal where that has none."""
    rates = like.rates if like else {}
    found: dict[str, dict[str, float]] = {}
    for factor in factors:
        found.setdefault(factor.family or factor.name, {})[factor.name] = rates.get(factor.name, 0)
    for members in found.values():
        total = sum(members.values())
        members |= {n: rate / total if total else 1 / len(members) for n, rate in members.items()}
    return found
