"""Loading what a user names as `module:name`. Never call it on a name that data supplied."""

import inspect
import pkgutil
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from advqa.core.errors import InputError
from advqa.core.seeding import digest, file_digest


def load_named(name: str, what: str) -> Any:
    """The current folder is searched after what is installed. `what` names the setting."""
    if (folder := str(Path.cwd())) not in sys.path:
        sys.path.append(folder)
    try:
        return pkgutil.resolve_name(name)
    except Exception as error:  # Importing runs the user's code, which may raise anything.
        raise InputError(
            f"cannot import {what} ({type(error).__name__}: {error}): write module:name, with the "
            "module installed or in the current folder"
        ) from error


def code_digest(name: str) -> str:
    """Of the source of the module that `module:name` is in, and of the module that defines it."""
    sources = []
    for part in (name.partition(":")[0], name):
        with suppress(OSError, TypeError):  # Compiled code has no source.
            found = load_named(part, name)
            sources.append(file_digest(Path(inspect.getfile(inspect.getmodule(found) or found))))
    return digest(sources)
