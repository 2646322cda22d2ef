"""From what a file says about a question to a checked `Example`: ids, labels and parents."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from advqa.core.errors import InputError
from advqa.core.example import Answer, Example, Span, find_answers
from advqa.core.formats.fields import as_text
from advqa.core.formats.offsets import Counting, counting_of, locate
from advqa.core.load_report import LoadReport
from advqa.core.seeding import digest
from advqa.core.words import spellings

RawAnswer = tuple[str, int | None]
# What data sets and people write in place of an answer. QuAC and SubjQA append theirs to the text.
_APPENDED = ("CANNOTANSWER", "ANSWERNOTFOUND")
_NO_ANSWER = re.compile(
    r"(?i)\W*(cannotanswer|answernotfound|unanswerable|no[ _]answer( present)?|"
    r"the answer to given question is not present in context)\W*"
)
_NO_LABEL = re.compile(r"(?i)\W*(n/a|nan|null|tbd|todo)?\W*")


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
        passages: Their bounds in the context, where there are several.
        titles: Of those passages.
        annotation: One annotator's view of a task, to be joined with the others'.
        sheet: A row of a spreadsheet.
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
    passages: tuple[Span, ...] = ()
    titles: Sequence[str] = ()
    annotation: bool = False
    sheet: bool = False


def build_examples(records: list[Record], report: LoadReport) -> list[Example]:
    records = [_without_markers(record) for record in records]
    # Test sets are published with every answer list empty. That is no claim of "no answer".
    any_label = any(r.impossible or r.accepted or _given(r) for r in records)
    stated = [(r.context, *answer) for r in records if not r.passages for answer in _given(r)]
    counting = counting_of([(c, text, at) for c, text, at in stated if at is not None and at >= 0])
    stated_ids, repeats = {as_text(record.id) for record in records}, Counter[str]()
    examples: dict[str, Example] = {}
    for record in records:
        name = as_text(record.id)
        where = f"question {name!r}" if name else record.where
        if not record.question.strip() and not record.exact:
            report.note("empty question, left out", where, repair=True)
            continue
        if not name:
            name = digest(record.question, record.context)
        elif name in examples:
            report.note("repeated id, given a suffix", where, repair=True)
        unique = name
        while unique in examples or (unique != name and unique in stated_ids):
            repeats[name] += 1
            unique = f"{name}#{repeats[name] + 1}"
        examples[unique] = _example(unique, record, where, any_label, counting, report)
    if all(record.exact for record in records):
        return list(examples.values())
    return _with_parents(list(examples.values()), report)


def _with_parents(examples: Sequence[Example], report: LoadReport) -> list[Example]:
    """As in AddSent, `parent-suffix` is a variant of `parent`, if the content agrees."""
    known = {example.id: example for example in examples}
    for example in sorted(examples, key=lambda example: len(example.id)):
        for hyphen in re.finditer("(?<!-)-(?!-)", "" if example.parent_id else example.id):
            parent = known.get(example.id[: hyphen.start()])
            if parent and _varies(example, parent):
                reason = "id extends another with the same answer, read as its attacked variant"
                report.note(reason, example.id)
                known[example.id] = replace(
                    example, parent_id=parent.parent_id or parent.id, passage_id=parent.passage_id
                )
                break
    return list(known.values())


def _varies(example: Example, parent: Example) -> bool:
    """An attack keeps the answer, and the question or the passage. With no answer, both."""
    same_question = example.question.split() == parent.question.split()
    same_passage = bool(parent.context) and parent.context.strip() in example.context
    if not parent.gold_texts:
        return example.label == parent.label and same_question and same_passage
    same_answer = not set(example.gold_texts).isdisjoint(parent.gold_texts)
    return same_answer and (same_question or same_passage)


def _without_markers(record: Record) -> Record:
    texts = {t for t, _ in _given(record) if _NO_ANSWER.fullmatch(t) or _NO_LABEL.fullmatch(t)}
    markers = {text for text in texts if text in _APPENDED or text not in record.context}
    if record.exact or not markers:
        return record
    answers = [answer for answer in _given(record) if answer[0] not in markers]
    impossible = not answers and any(map(_NO_ANSWER.fullmatch, markers))
    return replace(record, answers=answers or None, impossible=impossible or record.impossible)


def _given(record: Record) -> list[RawAnswer]:
    return [(text, start) for text, start in record.answers or () if record.exact or text.strip()]


def _example(
    id: str, record: Record, where: str, any_label: bool, counting: Counting, report: LoadReport
) -> Example:
    given, accepted, extra = _given(record), record.accepted, record.extra
    if record.impossible and (given or accepted):
        report.note("marked unanswerable but has answers, which were ignored", where, repair=True)
        given, accepted = [], ()
    found: Sequence[Answer | None]
    if record.passages and not record.exact:
        accepted = accepted or tuple(dict.fromkeys(text for text, _ in given))
        given = []
        found = spans = find_answers(record.question, record.context, record.passages, accepted)
        accepted = tuple(dict.fromkeys(_as_spelt(text, spans) for text in accepted))
        for bounds, title in zip(record.passages, record.titles, strict=False):
            if spans and bounds.contains(spans[0].span):
                extra = {"title": title} | extra
    elif not (record.context or record.exact):
        found, accepted = [], accepted or tuple(text for text, _ in given)
    else:
        found = [locate(*answer, record.context, counting, where, report) for answer in given]
    if None in found and not accepted:
        accepted = tuple(text for text, _ in given)
    labelled = bool(given or accepted or record.impossible) or (
        any_label and record.answers is not None and record.impossible is None
    )
    if any_label and not labelled:
        report.note('no label, read as unlabelled: write "no answer" where there is none', where)
    elif accepted and not found and record.passages:
        report.note("no passage holds the answer: answerable, without a span", where)
    elif accepted and not found and record.context:
        report.note("no span for the accepted answers: scored, not trained on", where)
    elif labelled and not (found or accepted or record.impossible):
        report.note("empty answer, read as unanswerable", where)
    if extra.get("model_labelled"):
        report.note("model-labelled: a model gave the answer, not a person", where)
    for name, value in {"id": id, "answer": "".join(accepted), **extra}.items():
        if isinstance(value, str) and value.encode(errors="replace").decode() != value:
            raise InputError(f"{where}: its {name} has half of a surrogate pair: remove it")
    answers = tuple(answer for answer in found if answer)
    content = (record.question, record.context, answers, accepted, labelled)
    return Example(id, *content, passages=record.passages, **extra)


def _as_spelt(text: str, spans: Sequence[Answer]) -> str:
    """The passage's spelling of an answer that was tokenised, as DPR's "May 3 , 1998" is."""
    own = [span.text for span in spans if spellings(text).fullmatch(span.text)]
    return own[0] if own and text.lower() not in map(str.lower, own) else text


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
