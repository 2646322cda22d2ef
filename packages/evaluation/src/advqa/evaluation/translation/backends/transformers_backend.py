"""Translators from the Hugging Face Hub or a folder."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer, GenerationConfig

from advqa.core import Span
from advqa.core.pretrained import safe_weights
from advqa.evaluation.translation import signatures
from advqa.evaluation.translation.backends.families import choose_layer, family_of
from advqa.evaluation.translation.backends.greedy import decode_greedily
from advqa.evaluation.translation.settings import (
    DEFAULT_MODELS,
    MULTILINGUAL_MODEL,
    TranslationSettings,
)
from advqa.evaluation.translation.translator import Alignment, Translation
from advqa.evaluation.translation.words import locate_tokens
from advqa.reader.hardware import pick_device, use_bf16

ALIGN_ROWS = 16  # The aligning pass holds every layer's attention and every token's logits.


class TransformersTranslator:
    """Marian, FSMT, M2M100, NLLB or prompted T5."""

    def __init__(self, settings: TranslationSettings) -> None:
        self.settings = settings
        self.signature = signatures.signature(settings)
        model, self.tokenizer = _load(settings.model)
        config = model.config
        self.family = family_of(config.model_type, self.tokenizer, settings)
        self.model = model.to(pick_device(settings.device))
        self.depth = getattr(config, "num_decoder_layers", None) or config.decoder_layers
        self.layer = choose_layer(settings, self.depth)
        self._prefix = [config.decoder_start_token_id, *self.family.forced]
        self._positions = getattr(config, "max_position_embeddings", 512)
        # A checkpoint's own sampling, penalties or length limit would change results unseen.
        self.model.generation_config = GenerationConfig(
            decoder_start_token_id=config.decoder_start_token_id,
            eos_token_id=config.eos_token_id,
            pad_token_id=config.pad_token_id,
            suppress_tokens=[config.pad_token_id],
        )

    def translate(self, sentences: Sequence[str]) -> list[Translation]:
        inputs = self._encode(sentences)
        lengths = inputs["attention_mask"].sum(dim=1).tolist()
        room = self._positions - len(self._prefix)
        limits = [min(length * 3 // 2 + 10, room) for length in lengths]
        with self._inference():
            if self.settings.beams == 1:
                outputs = decode_greedily(self.model, inputs, self._prefix, limits)
            else:
                outputs = self._beam_search(inputs, max(limits))
        end = self.model.config.eos_token_id
        return [
            Translation(
                self.tokenizer.decode(ids, skip_special_tokens=True).strip(),
                cut_off=end not in ids or length == self._positions,
            )
            for ids, length in zip(outputs, lengths, strict=True)
        ]

    def align(self, sentences: Sequence[str], translations: Sequence[str]) -> list[Alignment]:
        alignments = []
        for start in range(0, len(sentences), ALIGN_ROWS):
            rows = slice(start, start + ALIGN_ROWS)
            alignments += self._force(sentences[rows], translations[rows])
        return alignments

    def _force(self, sentences: Sequence[str], translations: Sequence[str]) -> list[Alignment]:
        """The heads' mean attention as each token of the given translations is predicted."""
        inputs = self._encode(sentences)
        room = self._positions - len(self._prefix)
        targets = [self.family.english_tokens(text)[:room] for text in translations]
        rows = [torch.tensor([*self._prefix, *(id for _, id in tokens)]) for tokens in targets]
        # Padding follows the text, and the decoder never looks ahead, so it needs no mask.
        forced = torch.nn.utils.rnn.pad_sequence(rows, True, self.model.config.eos_token_id)
        with self._inference():
            output = self.model(  # With a cache, FSMT drops its causal mask.
                **inputs,
                decoder_input_ids=forced.to(self.model.device),
                output_attentions=True,
                use_cache=False,
            )
        attention = output.cross_attentions[self.layer].float().mean(dim=1).cpu().numpy()
        attention = attention[:, len(self._prefix) - 1 :]
        result = []
        for row, (sentence, text) in enumerate(zip(sentences, translations, strict=True)):
            source = self._source_spans(sentence)
            english = locate_tokens([token for token, _ in targets[row]], text)
            result.append(Alignment(source, english, attention[row, : len(english), : len(source)]))
        return result

    def _encode(self, sentences: Sequence[str]) -> dict[str, torch.Tensor]:
        batch = self.tokenizer(
            [self.family.prompt + sentence for sentence in sentences],
            padding=True,
            padding_side="right",
            truncation=True,
            max_length=self._positions,
            return_tensors="pt",
        )
        return {name: batch[name].to(self.model.device) for name in ("input_ids", "attention_mask")}

    def _source_spans(self, sentence: str) -> list[Span]:
        """One span for each input position; those of the prompt and of specials are empty."""
        text, shift = self.family.prompt + sentence, len(self.family.prompt)
        before = len(self.family.forced)  # A model that is told the target is told the source.
        tokens = ([""] * before + self.tokenizer.tokenize(text))[: self._positions - 1]
        spans = locate_tokens(tokens, text)
        return [Span(max(0, span.start - shift), max(0, span.end - shift)) for span in spans]

    def _beam_search(self, inputs: dict[str, torch.Tensor], limit: int) -> list[list[int]]:
        output = self.model.generate(
            **inputs,
            num_beams=self.settings.beams,
            max_new_tokens=limit + len(self.family.forced),
            forced_bos_token_id=next(iter(self.family.forced), None),
        )
        return list(output[:, len(self._prefix) :].tolist())

    @contextmanager
    def _inference(self) -> Iterator[None]:
        device = self.model.device
        with (
            torch.no_grad(),
            torch.autocast(device.type, torch.bfloat16, enabled=use_bf16("auto", device)),
        ):
            yield


def _load(name: str) -> tuple[Any, Any]:
    folder = Path(name).expanduser()
    source = str(folder) if folder.is_dir() else name
    terms = safe_weights()
    if name in (*DEFAULT_MODELS.values(), MULTILINGUAL_MODEL) and not folder.is_dir():
        # Some that `auto` names have only a pytorch_model.bin. torch reads its tensors alone,
        # and refuses any other object in it.
        terms |= {"use_safetensors": None, "weights_only": True}
    try:
        # Only eager attention gives its weights.
        model = AutoModelForSeq2SeqLM.from_pretrained(
            source, dtype=torch.float32, attn_implementation="eager", **terms
        )
        return model, AutoTokenizer.from_pretrained(source, trust_remote_code=False)
    except Exception as error:  # The hub, JSON, safetensors and torch each have their own types.
        raise signatures.unloadable(name, error) from error
