"""Objectives as a researcher would write them."""

import torch
from torch import nn


def gold_again(reread, batch, clean):
    return -clean.log_probs.gather(2, batch.targets[:, :, None]).mean((1, 2))


class Length(nn.Module):
    """Tells a window's length from its features."""

    def __init__(self, model):
        super().__init__()
        self.head = nn.Linear(model.config.hidden_size, 1)

    def forward(self, reread, batch, clean):
        return (self.head(clean.features)[:, 0] - torch.tensor(batch.lengths) / 10) ** 2


def already_averaged(reread, batch, clean):
    return clean.log_probs.mean()


def broken(reread, batch, clean):
    return clean.no_such_field


NUMBER = 3
INSTANCE = nn.Identity()
