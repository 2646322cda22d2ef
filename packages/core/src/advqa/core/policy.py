"""How many examples of which adversary to add to the originals."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from advqa.core.errors import InputError, require
from advqa.core.seeding import generator
from advqa.core.storage import check_format, read_json, write_json
from advqa.core.user_code import name_of

FORMAT = 1
MAX_TOTAL_RATE = 100


@dataclass(frozen=True, slots=True)
class PolicyEntry:
    """`rate` is the expected number of this adversary's examples per original."""

    adversary: str
    rate: float

    def __post_init__(self) -> None:
        object.__setattr__(self, "adversary", name_of(self.adversary, "an adversary"))
        valid = isinstance(self.rate, int | float) and math.isfinite(self.rate) and self.rate >= 0
        require(valid, f"the rate of {self.adversary} must be a number from 0, not {self.rate!r}")


@dataclass(frozen=True, slots=True)
class Policy:
    """A mixture of adversaries. The empty policy adds nothing."""

    entries: tuple[PolicyEntry, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "entries", tuple(self.entries))
        require(
            self.total <= MAX_TOTAL_RATE,
            f"the policy's rates sum to {self.total:g}; the limit is {MAX_TOTAL_RATE}",
        )

    @classmethod
    def from_rates(cls, rates: Mapping[str, float]) -> "Policy":
        return cls(tuple(PolicyEntry(name, rate) for name, rate in rates.items()))

    @classmethod
    def uniform(cls, adversaries: Sequence[str], total: float = 1.0) -> "Policy":
        return cls.from_rates({name: total / len(adversaries) for name in adversaries})

    @property
    def rates(self) -> dict[str, float]:
        """The rate of each adversary in use; entries that name the same one are summed."""
        rates: dict[str, float] = {}
        for entry in self.entries:
            if entry.rate:
                rates[entry.adversary] = rates.get(entry.adversary, 0.0) + entry.rate
        return rates

    @property
    def total(self) -> float:
        return math.fsum(entry.rate for entry in self.entries)

    def scaled(self, factor: float) -> "Policy":
        return Policy(tuple(PolicyEntry(e.adversary, e.rate * factor) for e in self.entries))

    def draw(self, seed: int, key: str) -> list[tuple[str, int]]:
        """The (adversary, variant number) pairs that the original named `key` gets.

        Systematic sampling from one uniform number: each adversary's expected count is its rate,
        and the number of pairs is the total rounded up or down. That number does not depend on
        the policy, so similar policies make mostly the same choices.
        """
        point = generator(seed, "policy", key).random()
        drawn, edge = list[tuple[str, int]](), 0.0
        for adversary, rate in sorted(self.rates.items()):
            edge += rate
            drawn += [(adversary, n) for n in range(math.ceil(edge - point) - len(drawn))]
        return drawn

    def to_dict(self) -> dict[str, Any]:
        return {"format": FORMAT, "entries": [asdict(entry) for entry in self.entries]}

    @classmethod
    def from_dict(cls, document: object, source: object = "policy") -> "Policy":
        fields = check_format(document, FORMAT, source)
        try:
            return cls(tuple(PolicyEntry(**entry) for entry in fields["entries"]))
        except (KeyError, TypeError) as error:
            raise InputError(
                f'{source}: expected "entries": [{{"adversary": NAME, "rate": NUMBER}}, ...]'
            ) from error
        except InputError as error:
            raise InputError(f"{source}: {error}") from error

    def save(self, path: str | Path) -> None:
        write_json(Path(path), self.to_dict())

    @classmethod
    def load(cls, path: str | Path) -> "Policy":
        return cls.from_dict(read_json(Path(path)), path)
