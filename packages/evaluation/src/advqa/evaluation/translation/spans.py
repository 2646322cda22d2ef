"""Mapping an English span back to the original passage."""

from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np

from advqa.core import Span
from advqa.evaluation.statistics import Floats
from advqa.evaluation.translation.words import split_words


def best_span(attention: Floats, first: int, last: int) -> tuple[int, int]:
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


class TranslatedPassage:
    """A passage in English, with the original's white space between its sentences.

    Each sentence comes as its span, its translation, and the attention between their words.
    """

    def __init__(self, source: str, sentences: Iterable[tuple[Span, str, Floats]]) -> None:
        self.source, self._blocks = source, []
        english, cursor = "", 0
        for span, translation, attention in sentences:
            english += source[cursor : span.start] or (" " if english else "")
            words = split_words(source[span.start : span.end], span.start)
            self._blocks.append((words, split_words(translation, len(english)), attention))
            english += translation
            cursor = span.end
        self.english = english + source[cursor:]

    def to_source(self, span: Span) -> Span | None:
        """The original's characters for a span of `english`; None if that holds no word."""
        from scipy.linalg import block_diag  # Slow to import.

        # Other sentences get none of this span's attention, so they cannot raise its F1.
        blocks = [block for block in self._blocks if any(map(span.overlaps, block[1]))]
        if not blocks:
            return None
        sources, translations, matrices = zip(*blocks, strict=True)
        source, english = list(chain(*sources)), list(chain(*translations))
        rows = [index for index, word in enumerate(english) if span.overlaps(word)]
        start, end = best_span(block_diag(*matrices), rows[0], rows[-1] + 1)
        return self._cut_alike(span, english[rows[0]], english[rows[-1]], source[start:end])

    def _cut_alike(self, span: Span, first: Span, last: Span, chosen: Sequence[Span]) -> Span:
        """An answer that is part of a word stays so where the word is the same in the original."""
        start, end = chosen[0].start, chosen[-1].end
        if self.english[first.start : first.end] == self.source[start : chosen[0].end]:
            start += max(0, span.start - first.start)
        if self.english[last.start : last.end] == self.source[chosen[-1].start : end]:
            end -= max(0, last.end - span.end)
        return Span(start, end) if start < end else Span(chosen[0].start, chosen[-1].end)
