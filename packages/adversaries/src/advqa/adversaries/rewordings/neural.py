"""The optional models: a causal language model that ranks words, and a paraphraser."""

from functools import cache, lru_cache
from typing import Any

from advqa.core.errors import InputError
from advqa.core.pretrained import loading_failure, safe_weights

try:
    import torch
    import transformers
    from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer
except ImportError as error:
    raise InputError(
        "language models need torch and transformers: "
        "run `pip install './packages/adversaries[models]'` in the checkout"
    ) from error

PARAPHRASES = 10


class LanguageModel:
    def __init__(self, name: str) -> None:
        self._tokenizer, self._model = load_model(name, "language model", AutoModelForCausalLM)
        self.scores = lru_cache(maxsize=50_000)(self._scores)  # Each variant asks again.

    @torch.inference_mode()
    def _scores(self, left: str, continuations: tuple[str, ...]) -> list[float]:
        """The log-probability of each continuation of `left`.

        All of them lie in one sequence, each seeing only `left` and itself, so that the weights
        and `left` pass through the processor once.
        """
        tokenizer = self._tokenizer
        start = tokenizer.eos_token_id if tokenizer.bos_token_id is None else tokenizer.bos_token_id
        ids = [start, *tokenizer.encode(left, add_special_tokens=False)]
        shared = len(ids)
        places, branches = list(range(shared)), [-1] * shared
        steps = []  # The branch, the logits that predict its next token, and that token.
        for branch, text in enumerate(continuations):
            row = tokenizer.encode(text, add_special_tokens=False)
            first = len(ids) - shared
            steps += [(branch, n and first + n, token) for n, token in enumerate(row)]
            ids += row[:-1]
            places += range(shared, shared + len(row) - 1)
            branches += [branch] * (len(row) - 1)
        owner = torch.tensor(branches)
        sees = ((owner[:, None] == owner) | (owner == -1)).tril()
        logits = self._model(
            torch.tensor([ids]),
            attention_mask=torch.where(sees, 0.0, torch.finfo(torch.float32).min)[None, None],
            position_ids=torch.tensor([places]),
            logits_to_keep=len(ids) - shared + 1,
            use_cache=False,
        ).logits[0]
        branch_of, at, tokens = torch.tensor(steps).T
        chosen = logits.log_softmax(-1)[at, tokens]
        totals = torch.zeros(len(continuations)).index_add(0, branch_of, chosen)
        return [round(total, 2) for total in totals.tolist()]


class Seq2Seq:
    def __init__(self, name: str) -> None:
        self._tokenizer, self._model = load_model(name, "paraphraser", AutoModelForSeq2SeqLM)
        self.generate = lru_cache(maxsize=1000)(self._generate)

    @torch.inference_mode()
    def _generate(self, prompt: str) -> list[str]:
        """The beams of a beam search, which needs no seed."""
        inputs = self._tokenizer(prompt, return_tensors="pt", return_token_type_ids=False)
        beams = self._model.generate(
            **inputs,
            do_sample=False,
            num_beams=PARAPHRASES,
            num_return_sequences=PARAPHRASES,
            max_new_tokens=inputs["input_ids"].shape[1] + 16,
        )
        texts = self._tokenizer.batch_decode(beams, skip_special_tokens=True)
        return [" ".join(text.split()) for text in texts]


load_language_model = cache(LanguageModel)
load_paraphraser = cache(Seq2Seq)


def load_model(name: str, what: str, auto: Any = None, device: str = "cpu") -> tuple[Any, Any]:
    """A tokenizer and its model, by default seq2seq or causal. `what` names it in an error."""
    transformers.utils.logging.disable_progress_bar()
    try:
        config = AutoConfig.from_pretrained(name, trust_remote_code=False)
        auto = auto or (
            AutoModelForSeq2SeqLM if config.is_encoder_decoder else AutoModelForCausalLM
        )
        dtype = torch.float32 if device == "cpu" else "auto"
        model, loaded = auto.from_pretrained(
            name, dtype=dtype, output_loading_info=True, **safe_weights()
        )
        if loaded["missing_keys"]:
            raise ValueError("it has no weights for writing text")
        return AutoTokenizer.from_pretrained(name, trust_remote_code=False), model.to(device).eval()
    except (OSError, ValueError) as error:
        raise InputError(
            f"cannot load the {what} {name!r} ({loading_failure(error)}): "
            "name a hub model or a folder"
        ) from error
