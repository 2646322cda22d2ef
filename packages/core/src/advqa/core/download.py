"""Downloads that are verified before they take their place."""

import hashlib
from collections.abc import Callable
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from advqa.core.errors import InputError, require
from advqa.core.formats.source import check_size
from advqa.core.progress import progress
from advqa.core.storage import atomic

TIMEOUT_SECONDS = 60


def download(
    url: str,
    destination: Path,
    *,
    sha256: str | None = None,
    md5: str | None = None,
    check: Callable[[Path], object] | None = None,
) -> Path:
    """Fetch `url` unless `destination` exists. `check` may refuse the file by raising."""
    if destination.exists():
        return destination
    with atomic(destination) as temporary:
        try:
            with urlopen(url, timeout=TIMEOUT_SECONDS) as response, temporary.open("wb") as file:
                size = int(response.headers.get("Content-Length", 0))
                with progress(f"Fetching {destination.name}", size or None) as advance:
                    while chunk := response.read(2**20):
                        advance(file.write(chunk))
                        check_size(file.tell())
                require(file.tell() >= size, f"it ended after {file.tell()} of {size} bytes")
        except (OSError, HTTPException, ValueError) as error:
            raise InputError(f"cannot fetch {url}: {error}") from error
        verify(temporary, url, sha256=sha256, md5=md5)
        if check:
            check(temporary)
    return destination


def verify(path: Path, source: str, *, sha256: str | None = None, md5: str | None = None) -> None:
    for algorithm, expected in (("sha256", sha256), ("md5", md5)):
        if expected:
            with path.open("rb") as file:
                found = hashlib.file_digest(file, algorithm).hexdigest()
            require(
                found == expected,
                f"{source} has the {algorithm} checksum {found}, not {expected}; it was not kept",
            )
