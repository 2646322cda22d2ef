"""Turning a step's batches into an update: in one process, under DDP, or under DeepSpeed.

Engines give and take whole tensors by parameter name, so a checkpoint fits any of them.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor

from advqa.training.distributed.cluster import Cluster
from advqa.training.model.batches import Batch
from advqa.training.model.objectives import Objective
from advqa.training.model.packing import can_pack
from advqa.training.settings import TrainSettings

MOMENTS = ("exp_avg", "exp_avg_sq")
Tensors = dict[str, Tensor]


class Engine:
    """One process, or DDP. All processes must call each method together."""

    def __init__(self, name: str, objective: Objective, cluster: Cluster) -> None:
        self.name = name
        self._parameters = {key: p for key, p in objective.named_parameters() if p.requires_grad}
        self._optimizer: Any = _adamw(self._parameters, objective.settings)
        self._max_norm = objective.settings.max_grad_norm
        self._world_size = cluster.size
        self._module: Any = objective
        if name == "ddp":
            self._module = torch.nn.parallel.DistributedDataParallel(
                objective,
                gradient_as_bucket_view=True,
                # The families that we pack are known to use all their parameters.
                find_unused_parameters=not can_pack(objective.config)
                or bool(objective.settings.custom_objectives),
            )
        elif name == "single" and cluster.device.type == "cpu":
            # Otherwise every pass would allocate, fill and add a table of the whole vocabulary.
            words = objective.model.get_input_embeddings()
            if words.weight.requires_grad:
                words.sparse = True
                words.weight.grad = torch.zeros_like(words.weight)

    def step(self, batches: Sequence[Batch], schedule: float) -> list[Tensors]:
        """Update at `schedule` times the peak rate, and return each batch's metrics."""
        for group in self._optimizer.param_groups:
            group["lr"] = group["peak_lr"] * schedule
        return [self._pass(batch, last=batch is batches[-1]) for batch in batches]

    def _pass(self, batch: Batch, last: bool) -> Any:
        with self._module.no_sync() if self.name == "ddp" and not last else nullcontext():
            loss, metrics = self._module(batch)
            (loss * self._world_size).backward()  # DDP takes the mean over processes.
        if last:
            if self._max_norm:
                torch.nn.utils.clip_grad_norm_(self._parameters.values(), self._max_norm)
            self._optimizer.step()
            self._optimizer.zero_grad(set_to_none=False)  # Fresh pages cost more than zeroing.
        return metrics

    def state(self, part: str) -> Tensors:
        """The trained `weights`, or one of their `MOMENTS`; on the CPU, and not to be kept."""
        if part == "weights":
            return {name: value.detach().cpu() for name, value in self._parameters.items()}
        known = self._optimizer.state
        return {name: known[p][part].cpu() for name, p in self._parameters.items() if p in known}

    def restore_moments(self, moments: Mapping[str, Tensors], steps: int, batch: Batch) -> None:
        """Set the optimizer as it was after `steps` steps. `batch` is any batch."""
        for name in moments[MOMENTS[0]]:
            parameter = self._parameters[name]
            state = {part: moments[part][name].to(parameter.device, copy=True) for part in MOMENTS}
            count = torch.tensor(float(steps), device=parameter.device)
            self._optimizer.state[parameter] = state | {"step": count}


def _adamw(trained: Mapping[str, Tensor], settings: TrainSettings) -> torch.optim.Optimizer:
    groups = defaultdict(list)
    for name, parameter in trained.items():
        in_model = name.startswith("model.")
        rate = settings.learning_rate if in_model else settings.discriminator_learning_rate
        groups[rate, settings.weight_decay if parameter.ndim > 1 else 0.0].append(parameter)
    return torch.optim.AdamW(
        [
            {"params": parameters, "lr": rate, "peak_lr": rate, "weight_decay": decay}
            for (rate, decay), parameters in groups.items()
        ],
        fused=True,
    )
