"""Spreadsheets saved as CSV or TSV, and Parquet."""

import ast
import csv
import io
import json
from collections.abc import Iterator
from itertools import islice
from typing import IO, Any

from advqa.core.errors import InputError, require
from advqa.core.formats.records import Record
from advqa.core.formats.source import check_size
from advqa.core.formats.squad import row_record, standard_names
from advqa.core.load_report import LoadReport

DELIMITERS = ",;\t|"
HEADER_WITHIN = 30  # Rows that a title and notes may take up above the header.


def parquet_records(stream: IO[bytes]) -> Iterator[Record]:
    import pyarrow.parquet

    file = pyarrow.parquet.ParquetFile(stream)
    groups = range(file.metadata.num_row_groups)
    check_size(sum(file.metadata.row_group(group).total_byte_size for group in groups))
    number = size = 0
    for batch in file.iter_batches(256):
        check_size(size := size + batch.nbytes)
        for row in batch.to_pylist():
            number += 1
            yield row_record(row, f"row {number}")


def sheet_records(content: str, report: LoadReport) -> Iterator[Record]:
    csv.field_size_limit(2**31 - 1)
    delimiter, above, header = _find_header(content)
    if above:
        report.note("rows above the header, left out", f"rows 1 to {above}")
    rows = csv.reader(io.StringIO(content, newline=""), delimiter=delimiter, strict=True)
    try:
        for number, cells in islice(enumerate(rows, 1), above + 1, None):
            if record := _row(header, cells, f"row {number}", report):
                yield record
    except csv.Error as error:
        raise InputError(f"line {rows.line_num} has broken quoting: {error}") from error


def _find_header(content: str) -> tuple[str, int, list[str]]:
    """The delimiter, the number of rows above the header, and the header."""
    partial: list[str] = []
    for delimiter in DELIMITERS:
        rows = csv.reader(io.StringIO(content[: 2**20], newline=""), delimiter=delimiter)
        for above, cells in enumerate(islice(rows, HEADER_WITHIN)):
            names = standard_names(dict.fromkeys(cells))
            if "question" in names and "context" in names:
                given = [cell.strip().lower() for cell in cells if cell.strip()]
                twice = sorted({name for name in given if given.count(name) > 1})
                require(not twice, f"the header repeats the column {', '.join(twice)}: rename one")
                return delimiter, above, cells
            if not partial and names.keys() & {"question", "context", "answers"}:
                partial = cells
    if partial:
        missing = "context" if "question" in standard_names(dict.fromkeys(partial)) else "question"
        raise InputError(f"no {missing} column; the header has {', '.join(partial)[:200]}")
    raise InputError("it is not JSON, Parquet, or a table with question and context columns")


def _row(header: list[str], cells: list[str], where: str, report: LoadReport) -> Record | None:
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
    padded = cells + [""] * len(header)
    fields = standard_names(dict(zip(header, padded, strict=False)))
    require(fields["context"].strip(), f"{where} has no context: repeat it in every row")
    for name in fields.keys() & {"id", "question", "answers", "title", "domain", "language"}:
        fields[name] = fields[name].strip()
    for name in fields.keys() & {"answers", "answer_start", "accepted", "inserted", "changed"}:
        fields[name] = _structured(fields[name], fields["context"], where)
    return row_record(fields, where)


def _structured(cell: str, context: str, where: str) -> Any:
    """Data frames and annotation tools save a list of answers as JSON or as a Python literal."""
    if not cell.startswith(("[", "{")) or cell in context:
        return cell
    try:
        return json.loads(cell) if cell.lstrip("[{ ").startswith('"') else ast.literal_eval(cell)
    except (ValueError, SyntaxError) as error:
        raise InputError(
            f"{where}: cannot read the cell {cell[:60]!r}: put the answer's text there, or JSON"
        ) from error
