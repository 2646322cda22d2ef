"""Faster kernels for reading one unpadded window in bf16 on a CPU. The model is not changed.

Autocast would convert each matrix for every window, and oneDNN then lay it out anew. Torch's fused
attention is slower than two plain products at these lengths.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch import Tensor
from torch.nn import Parameter, functional
from torch.overrides import TorchFunctionMode
from torch.utils.weak import WeakIdKeyDictionary

from advqa.reader.hardware import use_bf16

_TYPICAL_TOKENS = 192  # oneDNN chooses a layout for this length, and uses it for all.
_packed = WeakIdKeyDictionary()  # By weight: its version, its diagonal, and its packed form.


def fast_kernels(device: torch.device, bf16: bool) -> AbstractContextManager[object]:
    """A context for the calling thread alone, inside `no_grad` and autocast."""
    native = bf16 and device.type == "cpu" and use_bf16("auto", device)
    return _Kernels() if native and torch.backends.mkldnn.is_available() else nullcontext()


class _Kernels(TorchFunctionMode):
    def __torch_function__(
        self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if function is functional.linear:
            function = _linear
        elif function is functional.scaled_dot_product_attention:
            function = _attention
        return function(*args, **(kwargs or {}))


def _linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    if not isinstance(weight, Parameter) or weight.is_inference():  # Its changes cannot be seen.
        return functional.linear(input, weight, bias)
    bias = None if bias is None else bias.bfloat16()
    product = torch.ops.mkldnn._linear_pointwise
    output: Tensor = product(input.bfloat16(), _pack(weight), bias, "none", [], "")
    return output


def _pack(weight: Tensor) -> Tensor:
    """Made again when the weight changes. A write through `.data` shows only in the values."""
    diagonal = weight.flatten()[:: weight.shape[1] + 1]
    known = _packed.get(weight)
    if not known or known[0] != weight._version or not torch.equal(known[1], diagonal):
        packed = torch.ops.mkldnn._reorder_linear_weight(weight.bfloat16(), _TYPICAL_TOKENS)
        known = _packed[weight] = (weight._version, diagonal.clone(), packed)
    found: Tensor = known[2]
    return found


def _attention(query: Tensor, key: Tensor, value: Tensor, *more: Any, **options: Any) -> Tensor:
    special = options.get("attn_mask") is not None or options.get("is_causal")
    if more or special or query.shape != key.shape:
        return functional.scaled_dot_product_attention(query, key, value, *more, **options)
    scale = options.get("scale") or query.shape[-1] ** -0.5
    scores: Tensor = (query * scale) @ key.transpose(-2, -1)
    return scores.softmax(-1) @ value
