"""How well a fresh classifier reads the domain from a model's final vectors."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from advqa.training.model.batches import Batch
from advqa.training.model.student import read

FOLDS = 8
RIDGE = 0.1  # Times the number of features, each of which has variance 1.


@torch.no_grad()
def vectors_of(model: Any, batches: Iterable[Batch], bf16: bool) -> dict[int, Any]:
    """By row, a (2, hidden) array: the window's mean vector, and its first token's."""
    vectors: dict[int, Any] = {}
    for batch in batches:
        with torch.autocast(batch.real.device.type, torch.bfloat16, bf16):
            reading = read(model, batch)
        both = torch.stack([reading.pooled, reading.features], 1)
        vectors.update(zip(batch.rows, both.cpu().numpy(), strict=True))
    return vectors


def probe_metrics(vectors: Mapping[int, Any], domains: Sequence[int]) -> dict[str, float]:
    rows = [torch.from_numpy(vectors[row]) for row in range(len(domains))]
    pooled, first = torch.stack(rows, 1)
    labels = torch.tensor(domains)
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
