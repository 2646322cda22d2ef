"""The screen: reading a window again without the sentences that look planted.

A model that is misled by a sentence still shows, in its inner layers, that the sentence does not
belong. The screen is a linear classifier on those layers. Where it suspects nothing, the model's
logits are exactly what they were.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from advqa.reader.windows import Window

Floats = NDArray[np.float32]
# The suspicion that is outweighed by each logit that the best span loses in the second reading,
# and by each unit of that span's negative log-probability. See docs/defences.md.
WEAKER = 0.2
UNSURE = 0.3


@dataclass(frozen=True)
class Screen:
    """A token's suspicion is `weights` times its vectors, plus `bias`; a sentence has their mean.

    It suits only the model that it was fitted to.
    """

    weights: list[float] = field(repr=False)
    bias: float


def screened(window: Window, first: Floats, read: Callable[[Window], Floats]) -> Floats:
    """The start and end logits that count. A third row of `first` has each token's suspicion.

    If the best start is in a suspect sentence, the window is read without all such sentences. That
    reading counts unless its best span is so weak that the sentence was needed after all.
    """
    if len(first) == 2 or not len(window.offsets):
        return first[:2]
    _, sentence, sizes = np.unique(window.sentences, return_inverse=True, return_counts=True)
    suspicion = (np.bincount(sentence, first[2, window.context]) / sizes)[sentence]
    best, trusted = suspicion[first[0, window.context].argmax()], suspicion <= 0
    if best <= 0 or not trusted.any():
        return first[:2]
    kept = np.ones(len(window), dtype=bool)
    kept[window.context] = trusted
    tokens, types = window.input_ids[kept], window.token_type_ids[kept]
    again = read(replace(window, input_ids=tokens, token_type_ids=types))[:2]
    second = np.full_like(first[:2], again.min())
    second[:, kept] = again
    before, after = (pair[:2, window.context].max(1).sum() for pair in (first, second))
    choices = np.column_stack([second[:, window.context], second[:, window.null_index]])
    surprise = np.logaddexp.reduce(choices, 1).sum() - after
    return second if best > WEAKER * (before - after) + UNSURE * surprise else first[:2]
