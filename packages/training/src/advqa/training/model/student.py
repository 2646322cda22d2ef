"""The copy of the model that is trained, and one forward pass of it.

Dropout, frozen parts and the engines' wrappers change the copy, never the caller's model.
"""

from collections.abc import Callable
from contextlib import ExitStack
from copy import deepcopy
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import torch
from torch import Tensor, nn

from advqa.core.errors import require
from advqa.training.model.anatomy import (
    add_to_embeddings,
    last_stack,
    lowest_layers,
    word_embeddings,
)
from advqa.training.model.batches import Batch
from advqa.training.model.packing import enable_packing
from advqa.training.settings import TrainSettings

IMPOSSIBLE = -1e9  # The logit of padding. It is finite so that 0 * log(0) is 0.


@dataclass(frozen=True)
class Reading:
    """What one pass gives.

    Attributes:
        logits: (windows, 2, longest), for start and end.
        log_probs: Their log-softmax.
        features: (windows, hidden), the final vector at the "no answer" position.
        pooled: (windows, hidden), the mean of the window's final vectors.
        layers: Where asked for, each window's vectors in every layer, (tokens, layers, hidden).
    """

    logits: Tensor
    log_probs: Tensor
    features: Tensor
    pooled: Tensor
    layers: tuple[Tensor, ...] = ()


Reread = Callable[[Tensor], Reading]
"""Reads the batch again with perturbed embeddings, under the clean pass's dropout masks."""


def make_student(model: Any, settings: TrainSettings, packed: bool) -> Any:
    student = deepcopy(model).float().train()
    if packed:
        enable_packing(student)
    if settings.dropout is not None:
        _set_dropout(student, settings.dropout)
    if settings.attention_dropout is not None:
        _set_attention_dropout(student, settings.attention_dropout)
    if student.device.type == "mps":  # Torch sends frozen layers to a kernel without dropout.
        student.set_attn_implementation("eager")
    if settings.freeze_embeddings or settings.freeze_layers:
        embeddings = getattr(student.base_model, "embeddings", student.get_input_embeddings())
        embeddings.requires_grad_(False)
    if settings.freeze_layers:
        for layer in lowest_layers(student, settings.freeze_layers):
            layer.requires_grad_(False)
    if settings.gradient_checkpointing:
        require(
            student.supports_gradient_checkpointing,
            f"{student.config.model_type} models cannot use train.gradient_checkpointing",
        )
        student.config.use_cache = False
        renamed = getattr(student, "activation_checkpointing_enable", None)  # In later 5.x.
        (renamed or student.gradient_checkpointing_enable)({"use_reentrant": False})
        student.disable_input_require_grads()  # It would send gradients through frozen layers.
    return student


def read(
    model: Any, batch: Batch, perturbation: Tensor | None = None, layers: bool = False
) -> Reading:
    """Run the model. `perturbation`, (real tokens, embedding size), is added to word embeddings."""
    hidden: list[Tensor] = []
    with ExitStack() as hooks:
        hooks.enter_context(
            last_stack(model).register_forward_hook(lambda _, __, output: hidden.append(output[0]))
        )
        if perturbation is not None:
            hooks.enter_context(
                word_embeddings(model).register_forward_hook(
                    lambda _, __, output: add_to_embeddings(model, output, batch.real, perturbation)
                )
            )
        output = model(**batch.inputs, output_hidden_states=layers)

    logits = torch.stack([output.start_logits, output.end_logits], -1).float()[batch.real]
    by_window = nn.utils.rnn.pad_sequence(list(logits.split(batch.lengths)), True, IMPOSSIBLE)
    firsts = torch.tensor([0, *accumulate(batch.lengths[:-1])], device=logits.device)
    rows, columns = batch.real.nonzero().T
    vectors = hidden[0][rows, columns].float()
    states: tuple[Tensor, ...] = ()
    if layers:
        # Some families pool or pad their inner layers, or name them otherwise.
        inner = (getattr(output, "hidden_states", None) or ())[1:-1]
        alike = [x[rows, columns].float() for x in inner if x.shape == hidden[0].shape]
        states = torch.stack([*alike, vectors], 1).split(batch.lengths)
    return Reading(
        by_window.transpose(1, 2),
        by_window.transpose(1, 2).log_softmax(-1),
        vectors[firsts + batch.null_indices],
        torch.stack([part.mean(0) for part in vectors.split(batch.lengths)]),
        states,
    )


def _set_dropout(model: Any, rate: float) -> None:
    """Models keep a rate either in a dropout layer or as a number on the module that drops."""
    for module in model.modules():
        if isinstance(module, nn.Dropout):
            module.p = rate
        for name, value in vars(module).items():
            if "dropout" in name and isinstance(value, float):
                setattr(module, name, float(rate))


def _set_attention_dropout(model: Any, rate: float) -> None:
    found = False
    for module in model.modules():
        if "Attention" not in type(module).__name__:
            continue
        name = "attention_dropout" if hasattr(module, "attention_dropout") else "dropout"
        current = getattr(module, name, None)
        if isinstance(current, nn.Dropout | float):
            setattr(module, name, rate if isinstance(current, float) else nn.Dropout(rate))
            found = True
    require(found, f"train.attention_dropout cannot be set on {model.config.model_type} models")
