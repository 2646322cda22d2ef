"""From what a file says about a question to a checked `Example`: ids, labels and offsets."""

import re
from dataclasses import dataclass, field, replace
from typing import Any

from advqa.core.errors import InputError
from advqa.core.example import Answer, Example
from advqa.core.load_report import LoadReport
from advqa.core.seeding import digest

RawAnswer = tuple[str, int | None]


@dataclass
class Record:
    """One question as its file has it.

    Attributes:
        where: The place in the file, for messages.
        answers: (text, stated offset) pairs; None where the file has no label at all.
        impossible: The file's own "no answer" flag, if it has one.
        part: The split that a file with several assigns it to.
        exact: Written by advqa, so nothing is inferred.
        extra: Further fields of `Example`.
    """

    where: str
    id: Any
    question: str
    context: str
    answers: list[RawAnswer] | None
    accepted: tuple[str, ...] = ()
    impossible: bool | None = None
    part: str = ""
    exact: bool = False
    extra: dict[str, Any] = field(default_factory=dict)


def build_examples(records: list[Record], report: LoadReport) -> list[Example]:
    # Test sets are published with every answer list empty. That is no claim of "no answer".
    any_label = any(r.impossible or r.accepted or _given(r) for r in records)
    stated_ids = {_id_text(record.id) for record in records}
    examples: dict[str, Example] = {}
    for record in records:
        name = _id_text(record.id)
        where = f"question {name!r}" if name else record.where
        if not record.question.strip() and not record.exact:
            report.note("empty question, left out", where, repair=True)
            continue
        if not name:
            name = digest(record.question, record.context)
            report.note("no id, made from the content", where)
        elif name in examples:
            report.note("repeated id, given a suffix", where, repair=True)
        unique, number = name, 1
        while unique in examples or (number > 1 and unique in stated_ids):
            number += 1
            unique = f"{name}#{number}"
        examples[unique] = _example(unique, record, where, any_label, report)
    if all(record.exact for record in records):
        return list(examples.values())
    return [_with_parent(example, examples, report) for example in examples.values()]


def _id_text(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else str(value)


def _given(record: Record) -> list[RawAnswer]:
    return [(text, start) for text, start in record.answers or () if record.exact or text.strip()]


def _example(id: str, record: Record, where: str, any_label: bool, report: LoadReport) -> Example:
    given, accepted = _given(record), record.accepted
    if record.impossible and (given or accepted):
        report.note("marked unanswerable but has answers, which were ignored", where, repair=True)
        given, accepted = [], ()
    found = [_locate(text, start, record.context, where, report) for text, start in given]
    if None in found and not accepted:
        accepted = tuple(text for text, _ in given)
    labelled = bool(given or accepted or record.impossible) or (
        any_label and record.answers is not None and record.impossible is None
    )
    if not labelled:
        report.note("no label, read as unlabelled", where)
    elif accepted and not given:
        report.note("no span for the accepted answers: scored, not trained on", where)
    elif not (given or record.impossible):
        report.note("empty answer, read as unanswerable", where)
    answers = tuple(answer for answer in found if answer)
    return Example(id, record.question, record.context, answers, accepted, labelled, **record.extra)


def _locate(
    text: str, start: int | None, context: str, where: str, report: LoadReport
) -> Answer | None:
    """Where the slice is not the answer, take the occurrence nearest the stated offset."""
    if start is not None and start >= 0 and context.startswith(text, start):
        return Answer(text, start)
    places = _occurrences(re.escape(text), context)
    exact = bool(places)
    if not exact:
        places = _occurrences("(?i:" + r"\s+".join(map(re.escape, text.split())) + ")", context)
    if not places:
        report.note("answer not in the context: scored, not trained on", where, repair=True)
        return None
    if not exact:
        report.note("answer found with other case or spacing", where, repair=True)
    if start is not None and start >= 0:
        if exact:
            report.note("wrong offset, moved to the nearest occurrence", where, repair=True)
        return min(places, key=lambda place: abs(place.start - start))
    places = [place for place in places if _is_whole_word(place, context)] or places
    if len(places) > 1:
        report.note("no offset and several occurrences, the first taken", where, repair=True)
    else:
        report.note("no offset, found in the context", where)
    return places[0]


def _occurrences(pattern: str, context: str) -> list[Answer]:
    return [Answer(match[1], match.start()) for match in re.finditer(f"(?=({pattern}))", context)]


def _is_whole_word(answer: Answer, context: str) -> bool:
    before, after = context[max(answer.start - 1, 0) : answer.start], context[answer.end :][:1]
    return not (before.isalnum() or after.isalnum())


def _with_parent(example: Example, examples: dict[str, Example], report: LoadReport) -> Example:
    """Link `parent-suffix` to `parent`, as AddSent's ids do, if that id is in the file."""
    if example.parent_id is None:
        for hyphen in re.finditer("(?<!-)-(?!-)", example.id):
            if parent := examples.get(example.id[: hyphen.start()]):
                report.note("id extends another, read as its attacked variant", example.id)
                return replace(example, parent_id=parent.id, passage_id=parent.passage_id)
    return example


def select_part(records: list[Record], part: str, report: LoadReport) -> list[Record]:
    """The records of one split, in a file that holds several."""
    parts = sorted({record.part for record in records} - {""})
    if not part:
        if len(parts) > 1:
            report.note("several splits read together; FILE#SPLIT reads one", ", ".join(parts))
        return records
    if part not in parts:
        raise InputError(f"it has no split {part!r} (it has: {', '.join(parts) or 'none'})")
    return [record for record in records if record.part == part]


def texts(values: Any, name: str, where: str) -> tuple[str, ...]:
    if not isinstance(values, list | tuple):
        raise InputError(f"{where}: {name} is {values!r}: make it a list of answers, or rename it")
    return tuple(text(value, "an answer", where) for value in values)


def text(value: Any, name: str, where: str) -> str:
    """A field that must be text. Tools that guess types save the answer 1931 as a number."""
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        found = "missing" if value is None else f"a {type(value).__name__}, not text"
        raise InputError(f"{where}: {name} is {found}")
    return _id_text(value)
