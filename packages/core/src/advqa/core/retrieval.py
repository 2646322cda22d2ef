"""BM25 over passages (Robertson & Zaragoza 2009)."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence

import numpy as np

K1, B = 1.2, 0.75
STEM = 4
# Thai, kana and Han have no blanks between words: each character is a term.
_TERM = re.compile(r"[\u0e00-\u0eff\u3040-\u9fff]|[^\W\u0e00-\u0eff\u3040-\u9fff]+")


def terms(text: str) -> list[str]:
    return _TERM.findall(text.casefold())


def stems(text: str) -> list[str]:
    """The terms, and the start of each, so that "refund" finds "refunds" in any language."""
    return [stem for term in terms(text) for stem in (term, f"{term[:STEM]}*")]


class Retriever:
    def __init__(self, passages: Sequence[str], terms: Callable[[str], list[str]] = terms) -> None:
        self._passages, self._terms = passages, terms
        postings: dict[str, list[int]] = defaultdict(list)
        lengths = np.zeros(len(passages))
        for number, passage in enumerate(passages):
            counts = Counter(terms(passage))
            lengths[number] = counts.total()
            for term, count in counts.items():
                postings[term] += [number, count]
        self._postings = {t: np.array(p, np.int32).reshape(-1, 2).T for t, p in postings.items()}
        self._norms = K1 * (1 - B + B * lengths * len(passages) / max(1, lengths.sum()))

    def weight(self, term: str) -> float:
        """Its inverse document frequency, in the form that is never negative."""
        holders = self._postings[term].shape[1] if term in self._postings else 0
        return math.log(1 + (len(self._passages) - holders + 0.5) / (holders + 0.5))

    def search(self, question: str) -> Iterator[str]:
        """Every passage, the best match first; ties keep their order."""
        scores = np.zeros(len(self._passages))
        for term in sorted(t for t in set(self._terms(question)) if t in self._postings):
            rows, counts = self._postings[term]
            scores[rows] += self.weight(term) * counts * (K1 + 1) / (counts + self._norms[rows])
        return (self._passages[row] for row in np.argsort(-scores.round(6), kind="stable"))

    def coverage(self, question: str, passage: str) -> float:
        """The share of the question's weight that lies in terms which the passage has."""
        weights = {term: self.weight(term) for term in self._terms(question)}
        held = set(self._terms(passage))
        return sum(w for term, w in weights.items() if term in held) / (sum(weights.values()) or 1)
