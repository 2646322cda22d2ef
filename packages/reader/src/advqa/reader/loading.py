"""Opening a Hugging Face model and the settings saved with it."""

from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForQuestionAnswering, AutoTokenizer
from transformers.utils.hub import cached_file

from advqa.core.errors import InputError, require
from advqa.core.pretrained import loading_failure, safe_weights
from advqa.reader.settings import FILE_NAME, read_saved


def load_pretrained(name: str, new_head: bool) -> tuple[Any, Any, dict[str, Any]]:
    """The model in float32, its tokenizer, and its saved settings (empty if it has none)."""
    try:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(0)  # A new head is the same in every process.
            model, report = AutoModelForQuestionAnswering.from_pretrained(
                name, dtype=torch.float32, output_loading_info=True, **safe_weights()
            )
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    except Exception as error:  # The hub, JSON, safetensors and torch each have their own types.
        cause = loading_failure(error)
        what = "the folder does not hold a QA model"
        if not Path(name).is_dir():
            what = "it is no folder here, nor a model that the Hugging Face Hub gave"
        raise InputError(f"cannot load the model {name!r}: {what} ({cause})") from error
    require(
        new_head or not report["missing_keys"],
        f"the model {name!r} has no trained question-answering head (it lacks "
        f"{', '.join(sorted(report['missing_keys'])[:2])}): train it first with `advqa train`",
    )
    require(
        hasattr(tokenizer, "backend_tokenizer"),
        f"the tokenizer of {name!r} gives no character offsets: a tokenizer.json is needed",
    )
    require(
        len(tokenizer) > len(tokenizer.all_special_ids),
        f"the model {name!r} has no tokenizer files: save its tokenizer in the same folder",
    )
    if report["missing_keys"]:  # An untrained head has learned nothing, abstaining included.
        return model, tokenizer, {"abstain": "never"}
    saved = cached_file(
        name,
        FILE_NAME,
        _raise_exceptions_for_missing_entries=False,
        _raise_exceptions_for_connection_errors=False,
    )
    return model, tokenizer, read_saved(Path(saved)) if saved else {}


def longest_input(model: Any, tokenizer: Any) -> int:
    positions = getattr(model.config, "max_position_embeddings", -1)
    return int(min(tokenizer.model_max_length, positions if positions > 0 else 2**31))
