"""What differs between T5, Marian, FSMT and M2M100/NLLB: languages, prompts and vocabularies."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from advqa.core.errors import InputError, require
from advqa.evaluation.translation.languages import NLLB_CODES, T5_NAMES, may_cover, short_code
from advqa.evaluation.translation.settings import TranslationSettings

DEFAULT_LAYER = -2  # The best for Flan-T5 on tuning data: benchmarks/languages/translate_test.py.


@dataclass(frozen=True)
class Family:
    """A model's conventions for one source language.

    Attributes:
        english_tokens: Text to (token, id) pairs of the decoder's vocabulary, without specials.
        prompt: Put before each sentence.
        forced: The ids that follow the decoder's start token.
    """

    english_tokens: Callable[[str], list[tuple[str, int]]]
    prompt: str = ""
    forced: tuple[int, ...] = ()


def family_of(model_type: str, tokenizer: Any, settings: TranslationSettings) -> Family:
    """Set the tokenizer to the language, or refuse a model that does not take it into English."""
    language, name = short_code(str(settings.language)), settings.model

    def english_tokens(text: str) -> list[tuple[str, int]]:
        ids = tokenizer(text_target=text, add_special_tokens=False)["input_ids"]
        return list(zip(tokenizer.convert_ids_to_tokens(ids), ids, strict=True))

    if model_type in ("t5", "mt5"):
        require(
            language in T5_NAMES,
            f"there is no T5 prompt for {language!r}: choose from {', '.join(T5_NAMES)}",
        )
        return Family(english_tokens, prompt=f"translate {T5_NAMES[language]} to English: ")
    if model_type == "marian":
        check_direction(settings, tokenizer.source_lang, tokenizer.target_lang)
        return Family(english_tokens, prompt=_marian_prompt(tokenizer, name))
    if model_type == "fsmt":
        check_direction(settings, tokenizer.src_lang, tokenizer.tgt_lang)
        return Family(_fsmt_english_tokens(tokenizer))
    if model_type == "m2m_100":
        return Family(english_tokens, forced=(_set_languages(tokenizer, language, name),))
    raise InputError(
        f"the translator {name!r} is a {model_type} model: use Marian, FSMT, M2M100, NLLB or T5"
    )


def check_direction(settings: TranslationSettings, source: str | None, target: str | None) -> None:
    for stated, wanted in ((source, settings.language), (target, "en")):
        require(
            may_cover(stated, str(wanted)),
            f"the translator {settings.model!r} translates {source} to {target}, not "
            f"{settings.language} to en",
        )


def choose_layer(settings: TranslationSettings, depth: int) -> int:
    """The attention layer, counted from 0."""
    layer = settings.attention_layer
    if layer is None:
        layer = max(DEFAULT_LAYER, -depth)
    require(
        -depth <= layer < depth,
        f"translation.attention_layer={layer}, but {settings.model!r} has the decoder layers 0 "
        f"to {depth - 1}",
    )
    return layer % depth


def _marian_prompt(tokenizer: Any, name: str) -> str:
    """A model with several target languages is told which by a token such as `>>eng<<`."""
    codes = tokenizer.supported_language_codes
    if not codes or short_code(tokenizer.target_lang or "") == "en":
        return ""
    english = [code for code in (">>eng<<", ">>en<<") if code in codes]
    require(english, f"the translator {name!r} has no English among its targets: choose another")
    return f"{english[0]} "


def _fsmt_english_tokens(tokenizer: Any) -> Callable[[str], list[tuple[str, int]]]:
    """FSMT's tokenizer encodes even `text_target` with the source's rules and vocabulary."""
    ids = {token: id for id, token in tokenizer.decoder.items()}

    def english_tokens(text: str) -> list[tuple[str, int]]:
        text = tokenizer.moses_pipeline(text.lower() if tokenizer.do_lower_case else text, "en")
        words = tokenizer.moses_tokenize(text, "en")
        tokens = [token for word in words for token in tokenizer.bpe(word).split()]
        return [(token, ids.get(token, ids[tokenizer.unk_token])) for token in tokens]

    return english_tokens


def _set_languages(tokenizer: Any, language: str, name: str) -> int:
    """Returns the id of the token that asks for English."""
    if hasattr(tokenizer, "lang_code_to_id"):
        known, source, target = tokenizer.lang_code_to_id, language, "en"
    else:
        source = NLLB_CODES.get(language, language)
        known, target = tokenizer.get_added_vocab(), "eng_Latn"
    require(
        source in known and target in known,
        f"the translator {name!r} has no language {language!r}: its codes look like {target!r}",
    )
    tokenizer.src_lang, tokenizer.tgt_lang = source, target
    return int(known[target])
