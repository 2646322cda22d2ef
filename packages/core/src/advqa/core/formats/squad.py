"""The SQuAD family: nested articles, annotation tools' dialects, flat rows and MRQA."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

from advqa.core.errors import InputError
from advqa.core.example import Span
from advqa.core.formats.records import RawAnswer, Record, text, texts
from advqa.core.storage import check_format

FORMAT = 1
_NAMES = {
    "id": ("id", "qid", "question_id"),
    "question": ("question", "questions", "query", "question_text"),
    "context": ("context", "contexts", "passage", "paragraph", "document", "text"),
    "answers": ("answers", "answer", "answer_text", "answers_text"),
    "answer_start": ("answer_start", "answers_answer_start", "start", "offset"),
}
_TEXT_FIELDS = ("title", "domain", "language", "passage_id", "parent_id", "adversary")
_LABELS = ("answerable", "unanswerable", "unlabelled")
_FLAGS = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}


@lru_cache(maxsize=1024)
def _plain(name: str) -> str:
    return re.sub(r"[\s._-]+", "_", name.strip().lower())


def standard_names(row: Mapping[str, Any]) -> dict[str, Any]:
    """The row under our field names, whatever their case and whichever usual synonym it uses."""
    fields = {_plain(name): value for name, value in row.items()}
    for name, synonyms in _NAMES.items():
        if present := [synonym for synonym in synonyms if synonym in fields]:
            fields[name] = fields[present[0]]
    return fields


def article_records(article: Mapping[str, Any], where: str) -> Iterator[Record]:
    for number, paragraph in enumerate(article["paragraphs"], 1):
        titled = {"title": article.get("title"), **paragraph}
        yield from paragraph_records(titled, f"{where}, paragraph {number}")


def paragraph_records(paragraph: Mapping[str, Any], where: str) -> Iterator[Record]:
    common = {key: paragraph[key] for key in ("context", *_TEXT_FIELDS) if key in paragraph}
    for number, question in enumerate(paragraph["qas"], 1):
        yield row_record({**common, **question}, f"{where}, question {number}")


def row_record(row: Mapping[str, Any], where: str) -> Record:
    fields = standard_names(row)
    context = text(fields.get("context"), "the context", where)
    question = text(fields.get("question"), "the question", where)
    record = Record(where, fields.get("id"), question, context, None)
    if fields.get("label") in _LABELS and str(fields.get("format")).isdecimal():
        check_format({"format": int(fields["format"])}, FORMAT, where)
        record.exact = True
    if "detected_answers" in fields:
        record.id = fields.get("qid", record.id)
        record.answers = _detected(fields["detected_answers"], context)
        record.accepted = texts(fields.get("answers") or [], "answers", where)
    else:
        record.answers = _answers(fields.get("answers"), fields.get("answer_start"), where)
        record.accepted = texts(fields.get("accepted") or [], "accepted", where)
    record.impossible = _impossible(fields, where)
    for name in _TEXT_FIELDS:
        if fields.get(name) not in (None, ""):
            record.extra[name] = text(fields[name], f"the {name}", where)
    for name in ("inserted", "changed"):
        if isinstance(spans := fields.get(name), list):  # Not a user's column of that name.
            record.extra[name] = tuple(Span(*pair) for pair in spans)
    return record


def _answers(value: Any, start: Any, where: str) -> list[RawAnswer] | None:
    if value is None:
        return None
    if isinstance(value, Mapping):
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
            answers.append((text(item, "an answer", where), _offset(offset, where)))
    return answers


def _offset(value: Any, where: str) -> int | None:
    if value is None or value == "":
        return None
    if not re.fullmatch(r"\s*-?\d+([.,]0{1,2})?\s*", str(value)):
        raise InputError(f"{where}: the offset {value!r} is not a whole number")
    return int(re.split("[.,]", str(value))[0])


def _detected(detected: Any, context: str) -> list[RawAnswer]:
    """MRQA's spans: their ends are inclusive, they repeat, and their text is not the slice."""
    if isinstance(detected, Mapping):  # Hugging Face stores them by column.
        spans = [p for s in detected["char_spans"] for p in zip(s["start"], s["end"], strict=True)]
    else:
        spans = [tuple(span) for answer in detected for span in answer["char_spans"]]
    return [(context[start : end + 1], start) for start, end in dict.fromkeys(spans)]


def _impossible(fields: Mapping[str, Any], where: str) -> bool | None:
    if fields.get("label") in _LABELS:
        return bool(fields["label"] == "unanswerable")
    answers = fields.get("answers")
    holders = [fields, *answers] if isinstance(answers, list) else [fields]
    categories = [h.get("answer_category") for h in holders if isinstance(h, Mapping)]
    if "NOT_GIVEN" in categories:  # The Haystack annotation tool's "no answer".
        return True
    flag = fields.get("is_impossible")
    if flag is None or flag == "":
        return None
    if (word := str(flag).strip().lower()) not in _FLAGS:
        raise InputError(f"{where}: is_impossible is {flag!r}; write true or false")
    return _FLAGS[word]
