"""The base of what a job returns."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any


class Result(Mapping[str, Any]):
    """An object with named fields, whose subscripts read what its command prints under --json."""

    @abstractmethod
    def summary(self) -> dict[str, Any]:
        """The result as JSON values."""

    @cached_property
    def _summary(self) -> dict[str, Any]:
        return self.summary()

    def __getitem__(self, key: str) -> Any:
        return self._summary[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._summary)

    def __len__(self) -> int:
        return len(self._summary)
