"""Running a model over windows, without gradients."""

from collections.abc import Callable, Sequence
from typing import Any

import torch

from advqa.reader.batching import batches_by_length, collate
from advqa.reader.hardware import any_length_attention, use_bf16
from advqa.reader.settings import ReaderSettings
from advqa.reader.windows import Window


def read_windows(
    model: Any,
    tokenizer: Any,
    settings: ReaderSettings,
    windows: Sequence[Window],
    take: Callable[[int, torch.Tensor], None],
) -> None:
    """Call `take` with each window's index and its start and end logits, (2, padded length).

    A generator would leave the caller's code inside `no_grad` and autocast.
    """
    device = model.device
    budget = settings.batch_tokens or (2048 if device.type == "cpu" else 32768)
    was_training = model.training
    model.eval()
    with (
        torch.no_grad(),
        any_length_attention(device),
        torch.autocast(device.type, torch.bfloat16, use_bf16(settings.precision, device)),
    ):
        for rows in batches_by_length([len(window) for window in windows], budget):
            inputs = collate([windows[row] for row in rows], tokenizer)
            output = model(**{name: value.to(device) for name, value in inputs.items()})
            logits = torch.stack([output.start_logits, output.end_logits], 1).float().cpu()
            for row, pair in zip(rows, logits, strict=True):
                take(row, pair)
    model.train(was_training)
