"""From start and end logits to a span of a passage."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from advqa.core import Example
from advqa.core.example import heading_end
from advqa.core.predictions import CandidateSpan, Prediction
from advqa.reader.backends import Logits
from advqa.reader.settings import ReaderSettings
from advqa.reader.windows import Window
from advqa.reader.wording import matched_near

N_BEST = 10
UNMATCHED = 16.0  # Logits. docs/reader.md says how it was chosen.
# Thai, Lao, Tibetan, Burmese, Khmer, kana and Han put no blanks between words.
_WORD = re.compile(
    r"[^\s\u0e00-\u109f\u1780-\u17ff\u3000-\u30ff\u3400-\u9fff\uf900-\ufaff\uff00-\uff9f"
    r"\U00020000-\U0003ffff]+|\S"
)


class Decoder:
    """Keeps the best spans of one example as its windows arrive, in any order.

    Spans are ranked by start plus end logit, which compares across windows. A probability is that
    within the span's window, times the share that its passage has among several.

    A model that never saw a wrong passage is sure of some span there too. So among several
    passages, a window loses `UNMATCHED` times the share of the question that its best span's
    surroundings lack, or else a ranker's penalty. That decides between spans, and never whether to
    abstain.

    Attributes:
        highest: The best span's logits so far, before any penalty.

    Args:
        distinct: How many different answers to keep as well.
        penalties: A ranker's, by the text of each passage that is to be read.
    """

    def __init__(
        self,
        example: Example,
        settings: ReaderSettings,
        distinct: int = 0,
        penalties: Mapping[str, float] | None = None,
    ) -> None:
        self.example = example
        self._penalties = penalties
        self._settings = settings
        self._wanted = distinct
        self._best: list[CandidateSpan] = []
        self._distinct: list[CandidateSpan] = []
        self._null = (math.inf, 1.0)  # The lowest null logit of any window, and its probability.
        self._totals: dict[int, float] = {}  # By passage, the highest log-sum of any window.
        self._texts = example.passage_texts
        self._several = len({text for text in self._texts if text.strip()}) > 1
        self.highest = -math.inf

    def wants(self, window: Window) -> bool:
        return self._penalties is None or self._texts[window.passage] in self._penalties

    def add(self, window: Window, start_logits: Logits, end_logits: Logits) -> None:
        """Take one window's logits, each of shape (length or more,)."""
        size = len(window.offsets)
        heading = heading_end(self._texts[window.passage])  # It guides an answer, and is none.
        body = self.example.context_span(window.passage, 0, heading).end
        blank = (window.offsets[:, 0] == window.offsets[:, 1]) | (window.offsets[:, 1] <= body)
        starts = np.where(blank, -np.inf, start_logits[window.context])
        ends = np.where(blank, -np.inf, end_logits[window.context])
        null_start, null_end = start_logits[window.null_index], end_logits[window.null_index]
        total = float(
            np.logaddexp.reduce(np.append(starts, null_start))
            + np.logaddexp.reduce(np.append(ends, null_end))
        )
        null = float(null_start + null_end)
        if blank.all() and self.example.passages:  # A blank passage has no say.
            return
        self._null = min(self._null, (null, math.exp(min(0.0, null - total))))
        if not size:
            return

        reach = _reach(self.example.context, window, self._settings.max_answer_tokens)
        width = int(reach.max()) + 1
        padded = np.append(ends, np.full(width - 1, -np.inf))
        scores = starts[:, None] + np.lib.stride_tricks.sliding_window_view(padded, width)
        scores[np.arange(width) > reach[:, None]] = -np.inf
        flat = scores.ravel()  # (start token, tokens after it), row by row

        def span(index: int, loss: float) -> CandidateSpan:
            first, extra = divmod(index, width)
            start, end = int(window.offsets[first, 0]), int(window.offsets[first + extra, 1])
            text, score = self.example.context[start:end], float(flat[index])
            found = CandidateSpan(text, start, end, score - loss, math.exp(min(0.0, score - total)))
            if not self.example.passages:
                return found
            shift = self.example.passages[window.passage].start
            return replace(found, start=start - shift, end=end - shift, passage=window.passage)

        loss = self._loss(span(int(flat.argmax()), 0.0)) if self._several else 0.0
        self._totals[window.passage] = max(
            total - loss, self._totals.get(window.passage, -math.inf)
        )
        keep = min(N_BEST, flat.size)
        top = np.argpartition(-flat, keep - 1)[:keep]
        found = [span(int(index), loss) for index in top if math.isfinite(flat[index])]
        self.highest = max([self.highest, *(candidate.score + loss for candidate in found)])
        merged: dict[tuple[int | None, int, int], CandidateSpan] = {}
        for candidate in self._ranked(self._best + found):
            merged.setdefault((candidate.passage, candidate.start, candidate.end), candidate)
        self._best = list(merged.values())[:N_BEST]

        if self._wanted:
            order = np.argsort(-flat, kind="stable")[: np.isfinite(flat).sum()]
            self._distinct += islice(_distinct(span(int(at), loss) for at in order), self._wanted)

    def answers(self) -> list[CandidateSpan]:
        """The best spans that neither overlap nor repeat a better one."""
        return self._shared(list(_distinct(self._ranked(self._distinct)))[: self._wanted])

    def prediction(self) -> Prediction:
        """The best span, or no answer where that wins or the passages are blank."""
        if not self._best:
            return Prediction(self.example.id, "", confidence=1.0)
        candidates = tuple(self._shared(self._best))
        best, (null, probability) = candidates[0], self._null
        null_score = null - self.highest
        if self._settings.abstain == "allow" and null_score > self._settings.null_threshold:
            return Prediction(self.example.id, "", None, None, probability, null_score, candidates)
        return Prediction(
            self.example.id,
            best.text,
            best.start,
            best.end,
            best.probability,
            null_score,
            candidates,
            best.passage,
        )

    def _loss(self, span: CandidateSpan) -> float:
        text = self._texts[span.passage or 0]
        if self._penalties:
            return self._penalties[text]
        return UNMATCHED * (1 - matched_near(self.example.question, text, span.start, span.end))

    def _ranked(self, spans: list[CandidateSpan]) -> list[CandidateSpan]:
        """A tie between passages goes by their text, never by their place in the list."""
        return sorted(spans, key=lambda c: (-c.score, self._texts[c.passage or 0], c.start, c.end))

    def _shared(self, spans: list[CandidateSpan]) -> list[CandidateSpan]:
        if len(self._totals) < 2:
            return spans
        whole = float(np.logaddexp.reduce(sorted(self._totals.values())))
        shares = {passage: math.exp(total - whole) for passage, total in self._totals.items()}
        return [replace(c, probability=c.probability * shares[c.passage or 0]) for c in spans]


def _reach(text: str, window: Window, limit: int) -> NDArray[np.int64]:
    """How many tokens may follow each one in a span.

    A span has up to `limit` tokens, and the rest of its first or its last word. So the limit does
    not cut a checksum or a URL.
    """
    starts, tokens = window.offsets[:, 0], np.arange(len(window.offsets))
    found = _WORD.finditer(text, int(starts[0]), int(starts[-1]) + 1)
    words = np.searchsorted([word.start() for word in found], starts, "right")
    word_ends = np.searchsorted(words, words, "right") - 1
    at_limit = np.minimum(tokens + limit - 1, tokens[-1])
    reach: NDArray[np.int64] = np.maximum(word_ends[at_limit], at_limit[word_ends]) - tokens
    return reach


def _distinct(ranked: Iterable[CandidateSpan]) -> Iterator[CandidateSpan]:
    taken: list[CandidateSpan] = []
    texts = set()
    for span in ranked:
        if not any(map(span.overlaps, taken)):
            taken.append(span)
            if (text := " ".join(span.text.casefold().split())) not in texts:
                texts.add(text)
                yield span
