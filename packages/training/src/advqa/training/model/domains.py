"""GRLA and ADVA as published: against a discriminator that learns beside the model."""

import math
from itertools import pairwise

from torch import Tensor, nn
from torch.nn import functional

from advqa.training.model.batches import Batch, Term, weighted
from advqa.training.model.student import Reading, Reread


class _Discriminator(nn.Module):
    """A three-layer MLP that tells the domain from the first token's final vector."""

    def __init__(self, hidden: int, domains: int, strength: float) -> None:
        super().__init__()
        self.strength = strength
        # Parameters of this module itself: ZeRO-3 gathers those of the module being called.
        for number, sizes in enumerate(pairwise((hidden, hidden, hidden, domains))):
            layer = nn.Linear(*sizes)
            setattr(self, f"weight{number}", layer.weight)
            setattr(self, f"bias{number}", layer.bias)

    def classify(self, features: Tensor, fixed: bool = False) -> Tensor:
        """Log-probabilities, (windows, domains). If `fixed`, no gradient reaches the MLP."""
        for number in range(3):
            weight, bias = getattr(self, f"weight{number}"), getattr(self, f"bias{number}")
            if fixed:
                weight, bias = weight.detach(), bias.detach()
            features = (features.relu() if number else features) @ weight.T + bias
        return features.float().log_softmax(1)

    def learn(self, features: Tensor, batch: Batch) -> Term:
        log_probs = self.classify(features)
        losses = functional.nll_loss(log_probs, batch.domains, reduction="none")
        loss = weighted(losses, batch.domain_weights)
        accuracy = weighted(log_probs.argmax(1) == batch.domains, batch.domain_weights)
        return loss, {"domain_loss": loss, "domain_accuracy": accuracy}


class Grla(_Discriminator):
    """Gradient reversal (Ganin & Lempitsky 2015): the model gets -λ times the domain gradient."""

    def forward(self, reread: Reread, batch: Batch, clean: Reading) -> Term:
        fixed = clean.features.detach()
        return self.learn(fixed - self.strength * (clean.features - fixed), batch)


class Adva(_Discriminator):
    """Lee et al. 2019: the model moves a fixed discriminator's output toward uniform."""

    def forward(self, reread: Reread, batch: Batch, clean: Reading) -> Term:
        loss, metrics = self.learn(clean.features.detach(), batch)
        log_probs = self.classify(clean.features, fixed=True)
        divergence = -log_probs.mean(1) - math.log(log_probs.shape[1])  # KL(uniform ‖ output)
        confusion = weighted(divergence, batch.domain_weights)
        return loss + self.strength * confusion, metrics | {"confusion_loss": confusion}
