"""Nested settings dataclasses to and from dotted keys."""

from collections.abc import Iterator, Mapping
from dataclasses import is_dataclass
from typing import Any, TypeVar, get_origin, get_type_hints

from pydantic import TypeAdapter, ValidationError

from advqa.core.errors import InputError, require, unknown
from advqa.core.user_code import name_of

Flat = dict[str, Any]
"""Settings by their dotted keys, such as `train.epochs`."""
T = TypeVar("T")


def flatten(tree: Mapping[str, Any], kind: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Dotted keys, each checked against the dataclass `kind`, with their values."""
    hints = get_type_hints(kind)
    for key, value in tree.items():
        name, dot, rest = str(key).partition(".")
        if name not in hints or (dot and not is_dataclass(hints[name])):
            raise unknown("setting", f"{prefix}{key}", (prefix + known for known in hints))
        if is_dataclass(hints[name]):
            section = {rest: value} if dot else value or {}
            require(isinstance(section, Mapping), f"{prefix}{name} is a section, not one setting")
            yield from flatten(section, hints[name], f"{prefix}{name}.")
        elif get_origin(hints[name]) is tuple and not isinstance(value, list | tuple):
            yield prefix + name, [] if value is None else [with_names(value)]
        else:
            yield prefix + name, with_names(value)


def with_names(value: Any) -> Any:
    """A setting's value, with the name of each function or class in its place."""
    if isinstance(value, Mapping):
        return {with_names(key): item for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map(with_names, value))
    return name_of(value, "a setting") if callable(value) else value


def build(kind: type[T], settings: Flat) -> T:
    """The dataclass, or an `InputError` that names the first setting of a wrong type."""
    tree: dict[str, Any] = {}
    for key, value in settings.items():
        *sections, name = key.split(".")
        node = tree
        for section in sections:
            node = node.setdefault(section, {})
        node[name] = value
    try:
        return TypeAdapter(kind).validate_python(tree)
    except ValidationError as error:
        first = error.errors()[0]
        if isinstance(cause := first.get("ctx", {}).get("error"), InputError):
            raise cause from None
        key = ".".join(map(str, first["loc"]))
        raise InputError(f"the setting {key} is {first['input']!r}: {first['msg']}") from None
