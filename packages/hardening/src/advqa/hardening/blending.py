"""Interpolated models: exact by adding changes in the weights, or approximate by mixing logits."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import torch

from advqa.hardening.recipe import Recipe
from advqa.hardening.reward import Measurement, Reward
from advqa.reader import Reader
from advqa.reader.backends import Logits
from advqa.reader.windows import Window
from advqa.training.logit_cache import CachedReader

Reading = dict[bytes, Logits]
"""One model's logits, by the content of the window."""
Change = dict[str, torch.Tensor]
"""Trained weights less the base model's, where they differ."""


class Recorder(Reader):
    """Answers as `reader` does, and keeps the logits in `reading`."""

    def __init__(self, reader: Reader) -> None:
        vars(self).update(vars(reader))
        self._read = reader.logits
        self.reading: Reading = {}

    def logits(self, windows: Sequence[Window]) -> Iterator[tuple[int, Logits]]:
        for row, pair in self._read(windows):
            yield row, self.reading.setdefault(_content(windows[row]), pair)


class Blend(Reader):
    """Answers from `base + Σ c·(reading - base)`, and runs no model. `reader` cuts and decodes."""

    def __init__(
        self, reader: Reader, base: Reading, others: Sequence[tuple[float, Reading]] = ()
    ) -> None:
        vars(self).update(vars(reader))
        self._terms = [(1 - sum(c for c, _ in others), base), *others]

    def logits(self, windows: Sequence[Window]) -> Iterator[tuple[int, Logits]]:
        for row, key in enumerate(map(_content, windows)):
            yield row, np.sum([np.float32(c) * reading[key] for c, reading in self._terms], axis=0)


def read(reader: Reader, reward: Reward) -> tuple[Reading, Measurement]:
    """The logits of all that the reward asks. They stay on disk, so that no kill loses them."""
    recorder = Recorder(CachedReader(reader))
    return recorder.reading, reward.measure(recorder, custom=False)


def take_change(recipe: Recipe) -> Change:
    """What training did to `recipe.reader`, which is the base model again afterwards."""
    weights = dict(recipe.reader.model.named_parameters())
    trained = {name: value.detach().to("cpu", copy=True) for name, value in weights.items()}
    recipe.restore()
    changes = ((name, trained[name].sub_(base.detach().cpu())) for name, base in weights.items())
    return {name: change for name, change in changes if change.any()}


def add_change(reader: Reader, change: Mapping[str, torch.Tensor], coefficient: float) -> None:
    weights = dict(reader.model.named_parameters())
    for name, value in change.items():
        weights[name].detach().add_(value.to(weights[name]), alpha=coefficient)


def _content(window: Window) -> bytes:
    return window.input_ids.tobytes() + window.token_type_ids.tobytes()
