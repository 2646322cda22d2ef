"""Finding an answer whose offset is missing, wrong, or counted in other units than code points."""

import re
from array import array
from bisect import bisect_right
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import accumulate

from advqa.core.example import Answer
from advqa.core.load_report import LoadReport
from advqa.core.words import cuts_word, spellings

Counting = Callable[[str], int]  # The length of a character, as some tool counts it.


def utf16_units(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


COUNTINGS: tuple[Counting, ...] = (
    len,
    lambda char: int(char != "\r"),  # Browsers and text mode drop carriage returns.
    utf16_units,
    lambda char: utf16_units(char) - (char == "\r"),
    lambda char: len(char.encode("utf-8", "surrogatepass")),
    lambda char: {"\r": 0, "\n": 2}.get(char, 1),  # They were lost since it was counted.
)
_VOTERS = 1_000


def position(context: str, offset: int, counting: Counting) -> int:
    """The code point that a tool which counts this way means by `offset`."""
    if counting is len:
        return offset
    offsets = _offsets(context, counting)
    return bisect_right(offsets, offset) - 1 if offset <= offsets[-1] else len(context) + 1


def counting_of(stated: Sequence[tuple[str, str, int]]) -> Counting:
    """The way of counting that puts most (context, answer, offset) of a file right.

    One answer alone cannot tell: its miscounted offset may fall on another occurrence.
    """
    voters = stated[:: len(stated) // _VOTERS + 1]

    def misplaced(counting: Counting) -> int:
        return sum(not c.startswith(text, position(c, at, counting)) for c, text, at in voters)

    return min(COUNTINGS, key=misplaced) if misplaced(len) else len


def locate(
    text: str, start: int | None, context: str, counting: Counting, where: str, report: LoadReport
) -> Answer | None:
    """The occurrence nearest to the stated offset, or without one the first of whole words."""
    place = None if start is None or start < 0 else position(context, start, counting)
    if place is not None:
        around = context.rfind(text, 0, place + len(text)), context.find(text, place)
        if starts := [at for at in around if at >= 0]:
            nearest = min(starts, key=lambda at: abs(at - place))
            if nearest != start:
                report.note("wrong offset, moved to the nearest occurrence", where, repair=True)
            return Answer(text, nearest)
    pattern = re.escape(text) if text in context else spellings(text)
    places = [
        Answer(match[0], match.start()) for match in re.finditer(pattern, context) if match[0]
    ]
    if not places:
        report.note("answer not in the context: scored, not trained on", where, repair=True)
        return None
    if text not in context:
        report.note("answer found with other case or spacing", where, repair=True)
    if place is not None:
        return min(places, key=lambda answer: abs(answer.start - place))
    whole = [p for p in places if not (cuts_word(context, p.start) or cuts_word(context, p.end))]
    places = whole or places
    if len(places) > 1:
        report.note("no offset and several occurrences, the first taken", where, repair=True)
    else:
        report.note("no offset, found in the context", where)
    return places[0]


@lru_cache(maxsize=8)
def _offsets(context: str, counting: Counting) -> Sequence[int]:
    """The offset of each code point, and of the end."""
    widths = {char: counting(char) for char in set(context)}
    return array("l", accumulate(map(widths.__getitem__, context), initial=0))
