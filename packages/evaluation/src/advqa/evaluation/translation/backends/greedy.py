"""Greedy decoding in which a finished sentence leaves the batch.

`generate` computes every row until the last has ended, so one repetitive translation would
double the cost of its whole batch.
"""

from collections.abc import Sequence
from typing import Any

import torch
from transformers.modeling_outputs import BaseModelOutput


def decode_greedily(
    model: Any, inputs: dict[str, torch.Tensor], prefix: Sequence[int], limits: Sequence[int]
) -> list[list[int]]:
    """Each row's ids after `prefix`, up to and including the end token, or `limits` of them."""
    mask = inputs["attention_mask"]
    states = model.get_encoder()(**inputs, return_dict=True).last_hidden_state
    outputs: list[list[int]] = [[] for _ in limits]
    rows, finished = list(range(len(limits))), set()
    tokens, cache = torch.tensor([prefix] * len(rows), device=mask.device), None
    while True:
        result = model(
            encoder_outputs=BaseModelOutput(last_hidden_state=states),
            attention_mask=mask,
            decoder_input_ids=tokens,
            cache=cache,
            use_cache=True,
        )
        logits, cache = result.logits[:, -1], result.cache
        logits[:, model.config.pad_token_id] = -torch.inf
        tokens = logits.argmax(dim=-1, keepdim=True)
        for row, token in zip(rows, tokens[:, 0].tolist(), strict=True):
            if row not in finished:
                outputs[row].append(token)
                if token == model.config.eos_token_id or len(outputs[row]) == limits[row]:
                    finished.add(row)
        going = [place for place, row in enumerate(rows) if row not in finished]
        if not going:
            return outputs
        if len(going) <= len(rows) * 0.85:  # Copying the cache costs about as much as a step.
            keep = torch.tensor(going, device=mask.device)
            cache.batch_select_indices(keep)
            states, mask, tokens = states[keep], mask[keep], tokens[keep]
            rows = [rows[place] for place in going]
