"""Mapping an English span back to the original passage."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from advqa.core import Span
from advqa.evaluation.translation.words import split_words


def best_span(attention: NDArray[np.float64], first: int, last: int) -> tuple[int, int]:
    """The source words `start:end` with the best attention F1 for the English words `first:last`.

    With overlap the attention from those English words to those source words, recall is its share
    of all that leaves the former, and precision its share of all that reaches the latter. Of equal
    spans the shortest wins, then the earliest.

    Args:
        attention: Shape (English words, source words).
    """
    overlap = np.concatenate([[0], attention[first:last].sum(axis=0).cumsum()])
    reaching = np.concatenate([[0], attention.sum(axis=0).cumsum()])
    starts, ends = np.triu_indices(len(overlap), k=1)
    f1 = 2 * (overlap[ends] - overlap[starts]) / (overlap[-1] + reaching[ends] - reaching[starts])
    tied = np.flatnonzero(f1 >= f1.max() - 1e-12)
    best = tied[np.argmin(ends[tied] - starts[tied])]
    return int(starts[best]), int(ends[best])


@dataclass(frozen=True, eq=False)
class AlignedSentence:
    """Where a sentence lies in its passage, its translation, and the attention between words."""

    span: Span
    english: str
    attention: NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class _Block:
    source_words: list[Span]
    english_words: list[Span]
    attention: NDArray[np.float64]


class TranslatedPassage:
    """A passage in English, with the original's white space between its sentences."""

    def __init__(self, source: str, sentences: Sequence[AlignedSentence]) -> None:
        self.source = source
        self._blocks = []
        english, cursor = "", 0
        for sentence in sentences:
            start, end = sentence.span.start, sentence.span.end
            english += source[cursor:start] or (" " if english else "")
            self._blocks.append(
                _Block(
                    _words_at(source[start:end], start),
                    _words_at(sentence.english, len(english)),
                    sentence.attention,
                )
            )
            english += sentence.english
            cursor = end
        self.english = english + source[cursor:]

    def to_source(self, span: Span) -> Span | None:
        """The original's characters for a span of `english`; None if that holds no word."""
        # Other sentences get none of this span's attention, so they cannot raise its F1.
        blocks = [b for b in self._blocks if any(map(span.overlaps, b.english_words))]
        if not blocks:
            return None
        source = [word for block in blocks for word in block.source_words]
        english = [word for block in blocks for word in block.english_words]
        attention = np.zeros((len(english), len(source)))
        row = column = 0
        for block in blocks:
            height, width = block.attention.shape
            attention[row : row + height, column : column + width] = block.attention
            row, column = row + height, column + width
        rows = [index for index, word in enumerate(english) if span.overlaps(word)]
        start, end = best_span(attention, rows[0], rows[-1] + 1)
        return self._cut_alike(span, english[rows[0]], english[rows[-1]], source[start:end])

    def _cut_alike(self, span: Span, first: Span, last: Span, chosen: Sequence[Span]) -> Span:
        """An answer that is part of a word stays so where the word is the same in the original."""
        start, end = chosen[0].start, chosen[-1].end
        if self.english[first.start : first.end] == self.source[start : chosen[0].end]:
            start += max(0, span.start - first.start)
        if self.english[last.start : last.end] == self.source[chosen[-1].start : end]:
            end -= max(0, last.end - span.end)
        return Span(start, end) if start < end else Span(chosen[0].start, chosen[-1].end)


def _words_at(text: str, offset: int) -> list[Span]:
    return [Span(word.start + offset, word.end + offset) for word in split_words(text)]
