"""Getting bytes and JSON values out of a file, within the stated limits."""

import gzip
import json
import tarfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any, cast

from advqa.core import limits
from advqa.core.errors import InputError, require

NOT_TEXT = "it is UTF-16 or binary, not UTF-8 text: save it as UTF-8"
parse_json = partial(json.loads, strict=False, parse_constant=lambda _: None)


@contextmanager
def refusals(path: Path) -> Iterator[None]:
    """Turn whatever goes wrong in reading a file into an `InputError` that names it."""
    try:
        yield
    except UnicodeDecodeError as error:
        raise InputError(
            f"{path} is not UTF-8 text (it has the byte 0x{error.object[error.start]:02x}): save "
            'it as UTF-8, which spreadsheets call "CSV UTF-8"'
        ) from error
    except OSError as error:
        raise InputError(
            f"cannot read {error.filename or path}: {error.strerror or error}"
        ) from error
    except (EOFError, zlib.error, tarfile.TarError) as error:
        raise InputError(f"{path} is damaged or cut short: {error}") from error
    except RecursionError:
        raise InputError(f"{path} is nested deeper than can be read") from None
    except ValueError as error:
        raise InputError(f"{path}: {error}") from error


def check_size(size: int) -> None:
    require(
        size <= limits.MAX_FILE_BYTES,
        f"it holds more than the limit of {limits.MAX_FILE_BYTES / 2**30:g} GiB after "
        "decompression: split it",
    )


def open_bytes(path: Path) -> IO[bytes]:
    """The content, unzipped if it is gzip."""
    with path.open("rb") as raw:
        zipped = raw.read(2) == b"\x1f\x8b"
    return cast(IO[bytes], gzip.open(path) if zipped else path.open("rb"))


def json_values(stream: IO[str]) -> Iterator[tuple[str, Any]]:
    """(place, value) for the one document of a JSON file, or for each line of JSON Lines."""
    lines = ((number, line) for number, line in enumerate(stream, 1) if line.strip())
    for index, (number, line) in enumerate(lines):
        try:
            value = parse_json(line)
        except json.JSONDecodeError as error:
            if index:
                raise _invalid(error, number) from error
            stream.seek(0)  # The first line is no value by itself, so there is one document.
            yield "", json_document(stream.read())
            return
        yield f"line {number}", value


def json_document(text: str) -> Any:
    try:
        return parse_json(text)
    except json.JSONDecodeError as error:
        raise _invalid(error, error.lineno) from error


def _invalid(error: json.JSONDecodeError, line: int) -> InputError:
    cut = error.msg.startswith("Unterminated") or error.pos >= len(error.doc.rstrip())
    hint = "; the file may be cut short" if cut else ""
    return InputError(f"invalid JSON at line {line}, column {error.colno}: {error.msg}{hint}")
