"""Writing files so that a reader sees all of one or none, and refusing unreadable ones."""

import json
import os
import platform
import shutil
import tarfile
import uuid
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from advqa.core.errors import InputError
from advqa.core.seeding import digest


def cache_dir(*parts: str) -> Path:
    """A folder under `$ADVQA_CACHE`, else under `$XDG_CACHE_HOME/advqa` or `~/.cache/advqa`."""
    base = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "advqa"
    folder = Path(os.environ.get("ADVQA_CACHE") or base).joinpath(*parts).absolute()
    folder.mkdir(parents=True, exist_ok=True)
    return folder


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a temporary name for a file or folder, and rename it to `path` on success.

    An existing file is replaced; an existing folder must be empty.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = temporary_in(path.parent, path.name)
    try:
        yield temporary
        temporary.replace(path)
    finally:
        remove(temporary)


def temporary_in(folder: Path, name: str = "") -> Path:
    """A new hidden name there. What killed processes of this machine left under such names goes."""
    prefix = f".tmp-{digest(platform.node())[:6]}-"
    for left in folder.glob(f"{prefix}*"):
        try:
            os.kill(int(left.name.split("-")[2]), 0)
        except ProcessLookupError:
            with suppress(OSError):  # Another process may be at it too.
                remove(left)
        except PermissionError:
            continue
    return folder / f"{prefix}{os.getpid()}-{uuid.uuid4().hex[:8]}-{name}"


def write_text(path: Path, text: str) -> None:
    with atomic(path) as temporary:
        temporary.write_text(text, encoding="utf-8")


def write_json(path: Path, value: object) -> None:
    write_text(path, json.dumps(value, indent=1, ensure_ascii=False) + "\n")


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
    except json.JSONDecodeError as error:
        cut = error.msg.startswith("Unterminated") or error.pos >= len(error.doc.rstrip())
        raise InputError(
            f"{path} is not valid JSON at line {error.lineno}, column {error.colno}: {error.msg}"
            + ("; the file may be cut short" if cut else "")
        ) from error
    except RecursionError:
        raise InputError(f"{path} is nested deeper than can be read") from None
    except ValueError as error:
        raise InputError(f"{path}: {error}") from error


def read_json(path: Path) -> Any:
    with refusals(path):
        return json.loads(path.read_text(encoding="utf-8-sig"))


def check_format(document: object, newest: int, source: object) -> Mapping[str, Any]:
    """Return a stored document whose `format` this release can read, or refuse it."""
    if not isinstance(document, Mapping) or type(document.get("format")) is not int:
        raise InputError(f'{source}: expected a JSON object with "format": {newest}')
    if not 1 <= document["format"] <= newest:
        raise InputError(
            f"{source} has format {document['format']}, and this advqa reads up to {newest}: "
            "upgrade advqa"
        )
    return document


def read_stored(path: Path, newest: int) -> dict[str, Any]:
    return dict(check_format(read_json(path), newest, path))


def remove(*paths: Path) -> None:
    """Delete these files and folders, where they exist."""
    for path in paths:
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        path.unlink(missing_ok=True)


@contextmanager
def refusing_damage(remade: Path) -> Iterator[None]:
    """Add the remedy to a failure to read what a run stored: to delete `remade`."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{error}. Delete {remade}, and the same command makes it again") from None
