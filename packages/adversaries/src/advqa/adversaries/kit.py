"""What adversaries work with: the run's settings and seed, and tools loaded on first use."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar, cast

from advqa.adversaries.settings import AdversarySettings
from advqa.core import Example

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Tool(Generic[T]):
    """Something costly, which `load` makes once in each process from the named `settings`."""

    load: Callable[["Kit"], T]
    settings: tuple[str, ...] = ()


@dataclass(slots=True)
class Kit:
    """`kit[tool]` is the loaded tool. `pool` holds the data's examples, except in a worker."""

    settings: AdversarySettings
    seed: int
    pool: Sequence[Example] = ()
    _loaded: dict[Tool[Any], Any] = field(default_factory=dict)

    def __getitem__(self, tool: Tool[T]) -> T:
        if tool not in self._loaded:
            self._loaded[tool] = tool.load(self)
        return cast("T", self._loaded[tool])
