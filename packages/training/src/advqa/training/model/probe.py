"""How well a fresh classifier reads the domain from a model's final vectors."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from advqa.training.model.batches import Batch
from advqa.training.model.student import read

FOLDS = 8
RIDGE = 0.1  # Times the number of features, each of which has variance 1.


@torch.no_grad()
def probe(model: Any, batches: Sequence[Batch], bf16: bool) -> dict[str, float]:
    """The accuracy from each window's mean vector, and from its first token's."""
    with torch.autocast(model.device.type, torch.bfloat16, bf16):
        readings = [read(model, batch) for batch in batches]
    labels, order = torch.cat([batch.domains for batch in batches]).cpu().sort(stable=True)
    pooled = torch.cat([reading.pooled for reading in readings]).cpu()[order]
    first = torch.cat([reading.features for reading in readings]).cpu()[order]
    return {
        "probe_accuracy": balanced_accuracy(pooled, labels),
        "probe_accuracy_first_token": balanced_accuracy(first, labels),
    }


def balanced_accuracy(features: Tensor, labels: Tensor) -> float:
    """Of ridge regression on standardised features, each row judged by a fit to other folds.

    Labels count from 0, are sorted, and each has two rows or more. Chance is 1 / their number.
    """
    features, targets = features.double(), functional.one_hot(labels).double()
    size = features.shape[1]
    right = torch.zeros(len(labels), dtype=torch.double)
    for fold in range(FOLDS):
        tested = torch.arange(len(labels)) % FOLDS == fold
        known, wanted = features[~tested], targets[~tested]
        weights = wanted @ (wanted.sum(0) * wanted.shape[1]).reciprocal()
        scaled = (features - weights @ known) / known.std(0).clamp_min(1e-12)
        heavy = scaled[~tested].T * weights * len(known)
        fit = torch.linalg.solve(
            heavy @ scaled[~tested] + RIDGE * size * torch.eye(size), heavy @ wanted
        )
        right[tested] = ((scaled[tested] @ fit).argmax(1) == labels[tested]).double()
    return float((right @ targets / targets.sum(0)).mean())
