"""From start and end logits to a span of the passage."""

import math

import numpy as np
from numpy.typing import NDArray

from advqa.core import Example
from advqa.core.predictions import CandidateSpan, Prediction
from advqa.reader.settings import ReaderSettings
from advqa.reader.windows import Window

N_BEST = 10
Logits = NDArray[np.float32]


class Decoder:
    """Keeps the best spans of one example as its windows arrive, in any order."""

    def __init__(self, example: Example, settings: ReaderSettings) -> None:
        self._example = example
        self._settings = settings
        self._best: list[CandidateSpan] = []
        self._null = (math.inf, 1.0)  # The lowest null logit of any window, and its probability.

    def add(self, window: Window, start_logits: Logits, end_logits: Logits) -> None:
        """Take one window's logits, each of shape (length or more,)."""
        size = len(window.offsets)
        inside = slice(window.context_start, window.context_start + size)
        blank = window.offsets[:, 0] == window.offsets[:, 1]
        starts = np.where(blank, -np.inf, start_logits[inside])
        ends = np.where(blank, -np.inf, end_logits[inside])
        null_start, null_end = start_logits[window.null_index], end_logits[window.null_index]
        total = float(
            np.logaddexp.reduce(np.append(starts, null_start))
            + np.logaddexp.reduce(np.append(ends, null_end))
        )
        null = float(null_start + null_end)
        self._null = min(self._null, (null, math.exp(min(0.0, null - total))))
        if not size:
            return

        width = min(self._settings.max_answer_tokens, size)
        padded = np.append(ends, np.full(width - 1, -np.inf))
        scores = starts[:, None] + np.lib.stride_tricks.sliding_window_view(padded, width)
        flat = scores.ravel()  # (start token, tokens after it), row by row
        keep = min(N_BEST, flat.size)
        found = list(self._best)
        for index in np.argpartition(-flat, keep - 1)[:keep]:
            first, extra = divmod(int(index), width)
            if math.isfinite(score := float(flat[index])):
                start, end = int(window.offsets[first, 0]), int(window.offsets[first + extra, 1])
                text = self._example.context[start:end]
                found.append(
                    CandidateSpan(text, start, end, score, math.exp(min(0.0, score - total)))
                )
        merged: dict[tuple[int, int], CandidateSpan] = {}
        for candidate in sorted(found, key=lambda c: (-c.score, c.start, c.end)):
            merged.setdefault((candidate.start, candidate.end), candidate)
        self._best = list(merged.values())[:N_BEST]

    def prediction(self) -> Prediction:
        """The best span, or no answer where that wins or the passage is blank."""
        if not self._best:
            return Prediction(self._example.id, "", confidence=1.0)
        best, (null, null_probability) = self._best[0], self._null
        null_score, candidates = null - best.score, tuple(self._best)
        if self._settings.abstain == "allow" and null_score > self._settings.null_threshold:
            return Prediction(
                self._example.id, "", None, None, null_probability, null_score, candidates
            )
        return Prediction(
            self._example.id,
            best.text,
            best.start,
            best.end,
            best.probability,
            null_score,
            candidates,
        )
