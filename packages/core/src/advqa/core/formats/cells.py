"""Lists in one cell of a sheet: as JSON, or as Python and NumPy print them."""

import ast
import json
import re
import warnings
from typing import Any

from advqa.core.errors import InputError
from advqa.core.formats.source import parse_json

_STRING = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
# NumPy prints `array([48], dtype=int32)` and `np.int64(48)`. The parentheses alone are enough.
_NUMPY = re.compile(
    rf"({_STRING})|,\s*(?:dtype|shape)=(?:\([\d, ]*\)|'[^']*'|\w+)|\b(?:array|list|np\.\w+)(?=\()"
)
# It also parts items by blanks alone, where Python would fuse two strings into one.
_ITEM_END = re.compile(rf"({_STRING}|[\w.\])}}])(\s+(?=[^\s,:\])}}]))?")


def structure(cell: str, name: str, where: str) -> Any:
    """The list or object that a cell holds."""
    try:
        try:
            return parse_json(cell)
        except json.JSONDecodeError:
            return _literal(cell)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError) as error:
        raise InputError(
            f"{where}: cannot read {name} in the cell {cell[:60]!r}, which may be cut short: put "
            "plain text there, or a JSON list"
        ) from error


def _literal(cell: str) -> Any:
    source = _NUMPY.sub(lambda match: match[1] or "", cell.strip())
    source = _ITEM_END.sub(lambda match: match[1] + ("," if match[2] else ""), source)
    with warnings.catch_warnings(action="ignore"):  # Of backslashes that escape nothing.
        tree = ast.parse(source, mode="eval")
    if any(isinstance(node, ast.Constant) and node.value is ... for node in ast.walk(tree)):
        raise ValueError("NumPy left out the middle of a long array")
    return ast.literal_eval(tree)
