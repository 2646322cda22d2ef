"""The user's code, by its `module:name`. Never load a name that data supplied.

Settings, policies and journals hold names alone. An object that is given in place of one gets a
name from `name_of`, by which `load_named` finds it for as long as the process lasts.
"""

import inspect
import pkgutil
import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import CodeType, FunctionType, MethodType
from typing import Any

from advqa.core.errors import InputError, require
from advqa.core.seeding import digest, file_digest

GIVEN: dict[str, tuple[str, Any]] = {}
"""By name, each object that cannot be imported, after its description."""


def name_of(code: Any, what: str) -> str:
    """A name as it is, or the name of a function, a class or a callable object.

    What cannot be imported, as a notebook's function, is named after its code and the values that
    it uses. It has the same name in a new process, and another once it is edited.
    """
    if isinstance(code, str):
        return code
    require(callable(code), f"{what} must be a name or a function, not {code!r:.60}")
    if name := _importable(code):
        return name
    kind, description = code if hasattr(code, "__name__") else type(code), _described(code, {}, ())
    lasting = digest(re.sub(r" at 0x[0-9a-f]+", "", description))[:8]
    name = f"{kind.__module__}:{kind.__name__.strip('<>')}_{lasting}"
    while GIVEN.get(name, [description])[0] != description:  # They differ in an address alone.
        name += "_"
    GIVEN[name] = description, code
    return name


def load_named(name: str, what: str) -> Any:
    """The current folder is searched after what is installed. `what` names the setting."""
    if name in GIVEN:
        return GIVEN[name][1]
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
    for part in () if name in GIVEN else (name.partition(":")[0], name):
        with suppress(OSError, TypeError):  # Compiled code has no source.
            found = load_named(part, name)
            sources.append(file_digest(Path(inspect.getfile(inspect.getmodule(found) or found))))
    return digest(sources)


def _importable(code: Any) -> str:
    """Its name, if another process would find it by that."""
    module, name = getattr(code, "__module__", ""), getattr(code, "__name__", "")
    found = module != "__main__" and getattr(sys.modules.get(module), name, None) is code
    return f"{module}:{name}" if found else ""


def _described(value: Any, scope: Mapping[str, Any], within: tuple[int, ...]) -> str:
    """Code by its instructions and by what it takes from `scope`, and data by its `repr`."""
    if id(value) in within:
        return ""
    if isinstance(value, set | frozenset):  # Each process has its own order.
        return repr(sorted(map(repr, value)))
    if isinstance(value, CodeType):
        parts = [value.co_code, value.co_names, *value.co_consts, *map(scope.get, value.co_names)]
    elif not callable(value) or _importable(value):
        return repr(value)
    elif isinstance(value, FunctionType):
        scope, enclosed = value.__globals__, inspect.getclosurevars(value).nonlocals.values()
        parts = [value.__code__, value.__defaults__, value.__kwdefaults__, vars(value), *enclosed]
    elif isinstance(value, partial):
        parts = [value.func, *value.args, value.keywords]
    elif isinstance(value, MethodType):
        parts = [value.__func__, value.__self__, getattr(value.__self__, "__dict__", None)]
    else:
        parts = [type(value), *getattr(value, "__dict__", {"": repr(value)}).values()]
    return " ".join(_described(part, scope, (*within, id(value))) for part in parts)
