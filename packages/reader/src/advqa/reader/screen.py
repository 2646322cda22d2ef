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
MOST = 5  # Sentences that are left out of one window.


@dataclass(frozen=True)
class Screen:
    """A token's suspicion is `weights` times its vectors, plus `bias`; a sentence has their mean.

    It suits only the model that it was fitted to.
    """

    weights: list[float] = field(repr=False)
    bias: float


def screened(
    window: Window, first: Floats, read: Callable[[Window], Floats], most: int = MOST
) -> Floats:
    """The start and end logits that count. A third row of `first` has each token's suspicion.

    If the best start is in a suspect sentence, the window is read and screened without it. That
    reading counts unless its best span is so weak that the sentence was needed after all. All the
    window's logits then lose the suspicion, which only tells against other windows.
    """
    if len(first) == 2 or not len(window.offsets) or not most:
        return first[:2]
    starts, _, suspicions = first[:, window.context]
    others = window.sentences != window.sentences[starts.argmax()]
    suspicion = suspicions[~others].mean()
    doubted: Floats = first[:2] - max(suspicion, 0)
    if suspicion <= 0 or not others.any():
        return doubted
    kept = np.ones(len(window), dtype=bool)
    kept[window.context] = others
    rest = replace(
        window,
        input_ids=window.input_ids[kept],
        token_type_ids=window.token_type_ids[kept],
        offsets=window.offsets[others],
        sentences=window.sentences[others],
    )
    again = screened(rest, read(rest), read, most - 1)
    second = np.full_like(first[:2], again.min())
    second[:, kept] = again
    before, after = (pair[:2, window.context].max(1).sum() for pair in (first, second))
    choices = np.column_stack([second[:, window.context], second[:, window.null_index]])
    surprise = np.logaddexp.reduce(choices, 1).sum() - after
    return second if suspicion > WEAKER * (before - after) + UNSURE * surprise else doubted
