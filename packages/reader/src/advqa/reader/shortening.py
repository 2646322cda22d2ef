"""Fitting a long message into the room for a question, so that what it asks survives."""

import re
from collections.abc import Callable
from itertools import pairwise

from advqa.core.sentences import sentence_starts
from advqa.reader.repair.corrections import WH
from advqa.reader.wording import pieces

_CLAUSE_END = re.compile(rf"(?<=[.?!,;:，])(?!\d)|\b(?=(?:{WH})\b)")
_SIGNS = (re.compile("[?？؟]"), re.compile(rf"\b(?:{WH})\b", re.IGNORECASE))
_REFERS_BACK = re.compile(r"\b(?:its?|they|their|them|s?he|his|her|this|these|those)\b")
_ON_TOPIC = 0.5  # Greetings and thanks mislead a model far more than they help it.


def shortened(message: str, context: str, room: int, size: Callable[[str], int]) -> str:
    """The sentence most like a question on the passage, and others on it, within `room` tokens.

    A sentence that is too long counts as its clauses, and such a clause loses its middle.
    """
    bounds = pairwise((*sentence_starts(message), len(message)))
    parts = [
        part.strip()
        for sentence in (message[start:end] for start, end in bounds)
        for part in ([sentence] if size(sentence) < room else _CLAUSE_END.split(sentence))
        if part.strip()
    ]
    known = pieces(context)
    shares = [len(own & known) / max(1, len(own)) for own in map(pieces, parts)]

    def worth(at: int) -> tuple[float, int]:
        return shares[at] + sum(0.5 for sign in _SIGNS if sign.search(parts[at])), at

    first, *others = sorted(range(len(parts)), key=worth, reverse=True)
    others = [at for at in others if shares[at] >= _ON_TOPIC]
    if first and _REFERS_BACK.search(parts[first]):
        others = list(dict.fromkeys([first - 1, *others]))
    kept: dict[int, str] = {}
    for at in (first, *others):
        part, half = parts[at], len(parts[at]) // 2
        while not kept and half > 1 and size(f" {part}") > room:
            half = half * 4 // 5
            part = f"{parts[at][:half]} {parts[at][-half:]}"
        if (needed := size(f" {part}")) <= room or not kept:
            kept[at], room = part, room - needed
    return " ".join(kept[at] for at in sorted(kept))
