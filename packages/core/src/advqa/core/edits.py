"""The one way to change a context: character edits that carry every span along."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from advqa.core.errors import require
from advqa.core.example import Answer, Example, Span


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
    place keep their order.

    Raises:
        InputError: Edits overlap, leave the context or cut into a gold answer.
    """
    ordered = sorted(edits, key=lambda edit: (edit.start, edit.end))
    _check(example, ordered)
    pieces: list[str] = []
    inserted = [_move(span, ordered) for span in example.inserted]
    changed = [_move(span, ordered) for span in example.changed]
    cursor = shift = 0
    for edit in ordered:
        pieces += [example.context[cursor : edit.start], edit.text]
        start = edit.start + shift
        (changed if edit.rewording else inserted).append(Span(start, start + len(edit.text)))
        cursor = edit.end
        shift += _growth(edit)
    return replace(
        example,
        context="".join(pieces) + example.context[cursor:],
        answers=tuple(Answer(a.text, _move(a.span, ordered).start) for a in example.answers),
        inserted=tuple(sorted(span for span in inserted if span.start < span.end)),
        changed=tuple(sorted(span for span in changed if span.start < span.end)),
    )


def as_variant(example: Example, adversary: str, number: int = 0) -> Example:
    """Give an edited example the identity of its parent's `number`th variant by `adversary`."""
    parent = example.parent_id or example.id
    return replace(
        example, id=f"{parent}-{adversary}-{number}", parent_id=parent, adversary=adversary
    )


def _growth(edit: Edit) -> int:
    return len(edit.text) - (edit.end - edit.start)


def _check(example: Example, edits: Sequence[Edit]) -> None:
    where = f"question {example.id!r}"
    for edit in edits:
        name = f"{where}: the edit {edit.start}:{edit.end}"
        require(0 <= edit.start <= edit.end <= len(example.context), f"{name} leaves the context")
        for answer in example.answers:
            cuts = Span(edit.start, edit.end).overlaps(answer.span)
            require(not cuts, f"{name} cuts into the answer {answer.text!r}")
    for first, second in pairwise(edits):
        require(first.end <= second.start, f"{where}: two edits overlap at {second.start}")


def _move(span: Span, edits: Sequence[Edit]) -> Span:
    """Where a span lies after the edits. An end that an edit covers moves to the edit's edge."""
    start, end = span.start, span.end
    for edit in edits:
        if edit.start < span.start < edit.end:
            start += edit.end - span.start + _growth(edit)
        elif edit.end <= span.start:
            start += _growth(edit)
        if edit.start < span.end < edit.end:
            end -= span.end - edit.start
        elif edit.start < span.end:
            end += _growth(edit)
    return Span(start, end)
