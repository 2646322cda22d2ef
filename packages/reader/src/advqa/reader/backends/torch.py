"""A transformers model, on any device."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from transformers import (
    AutoConfig,
    AutoModelForQuestionAnswering,
    AutoModelForSequenceClassification,
    AutoTokenizer,
)

from advqa.core.errors import InputError, require
from advqa.core.pretrained import loading_failure, safe_weights
from advqa.reader import families
from advqa.reader.backends import Inputs, Logits, Plan
from advqa.reader.backends.bfloat16 import fast_kernels
from advqa.reader.hardware import any_length_attention, use_bf16, use_one_core
from advqa.reader.screen import Screen
from advqa.reader.settings import ReaderSettings


class TorchBackend:
    """The weights stay in float32, so that they can be trained; bf16 is applied by autocast."""

    name = "torch"

    def __init__(self, model: Any) -> None:
        if model.config.model_type == "big_bird":
            # Else it switches at the first short batch, and answers depend on what came before.
            model.base_model.set_attention_type("original_full")
        self.model = model
        self.longest = families.longest_input(model.config)

    def plan(self, settings: ReaderSettings) -> Plan:
        config, device = self.model.config, self.model.device
        pads = families.ignores_padding(config)
        if device.type != "cpu":  # Small batches are slow there, and padding costs little.
            return Plan(settings.batch_tokens or 32768, math.inf if pads else 0)
        if not use_bf16(settings.precision, device, config):
            return Plan(settings.batch_tokens or 2048, 32 if pads else 0)
        # bf16 rounds by the batch's shape, enough to change a close answer, so windows go alone.
        settled = not any(module.training for module in self.model.modules())
        return Plan(1, cores=torch.get_num_threads() if settled else 1, confine=use_one_core)

    def logits(self, inputs: Inputs, settings: ReaderSettings, screen: Screen | None) -> Logits:
        with self.reading(settings):
            return run(self.model, self.tensors(inputs), screen).float().cpu().numpy()

    def tensors(self, inputs: Inputs) -> dict[str, torch.Tensor]:
        return {name: torch.from_numpy(rows).to(self.model.device) for name, rows in inputs.items()}

    @contextmanager
    def reading(self, settings: ReaderSettings) -> Iterator[None]:
        """Within it, the model runs in the settings' precision, without dropout or gradients."""
        model, device = self.model, self.model.device
        bf16 = use_bf16(settings.precision, device, model.config)
        # Not by `eval` and `train`, with which transformers may swap the layers' kernels.
        training = [module for module in model.modules() if module.training]
        try:
            for module in training:
                module.training = False
            with (
                torch.no_grad(),
                any_length_attention(device),
                torch.autocast(device.type, torch.bfloat16, bf16),
                fast_kernels(device, bf16),
            ):
                yield
        finally:
            for module in training:
                module.training = True

    def save(self, folder: Path) -> None:
        self.model.save_pretrained(folder)


def run(model: Any, inputs: dict[str, torch.Tensor], screen: Screen | None) -> torch.Tensor:
    """The logits as `Backend.logits` gives them."""
    output = model(**inputs, output_hidden_states=bool(screen))
    if "logits" in output:
        scores: torch.Tensor = output.logits[:, :, None]
        return scores.expand(-1, 2, inputs["input_ids"].shape[1])
    rows = [output.start_logits.float(), output.end_logits.float()]
    if screen and (vectors := inner_vectors(output)) is not None:
        rows.append((vectors * vectors.new_tensor(screen.weights)).sum(2) + screen.bias)
    return torch.stack(rows, 1)


def inner_vectors(output: Any) -> torch.Tensor | None:
    """What a screen reads, (windows, length, features): three layers in the model's upper half.

    None for a family that gives no vector for each token there.
    """
    states = output.get("hidden_states") or ()
    layers = [states[(len(states) - 1) * sixths // 6] for sixths in (3, 4, 5) if states]
    alike = [layer.float() for layer in layers if layer.shape[:2] == output.start_logits.shape]
    return torch.cat(alike, 2) if alike else None


def load_pretrained(name: str, new_head: bool, ranks: bool = False) -> tuple[Any, Any, bool]:
    """The QA model or ranker in float32, its tokenizer, and whether its head was trained."""
    head = AutoModelForSequenceClassification if ranks else AutoModelForQuestionAnswering
    try:
        family = AutoConfig.from_pretrained(name, trust_remote_code=False).model_type
        families.check(family)
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(0)  # A new head is the same in every process.
            model, report = head.from_pretrained(
                name, dtype=torch.float32, output_loading_info=True, **safe_weights()
            )
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    except InputError:
        raise
    except Exception as error:  # The hub, JSON, safetensors and torch each have their own types.
        cause = loading_failure(error)
        what = f"the folder does not hold a {'ranker' if ranks else 'QA model'}"
        if not Path(name).is_dir():
            what = "it is no folder here, nor a model that the Hugging Face Hub gave"
        raise InputError(f"cannot load the model {name!r}: {what} ({cause})") from error
    require(
        not ranks or (model.config.num_labels == 1 and not report["missing_keys"]),
        f"the model {name!r} is no ranker: name a cross-encoder that gives one score",
    )
    require(
        new_head or not report["missing_keys"],
        f"the model {name!r} has no trained question-answering head (it lacks "
        f"{', '.join(sorted(report['missing_keys'])[:2])}): train it first with `advqa train`",
    )
    require(
        hasattr(tokenizer, "backend_tokenizer"),
        f"the tokenizer of the {family} model {name!r} gives no character offsets: "
        "a tokenizer.json is needed",
    )
    require(
        len(tokenizer) > len(tokenizer.all_special_ids),
        f"the model {name!r} has no tokenizer files: save its tokenizer in the same folder",
    )
    return model, tokenizer, not report["missing_keys"]
