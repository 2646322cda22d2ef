"""What annotation tools' exports share: marked spans, and several people's views of one task."""

from dataclasses import replace
from typing import Any

from advqa.core.errors import InputError, require
from advqa.core.formats.fields import as_text, text, whole_number
from advqa.core.formats.offsets import COUNTINGS, Counting, position, utf16_units
from advqa.core.formats.records import RawAnswer, Record
from advqa.core.load_report import LoadReport
from advqa.core.words import cuts_word


def annotated(task: Record, answers: list[RawAnswer] | None) -> Record:
    """One annotator's view. None: nobody submitted one. Empty: they found no answer."""
    if answers is None:
        return replace(task, answers=task.answers or None, annotation=True)
    return replace(task, answers=answers, accepted=(), impossible=not answers, annotation=True)


def marked(
    task: Record, start: Any, end: Any, stated: Any, counting: Counting, report: LoadReport
) -> RawAnswer:
    """A span of a tool that counts by `counting`, with its text if the tool stated that."""
    context, where = task.context, task.where
    start = whole_number(start, "the start of a span", where)
    end = whole_number(end, "the end of a span", where)

    def sliced(counting: Counting) -> tuple[str, int] | None:
        first, last = (position(context, offset, counting) for offset in (start, end))
        if not 0 <= first < last <= len(context):
            return None
        return context[first:last].removesuffix("\r"), first

    if stated:
        stated = text(stated, "the text of a span", where)
        spellings = (stated, stated.replace("\\n", "\n"))  # Label Studio escapes line breaks.
        for span in map(sliced, (counting, len, utf16_units)):  # Versions differ in their units.
            if span and span[0] in spellings:
                return span
        return stated if stated in context else spellings[1], start
    usual = sliced(counting)
    for span in map(sliced, (counting, *COUNTINGS[:4])):
        if span and not any(cuts_word(context, at) for at in (span[1], span[1] + len(span[0]))):
            if span != usual:
                reason = "span cuts a word unless counted in other units, which were taken"
                report.note(reason, where, repair=True)
            return span
    if usual is None:
        raise InputError(f"{where}: the span {start}:{end} lies outside the context, or is empty")
    return usual


def join_annotations(records: list[Record], report: LoadReport) -> list[Record]:
    """One record for each task. Every annotator's span is gold, and outvotes "no answer"."""
    tasks: dict[object, Record] = {}
    for number, record in enumerate(records):
        key = (as_text(record.id), record.question, record.context) if record.annotation else number
        first = tasks.setdefault(key, record)
        if first is record or record.answers is None:
            continue
        if first.answers is not None and bool(first.answers) != bool(record.answers):
            report.note("annotators differ on whether there is an answer: it is kept", record.where)
        first.answers = first.answers or []
        first.answers += record.answers
        first.impossible = not first.answers
    views = [record for record in tasks.values() if record.annotation]
    usable = any(view.answers for view in views) or not any(view.impossible for view in views)
    require(usable, "no task has an answer: if they were typed, name their --column answer=TAG")
    return list(tasks.values())
