"""What Translate-Test needs from a translation model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from advqa.core import Span
from advqa.core.errors import require


@dataclass(frozen=True, slots=True)
class Translation:
    """English text. `cut_off` says that it reached a length limit before it ended."""

    text: str
    cut_off: bool = False


@dataclass(frozen=True, eq=False)
class Alignment:
    """How much each token of a translation draws on each token of its source.

    Attributes:
        source: The characters of each source token. A token that stands for no text, such as the
            end of the sentence, has an empty span and is ignored.
        english: The same for the translation.
        weights: Non-negative, of shape (English tokens, source tokens), on any scale.
    """

    source: Sequence[Span]
    english: Sequence[Span]
    weights: NDArray[np.floating]

    def __post_init__(self) -> None:
        found, expected = np.shape(self.weights), (len(self.english), len(self.source))
        require(
            found == expected,
            f"an alignment has weights of shape {found}, not {expected}: give one row for each "
            "English token and one column for each source token",
        )
        require(
            np.isfinite(self.weights).all() and np.greater_equal(self.weights, 0).all(),
            "an alignment's weights must be finite and not negative",
        )


class Translator(Protocol):
    """Translates batches of sentences of one language into English. Results keep their order."""

    @property
    def signature(self) -> str:
        """The key of its results in the cache: it must change whenever they do."""

    def translate(self, sentences: Sequence[str]) -> list[Translation]: ...

    def align(self, sentences: Sequence[str], translations: Sequence[str]) -> list[Alignment]: ...
