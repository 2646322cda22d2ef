"""How much of a question's wording a text repeats. Stored calibrations depend on it."""

import re

_NEAR = 200  # Characters on each side of the answer.
_PIECE = 4  # Letters. Pieces of words match across endings and typos, in any language.


def words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())


def pieces(text: str) -> set[str]:
    return {w[at : at + _PIECE] for w in words(text) for at in range(len(w) - _PIECE + 1)}


def matched(question: str, text: str) -> float:
    """The share of the question's pieces that occur in the text."""
    asked, folded = pieces(question), text.casefold()
    return sum(piece in folded for piece in asked) / max(1, len(asked))


def matched_near(question: str, text: str, start: int, end: int) -> float:
    """The same, around a span and not within it."""
    return matched(question, f"{text[max(0, start - _NEAR) : start]} {text[end : end + _NEAR]}")
