"""Running windows end to end in one row, so that no padding is computed.

Every layer but attention treats tokens one by one. Attention is replaced, through transformers'
own interface, by one that keeps each window to itself.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from transformers import AttentionInterface

from advqa.reader.windows import Window

ATTENTION = "advqa_packed"
_FROM_ZERO = ("bert", "distilbert", "electra")
_AFTER_PADDING = ("roberta", "xlm-roberta", "camembert")  # Positions start at pad_token_id + 1.


def can_pack(config: Any) -> bool:
    """Only families with absolute positions, whose packed outputs the tests compare."""
    return config.model_type in _FROM_ZERO + _AFTER_PADDING and not getattr(
        config, "is_decoder", False
    )


def enable_packing(model: Any) -> None:
    AttentionInterface.register(ATTENTION, _attend)
    model.set_attn_implementation(ATTENTION)


def pack(windows: Sequence[Window], config: Any, names: Sequence[str]) -> dict[str, Tensor]:
    """The model's tensor arguments, each (1, tokens). It also needs `window_lengths`."""
    first = config.pad_token_id + 1 if config.model_type in _AFTER_PADDING else 0
    parts: dict[str, list[Any]] = {
        "input_ids": [window.input_ids for window in windows],
        "position_ids": [first + np.arange(len(window)) for window in windows],
    }
    if "token_type_ids" in names:
        parts["token_type_ids"] = [window.token_type_ids for window in windows]
    return {
        name: torch.from_numpy(np.concatenate(arrays, dtype=np.int64))[None]
        for name, arrays in parts.items()
    }


def _attend(
    module: torch.nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    *,
    window_lengths: list[int],
    scaling: float,
    dropout: float = 0.0,
    **unused: Any,
) -> tuple[Tensor, None]:
    """Takes (1, heads, tokens, size) and gives (1, tokens, heads, size)."""
    outputs = []
    pieces = (x.transpose(1, 2).split(window_lengths, 1) for x in (query, key, value))
    for piece in zip(*pieces, strict=True):
        q, k, v = (x.transpose(1, 2) for x in piece)
        # Torch's fused CPU kernel is slower than this, with dropout and in bf16's backward pass.
        weights = ((q * scaling) @ k.transpose(2, 3)).softmax(-1)
        output = functional.dropout(weights, dropout) @ v
        outputs.append(output.transpose(1, 2))
    return torch.cat(outputs, 1), None
