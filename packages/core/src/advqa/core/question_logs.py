"""Files of unlabelled questions, which unlike other data may come without passages."""

import csv
import io
import logging
import zlib
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import IO, Any

from advqa.core import Example
from advqa.core.catalogue import load_data
from advqa.core.errors import InputError, require
from advqa.core.formats.columns import NAMES, REFERENCES, Columns, standard_names
from advqa.core.formats.fields import Row, blank, wrong
from advqa.core.formats.source import json_values, open_bytes
from advqa.core.formats.squad import row_record
from advqa.core.formats.tables import find_header, header_fields
from advqa.core.limits import MAX_QUESTION_CHARS
from advqa.core.load_report import LoadReport
from advqa.core.seeding import digest

log = logging.getLogger(__name__)
TABLES = (".jsonl", ".json", ".csv", ".tsv", ".parquet")
_TEXT = ("question", "context", "passages", "title", "language", "passage_id")
_LABELS = (*NAMES["answers"], *REFERENCES, "accepted")
_IGNORED = "label, ignored: the teacher labels these questions"
_VARIANT = "attacked variant, left out"


def is_table(location: str) -> bool:
    return location.lower().removesuffix(".gz").endswith(TABLES)


def read_questions(
    location: str, *, strict: bool = False, columns: Mapping[str, str] | None = None
) -> list[Example]:
    """The distinct questions, without labels. One that has no passage gets an empty context.

    A file that is no table or JSON is a list, with one question a line.
    """
    path, report = Path(location).expanduser(), LoadReport(location, strict)
    try:
        rows = _flat_rows(path, Columns(columns), report) if path.is_file() else []
        found = [_from_row(row, where, report) for where, row in rows]
    except UnicodeError as error:
        raise InputError(
            f"{location} is not UTF-8 text: save questions as UTF-8 text or CSV, and documents as "
            "text, Markdown or HTML in a folder"
        ) from error
    except (ValueError, EOFError, OSError, csv.Error, zlib.error) as error:
        raise InputError(f"{location}: {error}") from error
    if not rows:
        loaded = load_data(location, strict=strict, columns=columns).examples
        found = [_from_example(example, report) for example in loaded]
    questions: dict[str, Example] = {}
    for example in filter(None, found):
        if questions.setdefault(example.id, example) is not example:
            report.note("repeated question, taken once", f"{example.question!r:.40}")
    for line in report.lines():
        log.warning("%s", line)
    require(questions, f"{location} has no questions")
    return list(questions.values())


def _flat_rows(path: Path, columns: Columns, report: LoadReport) -> list[tuple[str, Row]]:
    """Each row with its place. Empty for any other layout, such as nested SQuAD."""
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    with open_bytes(path) as stream:
        text = io.TextIOWrapper(stream, encoding="utf-8-sig", newline="")
        values: list[tuple[str, Any]]
        if suffix == ".parquet":
            import pyarrow.parquet

            values = _numbered("row", pyarrow.parquet.read_table(stream).to_pylist())
        elif suffix in (".json", ".jsonl"):
            values = list(_json_items(text))
        elif suffix in (".csv", ".tsv"):
            values = _sheet_rows(list(text), columns, report)
        else:
            values = _list_items(text, columns, report)
    rows: list[tuple[str, Row]] = []
    for where, value in values:
        row = {"question": value} if isinstance(value, str) else value
        fields = standard_names(columns.rename(row)) if isinstance(row, Mapping) else {}
        if "question" in fields:
            rows.append((where, fields))
        elif rows:
            raise wrong(None, "the question", where, "text")
        else:
            break
    return rows


def _numbered(noun: str, items: Any) -> list[tuple[str, Any]]:
    return [(f"{noun} {number}", item) for number, item in enumerate(items, 1)]


def _json_items(text: IO[str]) -> Iterator[tuple[str, Any]]:
    for where, value in json_values(text):
        yield from _numbered("record", value) if isinstance(value, list) else [(where, value)]


def _list_items(text: IO[str], columns: Columns, report: LoadReport) -> list[tuple[str, Any]]:
    """One question a line, unless the lines are JSON, or a sheet that was saved as text."""
    lines = list(text)
    items = [(where, line) for where, line in _numbered("line", lines) if line.strip()]
    if any("\0" in line for line in lines):
        raise UnicodeError
    require(items, "it has no questions")
    if items[0][1].lstrip().startswith(("{", '["')):
        text.seek(0)
        return list(_json_items(text))
    is_sheet = "\t" in lines[0] and "question" in header_fields(lines[0].split("\t"), columns)
    return _sheet_rows(lines, columns, report) if is_sheet else items


def _sheet_rows(lines: list[str], columns: Columns, report: LoadReport) -> list[tuple[str, Any]]:
    found = find_header("".join(lines), columns, report, lambda fields: "question" in fields)
    if not found:
        return []
    delimiter, above, header = found
    rows = []
    for number, cells in islice(enumerate(_cells(lines, delimiter), 1), above + 1, None):
        if len(header) == 1:  # A list under a header needs no quotes.
            cells = [delimiter.join(cells)]
        require(
            not "".join(cells[len(header) :]).strip(),
            f"row {number} has more cells than the header: quote those with a delimiter",
        )
        if "".join(cells).strip():
            row = dict(zip(header, cells + [""] * len(header), strict=False))
            rows.append((f"row {number}", row))
    return rows


def _cells(lines: list[str], delimiter: str) -> Iterator[list[str]]:
    """People type stray quotes. Those are refused only where they would swallow further rows."""
    reader, start = csv.reader(lines, delimiter=delimiter), 0
    for cells in reader:
        if reader.line_num > start + 1:
            try:
                next(csv.reader(lines[start : reader.line_num], delimiter=delimiter, strict=True))
            except csv.Error:
                raise InputError(f"line {start + 1} opens a quote that is not closed") from None
        start = reader.line_num
        yield cells


def _from_row(fields: Row, where: str, report: LoadReport) -> Example | None:
    if not blank(fields.get("parent_id")):
        report.note(_VARIANT, where)
        return None
    given = {name: fields[name] for name in _TEXT if not blank(fields.get(name))}
    record = row_record({"question": "", "context": ""} | given, where, report)
    if not 0 < len(record.question.strip()) <= MAX_QUESTION_CHARS:
        report.note("empty or overlong question, left out", where, repair=True)
        return None
    labels = [fields.get(name) for name in _LABELS]
    if any(label.get("text") if isinstance(label, Mapping) else label for label in labels):
        report.note(_IGNORED, where)
    return _question(record.question, record.context, passages=record.passages, **record.extra)


def _from_example(example: Example, report: LoadReport) -> Example | None:
    if example.parent_id:
        report.note(_VARIANT, f"question {example.id!r}")
        return None
    if example.labelled:
        report.note(_IGNORED, f"question {example.id!r}")
    kept = {
        name: getattr(example, name) for name in ("passages", "title", "language", "passage_id")
    }
    return _question(example.question, example.context, **kept)


def _question(question: str, context: str, **metadata: Any) -> Example:
    question = " ".join(question.split())
    return Example(digest(question, context), question, context, labelled=False, **metadata)
