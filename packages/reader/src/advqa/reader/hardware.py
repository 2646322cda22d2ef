"""Choosing the device and the precision."""

import ctypes
import os
import platform
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

import torch
from threadpoolctl import ThreadpoolController
from torch.nn.attention import SDPBackend, sdpa_kernel

from advqa.core.errors import InputError

# On a CPU, torch keeps a compiled bf16 kernel for each shape, by default 1,024 of them. Our shapes
# seldom repeat, and those kernels would take over a gigabyte.
for _cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
    os.environ.setdefault(_cache, "64")


def pick_device(name: str = "auto") -> torch.device:
    if name == "auto":
        if torch.cuda.is_available():
            return torch.device("cuda", torch.cuda.current_device())
        return torch.device("mps" if torch.backends.mps.is_available() else "cpu")
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(f"the device {name!r} is not available here: use auto or cpu") from error


def use_bf16(precision: str, device: torch.device, config: Any = None) -> bool:
    """Whether to compute in bf16. `auto` wants native support, as emulation is slower than fp32.

    Args:
        config: The model's. DeBERTa v1 masks attention with a number that overflows bf16.
    """
    if getattr(config, "model_type", None) == "deberta":
        return False
    if precision != "auto":
        return precision == "bf16"
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device.type == "cpu" and bool(torch.cpu._is_avx512_bf16_supported())


def use_one_core() -> None:
    """For the calling thread alone. `torch.set_num_threads` would hold for later threads too."""
    torch.get_num_threads()  # A thread's first call of torch sets its count.
    _openmp().limit(limits=1)


@cache
def _openmp() -> Any:
    return ThreadpoolController().select(user_api="openmp")


def return_freed_memory() -> None:
    """glibc keeps what a thread has freed for that thread, so reading and training would add up."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def any_length_attention(device: torch.device) -> AbstractContextManager[object]:
    """Keeps out cuDNN's attention, which builds a plan for each new shape of batch."""
    kernels = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
    return sdpa_kernel(kernels) if device.type == "cuda" else nullcontext()
