"""Ranking passages with a cross-encoder: a model that scores a question and a passage together."""

import math
from collections.abc import Collection
from typing import TYPE_CHECKING

from advqa.core import Example
from advqa.core.seeding import digest

if TYPE_CHECKING:
    from advqa.reader.reader import Reader

WEIGHT = 2.0  # Span logits for each logit of the ranker. See docs/defences.md.
FAR = 6.0  # The ranker's logits. A passage that is further behind the first is not read.
_REMEMBERED = 200_000  # Scores.


class Ranker:
    """Scores passages, and remembers the scores. It never changes, so all copies are one object.

    Attributes:
        encoder: Cuts and runs the cross-encoder, whose one logit is a window's score.
    """

    def __init__(self, encoder: "Reader") -> None:
        self.encoder = encoder
        self._scores: dict[str, float] = {}

    def __deepcopy__(self, memo: object) -> "Ranker":
        return self

    def scores(self, question: str, passages: Collection[str]) -> dict[str, float]:
        """The score of each passage's best window. No other passage has a part in it."""
        keys = {text: digest(question, text) for text in passages}
        scores = {text: self._scores.get(key, -math.inf) for text, key in keys.items()}
        unread = [
            (text, window)
            for text, score in scores.items()
            if score == -math.inf
            for window in self.encoder.windower.cut(Example("ranked", question, text))
        ]
        for row, logits in self.encoder.logits([window for _, window in unread]):
            text = unread[row][0]
            scores[text] = max(scores[text], float(logits[0, 0]))
        if len(self._scores) >= _REMEMBERED:
            self._scores.clear()
        self._scores.update((keys[text], score) for text, score in scores.items())
        return scores

    def penalties(self, example: Example) -> dict[str, float] | None:
        """What the spans of each passage worth reading lose. None where there is no choice."""
        texts = {text for text in example.passage_texts if text.strip()}
        if len(texts) < 2:
            return None
        scores = self.scores(example.question, sorted(texts))
        best = max(scores.values())
        return {text: WEIGHT * (best - own) for text, own in scores.items() if best - own <= FAR}
