"""A reader as a teacher. It speaks in characters, so its tokenizer need not be the student's."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from advqa.core import Example
from advqa.core.progress import progress
from advqa.reader import Reader
from advqa.reader.windows import Window

Floats = NDArray[np.float32]
Places = NDArray[np.int64]


@dataclass(frozen=True)
class Query:
    """An example, and the part of it that a student sees: a long one is not read at once.

    Attributes:
        characters: (2, tokens) the first and the last character of each of the student's tokens
            in the example's context; -1 where it is not there.
        answered: Whether that part holds the gold answer.
    """

    example: Example
    characters: Places
    answered: bool


@dataclass(frozen=True)
class Distribution:
    """Where an answer starts (row 0) and ends (row 1).

    Attributes:
        characters: (2, n) places in the context. One may repeat; -1 has no place.
        probabilities: (2, n + 1), each row summing to 1. The last column is "no answer".
    """

    characters: Places
    probabilities: Floats


class Teacher:
    """Keeps what it has read, so the reader's weights must not change between calls.

    Where only one of it and the student can abstain, it has no say on whether there is an answer.
    """

    def __init__(
        self, reader: Reader, cut: Callable[[Example], Sequence[Window]], student: Reader
    ) -> None:
        self._reader, self._cut, self._student = reader, cut, student
        self._known: dict[Window, Floats] = {}

    def __call__(self, queries: Sequence[Query]) -> list[Distribution | None]:
        """None where none of the teacher's windows agrees with the query on holding the answer."""
        windows = [self._nearest(query) for query in queries]
        self._read([w for w in dict.fromkeys(windows) if w and w not in self._known])
        return [self._lesson(q, w) if w else None for q, w in zip(queries, windows, strict=True)]

    def splits_like(self, tokenizer: Any) -> bool:
        ours, theirs = self._reader.tokenizer.backend_tokenizer, tokenizer.backend_tokenizer
        return ours is theirs or bool(ours.get_vocab() == theirs.get_vocab())

    def _lesson(self, query: Query, window: Window) -> Distribution | None:
        probabilities = self._known[window]
        ours, theirs = (r.settings.abstain == "allow" for r in (self._reader, self._student))
        if theirs and not ours and query.example.label == "unanswerable":
            return None
        if ours and not theirs and query.answered:
            probabilities = probabilities.copy()
            probabilities[:, -1] = 0
            probabilities /= probabilities.sum(1, keepdims=True).clip(np.finfo(np.float32).tiny)
        return Distribution(token_edges(window), probabilities)

    def _nearest(self, query: Query) -> Window | None:
        def shared(window: Window) -> int:
            return int((same_edges(query.characters, token_edges(window)) >= 0).sum())

        alike = [w for w in self._cut(query.example) if bool(w.answer) == query.answered]
        return max(alike, key=shared, default=None)

    def _read(self, windows: list[Window]) -> None:
        import torch  # For its softmax: NumPy's rounds otherwise, and would change the weights.

        with progress("Reading the clean passages", len(windows)) as advance:
            for row, logits in self._reader.logits(windows):
                window = windows[row]
                context = range(window.context_start, window.context_start + len(window.offsets))
                allowed = torch.from_numpy(logits)[:, [*context, window.null_index]]
                self._known[window] = allowed.softmax(-1).numpy()
                advance(1)


def token_edges(window: Window) -> Places:
    """(2, context tokens): the first and the last character of each; -1 for a blank one."""
    starts, ends = window.offsets.T.astype(np.int64)
    return np.where(ends > starts, [starts, ends - 1], -1)


def same_edges(ours: Places, theirs: Places) -> Places:
    """For each of our tokens, the one of theirs that starts, and that ends, there; else -1.

    Byte-level tokens can share a character: a span starts at the first and ends at the last, and
    each of their tokens is given out once.
    """
    tokens = [(i, first, last) for i, (first, last) in enumerate(theirs.T.tolist()) if first >= 0]
    by_start = {first: i for i, first, _ in reversed(tokens)}
    by_end = {last: i for i, _, last in tokens}
    starts = [by_start.pop(place, -1) for place in ours[0].tolist()]
    ends = [by_end.pop(place, -1) for place in ours[1, ::-1].tolist()]
    return np.array([starts, ends[::-1]], dtype=np.int64)
