"""Exact match and token F1 of one answer, by the official scripts' rules."""

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial

from advqa.core.errors import require

Tokenise = Callable[[str], list[str]]

# Thai, Lao, Khmer, kana and Han are written without blanks.
UNSPACED = re.compile("[\u0e00-\u0eff\u1780-\u17ff\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff]")
# So are Tibetan and Burmese, and Korean has none before a particle.
BY_CHARACTERS = re.compile(f"{UNSPACED.pattern}|[\u0f00-\u109f\uac00-\ud7af]")
_NO_ASCII_PUNCTUATION = str.maketrans("", "", string.punctuation)
_TRIVIAQA_BLANKS = str.maketrans(dict.fromkeys(string.punctuation + "‘’´", " "))
_ENGLISH_ARTICLES = r"\b(?:a|an|the)\b"
_ARTICLES = {
    "en": _ENGLISH_ARTICLES,
    "es": r"\b(?:un|una|unos|unas|el|la|los|las)\b",
    "de": r"\b(?:ein|eine|einen|einem|eines|einer|der|die|das|den|dem|des)\b",
    "vi": r"\b(?:của|là|cái|chiếc|những)\b",
    "ar": "ال",
    "hi": None,
    "zh": None,
}


def squad_tokens(text: str) -> list[str]:
    return re.sub(_ENGLISH_ARTICLES, " ", text.lower().translate(_NO_ASCII_PUNCTUATION)).split()


def triviaqa_tokens(text: str) -> list[str]:
    """Punctuation parts words here, where SQuAD's rule deletes it."""
    return re.sub(_ENGLISH_ARTICLES, " ", text.lower().translate(_TRIVIAQA_BLANKS)).split()


def tokeniser(scorer: str, language: str | None) -> Tokenise:
    if scorer != "mlqa":
        own = {"triviaqa": triviaqa_tokens, "characters": character_tokens}
        return own.get(scorer, squad_tokens)
    require(
        language in _ARTICLES,
        f"the mlqa scorer needs --language, one of {', '.join(_ARTICLES)}"
        + (f"; it does not define {language!r}, so use the squad scorer" if language else ""),
    )
    return partial(_mlqa_tokens, language=str(language))


def _mlqa_tokens(text: str, language: str) -> list[str]:
    text = _without_punctuation(text.lower())
    if articles := _ARTICLES[language]:
        text = re.sub(articles, " ", text)
    if language == "zh":
        text = re.sub("([\u4e00-\u9fa5])", r" \1 ", text)
    return text.split()


def character_tokens(text: str) -> list[str]:
    """For scripts without spaces that MLQA does not define, such as Thai and Japanese."""
    return list("".join(_without_punctuation(text.lower()).split()))


def _without_punctuation(text: str) -> str:
    kept = text.translate(_NO_ASCII_PUNCTUATION)
    return "".join(char for char in kept if not unicodedata.category(char).startswith("P"))


def match(
    prediction: str, golds: Sequence[str], tokenise: Tokenise, *, abstaining: bool
) -> tuple[float, float]:
    """Exact match and F1 on 0 to 1, each the best over the golds.

    `abstaining` selects SQuAD 2.0's rule, under which golds that normalise to nothing are
    dropped and two empty answers agree. SQuAD 1.1 and MLQA give those an F1 of 0.
    """
    predicted, expected = tokenise(prediction), [tokenise(gold) for gold in dict.fromkeys(golds)]
    if abstaining:
        expected = [tokens for tokens in expected if tokens]
        if not expected:
            return float(not predicted), float(not predicted)
    return float(predicted in expected), max(_f1(predicted, tokens) for tokens in expected)


def overlap(text: str, golds: Sequence[str]) -> tuple[float, float]:
    """`match` by SQuAD 2.0's rule, over words or characters as the gold's script needs."""
    unspaced = golds and BY_CHARACTERS.search(golds[0])
    return match(text, golds, character_tokens if unspaced else squad_tokens, abstaining=True)


def _f1(predicted: list[str], expected: list[str]) -> float:
    shared = (Counter(predicted) & Counter(expected)).total()
    if not shared:
        return 0.0
    precision, recall = shared / len(predicted), shared / len(expected)
    return 2 * precision * recall / (precision + recall)
