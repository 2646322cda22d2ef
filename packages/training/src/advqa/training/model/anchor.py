"""Holding the model to what it was on clean questions, and on text that lacks the answer.

The labels constrain two numbers a token. Every layer's vectors constrain thousands, so a few
clean windows are enough to teach the model to change only where the text is attacked.
"""

from copy import deepcopy
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from advqa.training.model.batches import Batch, Term, weighted
from advqa.training.model.student import IMPOSSIBLE, Reading, Reread, read

STATES = 75.0  # The weight of the layers' vectors against that of the answer distribution.
LEVELS = 2.0  # The weight of a rise in `_levels`, on a window without the answer.


class Anchor(nn.Module):
    """A window on which the starting model misses its label is free, so labels still teach.

    A window without a label lacks its answer. It may change in any way but one: it must not look
    more like holding an answer than it did. So a distractor in it can still be learned.
    """

    start: Any

    def __init__(self, model: Any, strength: float, temperature: float) -> None:
        super().__init__()
        self.strength, self.temperature = strength, temperature
        # Not a submodule: no engine is to train, partition or save it.
        vars(self)["start"] = deepcopy(model).eval().requires_grad_(False)

    def forward(self, reread: Reread, batch: Batch, clean: Reading) -> Term:
        losses = torch.zeros_like(batch.qa_weights)
        if rows := batch.anchored.nonzero()[:, 0].tolist():
            with torch.no_grad():
                before = read(self.start, _only(batch, rows), layers=True)
            candidates = batch.candidates[rows, None, : before.log_probs.shape[2]]
            old, new = (
                (log_probs.masked_fill(~candidates, IMPOSSIBLE) / self.temperature).log_softmax(2)
                for log_probs in (before.log_probs, clean.log_probs[rows, :, : candidates.shape[2]])
            )
            answers = functional.kl_div(new, old, reduction="none", log_target=True).sum(2).mean(1)
            pairs = zip(rows, before.layers, strict=True)
            states = torch.stack([_distance(clean.layers[row], was) for row, was in pairs])
            was, now = (
                _levels(logits, candidates, batch.null_indices[rows])
                for logits in (before.logits, clean.logits[rows, :, : candidates.shape[2]])
            )
            rise = (now - was).relu().square().mean((1, 2))
            right = (old.argmax(2) == batch.targets[rows]).any(1)
            change = right * (self.temperature**2 * answers + STATES * states)
            losses[rows] = change.where(batch.qa_weights[rows] > 0, LEVELS * rise)
        loss = weighted(losses, batch.anchor_weights)
        return self.strength * loss, {"anchor_loss": loss}


def _levels(logits: Tensor, candidates: Tensor, null_indices: Tensor) -> Tensor:
    """(windows, 2, 2): the log-sum-exp of the context's logits, and minus that of "no answer".

    A softmax cannot see a shift of all logits, but the reader compares these between windows.
    """
    null = functional.one_hot(null_indices, logits.shape[2]).bool()[:, None]
    span = logits.masked_fill(~candidates | null, IMPOSSIBLE).logsumexp(2)
    return torch.stack([span, -(logits * null).sum(2)], 2)


def _distance(now: Tensor, before: Tensor) -> Tensor:
    """Of (tokens, layers, hidden): the mean squared change, as a share of each layer's variance."""
    return ((now - before).square().mean(0).sum(1) / before.var(0).sum(1).clamp_min(1e-6)).mean()


def _only(batch: Batch, rows: list[int]) -> Batch:
    """As much of those windows as `read` needs."""
    lengths = [batch.lengths[row] for row in rows]
    inputs = {name: x for name, x in batch.inputs.items() if isinstance(x, Tensor)}
    if "window_lengths" in batch.inputs:
        sizes = torch.tensor(batch.lengths, device=batch.real.device)
        chosen: Any = (slice(None), batch.anchored.repeat_interleave(sizes))
        extra = {"window_lengths": lengths}
    else:
        chosen, extra = batch.anchored, {}
    return replace(
        batch,
        inputs={name: x[chosen] for name, x in inputs.items()} | extra,
        real=batch.real[chosen],
        lengths=lengths,
        null_indices=batch.null_indices[rows],
    )
