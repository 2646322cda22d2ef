"""What computes a reader's logits. Each back end imports its library only when it is used."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, TypeVar, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from advqa.reader.screen import Screen
from advqa.reader.settings import ReaderSettings

Inputs = Mapping[str, NDArray[np.int64]]  # Each (windows, length), padded on the right.
Logits = NDArray[np.float32]
T = TypeVar("T")


@dataclass(frozen=True)
class Plan:
    """How to batch windows for a back end.

    Attributes:
        tokens: The most in a batch, padding included. A longer window goes alone.
        padding: The most that a window may get.
        cores: Batches that are read at a time. One for each core is faster than all cores on one.
        confine: Keeps the calling thread's reading to one core.
    """

    tokens: int
    padding: float = 0
    cores: int = 1
    confine: Callable[[], object] | None = None

    def map(self, read: Callable[[list[int]], T], lengths: Sequence[int]) -> Iterator[T]:
        """What `read` gives for each batch."""
        batches = list(self.batches(lengths))
        if 1 < self.cores <= len(batches):
            with ThreadPoolExecutor(self.cores, initializer=self.confine) as pool:
                yield from pool.map(read, batches)
        else:
            yield from map(read, batches)

    def batches(self, lengths: Sequence[int]) -> Iterator[list[int]]:
        """The windows' indices, longest first."""
        order = sorted(range(len(lengths)), key=lambda row: -lengths[row])
        first = 0
        while first < len(order):
            longest = lengths[order[first]]
            fitting = order[first : first + max(1, self.tokens // longest)]
            batch = [row for row in fitting if longest - lengths[row] <= self.padding]
            yield batch
            first += len(batch)


@runtime_checkable
class Backend(Protocol):
    """Token batches in, logits out. Safe to share between threads.

    Attributes:
        name: `torch`, `onnx` or `onnx-int8`.
        longest: The most tokens that a window may have.
    """

    name: str
    longest: int

    def plan(self, settings: ReaderSettings) -> Plan:
        """How it reads best."""

    def logits(self, inputs: Inputs, settings: ReaderSettings, screen: Screen | None) -> Logits:
        """A planned batch's start and end logits, (windows, 2, length). Padding's mean nothing.

        With a screen, a third row has each token's suspicion. An export has its own built in.
        A cross-encoder gives its window's score at every position.
        """

    def save(self, folder: Path) -> None:
        """Write the model into an empty folder."""
