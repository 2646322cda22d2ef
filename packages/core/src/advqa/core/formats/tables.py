"""The rows of a file, whether it is JSON, Parquet, a sheet, or a list of questions."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from gzip import GzipFile
from pathlib import Path
from typing import IO, Any

from advqa.core import limits
from advqa.core.errors import InputError, require
from advqa.core.formats.columns import Columns, absent, standard_names
from advqa.core.formats.source import NOT_TEXT, check_size, json_values, open_bytes, parse_json
from advqa.core.load_report import LoadReport

DELIMITERS = ",;\t|"
HEADER_WITHIN = 30  # Rows that a title and notes may take up above the header.
# A line of text may begin with a bracket too, as in "{name} is not filled in".
_JSON = re.compile(r"""\s*(\{\s*(["'}]|\w+\s*:|\Z)|\[\s*([\[{"'\]]|\d+\s*[,\]]|\Z))""")
Rows = Iterator[tuple[str, Any]]
"""Each row after its place in the file."""


class SheetRow(dict[str, Any]):
    """A row whose cells are all text."""


def file_rows(path: Path, columns: Columns, report: LoadReport) -> Rows:
    """The kind of file is told from its content."""
    with open_bytes(path) as stream:
        head = stream.read(4096)
        check_size(path.stat().st_size)
        check_size(stream.seek(limits.MAX_FILE_BYTES + 1) if isinstance(stream, GzipFile) else 0)
        stream.seek(0)
        require(head, "the file is empty")
        require(
            not head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")),
            'it is a workbook or zip archive: save the sheet as "CSV UTF-8", or unpack it',
        )
        if head.startswith(b"PAR1"):
            yield from _parquet_rows(stream)
            return
        require(b"\0" not in head, NOT_TEXT)
        text = io.TextIOWrapper(stream, encoding="utf-8-sig", newline="")
        if _JSON.match(head.decode("utf-8-sig", "ignore")):
            for where, value in json_values(text):
                yield from _json_rows(value, where or "the top-level object")
        else:
            yield from _sheet_rows(list(text), columns, report)


def _json_rows(node: Any, where: str) -> Rows:
    """A list of rows may stand under a key, and Pyserini keys each row by its number."""
    if isinstance(node, dict) and "question" not in node:
        lists = [node[key] for key in ("data", "examples") if isinstance(node.get(key), list)]
        if lists or all(isinstance(row, dict) and "question" in row for row in node.values()):
            node = lists[0] if lists else [{"id": id, **row} for id, row in node.items()]
    if isinstance(node, list):
        for number, item in enumerate(node, 1):
            yield from _json_rows(item, f"record {number}")
    else:
        yield where, {"question": node} if isinstance(node, str) else node


def _parquet_rows(stream: IO[bytes]) -> Rows:
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(stream)
        # Hugging Face stores a column of mixed types as JSON text.
        encoded = [field.name for field in file.schema_arrow if field.type == pyarrow.json_()]
        number = size = 0
        for batch in file.iter_batches(256):
            check_size(size := size + batch.nbytes)
            for row in batch.to_pylist():
                number += 1
                yield f"row {number}", row | {n: parse_json(row[n] or "null") for n in encoded}
    except pyarrow.ArrowException as error:
        raise InputError(f"its Parquet data is damaged or cut short: {error}") from error


def _sheet_rows(lines: list[str], columns: Columns, report: LoadReport) -> Rows:
    csv.field_size_limit(2**31 - 1)
    delimiter, above, header = _header(lines, columns)
    given = [cell.strip().lower() for cell in header if cell.strip()]
    twice = [name for name, count in Counter(given).items() if count > 1]
    require(not twice, f"the header repeats the column {', '.join(twice)}: rename one")
    if above > 0:
        report.note("rows above the header, left out", f"rows 1 to {above}")
    rows = _cells(lines[max(above, 0) :], delimiter, len(header))
    if above >= 0:
        next(rows)
    for number, cells in enumerate(rows, above + 2):
        where, filled = f"row {number}", [cell.strip().lower() for cell in cells if cell.strip()]
        if len(header) == 1:  # A list needs no quotes.
            cells = [delimiter.join(cells).rstrip(delimiter)]
        require(
            not "".join(cells[len(header) :]).strip(),
            f"{where} has {len(cells)} cells under {len(header)} columns: quote cells that hold "
            "the delimiter, and close every quote",
        )
        if (above >= 0 and filled == given) or (len(filled) == 1 and not columns.bare):
            report.note("repeated header or lone cell, left out", where, repair=True)
        elif filled and filled != ["```"]:
            yield where, SheetRow(zip(header, cells + [""] * len(header), strict=False))


def _header(lines: list[str], columns: Columns) -> tuple[str, int, list[str]]:
    """The delimiter, the header's index among the lines (-1 in a plain list), and the header.

    That is the fullest of the rows that name the columns we need, as a title may name one of them.
    """
    top, found, lone, guesses = lines[:HEADER_WITHIN], [], [], []
    for delimiter in DELIMITERS:
        rows = [next(csv.reader(top[at : at + 3], delimiter=delimiter)) for at in range(len(top))]
        for above, cells in enumerate(rows):
            fields = standard_names(columns.rename(dict.fromkeys(cells)))
            given = [cell for cell in cells if cell.strip()]
            known = len(fields.keys() & {"question", "context", "passages", "answers"})
            as_wide = sum(len(row) == len(cells) for row in rows[above:])
            if field := columns.lacking(fields):
                guesses += [(known, len(given) > 1, as_wide, -above, field, cells)] if given else []
            elif len(given) == 1:
                lone += [(delimiter, above, given)] if above < 4 else []
            elif _width(lines[above], delimiter) > 1 or 2 * as_wide > len(rows) or known > 1:
                found.append((len(given), -above, delimiter, cells))
    if found:
        _, above, delimiter, header = max(found, key=lambda row: row[:2])
        return delimiter, -above, header
    fenced = re.search(r'^\s*(\[\s*)?\{\s*"', "".join(lines[:4]), re.MULTILINE)
    require(not fenced, "it has text or a code fence above its JSON: remove that")
    if columns.bare and not _has_columns(lines):
        return max(lone, key=lambda row: row[1], default=(",", -1, ["question"]))
    known, wide, _, _, field, header = max(guesses, default=(0, False, 0, 0, "", []))
    require(known or wide, "it is not JSON, Parquet, or a table with question and context columns")
    raise absent(field, header)


def _cells(lines: list[str], delimiter: str, width: int) -> Iterator[list[str]]:
    """People type stray quotes. Where one would swallow rows, the quotes of its line are text."""
    start = 0
    while start < len(lines):
        rest = (lines[number] for number in range(start, len(lines)))
        reader = csv.reader(rest, delimiter=delimiter, strict=True)
        try:
            cells = next(reader)
        except csv.Error:
            cells = None
        taken = lines[start : start + reader.line_num]
        if cells is None or _are_rows(taken, delimiter, width):
            cells, taken = taken[0].rstrip("\r\n").split(delimiter), taken[:1]
            whole = width == 1 or len(cells) == width == _width(taken[0], delimiter)
            require(whole, f"the line {taken[0][:60]!r} has broken quoting: close or remove it")
        start += len(taken)
        yield cells


def _are_rows(lines: Sequence[str], delimiter: str, width: int) -> bool:
    """Whether lines that quotes join into one row are a row each."""
    if width == 1:  # A message has paragraphs, or only two lines.
        return len(lines) > 2 and all(map(str.strip, lines))
    return len(lines) > 1 and all(_width(lines[at], delimiter) == width for at in (0, -1))


def _has_columns(lines: Sequence[str]) -> bool:
    """Whether most lines have cells, or all have as many commas."""
    top = [
        re.sub('"[^"]*"', "x", line).strip(DELIMITERS + " \r\n") for line in lines[:HEADER_WITHIN]
    ]
    top = [line for line in top if line]
    wide = sum(any(_width(line, mark) > 1 for mark in DELIMITERS) for line in top)
    alike = len(top) > 2 and all(line.count(",") == top[0].count(",") > 0 for line in top)
    return 2 * wide >= len(top) > 1 or alike


def _width(line: str, delimiter: str) -> int:
    """The cells of a line. A comma of prose stands before a blank, or within a number."""
    prose = 0 if delimiter in "\t|" else len(re.findall(rf"{delimiter} |\d{delimiter}\d00", line))
    return line.count(delimiter) + 1 - prose
