"""Getting bytes and JSON values out of a file, within the stated limits."""

import gzip
import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import IO, Any, cast

from advqa.core import limits
from advqa.core.errors import require

NOT_TEXT = "it is UTF-16 or binary, not UTF-8 text: save it as UTF-8"
parse_json = partial(json.loads, strict=False, parse_constant=lambda _: None)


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
                error.lineno = number
                raise
            stream.seek(0)  # The first line is no value by itself, so there is one document.
            yield "", parse_json(stream.read())
            return
        yield f"line {number}", value
