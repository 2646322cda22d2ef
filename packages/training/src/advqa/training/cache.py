"""Work that successive runs from one starting model share."""

from collections.abc import Iterable

import numpy as np
import torch
from numpy.typing import NDArray

from advqa.core import Example
from advqa.core.errors import require
from advqa.core.progress import progress
from advqa.reader import Reader
from advqa.reader.batching import batches_by_length, collate
from advqa.reader.hardware import any_length_attention, use_bf16
from advqa.reader.windows import Window

Floats = NDArray[np.float32]


class WindowCache:
    """Tokenised windows and the starting model's distributions over them, by example content.

    The reader must hold the same starting weights whenever `train` is given this cache.
    """

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._windows: dict[str, tuple[Window, ...]] = {}
        self._distributions: dict[Window, Floats] = {}

    def check_reader(self, reader: Reader) -> None:
        require(
            reader.model is self._reader.model and reader.windower is self._reader.windower,
            "the WindowCache was made for another reader: make one for each",
        )

    def windows(self, example: Example) -> tuple[Window, ...]:
        key = example.content_digest
        if key not in self._windows:
            self._windows[key] = tuple(self._reader.windower.cut(example))
        return self._windows[key]

    def distributions(self, windows: Iterable[Window]) -> dict[Window, Floats]:
        """Start and end probabilities, (2, context tokens + 1); the last column is "no answer"."""
        wanted = dict.fromkeys(windows)
        if missing := [window for window in wanted if window not in self._distributions]:
            self._read(missing)
        return {window: self._distributions[window] for window in wanted}

    def _read(self, windows: list[Window]) -> None:
        model, settings = self._reader.model, self._reader.settings
        device = model.device
        budget = settings.batch_tokens or (1024 if device.type == "cpu" else 32768)
        was_training = model.training
        model.eval()
        with (
            torch.no_grad(),
            any_length_attention(device),
            torch.autocast(device.type, torch.bfloat16, use_bf16(settings.precision, device)),
            progress("Reading the clean passages", len(windows)) as advance,
        ):
            for rows in batches_by_length([len(window) for window in windows], budget):
                batch = [windows[row] for row in rows]
                inputs = collate(batch, self._reader.tokenizer)
                output = model(**{name: value.to(device) for name, value in inputs.items()})
                logits = torch.stack([output.start_logits, output.end_logits], 1).float().cpu()
                for window, row in zip(batch, logits, strict=True):
                    context = range(
                        window.context_start, window.context_start + len(window.offsets)
                    )
                    allowed = row[:, [*context, window.null_index]]
                    self._distributions[window] = allowed.softmax(-1).numpy()
                advance(len(batch))
        model.train(was_training)
