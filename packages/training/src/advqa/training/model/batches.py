"""Dividing one step's windows among processes and forward passes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from advqa.core.seeding import digest
from advqa.reader.windows import Windower
from advqa.training.data.plan import Item
from advqa.training.model.packing import pack

Term = tuple[Tensor, dict[str, Tensor]]
"""A batch's share of a loss, and of its metrics."""


def weighted(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum()


@dataclass(frozen=True)
class Batch:
    """The windows of one forward pass.

    Attributes:
        inputs: The model's keyword arguments: a row for each window, or all packed in one.
        real: Of the inputs' shape; False for padding.
        targets: (windows, 2) gold start and end positions.
        teachers: (windows, 2, longest) start and end distributions; zeros where there is none.
        candidates: (windows, longest); True for the context and for "no answer".
        qa_weights: (windows,) shares of the step's mean over labelled windows.
        domain_weights: (windows,) shares of the step's mean over the discriminators' windows.
        step_domains: The domains of all those windows, in whichever process or pass.
        seeds: One for each window, whichever process or pass it falls to.
        anchored: (windows,); True for those that `train.anchor` holds.
        anchor_weights: (windows,) each counts as much as a labelled window; 0 if not anchored.
    """

    inputs: dict[str, Any]
    real: Tensor
    lengths: list[int]
    null_indices: Tensor
    targets: Tensor
    teachers: Tensor
    candidates: Tensor
    domains: Tensor
    qa_weights: Tensor
    domain_weights: Tensor
    step_domains: Tensor
    seeds: list[int]
    anchored: Tensor
    anchor_weights: Tensor


@dataclass(frozen=True)
class Batcher:
    """Makes this process's batches. Summed over all processes, their weights come to 1."""

    config: Any
    windower: Windower
    device: torch.device
    token_budget: int
    packed: bool
    rank: int = 0
    world_size: int = 1

    def __call__(self, items: Sequence[Item], seed: int) -> list[Batch]:
        order = sorted(range(len(items)), key=lambda row: -len(items[row].window))
        size = self.world_size
        passes = [self._passes(items, order[rank::size]) for rank in range(size)]
        batches = [self._batch(items, rows, seed, 1.0) for rows in passes[self.rank]]
        # ZeRO communicates in every pass, so all processes must make the same number.
        for _ in range(max(map(len, passes)) - len(batches)):
            batches.append(self._batch(items, order[-1:], seed, 0.0))
        return batches

    def _passes(self, items: Sequence[Item], rows: list[int]) -> list[list[int]]:
        def fits(rows: list[int]) -> bool:
            lengths = [len(items[row].window) for row in rows]
            return (sum(lengths) if self.packed else max(lengths) * len(rows)) <= self.token_budget

        passes: list[list[int]] = []
        for row in rows:
            if passes and fits([*passes[-1], row]):
                passes[-1].append(row)
            else:
                passes.append([row])
        return passes

    def _batch(self, step: Sequence[Item], rows: list[int], seed: int, weight: float) -> Batch:
        items = [step[row] for row in rows]
        windows = [item.window for item in items]
        lengths = [len(window) for window in windows]
        teachers = np.zeros((len(items), 2, max(lengths)), dtype=np.float32)
        candidates = np.zeros((len(items), max(lengths)), dtype=bool)
        for row, (item, window) in enumerate(zip(items, windows, strict=True)):
            candidates[row, window.context] = True
            candidates[row, window.null_index] = True
            if item.teacher is not None:
                teachers[row, :, : len(window)] = item.teacher

        extra = {}
        if self.packed:
            inputs = pack(windows, self.config, self.windower.input_names)
            extra["window_lengths"] = lengths
        else:
            inputs = {name: torch.from_numpy(x) for name, x in self.windower.pad(windows).items()}
        real = inputs.get("attention_mask", torch.ones_like(inputs["input_ids"])).bool()
        labelled = max(1, sum(item.labelled for item in step))
        shown = [item.domain for item in step if not item.withheld]
        return Batch(
            {name: value.to(self.device) for name, value in inputs.items()} | extra,
            real.to(self.device),
            lengths,
            self._tensor([window.null_index for window in windows]),
            self._tensor([window.target for window in windows]),
            self._tensor(teachers),
            self._tensor(candidates),
            self._tensor([item.domain for item in items]),
            self._tensor([weight * item.labelled / labelled for item in items]),
            self._tensor([0.0 if item.withheld else weight / len(shown) for item in items]),
            self._tensor(shown).long(),
            [int(digest(seed, row), 16) for row in rows],
            self._tensor([item.anchored for item in items]),
            self._tensor([weight * item.anchored / labelled for item in items]),
        )

    def _tensor(self, values: Any) -> Tensor:
        return torch.as_tensor(values, device=self.device)
