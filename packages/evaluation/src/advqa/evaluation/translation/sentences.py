"""Cutting a passage into sentences, by offset, so that no character changes."""

from collections.abc import Iterator
from functools import cache
from itertools import pairwise

from advqa.core import Span
from advqa.core.sentences import sentence_starts

MAX_CHARS = 500  # Fits 512 positions even at one token a character.

_NOT_IN_MOSES = {
    "de": "Abb Bd Chr Co Hl Jh Jr Mr Mrs Mt St engl ggf inkl lat sog",
    "ru": "англ гг лат млн млрд св тыс",
    "tr": "Alb Av Bkz Cad Doç Dr Gen Hz Jr Mah Mr No Org Prof Sn Sok St Yrd bkz vb vs yy örn",
}


def split_sentences(text: str, language: str) -> list[Span]:
    """Sentences of at most `MAX_CHARS`, in order. Only white space lies outside them."""
    cuts = [*sentence_starts(text, language, _abbreviations(language)), len(text)]
    return [piece for start, end in pairwise(cuts) for piece in bounded(text, start, end)]


def bounded(text: str, start: int, end: int) -> Iterator[Span]:
    """The stretch without its outer white space; one too long is cut at a clause or a blank."""
    while start < end:
        stop = end
        if end - start > MAX_CHARS:
            low, high = start + MAX_CHARS // 3, start + MAX_CHARS
            found = (text.rfind(mark, low, high) for mark in ("\n", "; ", ": ", ", ", "，", " "))
            stop = next((place + 1 for place in found if place >= 0), high)
        piece = text[start:stop]
        if piece.strip():
            yield Span(stop - len(piece.lstrip()), start + len(piece.rstrip()))
        start = stop


@cache
def _abbreviations(language: str) -> frozenset[str]:
    """Moses's list for the language (its English one where it has none), and our additions."""
    from sacremoses.corpus import NonbreakingPrefixes

    listed = (line for line in NonbreakingPrefixes().words(language) if "#" not in line)
    return frozenset([*listed, *_NOT_IN_MOSES.get(language, "").split()])
