"""The SQuAD family: nested articles, flat rows and MRQA."""

from collections.abc import Iterator, Mapping
from itertools import zip_longest
from typing import Any

from advqa.core.errors import InputError
from advqa.core.example import Run, Span, join_passages
from advqa.core.formats.columns import standard_names
from advqa.core.formats.fields import (
    Row,
    as_text,
    blank,
    listed,
    number_rows,
    objects,
    text,
    texts,
    whole_number,
    wrong,
)
from advqa.core.formats.passages import titled_passages
from advqa.core.formats.records import RawAnswer, Record
from advqa.core.load_report import LoadReport
from advqa.core.storage import check_format

FORMAT = 1
_TEXT_FIELDS = ("title", "domain", "language", "passage_id", "parent_id", "adversary")
_LABELS = ("answerable", "unanswerable", "unlabelled")
_FLAGS = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}


def article_records(article: Row, where: str, report: LoadReport) -> Iterator[Record]:
    for number, paragraph in enumerate(objects(article["paragraphs"], "'paragraphs'", where), 1):
        titled = {"title": article.get("title"), **paragraph}
        yield from paragraph_records(titled, f"{where}, paragraph {number}", report)


def paragraph_records(paragraph: Row, where: str, report: LoadReport) -> Iterator[Record]:
    keys = ("context", "passages", *_TEXT_FIELDS)
    common = {key: paragraph[key] for key in keys if key in paragraph}
    for number, question in enumerate(objects(paragraph.get("qas"), "'qas'", where), 1):
        yield row_record({**common, **question}, f"{where}, question {number}", report)


def is_ours(row: Row) -> bool:
    """Whether advqa wrote the row."""
    return row.get("label") in _LABELS and str(row.get("format")).isdecimal()


def row_record(row: Row, where: str, report: LoadReport) -> Record:
    fields = standard_names(row)
    if exact := is_ours(fields):
        check_format({"format": whole_number(fields["format"], "format", where)}, FORMAT, where)
    passages = titled_passages(fields, where, report)
    context = "" if passages else text(fields.get("context"), "the context", where)
    question = text(fields.get("question"), "the question", where)
    record = Record(where, fields.get("id"), question, context, None, exact=exact)
    record.accepted = texts(fields.get("accepted") or [], "accepted", where)
    if passages:
        _add_passages(record, passages, fields)
    elif "detected_answers" in fields:
        record.id = fields.get("qid", record.id)
        record.answers = _detected(fields["detected_answers"], context, where)
        record.accepted = texts(fields.get("answers") or [], "answers", where)
    else:
        record.answers = _answers(fields.get("answers"), fields.get("answer_start"), where)
    record.impossible = _impossible(fields, where)
    if _flag(fields, "model_labelled", where):
        record.extra["model_labelled"] = True
    for name in _TEXT_FIELDS:
        if fields.get(name) not in (None, ""):
            record.extra[name] = text(fields[name], f"the {name}", where)
    for name in ("inserted", "changed"):
        if isinstance(spans := fields.get(name), list):  # Not a user's column of that name.
            record.extra[name] = tuple(Span(*pair) for pair in number_rows(spans, 2, name, where))
    return record


def _add_passages(record: Record, passages: list[tuple[str, str]], fields: Row) -> None:
    where = record.where
    record.context, record.passages = join_passages([body for body, _ in passages])
    record.titles = [title for _, title in passages]
    record.answers = _answers(fields.get("answers"), None, where)
    if not record.exact:
        return
    if not blank(origin := fields.get("origin")):
        record.extra["origin"] = tuple(Run(*run) for run in number_rows(origin, 3, "origin", where))
    spans = _answers(fields.get("spans"), None, where) or []
    stated = tuple(text for text, _ in record.answers or ())
    if stated == (record.accepted or tuple(text for text, _ in spans)):
        record.answers = spans
    else:  # The answers were edited by hand, and they count.
        record.exact, record.accepted = False, ()


def _answers(value: Any, start: Any, where: str) -> list[RawAnswer] | None:
    if blank(value) and as_text(start).strip() != "-1":  # A cell that nobody has filled in yet.
        return None
    if isinstance(value, Mapping):
        if "text" not in value:
            raise InputError(f"{where}: the 'text' of an answer is missing")
        start = value.get("answer_start", value.get("start"))
        value = value["text"]
    if not isinstance(value, list):
        value = [] if value is None else [value]
    starts = start if isinstance(start, list) else [start] * len(value)
    if starts and len(starts) != len(value):
        raise InputError(f"{where}: {len(value)} answer texts but {len(starts)} offsets")
    answers: list[RawAnswer] = []
    for item, offset in zip(value, starts or [None] * len(value), strict=True):
        if isinstance(item, Mapping):
            answers += _answers(item, None, where) or ()
        else:
            at = None if blank(offset) else whole_number(offset, "the offset answer_start", where)
            answers.append((text(item, "an answer", where), at))
    return answers


def _detected(detected: Any, context: str, where: str) -> list[RawAnswer]:
    """MRQA's spans: their ends are inclusive, they repeat, and their text is not the slice."""
    if isinstance(detected, Mapping):  # Hugging Face stores them by column.
        groups = listed(detected.get("char_spans"), "char_spans", where)
    else:
        groups = [a.get("char_spans") for a in objects(detected, "detected_answers", where)]
    spans = dict.fromkeys(pair for group in groups for pair in _pairs(group, where))
    for start, end in spans:
        if not 0 <= start <= end + 1 or start > len(context):
            raise InputError(f"{where}: the char_spans [{start}, {end}] lie outside the context")
    return [(context[start : end + 1], start) for start, end in spans]


def _pairs(spans: Any, where: str) -> list[tuple[int, ...]]:
    if isinstance(spans, Mapping):
        ends = [
            listed(spans.get(key), f"the {key} of char_spans", where) for key in ("start", "end")
        ]
        spans = list(zip_longest(*ends))
    elif (spans := listed(spans, "char_spans", where)) and not isinstance(spans[0], list):
        spans = [spans]  # One pair, not a list of them.
    return number_rows(spans, 2, "char_spans", where)


def _impossible(fields: Row, where: str) -> bool | None:
    if fields.get("label") in _LABELS:
        return bool(fields["label"] == "unanswerable")
    answers = fields.get("answers")
    holders = [fields, *answers] if isinstance(answers, list) else [fields]
    categories = [h.get("answer_category") for h in holders if isinstance(h, Mapping)]
    if "NOT_GIVEN" in categories:  # The Haystack annotation tool's "no answer".
        return True
    return _flag(fields, "is_impossible", where)


def _flag(fields: Row, name: str, where: str) -> bool | None:
    if blank(flag := fields.get(name)):
        return None
    if (word := as_text(flag).strip().lower()) not in _FLAGS:
        raise wrong(flag, name, where, "true or false")
    return _FLAGS[word]
