"""A Hugging Face model that writes a question for a given answer."""

import re
from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
import transformers

from advqa.adversaries.generation.answers import Target
from advqa.adversaries.rewordings.neural import load_model

MAX_TOKENS = 24
BATCH = 32


class Writer:
    """Decodes greedily, so it needs no seed."""

    def __init__(self, name: str, device: str) -> None:
        self._tokenizer, self._model = load_model(name, "writer", device=device)
        self._causal = not self._model.config.is_encoder_decoder
        self._chat = self._causal and bool(self._tokenizer.chat_template)
        self._tokenizer.padding_side = "left" if self._causal else "right"
        tokenizer = self._tokenizer
        tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token or tokenizer.bos_token

    def ask(self, targets: Sequence[Target], prompt: str) -> list[str]:
        """For each, the first line that the model writes, up to a question mark."""
        prompts = [self._prompt(target, prompt) for target in targets]
        order = sorted(range(len(targets)), key=lambda index: len(prompts[index]))
        written: dict[int, str] = {}
        for at in range(0, len(order), BATCH):
            rows = order[at : at + BATCH]
            texts = self._write([prompts[i] for i in rows], [targets[i].opening for i in rows])
            written.update(zip(rows, texts, strict=True))
        lines = [written[index].strip().partition("\n")[0] for index in range(len(targets))]
        return ["".join(line.partition("?")[:2]) for line in lines]

    def _prompt(self, target: Target, prompt: str) -> str:
        values = {"{context}": target.excerpt, "{answer}": target.answer.text}
        text = re.sub("{context}|{answer}", lambda field: values[field[0]], prompt)
        if not self._chat:
            return text
        turn = [{"role": "user", "content": text}]
        template = partial(self._tokenizer.apply_chat_template, tokenize=False)
        return str(template(turn, add_generation_prompt=True, enable_thinking=False))

    @torch.inference_mode()
    def _write(self, prompts: list[str], openings: list[str]) -> list[str]:
        tokenizer = self._tokenizer
        inputs = tokenizer(
            prompts,
            padding=True,
            add_special_tokens=not self._chat,
            return_token_type_ids=False,
            return_tensors="pt",
        ).to(self._model.device)
        gap = " " if self._causal and not self._chat else ""
        forced = [
            tokenizer.encode(text and gap + text, add_special_tokens=False) for text in openings
        ]
        ids = self._model.generate(
            **inputs,
            do_sample=False,
            num_beams=1,
            max_new_tokens=MAX_TOKENS,
            pad_token_id=tokenizer.pad_token_id,
            logits_processor=transformers.LogitsProcessorList([_Openings(forced)]),
        )
        new = ids[:, inputs["input_ids"].shape[1] :] if self._causal else ids
        return list(tokenizer.batch_decode(new, skip_special_tokens=True))


class _Openings(transformers.LogitsProcessor):
    """Makes each row begin with its own tokens."""

    def __init__(self, forced: list[list[int]]) -> None:
        self._forced = forced

    def __call__(self, input_ids: Any, scores: Any) -> Any:
        for row, tokens in enumerate(self._forced):
            # BART's own processor has left only its start token, and that step does not count.
            if tokens and scores[row, tokens[0]].isfinite():
                scores[row, tokens.pop(0)] = torch.inf
        return scores
