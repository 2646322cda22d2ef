"""A discriminator that needs no training: it knows where each domain's latest windows lay.

A discriminator that learns by gradient lags the model, which then fools it by moving the domains
without bringing them together. No linear probe can tell domains whose means are equal,
so the means are what this one measures, anew after every step.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from advqa.training.model.batches import Batch, Term, weighted
from advqa.training.model.student import IMPOSSIBLE, Reading, Reread

# Windows. A longer memory describes a model that has moved on, and the domains swap places.
MEMORY = 8
# Near chance ADVA's gradient is about a fifth of GRLA's, and one weight is to serve both.
ADVA_GAIN = 5.0
SUMS = "centroid_sums"
"""The key, among the metrics, of what `Centroids.remember` takes."""


class Centroids(nn.Module):
    """Scores a window by the product of its direction with each domain's mean direction.

    A direction is the window's mean vector, less the centre of all windows, at length 1. So
    shrinking the vectors gains the model nothing, and the scores are too small to saturate.
    """

    centre: Tensor
    centroids: Tensor

    def __init__(self, hidden: int, domains: int, strength: float, reverse: bool) -> None:
        super().__init__()
        self.strength, self.reverse = strength, reverse
        self.register_buffer("centre", torch.zeros(hidden))
        self.register_buffer("centroids", torch.zeros(domains, hidden))

    def forward(self, reread: Reread, batch: Batch, clean: Reading) -> Term:
        """The loss has a gradient and the value 0, as a reversed loss would only mislead."""
        domains = len(self.centroids)
        counts = torch.bincount(batch.step_domains, minlength=domains)
        present, shown = counts > 0, batch.domain_weights > 0
        # The step's domains weigh alike, and only they compete, so their pushes sum to nothing.
        weights = shown / (counts[batch.domains] * present.sum()).clamp_min(1)
        with torch.autocast(counts.device.type, enabled=False):
            directions = functional.normalize(clean.pooled - self.centre)
            middle = (present / present.sum().clamp_min(1)) @ self.centroids
            centroids = self.centroids - middle
            scores = (directions @ centroids.T).masked_fill(~present, IMPOSSIBLE)
            losses = functional.cross_entropy(scores, batch.domains, reduction="none")
            if self.reverse:
                pushes = -losses
            else:
                typical = functional.normalize(centroids)[batch.domains] @ centroids.T
                pushes = ADVA_GAIN * _confusion(typical + (scores - scores.detach()), present)
            members = functional.one_hot(batch.domains, domains) * shown[:, None].float()
            sums = members.T @ torch.cat([directions, clean.pooled], 1)
        push = self.strength * weighted(pushes, weights)
        return push - push.detach(), {
            "centroid_loss": weighted(losses, weights),
            SUMS: torch.cat([members.sum(0)[:, None], sums], 1),
        }

    def remember(self, sums: Tensor) -> None:
        """Take in a step's `SUMS`, added up over its passes and processes."""
        hidden = len(self.centre)
        counts, directions, vectors = sums.split([1, hidden, hidden], 1)
        if not counts.any():
            return
        centre = vectors.sum(0) / counts.sum()
        if self.centre.any():
            self.centroids.lerp_(directions / counts.clamp_min(1), 1 - (1 - 1 / MEMORY) ** counts)
            centre = self.centre.lerp(centre, 0.5)
        self.centre.copy_(centre)


def _confusion(scores: Tensor, present: Tensor) -> Tensor:
    """KL(uniform ‖ softmax) over the present domains, but for a constant.

    It is given the scores of each window's centroid, with the window's own gradient. A window's
    own scores could be evened out by flattening the vectors along the line between the domains,
    which leaves them as far apart for a probe.
    """
    log_probs = scores.masked_fill(~present, IMPOSSIBLE).log_softmax(1)
    return -(log_probs * present).sum(1) / present.sum().clamp_min(1)
