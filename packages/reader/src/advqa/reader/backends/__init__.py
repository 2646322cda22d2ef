"""What computes a reader's logits. Each back end imports its library only when it is used."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from advqa.reader.screen import Screen
from advqa.reader.settings import ReaderSettings

Inputs = Mapping[str, NDArray[np.int64]]  # Each (windows, length), padded on the right.
Logits = NDArray[np.float32]


@dataclass(frozen=True)
class Plan:
    """How to batch windows for a back end.

    Attributes:
        tokens: The most in a batch, padding included. A longer window goes alone.
        padding: The most that a window may get.
    """

    tokens: int
    padding: float = 0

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
        """Start and end logits, (windows, 2, length). Those of padding mean nothing.

        With a screen, a third row has each token's suspicion. An export has its own built in.
        A cross-encoder gives its window's score at every position.
        """

    def save(self, folder: Path) -> None:
        """Write the model into an empty folder."""


def one_by_one(read: Callable[[Inputs], Logits], inputs: Inputs) -> Logits:
    """A batch's logits, from reading each of its windows alone and unpadded."""
    mask = inputs["attention_mask"]
    alone = [
        read({name: array[row : row + 1, :length] for name, array in inputs.items()})[0]
        for row, length in enumerate(mask.sum(1))
    ]
    return np.stack([np.pad(own, [(0, 0), (0, mask.shape[1] - own.shape[1])]) for own in alone])
