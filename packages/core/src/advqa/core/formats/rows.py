"""A flat row of JSON, Parquet or a sheet, read by the rules of the tool that wrote it."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from advqa.core.errors import InputError, require
from advqa.core.formats import label_studio
from advqa.core.formats.annotations import annotated, marked
from advqa.core.formats.cells import structure
from advqa.core.formats.columns import NAMES, Columns, absent, has_passages, plain, standard_names
from advqa.core.formats.fields import Row, as_text, blank, objects, wrong
from advqa.core.formats.offsets import utf16_units
from advqa.core.formats.records import Record
from advqa.core.formats.squad import is_ours, row_record
from advqa.core.load_report import LoadReport

_VERDICTS = ("accept", "reject", "ignore")
_DOCCANO_SPANS = ("label", "labels", "entities", "annotations")
_HAYSTACK = {"answer_id", "question_id", "text", "context"}
_TRIMMED = (*NAMES["id"], *NAMES["question"], "parent_id", "title", "domain", "language")
_ANSWERS = (*NAMES["answers"], "reference")
_LISTS = (*NAMES["answer_start"], "accepted", "inserted", "changed", "detected_answers")
_FILE_NAME = re.compile(
    r"\s*(https?://\S+|(\S+ ){0,2}\S{1,200}\.(html?|md|txt|pdf|docx?))\s*", re.I
)
_SENTENCE = re.compile(r"[.!?。]\s*$|.{60}", re.DOTALL)


def sheet_record(row: Row, where: str, columns: Columns, report: LoadReport) -> Record:
    """Cells are trimmed, and those that print a list become one, as JSON would have them."""
    fields = standard_names(columns.rename(row))
    context, start = fields.get("context", ""), fields.get("answer_start", "").strip()
    # Merged cells are saved empty, and mean the context above; a slip does not.
    given = columns.bare or context.strip() or has_passages(fields)
    require(given, f"{where} has no context: give every row its own, or give --documents")
    lists = _LISTS + (("spans", "origin") if is_ours(fields) else ())
    trimmed = (*_TRIMMED, *_ANSWERS, *lists, *(("text",) if _is_haystack(fields) else ()))
    named = {plain(header): field for field, header in columns.named.items()}
    typed = {}
    for name, cell in row.items():
        role = named.get(plain(name), plain(name))
        typed[name] = cell = cell.strip() if role in trimmed else cell
        if label_studio.is_row(fields) or not cell.lstrip().startswith(("[", "{")):
            continue
        # An answer may itself be in brackets, as "[1]" is. A list of offsets shows that it is not.
        quoted = cell in context and not start.startswith("[") and (cell != "[]" or start)
        passages = role == "context" and re.fullmatch(r"""(?s)\s*\[\s*["'].*["']\s*\]\s*""", cell)
        if role in lists or passages or (role in _ANSWERS and role != "reference" and not quoted):
            typed[name] = structure(cell, name, where)
    return replace(flat_record(typed, where, columns, report), sheet=True)


def flat_record(row: Row, where: str, columns: Columns, report: LoadReport) -> Record:
    if is_ours(row):
        return row_record(row, where, report)
    columns.saw(row)
    if label_studio.is_row(dict.fromkeys(map(plain, row))):
        return label_studio.flat_record(row, where, columns, report)
    row = columns.rename(_with_metadata(row))
    fields = standard_names(row)
    if field := columns.lacking(fields):
        raise InputError(f"{where}: the {field} is missing; there is {absent(field, row)}")
    if columns.bare and not has_passages(fields) and _names_only(row, fields.get("context")):
        fields["context"] = ""
    if isinstance(name := fields.get("context"), str) and _FILE_NAME.fullmatch(name):
        raise InputError(f"{where}: its context is the name {name!r}, not text: give --documents")
    signs = ("spans" in row) + bool(row.keys() & {"_task_hash", "_view_id"})
    verdict = as_text(row.get("answer")).strip().lower()
    if "answer" in row and signs + (verdict in _VERDICTS) > 1:
        return _prodigy(row, verdict, where, report)
    if _is_haystack(fields):
        return _haystack(fields, where, report)
    record = row_record(fields, where, report)
    if not record.answers and (spans := _doccano_spans(fields)):
        return annotated(record, [marked(record, *s, None, utf16_units, report) for s in spans])
    return record


def _names_only(row: Row, context: Any) -> bool:
    """In a log, `document` often holds a file's name or a title, and `text` anything at all."""
    if not isinstance(context, str):
        return context is None
    loose = not {"context", "contexts", "passage", "paragraph"} & set(map(plain, row))
    return bool(
        blank(context) or _FILE_NAME.fullmatch(context) or (loose and not _SENTENCE.search(context))
    )


def _is_haystack(fields: Row) -> bool:
    return "answers" not in fields and fields.keys() >= _HAYSTACK


def _with_metadata(row: Row) -> Row:
    """Prodigy and some versions of doccano keep an imported question apart from the text."""
    holders = [row[key] for key in ("meta", "metadata") if isinstance(row.get(key), Mapping)]
    found = {key: value for holder in holders for key, value in holder.items() if key == "question"}
    if isinstance(row.get("data"), str):
        found["context"] = row["data"]
    present = standard_names(row) if found else row
    return {**row, **{name: value for name, value in found.items() if name not in present}}


def _prodigy(row: Row, verdict: str, where: str, report: LoadReport) -> Record:
    """`answer` is the annotator's verdict on the task. Only an accepted one is labelled."""
    task = row_record({key: value for key, value in row.items() if key != "answer"}, where, report)
    if verdict not in _VERDICTS:
        raise wrong(row["answer"], "Prodigy's answer", where, "accept, reject or ignore")
    if verdict != "accept":
        return annotated(replace(task, answers=None), None)
    spans = [
        marked(task, span.get("start"), span.get("end"), span.get("text"), len, report)
        for span in objects(row.get("spans") or (), "spans", where)
        if span.get("answer", "accept") == "accept"
    ]
    return annotated(task, spans if "spans" in row else task.answers or [])


def _haystack(fields: Row, where: str, report: LoadReport) -> Record:
    """The annotation tool's table has a row for each answer, and calls that `text`."""
    task = row_record({**fields, "answers": fields["text"]}, where, report)
    if task.impossible:
        return annotated(task, [])
    task.answers = [answer for answer in task.answers or () if not blank(answer[0])]
    return annotated(task, task.answers or None)


def _doccano_spans(fields: Row) -> list[tuple[Any, Any]]:
    """It does not say whether anybody saw a text without spans, so that stays unlabelled."""
    spans = []
    for name in _DOCCANO_SPANS:
        for item in fields[name] if isinstance(fields.get(name), list) else ():
            if isinstance(item, Mapping) and "start_offset" in item:
                spans.append((item["start_offset"], item.get("end_offset")))
            elif isinstance(item, list) and len(item) == 3:
                spans.append((item[0], item[1]))
    return spans
