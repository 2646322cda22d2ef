"""Where each character of an edited context stood in the unedited one."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence

from advqa.core.example import Example, Run, Span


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
