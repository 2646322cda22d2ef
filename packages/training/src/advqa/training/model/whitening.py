"""Learning in coordinates in which a layer's inputs are about equally large in all directions.

A few directions hold most of what a layer is given, whatever the text. Plain Adam takes its
largest steps along them, and so moves every answer to mend a few.
"""

from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from advqa.training.model.batches import Batch

DIRECTIONS = 128  # At most this many are damped, and at most a sixth of all.
SAMPLE = 32  # The windows from which they are measured.


class Whitened(nn.Module):
    """A linear layer whose change from its first weights is damped along `directions`.

    The damping is part of the layer and not of the optimizer, so it holds under every engine.
    """

    directions: Tensor
    damping: Tensor
    start: Tensor

    def __init__(self, layer: nn.Linear, inputs: Tensor) -> None:
        super().__init__()
        self.weight, self.bias = layer.weight, layer.bias
        count = max(1, min(DIRECTIONS, inputs.shape[1] // 6, len(inputs)))
        # On the CPU and with a seed of its own, so that all processes and a resumed run agree.
        with torch.random.fork_rng([]):
            torch.default_generator.manual_seed(0)
            _, sizes, axes = torch.svd_lowrank(inputs.float().cpu(), count + 16, niter=3)
        sizes, directions = sizes[:count].clamp_min(1e-12), axes[:, :count].to(self.weight.device)
        damping = (1 - sizes[-1] / sizes).to(self.weight.device)
        self.register_buffer("directions", directions.contiguous(), persistent=False)
        self.register_buffer("damping", damping, persistent=False)
        self.register_buffer("start", self.weight.detach() @ directions, persistent=False)

    def plain(self, weight: Tensor) -> Tensor:
        """The matrix with which an ordinary layer does what this one does with `weight`."""
        with torch.autocast(weight.device.type, enabled=False):  # bf16 would lose the change.
            damped = (weight @ self.directions - self.start) * self.damping
        return weight - damped @ self.directions.T

    def forward(self, inputs: Tensor) -> Tensor:
        matrix = _Plain.apply(self.weight, self)  # type: ignore[no-untyped-call]
        return functional.linear(inputs, matrix, self.bias)


class _Plain(torch.autograd.Function):
    """`Whitened.plain`, whose gradient is worked out in the precision of the pass."""

    @staticmethod
    def forward(context: Any, weight: Tensor, layer: Whitened) -> Tensor:
        context.layer = layer
        kind = weight.device.type
        precision = torch.get_autocast_dtype(kind) if torch.is_autocast_enabled(kind) else None
        return layer.plain(weight).to(precision or weight.dtype)

    @staticmethod
    def backward(context: Any, slope: Tensor) -> tuple[Tensor, None]:
        axes = context.layer.directions.to(slope.dtype)
        kept = (axes * context.layer.damping).to(slope.dtype)
        return torch.addmm(slope, slope @ axes, kept.T, alpha=-1), None


def whiten(model: Any, sample: Batch) -> None:
    """Leave only the matrices of the model's linear layers to learn, each `Whitened`."""
    names = {
        layer: name
        for name, layer in model.named_modules()
        if type(layer) is nn.Linear and layer.weight.requires_grad
    }
    made: dict[str, Whitened] = {}

    def measure(layer: nn.Linear, inputs: tuple[Tensor, ...]) -> None:
        padded = inputs[0].shape[:-1] == sample.real.shape
        tokens = inputs[0][sample.real] if padded else inputs[0].reshape(-1, layer.in_features)
        made[names[layer]] = Whitened(layer, tokens)

    with ExitStack() as hooks, torch.no_grad():
        for layer in names:
            hooks.enter_context(layer.register_forward_pre_hook(measure))
        model.eval()(**sample.inputs)
    model.requires_grad_(False)
    for name, whitened in made.items():
        model.set_submodule(name, whitened)
        whitened.weight.requires_grad_()
    model.train()


def as_plain(model: Any, weights: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Weights of `model`, on the CPU, as the model takes them that was never whitened."""
    plain = dict(weights)
    for name, layer in model.named_modules():
        if isinstance(layer, Whitened):
            key = f"{name}.weight"
            plain[key] = layer.plain(weights[key].to(layer.start.device)).cpu()
    return plain
