"""What adversaries work with: the run's settings and seed, and tools loaded on first use."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar, cast

from advqa.adversaries.settings import AdversarySettings
from advqa.core import Example

T = TypeVar("T")
Gather = Callable[[Sequence[Example]], tuple[str, ...]]
"""Texts drawn from the data's other examples, whatever their order."""


@dataclass(frozen=True, slots=True)
class Tool(Generic[T]):
    """Something costly that adversaries use, with all that it brings to the bank's key.

    Attributes:
        load: Makes it, once in each process.
        settings: The names of those that can change what it gives.
        pool: What it draws from the data's other examples.
    """

    load: Callable[["Kit"], T]
    settings: tuple[str, ...] = ()
    pool: Gather | None = None


@dataclass(slots=True)
class Kit:
    """`kit[tool]` is the loaded tool. A worker is given the `pools` in place of the `examples`."""

    settings: AdversarySettings
    seed: int
    examples: Sequence[Example] = ()
    pools: dict[Gather, tuple[str, ...]] = field(default_factory=dict)
    _loaded: dict[Tool[Any], Any] = field(default_factory=dict)

    def __getitem__(self, tool: Tool[T]) -> T:
        if tool not in self._loaded:
            self._loaded[tool] = tool.load(self)
        return cast("T", self._loaded[tool])

    def pool(self, gather: Gather) -> tuple[str, ...]:
        if gather not in self.pools:
            self.pools[gather] = gather(self.examples)
        return self.pools[gather]
