"""Spreadsheets saved as CSV or TSV, and Parquet."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import IO, NoReturn

from advqa.core.errors import InputError, require
from advqa.core.example import Example
from advqa.core.formats import label_studio
from advqa.core.formats.cells import structure
from advqa.core.formats.columns import NAMES, Columns, absent, plain, standard_names
from advqa.core.formats.fields import Row
from advqa.core.formats.passages import gold_field, has_passages
from advqa.core.formats.records import Record
from advqa.core.formats.rows import flat_record, is_haystack, lacking
from advqa.core.formats.source import check_size, json_document
from advqa.core.formats.squad import is_ours
from advqa.core.load_report import LoadReport

DELIMITERS = ",;\t|"
HEADER_WITHIN = 30  # Rows that a title and notes may take up above the header.
_TRIMMED = (*NAMES["id"], *NAMES["question"], "title", "domain", "language")
_LISTS = (*NAMES["answer_start"], "accepted", "inserted", "changed", "detected_answers")


def parquet_records(stream: IO[bytes], columns: Columns, report: LoadReport) -> Iterator[Record]:
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(stream)
        groups = range(file.metadata.num_row_groups)
        check_size(sum(file.metadata.row_group(group).total_byte_size for group in groups))
        # Hugging Face stores a column of mixed types as JSON text.
        kinds = {f.name: getattr(f.type, "extension_name", "") for f in file.schema_arrow}
        encoded = [name for name, kind in kinds.items() if kind == "arrow.json"]
        number = size = 0
        for batch in file.iter_batches(256):
            check_size(size := size + batch.nbytes)
            for row in batch.to_pylist():
                number += 1
                row |= {name: json_document(row[name] or "null") for name in encoded}
                yield flat_record(row, f"row {number}", columns, report)
    except pyarrow.ArrowException as error:
        raise InputError(f"its Parquet data is damaged or cut short: {error}") from error


def sheet_records(content: str, columns: Columns, report: LoadReport) -> Iterator[Record]:
    found = find_header(content, columns, report, lambda fields: not lacking(fields))
    delimiter, above, header = found or _refuse_headless(content, columns)
    rows = csv.reader(io.StringIO(content, newline=""), delimiter=delimiter, strict=True)
    bare: list[str] = []
    try:
        for number, cells in islice(enumerate(rows, 1), above + 1, None):
            where = f"row {number}"
            if not (row := _row(header, cells, where, report)):
                continue
            fields = standard_names(columns.rename(row))
            if not (fields.get("context", "").strip() or has_passages(fields)):
                bare.append(where)
                continue
            record = flat_record(_typed(row, fields, columns, where), where, columns, report)
            record.sheet = True
            yield record
    except csv.Error as error:
        raise InputError(f"line {rows.line_num} has broken quoting: {error}") from error
    if bare:  # Merged cells are saved so, and mean the context above; a slip does not.
        others = f" ({len(bare):,} rows in all, such as {', '.join(bare[1:10])})" * (len(bare) > 1)
        raise InputError(f"{bare[0]} has no context{others}: give every row its own, or delete it")


def check_some_answer_found(examples: Sequence[Example]) -> None:
    """A sheet whose answers are all missing from their contexts has another column there."""
    answerable = [example for example in examples if example.gold_texts]
    if answerable and not any(example.answers or example.passages for example in answerable):
        first = answerable[0]
        raise InputError(
            f"no answer is in its context (such as {first.gold_texts[0][:40]!r} in "
            f"{first.context[:60]!r}): the context must be the passage's own text, and the answer "
            "a part of it; --column context=HEADER and --column answer=HEADER name other columns"
        )


def find_header(
    content: str, columns: Columns, report: LoadReport, is_header: Callable[[Row], bool]
) -> tuple[str, int, list[str]] | None:
    """The delimiter, the number of rows above the header, and the header.

    Of the rows whose fields `is_header` accepts, that is the highest, and then the widest.
    """
    csv.field_size_limit(2**31 - 1)
    found = [
        (delimiter, above, cells)
        for delimiter, rows in _top_rows(content).items()
        for above, cells in enumerate(rows)
        if is_header(header_fields(cells, columns))
    ]
    if not found:
        return None
    delimiter, above, header = min(found, key=lambda row: (row[1], -len(row[2])))
    given = [cell.strip().lower() for cell in header if cell.strip()]
    twice = sorted({name for name in given if given.count(name) > 1})
    require(not twice, f"the header repeats the column {', '.join(twice)}: rename one")
    if above:
        report.note("rows above the header, left out", f"rows 1 to {above}")
    return delimiter, above, header


def header_fields(cells: list[str], columns: Columns) -> Row:
    return standard_names(columns.rename(dict.fromkeys(cells)))


def _top_rows(content: str) -> dict[str, list[list[str]]]:
    """As each delimiter would cut them."""
    top = content[: 2**20]
    return {
        mark: list(islice(csv.reader(io.StringIO(top, newline=""), delimiter=mark), HEADER_WITHIN))
        for mark in DELIMITERS
    }


def _refuse_headless(content: str, columns: Columns) -> NoReturn:
    """Say what the row that is most like a header lacks."""
    guesses = []
    for rows in _top_rows(content).values():
        for above, cells in enumerate(rows):
            names, given = header_fields(cells, columns), sum(bool(c.strip()) for c in cells)
            known = len(names.keys() & {"question", "context", "passages", "answers"})
            if (field := lacking(names)) and (known or given > 1):
                as_wide = sum(len(row) == len(cells) for row in rows[above:])
                guesses.append(((known, as_wide, -above, given), field, cells))
    require(
        not re.match(r"(.*\n){1,3}\s*(\[\s*)?\{\s*\"", content),
        "it has text or a code fence above its JSON: remove that",
    )
    if not guesses:
        raise InputError("it is not JSON, Parquet, or a table with question and context columns")
    raise absent(*max(guesses)[1:])


def _row(header: list[str], cells: list[str], where: str, report: LoadReport) -> Row | None:
    filled = [cell for cell in cells if cell.strip()]
    if not filled:
        return None
    if cells == header or len(filled) == 1:
        report.note("repeated header or lone cell, left out", where, repair=True)
        return None
    require(
        not "".join(cells[len(header) :]).strip(),
        f"{where} has {len(cells)} cells under {len(header)} columns: quote cells that hold the "
        "delimiter",
    )
    return dict(zip(header, cells + [""] * len(header), strict=False))


def _typed(row: Row, fields: Row, columns: Columns, where: str) -> Row:
    """The row as JSON would have it: trimmed, and with lists for the cells that print one."""
    context, start = fields.get("context", ""), fields.get("answer_start", "").strip()
    retrieved = has_passages(fields) or "contexts" in fields
    gold = gold_field(fields) if retrieved else "answers"
    answers = NAMES.get(gold, (gold,))
    lists = _LISTS + (("spans", "origin") if is_ours(fields) else ())
    named = {plain(header): field for field, header in columns.named.items()}
    roles = {name: named.get(plain(name), plain(name)) for name in row}
    trimmed = (*_TRIMMED, *answers, *lists, *(("text",) if is_haystack(fields) else ()))
    typed = {name: cell.strip() if roles[name] in trimmed else cell for name, cell in row.items()}
    for name, cell in typed.items():
        if label_studio.is_row(fields) or not cell.startswith(("[", "{")):
            continue
        # An answer may itself be in brackets, as "[1]" is. A list of offsets shows that it is not.
        quoted = cell in context and not start.startswith("[") and (cell != "[]" or start)
        if roles[name] in lists or (roles[name] in answers and not quoted):
            typed[name] = structure(cell, name, where)
    return typed
