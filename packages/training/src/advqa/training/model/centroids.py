"""A discriminator that needs no training: it knows where each domain's latest windows lay.

A discriminator that learns by gradient lags the model, which then fools it by moving the domains
without bringing them together. A linear probe cannot tell domains whose means are equal, so the
means are what this one measures, anew after every step.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from advqa.training.model.batches import Batch, Term, weighted
from advqa.training.model.student import IMPOSSIBLE, Reading, Reread

# In windows. A centroid with a longer memory describes a model that has moved on.
CENTROID_MEMORY, SPREAD_MEMORY = 8, 256
SHRINKAGE = 0.05  # A direction with less than this share of the variance is hardly damped.
ADVA_GAIN = 5.0  # Near chance ADVA's gradient is a fifth of GRLA's, and one weight serves both.
SUMS = "centroid_sums"
"""The key, among the metrics, of what `Centroids.remember` takes."""


class Centroids(nn.Module):
    """A linear discriminant on the windows' directions.

    A direction is the window's mean vector, less the centre of all windows, at length 1. So
    shrinking the vectors gains the model nothing, and the scores are too small to saturate.
    """

    centre: Tensor
    centroids: Tensor
    spread: Tensor
    axes: Tensor

    def __init__(self, hidden: int, domains: int, strength: float, reverse: bool) -> None:
        super().__init__()
        self.strength, self.reverse = strength, reverse
        self.register_buffer("centre", torch.zeros(hidden))
        self.register_buffer("centroids", torch.zeros(domains, hidden))
        self.register_buffer("spread", torch.zeros(hidden, hidden))
        self.register_buffer("axes", torch.zeros(domains, hidden))

    def forward(self, reread: Reread, batch: Batch, clean: Reading) -> Term:
        """The loss has a gradient and the value 0, as a reversed loss would only mislead."""
        domains = len(self.axes)
        counts = torch.bincount(batch.step_domains, minlength=domains)
        present, shown = counts > 0, batch.domain_weights > 0
        # The step's domains weigh alike, and only they compete, so their pushes sum to nothing.
        weights = shown / (counts[batch.domains] * present.sum()).clamp_min(1)
        with torch.autocast(counts.device.type, enabled=False):
            directions = functional.normalize(clean.pooled - self.centre)
            axes = self.axes - (present / present.sum().clamp_min(1)) @ self.axes
            scores = (directions @ axes.T).masked_fill(~present, IMPOSSIBLE)
            losses = functional.cross_entropy(scores, batch.domains, reduction="none")
            if self.reverse:
                pushes = -losses
            else:
                typical = functional.normalize(axes)[batch.domains] @ axes.T
                pushes = ADVA_GAIN * _confusion(typical + (scores - scores.detach()), present)
            sums = self._sums(directions.detach()[shown], clean.pooled[shown], batch.domains[shown])
        push = self.strength * weighted(pushes, weights)
        return push - push.detach(), {"centroid_loss": weighted(losses, weights), SUMS: sums}

    def _sums(self, directions: Tensor, vectors: Tensor, domains: Tensor) -> Tensor:
        members = (domains == torch.arange(len(self.axes), device=domains.device)[:, None]).float()
        parts = members.sum(1), members @ directions, vectors.sum(0), directions.T @ directions
        return torch.cat([part.flatten() for part in parts])

    def remember(self, sums: Tensor) -> None:
        """Take in a step's `SUMS`, added up over its passes and processes."""
        domains, hidden = self.axes.shape
        counts, directions, vector, products = sums.split(
            [domains, domains * hidden, hidden, hidden**2]
        )
        if not (count := counts.sum()):
            return
        if not self.centre.any():  # The first step's directions had no centre to start from.
            self.centre.copy_(vector / count)
            return
        means = directions.view(domains, hidden) / counts[:, None].clamp_min(1)
        self.centre.lerp_(vector / count, 0.5)
        self.centroids.lerp_(means, 1 - (1 - 1 / CENTROID_MEMORY) ** counts[:, None])
        self.spread.lerp_(
            products.view(hidden, hidden) / count, 1 - (1 - 1 / SPREAD_MEMORY) ** count
        )
        # A few directions hold most of the variance, and their noise would drown the others.
        offsets = self.centroids - self.centroids.mean(0)
        ridge = SHRINKAGE * torch.eye(hidden, device=sums.device)
        axes = torch.linalg.solve(self.spread + ridge, offsets.T).T
        self.axes.copy_(axes * offsets.norm() / axes.norm().clamp_min(1e-12))


def _confusion(scores: Tensor, present: Tensor) -> Tensor:
    """KL(uniform ‖ softmax) over the present domains, but for a constant.

    It is given the scores of each window's domain as a whole, with the window's own gradient. A
    window's own scores could be evened out by flattening the vectors along the line between the
    domains, which leaves them as far apart for a probe.
    """
    log_probs = scores.masked_fill(~present, IMPOSSIBLE).log_softmax(1)
    return -(log_probs * present).sum(1) / present.sum().clamp_min(1)
