"""Cutting a passage into sentences, by offset, so that no character changes."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise

from advqa.core import Span

MAX_CHARS = 500  # Fits 512 positions even at one token a character.

_CLOSERS = "\"'“”‘’«»)\\]」』）"
_END = re.compile(rf"[.!?…؟।]+[{_CLOSERS}]*(?=\s)|[。！？]+[{_CLOSERS}]*|\n\s*\n")
_LAST_WORD = re.compile(r"[\w.]*$")
_NEXT_LETTER = re.compile(r"\W*(\w)")
# Languages that write "19." for "19th".
_DOTTED_ORDINALS = frozenset({"cs", "da", "de", "et", "fi", "hr", "hu", "no", "pl", "sk", "tr"})
_ORDINAL = re.compile(r"\d{1,3}|[IVX]+")
_NOT_IN_MOSES = {
    "de": "Abb Bd Chr Co Hl Jh Jr Mr Mrs Mt St engl ggf inkl lat sog",
    "ru": "англ гг лат млн млрд св тыс",
    "tr": "Alb Av Bkz Cad Doç Dr Gen Hz Jr Mah Mr No Org Prof Sn Sok St Yrd bkz vb vs yy örn",
}


def split_sentences(text: str, language: str) -> list[Span]:
    """Sentences of at most `MAX_CHARS`, in order. Only white space lies outside them."""
    ends = [match.end() for match in _END.finditer(text) if _ends_sentence(match, language)]
    cuts = [0, *ends, len(text)]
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


def _ends_sentence(match: re.Match[str], language: str) -> bool:
    if match[0][0] in "\n。！？":
        return True
    following = _NEXT_LETTER.match(match.string, match.end(), match.end() + 40)
    if not following or following[1].islower():
        return False
    if match[0] != ".":
        return True
    word = _LAST_WORD.findall(match.string[max(0, match.start() - 40) : match.start()])[0]
    last_part = word.rpartition(".")[2]
    return not (
        (len(last_part) == 1 and last_part.isalpha())  # An initial, or the end of "z.B."
        or word in _abbreviations(language)
        or (language in _DOTTED_ORDINALS and _ORDINAL.fullmatch(word))
    )


@cache
def _abbreviations(language: str) -> frozenset[str]:
    """Moses's list for the language (its English one where it has none), and our additions."""
    from sacremoses.corpus import NonbreakingPrefixes

    listed = (line for line in NonbreakingPrefixes().words(language) if "#" not in line)
    return frozenset([*listed, *_NOT_IN_MOSES.get(language, "").split()])
