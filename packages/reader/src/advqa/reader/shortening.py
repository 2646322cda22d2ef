"""Fitting a long message into the room for a question, so that what it asks survives."""

import re
from collections.abc import Callable

from advqa.reader.repair.corrections import WH
from advqa.reader.wording import words

_SENTENCE_END = re.compile(r"(?<=[^A-Z]{3}[.!])\s+|(?<=[?。？！؟\n])")
_CLAUSE_END = re.compile(rf"(?<=[,;:，])(?!\d)|\b(?=(?:{WH})\b)")
_ASKS = re.compile(rf"[?？؟]|\b(?:{WH})\b", re.IGNORECASE)


def shortened(message: str, context: str, room: int, size: Callable[[str], int]) -> str:
    """The sentences that fit into `room` tokens, in their order.

    Those that ask something are kept first, and then those with most of the passage's words. A
    sentence that is too long counts as its clauses, and such a clause loses its middle.
    """
    parts = [
        part.strip()
        for sentence in _SENTENCE_END.split(message)
        for part in ([sentence] if size(sentence) < room else _CLAUSE_END.split(sentence))
        if part.strip()
    ]
    vocabulary = set(words(context))

    def worth(at: int) -> tuple[bool, int, int]:
        shared = vocabulary.intersection(words(parts[at]))
        return bool(_ASKS.search(parts[at])), sum(len(word) > 3 for word in shared), at

    kept: dict[int, str] = {}
    for at in sorted(range(len(parts)), key=worth, reverse=True):
        part, half = parts[at], len(parts[at]) // 2
        while not kept and half > 1 and size(f" {part}") > room:
            half = half * 4 // 5
            part = f"{parts[at][:half]} {parts[at][-half:]}"
        if (needed := size(f" {part}")) <= room or not kept:
            kept[at], room = part, room - needed
    return " ".join(kept[at] for at in sorted(kept))
