"""Finding an answer whose offset is missing, wrong, or counted in other units than code points."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence

from advqa.core.example import Answer
from advqa.core.load_report import LoadReport
from advqa.core.words import cuts_word, spellings

Counting = Callable[[str], int]  # The length of a text, as some tool counts it.


def utf16_units(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


COUNTINGS: tuple[Counting, ...] = (
    len,
    lambda text: len(text) - text.count("\r"),  # Browsers and text mode drop carriage returns.
    utf16_units,
    lambda text: utf16_units(text) - text.count("\r"),
    lambda text: len(text.encode("utf-8", "surrogatepass")),
    lambda text: len(text) + text.count("\n") - text.count("\r\n"),  # Lost since it was counted.
)


def position(context: str, offset: int, counting: Counting) -> int:
    """The code point that a tool which counts this way means by `offset`."""
    if counting is len or offset > counting(context):
        return offset if counting is len else len(context) + 1
    places = range(len(context) + 1)
    return bisect_right(places, offset, key=lambda place: counting(context[:place])) - 1


def counting_of(stated: Sequence[tuple[str, str, int]]) -> Counting:
    """The way of counting that puts every (context, answer, offset) of a file right, if one does.

    One answer alone cannot tell: its miscounted offset may fall on another occurrence.
    """
    for counting in COUNTINGS:
        if all(c.startswith(text, position(c, start, counting)) for c, text, start in stated):
            return counting
    return len


def locate(
    text: str, start: int | None, context: str, counting: Counting, where: str, report: LoadReport
) -> Answer | None:
    """Where the slice is not the answer, take the occurrence that the offset most likely means."""
    if start is not None and start >= 0:
        place = position(context, start, counting)
        if place == start and context.startswith(text, start):
            return Answer(text, start)
    places = _occurrences(re.escape(text), context)
    exact = bool(places)
    if not exact:
        places = _occurrences(f"(?i:{spellings(text).pattern})", context)
    if not places:
        report.note("answer not in the context: scored, not trained on", where, repair=True)
        return None
    if not exact:
        report.note("answer found with other case or spacing", where, repair=True)
    if start is not None and start >= 0:
        if exact:
            report.note("wrong offset, moved to the nearest occurrence", where, repair=True)
        return _meant(places, start, context, (counting, *COUNTINGS))
    places = [
        p for p in places if not (cuts_word(context, p.start) or cuts_word(context, p.end))
    ] or places
    if len(places) > 1:
        report.note("no offset and several occurrences, the first taken", where, repair=True)
    else:
        report.note("no offset, found in the context", where)
    return places[0]


def _meant(places: list[Answer], start: int, context: str, countings: Iterable[Counting]) -> Answer:
    by_start = {place.start: place for place in places}
    for counting in countings if len(places) > 1 else ():
        if place := by_start.get(position(context, start, counting)):
            return place
    return min(places, key=lambda place: abs(place.start - start))


def _occurrences(pattern: str, context: str) -> list[Answer]:
    found = re.finditer(f"(?=({pattern}))", context)
    return [Answer(match[1], match.start()) for match in found if match[1]]
