"""What differs between the families of transformers models."""

import inspect
from typing import Any

from advqa.core.errors import require

_NEEDS_MORE = ("layoutlmv2", "layoutlmv3", "lilt", "lxmert", "markuplm")
# They pool, convolve or mix over neighbouring positions without the attention mask.
_SEES_PADDING = ("convbert", "fnet", "funnel", "mobilebert", "mra", "nystromformer", "yoso")
# They tell the question from the passage by type, without an embedding table of types.
_RELATIVE_TYPES = ("funnel", "xlnet")
# Positions start at pad_token_id + 1.
_AFTER_PADDING = ("camembert", "longformer", "mpnet", "roberta", "xlm-roberta")


def check(family: str) -> None:
    """Refuse a family that cannot answer from text alone."""
    require(
        family not in _NEEDS_MORE,
        f"{family} models need the image, layout or markup of a page, and advqa reads text alone: "
        "choose a family such as bert, roberta or deberta-v2",
    )


def input_names(model: Any, tokenizer: Any) -> tuple[str, ...]:
    """What the model was trained to take.

    The tokenizer's list is not enough. Those of ALBERT, XLNet and Funnel, and a generic one,
    leave out the token types, and a BERT tokenizer offers them to models that have none.
    """
    config = model.config
    types = getattr(config, "type_vocab_size", None)
    highest = max(tokenizer.backend_tokenizer.encode("a", "b").type_ids)
    if config.model_type in _RELATIVE_TYPES:
        typed = True
    elif types:
        typed = highest < types and (highest > 0 or "token_type_ids" in tokenizer.model_input_names)
    else:
        taken = inspect.signature(model.forward).parameters
        typed = "token_type_ids" in taken and "token_type_ids" in tokenizer.model_input_names
    return ("input_ids", "attention_mask", "token_type_ids")[: 2 + typed]


def ignores_padding(config: Any) -> bool:
    return config.model_type not in _SEES_PADDING


def longest_input(config: Any) -> int:
    positions = int(getattr(config, "max_position_embeddings", None) or -1)
    if config.model_type in _AFTER_PADDING:
        positions -= config.pad_token_id + 1
    return positions if positions > 0 else 2**31
