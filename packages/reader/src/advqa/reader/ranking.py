"""Ranking passages with a cross-encoder: a model that scores a question and a passage together."""

from typing import TYPE_CHECKING

from advqa.core import Example
from advqa.core.seeding import digest

if TYPE_CHECKING:
    from advqa.reader.reader import Reader

WEIGHT = 2.0  # Span logits for each logit of the ranker. docs/defences.md gives the evidence.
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

    def score(self, question: str, passage: str) -> float:
        """The score of the passage's best window. No other passage has a part in it."""
        key = digest(question, passage)
        score = self._scores.get(key)
        if score is None:
            windows = list(self.encoder.windower.cut(Example("ranked", question, passage)))
            score = max(float(logits[0, 0]) for _, logits in self.encoder.logits(windows))
            if len(self._scores) >= _REMEMBERED:
                self._scores.clear()
            self._scores[key] = score
        return score

    def penalties(self, example: Example) -> dict[str, float] | None:
        """What the spans of each passage worth reading lose. None where there is no choice."""
        texts = {text for text in example.passage_texts if text.strip()}
        if len(texts) < 2:
            return None
        scores = {text: self.score(example.question, text) for text in texts}
        best = max(scores.values())
        return {text: WEIGHT * (best - own) for text, own in scores.items() if best - own <= FAR}
