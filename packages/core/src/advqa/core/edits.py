"""The one way to change a context: edits that carry every span along, and record its origin."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate, pairwise
from operator import attrgetter

from advqa.core.errors import require
from advqa.core.example import Answer, Example, Run, Span

_START, _END = attrgetter("start"), attrgetter("end")


@dataclass(frozen=True, slots=True)
class Edit:
    """Put `text` in place of `context[start:end]`; with `start == end`, insert it.

    `rewording` says that the text means what it replaces. It is then recorded in
    `Example.changed`; otherwise it is foreign, and recorded in `Example.inserted`.
    """

    start: int
    end: int
    text: str
    rewording: bool = False


def apply_edits(example: Example, edits: Iterable[Edit]) -> Example:
    """Apply edits, all given in the offsets of the present context.

    All other text stays as it is, and answers and earlier edits move with it. Insertions at one
    place keep their order, and one at the edge of a passage joins it. `origin` records where the
    untouched text stood before any edit.

    Raises:
        InputError: Edits overlap, leave the context or their passage, or cut into a gold answer.
    """
    ordered = sorted(edits, key=lambda edit: (edit.start, edit.end))
    _check(example, ordered)
    pieces: list[str] = []
    kept: list[Run] = []
    shifts = list(accumulate((len(e.text) - (e.end - e.start) for e in ordered), initial=0))
    move, cursor = partial(_move, ordered, shifts), 0
    inserted, changed = list(map(move, example.inserted)), list(map(move, example.changed))
    for edit, shift in zip(ordered, shifts, strict=False):
        pieces += [example.context[cursor : edit.start], edit.text]
        kept.append(Run(cursor + shift, cursor, edit.start - cursor))
        start = edit.start + shift
        (changed if edit.rewording else inserted).append(Span(start, start + len(edit.text)))
        cursor = edit.end
    kept.append(Run(cursor + shifts[-1], cursor, len(example.context) - cursor))
    return replace(
        example,
        context="".join(pieces) + example.context[cursor:],
        answers=tuple(Answer(a.text, move(a.span).start) for a in example.answers),
        inserted=tuple(sorted(span for span in inserted if span.start < span.end)),
        changed=tuple(sorted(span for span in changed if span.start < span.end)),
        passages=tuple(_stretch(ordered, shifts, passage) for passage in example.passages),
        origin=compose(kept, example.origin),
    )


def cut(example: Example, start: int, end: int) -> Example:
    """The example on `context[start:end]` alone, with the answers and passages that lie there."""
    touched = [p for p in example.passages if p.overlaps(Span(start, end))]
    if touched:
        start, end = max(start, touched[0].start), min(end, touched[-1].end)
    inside = tuple(a for a in example.answers if Span(start, end).contains(a.span))
    excerpt = apply_edits(
        replace(example, answers=inside, passages=()),
        [Edit(0, start, ""), Edit(end, len(example.context), "")],
    )
    bounds = (Span(max(p.start, start) - start, min(p.end, end) - start) for p in touched)
    return replace(excerpt, passages=tuple(bounds))


def as_variant(example: Example, adversary: str, number: int = 0) -> Example:
    """Give an edited example the identity of its parent's `number`th variant by `adversary`."""
    parent = example.parent_id or example.id
    id = f"{parent}-{adversary}-{number}"
    return replace(example, id=id, parent_id=parent, adversary=adversary)


def _check(example: Example, edits: Sequence[Edit]) -> None:
    where = f"question {example.id!r}"
    for edit in edits:
        name = f"{where}: the edit {edit.start}:{edit.end}"
        require(0 <= edit.start <= edit.end <= len(example.context), f"{name} leaves the context")
        span = Span(edit.start, edit.end)
        within = not example.passages or any(p.contains(span) for p in example.passages)
        require(within, f"{name} does not lie within one passage")
    for first, second in pairwise(edits):
        require(first.end <= second.start, f"{where}: two edits overlap at {second.start}")
    for answer in example.answers:
        if (at := bisect_right(edits, answer.start, key=_END)) < len(edits):
            name = f"{where}: the edit {edits[at].start}:{edits[at].end}"
            require(answer.end <= edits[at].start, f"{name} cuts into the answer {answer.text!r}")


def _stretch(edits: Sequence[Edit], shifts: Sequence[int], passage: Span) -> Span:
    """`shifts` has how far the text has moved before each edit, and after the last."""
    first = bisect_left(edits, passage.start, key=_START)
    last = bisect_right(edits, passage.end, key=_START)
    return Span(passage.start + shifts[first], passage.end + shifts[last])


def _move(edits: Sequence[Edit], shifts: Sequence[int], span: Span) -> Span:
    """Where a span lies after the edits. An end that an edit covers moves to the edit's edge."""
    start, end = span.start, span.end
    first, last = bisect_right(edits, start, key=_END), bisect_left(edits, end, key=_START)
    if first < len(edits) and edits[first].start < start:
        start, first = edits[first].end, first + 1
    if last and end < edits[last - 1].end:
        end, last = edits[last - 1].start, last - 1
    return Span(start + shifts[first], end + shifts[last])


def original_places(example: Example, parent: Example) -> list[int] | None:
    """The place in the parent's context of each character; -1 for inserted or reworded text.

    Without a recorded `origin` that fits this parent, the text between the edits is looked up
    there. The result is then None if the two differ in text that is not marked as edited.
    """
    if example.context == parent.context:
        return list(range(len(example.context)))
    runs = example.origin
    if runs is None or not all(_fits(run, example.context, parent.context) for run in runs):
        runs = _recovered(example, parent)
    if runs is None:
        return None
    places = [-1] * len(example.context)
    for start, source, length in runs:
        places[start : start + length] = range(source, source + length)
    return places


def compose(later: Iterable[Run], earlier: Sequence[Run] | None) -> tuple[Run, ...]:
    """The origin after two rounds of edits. `later` counts in the context that `earlier` made."""
    runs: list[Run] = []
    for run in later:
        olds = [Run(run.source, run.source, run.length)] if earlier is None else earlier
        after = max(bisect_left(olds, (run.source,)) - 1, 0)
        for old in olds[after : bisect_left(olds, (run.source + run.length,))]:
            first = max(run.source, old.start)
            length = min(run.source + run.length, old.start + old.length) - first
            if length <= 0:
                continue
            start, source = run.start + first - run.source, old.source + first - old.start
            if runs and start - runs[-1].start == source - runs[-1].source == runs[-1].length:
                start, source, before = runs.pop()
                length += before
            runs.append(Run(start, source, length))
    return tuple(runs)


def _fits(run: Run, context: str, original: str) -> bool:
    kept = context[run.start : run.start + run.length]
    return min(run) >= 0 and len(kept) == run.length and original.startswith(kept, run.source)


def _recovered(example: Example, parent: Example) -> tuple[Run, ...] | None:
    size, runs = len(example.context), []
    start = cursor = 0
    for edit in [*sorted(example.inserted + example.changed), Span(size, size)]:
        kept = example.context[start : edit.start]
        if (found := parent.context.find(kept, cursor)) < 0:
            return None
        runs.append(Run(start, found, len(kept)))
        cursor, start = found + len(kept), max(start, edit.end)
    return tuple(runs)
