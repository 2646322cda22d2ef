"""The two optional models: a causal language model that ranks words, and a paraphraser."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from advqa.core.errors import InputError

try:
    import torch
    import transformers
except ImportError as error:
    raise InputError(
        "perturb-answer and the seq2seq paraphraser need torch and transformers: "
        "run `pip install './packages/adversaries[models]'` in the checkout"
    ) from error

PARAPHRASES = 10


class LanguageModel:
    def __init__(self, name: str) -> None:
        self._tokenizer, self._model = _load(name, transformers.AutoModelForCausalLM)

    @torch.inference_mode()
    def scores(self, left: str, continuations: Sequence[str]) -> list[float]:
        """The log-probability of each continuation. `left` goes through the model only once."""
        tokenizer = self._tokenizer
        start = [tokenizer.eos_token_id if tokenizer.bos_token_id is None else tokenizer.bos_token_id]
        prefix = start + tokenizer.encode(left, add_special_tokens=False)
        rows = [prefix[-1:] + tokenizer.encode(c, add_special_tokens=False) for c in continuations]
        past = None
        if len(prefix) > 1:
            past = self._model.base_model(torch.tensor([prefix[:-1]]), use_cache=True)
            past = past.past_key_values
            past.batch_repeat_interleave(len(rows))
        # Padding on the right needs no mask: a causal model never looks ahead.
        width = max(map(len, rows))
        ids = torch.tensor([row + start * (width - len(row)) for row in rows])
        mask = torch.ones(len(rows), len(prefix) + width - 2, dtype=torch.long)
        logits = self._model(ids[:, :-1], attention_mask=mask, past_key_values=past).logits
        chosen = logits.log_softmax(-1).gather(-1, ids[:, 1:, None])[..., 0]
        return [round(float(chosen[i, : len(row) - 1].sum()), 2) for i, row in enumerate(rows)]


class Seq2Seq:
    def __init__(self, name: str) -> None:
        self._tokenizer, self._model = _load(name, transformers.AutoModelForSeq2SeqLM)

    @torch.inference_mode()
    def generate(self, prompt: str) -> list[str]:
        """The beams of a beam search, which needs no seed."""
        inputs = self._tokenizer(prompt, return_tensors="pt", return_token_type_ids=False)
        beams = self._model.generate(
            **inputs,
            do_sample=False,
            num_beams=PARAPHRASES,
            num_return_sequences=PARAPHRASES,
            max_new_tokens=inputs["input_ids"].shape[1] + 16,
        )
        return list(self._tokenizer.batch_decode(beams, skip_special_tokens=True))


load_language_model = cache(LanguageModel)
load_paraphraser = cache(Seq2Seq)


def _load(name: str, auto: Any) -> tuple[Any, Any]:
    try:
        model = auto.from_pretrained(name, dtype=torch.float32).eval()
        return transformers.AutoTokenizer.from_pretrained(name), model
    except (OSError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise InputError(
            f"cannot load {name!r} with {auto.__name__} ({cause}): name a hub model or a folder"
        ) from error
