"""What is minimised: the QA loss, and the terms that the anchor, GRLA, ADVA and ALUM add.

All terms are summed inside one module's forward pass, as DDP and DeepSpeed want one module, one
loss and one backward pass. A term is a module that takes `(reread, batch, clean)` and returns
its loss and its metrics, each already weighted by the batch's shares of the step.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from advqa.training.model.anatomy import word_embeddings
from advqa.training.model.anchor import Anchor
from advqa.training.model.batches import Batch, Term, weighted
from advqa.training.model.centroids import SUMS, Centroids
from advqa.training.model.custom import CustomTerm
from advqa.training.model.domains import Adva, Grla
from advqa.training.model.student import IMPOSSIBLE, Reading, Reread, read
from advqa.training.settings import TrainSettings

ALUM_START = 0.1  # The standard deviation of ALUM's starting noise, as a share of epsilon.


class Objective(nn.Module):
    """The model with everything that trains beside it."""

    def __init__(self, model: Any, settings: TrainSettings, domains: int, bf16: bool) -> None:
        super().__init__()
        self.model = model
        self.config = model.config  # Accelerate sizes DeepSpeed's buckets from this.
        self.settings = settings
        self.bf16 = bf16
        self.terms = nn.ModuleDict()
        if settings.anchor:
            self.terms["anchor"] = Anchor(model, settings.anchor, settings.temperature)
        if settings.has_discriminator:
            hidden, reverse = model.config.hidden_size, "grla" in settings.objectives
            kind = Grla if reverse else Adva
            self.terms["domain"] = kind(hidden, domains, settings.domain_weight)
            if strength := settings.centroid_weight:
                self.terms["centroids"] = Centroids(hidden, domains, strength, reverse)
        if "alum" in settings.objectives:
            self.terms["alum"] = Alum(word_embeddings(model).embedding_dim, settings)
        for name in settings.custom_objectives:
            term = CustomTerm(name, model)
            self.terms[term.key] = term

    def forward(self, batch: Batch) -> Term:
        device = batch.real.device
        dropout_seed = int(torch.randint(2**62, ()))

        def run(perturbation: Tensor | None) -> Reading:
            seed_device(device, dropout_seed)
            anchors = "anchor" in self.terms and perturbation is None
            return read(self.model, batch, perturbation, layers=anchors)

        with torch.autocast(device.type, torch.bfloat16, self.bf16):
            clean = run(None)
            loss = weighted(_qa_losses(clean.log_probs, batch, self.settings), batch.qa_weights)
            metrics = {"qa_loss": loss}
            for term in self.terms.values():
                extra, measured = term(run, batch, clean)
                loss = loss + extra
                metrics |= measured
        return loss, {name: value.detach() for name, value in {"loss": loss, **metrics}.items()}

    def share_frozen(self, source: nn.Module) -> dict[str, Tensor]:
        """Hold each frozen weight once, with the model that was copied. Returns the others.

        Those are the anchor's where there is one, and so never change.
        """
        start: Any = self.terms["anchor"].start if "anchor" in self.terms else self.model
        trained = {}
        for name, weight in self.model.named_parameters():
            given, first = source.get_parameter(name), start.get_parameter(name)
            if weight.requires_grad:
                trained[name] = first.detach()
            elif (given.device, given.dtype) == (weight.device, weight.dtype):
                weight.data = first.data = given.data
        return trained

    def end_step(self, metrics: dict[str, Tensor]) -> None:
        """Take out of a step's metrics what is to be remembered."""
        for term in self.terms.values():
            if isinstance(term, Centroids):
                term.remember(metrics.pop(SUMS).to(term.axes.device))

    def memory(self) -> dict[str, Tensor]:
        """What a checkpoint must hold beside the trained weights."""
        buffers = self.named_buffers()
        return {name: x.cpu() for name, x in buffers if name.startswith("terms.centroids.")}


class Alum(nn.Module):
    """Liu et al. 2020: the answer should not move under the worst small change of embeddings."""

    def __init__(self, embedding_size: int, settings: TrainSettings) -> None:
        super().__init__()
        self.embedding_size = embedding_size
        self.settings = settings

    def forward(self, reread: Reread, batch: Batch, clean: Reading) -> Term:
        epsilon = self.settings.alum_epsilon
        delta = (ALUM_START * epsilon * self._noise(batch)).clamp(-epsilon, epsilon)
        for _ in range(self.settings.alum_steps):
            delta.requires_grad_()
            divergence = _symmetric_kl(reread(delta).log_probs, clean.log_probs.detach())
            (slope,) = torch.autograd.grad(divergence.sum(), delta)
            direction = slope / slope.abs().amax(1, keepdim=True).clamp_min(1e-30)
            delta = (delta.detach() + epsilon * direction).clamp(-epsilon, epsilon)
        loss = weighted(_symmetric_kl(reread(delta).log_probs, clean.log_probs), batch.qa_weights)
        sizes = torch.stack([part.abs().max() for part in delta.split(batch.lengths)])
        metrics = {"alum_loss": loss, "perturbation": weighted(sizes, batch.qa_weights)}
        return self.settings.alum_weight * loss, metrics

    def _noise(self, batch: Batch) -> Tensor:
        device = batch.real.device
        parts = []
        for length, seed in zip(batch.lengths, batch.seeds, strict=True):
            source = torch.Generator(device).manual_seed(seed)
            parts.append(torch.randn(length, self.embedding_size, generator=source, device=device))
        return torch.cat(parts)


def seed_device(device: torch.device, seed: int) -> None:
    """Seed the CPU's generator and this device's, and no other."""
    torch.default_generator.manual_seed(seed)
    if device.type == "cuda":
        with torch.cuda.device(device):  # `manual_seed` seeds the current GPU, not the model's.
            torch.cuda.manual_seed(seed)
    elif device.type != "cpu":
        torch.get_device_module(device).manual_seed(seed)


def _qa_losses(log_probs: Tensor, batch: Batch, settings: TrainSettings) -> Tensor:
    """For each window: the gold label's cross-entropy, mixed with KL(teacher ‖ model).

    The KL is multiplied by the temperature squared (Hinton et al. 2015), which keeps the size of
    its gradient.
    """
    losses = -log_probs.gather(2, batch.targets[:, :, None])[:, :, 0]
    if settings.distill:
        temperature = settings.temperature
        teachers = functional.normalize(batch.teachers ** (1 / temperature), p=1, dim=2)
        logits = log_probs.masked_fill(~batch.candidates[:, None], IMPOSSIBLE) / temperature
        divergence = functional.kl_div(logits.log_softmax(2), teachers, reduction="none").sum(2)
        losses = losses.lerp(temperature**2 * divergence, settings.distill * teachers.sum(2))
    return losses.mean(1)


def _symmetric_kl(log_p: Tensor, log_q: Tensor) -> Tensor:
    """KL(p ‖ q) + KL(q ‖ p) for each window, averaged over start and end."""
    return ((log_p.exp() - log_q.exp()) * (log_p - log_q)).sum(2).mean(1)
