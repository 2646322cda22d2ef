"""Standard output. Users' text is printed as text: no markup, and no control codes."""

import json
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from contextvars import ContextVar
from typing import Any, TextIO

from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from advqa.workflow.reports.table import Table

Shown = str | Table | Text | RichTable
_results: ContextVar[TextIO] = ContextVar("results")


@contextmanager
def results_only() -> Iterator[None]:
    """Keep standard output for `emit`; whatever libraries print goes to standard error."""
    _results.set(sys.stdout)
    with redirect_stdout(sys.stderr):
        yield


def one_line(text: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f-\x9f]+", " ", text)


def emit_text(text: str) -> None:
    print(text, file=_results.get())


def emit(as_json: bool, result: object, *shown: Shown) -> None:
    """Print the result as JSON, or else the lines and tables."""
    if as_json:
        emit_text(json.dumps(result, indent=1, default=dict))
        return
    console = Console(file=_results.get(), highlight=False)
    if not console.is_terminal:
        console.width = max(console.width, 120)
    for item in shown:
        if isinstance(item, Table):
            console.print(_rich(item))
        elif isinstance(item, RichTable):
            console.print(item)
        else:
            console.print(Text(one_line(item)) if isinstance(item, str) else item, soft_wrap=True)


def pairs(values: Mapping[str, Any]) -> list[str]:
    """One aligned line for each plain value."""
    plain = {k: v for k, v in values.items() if isinstance(v, str | int | float)}
    width = max(map(len, plain), default=0)
    return [f"{k:<{width}}  {f'{v:.2f}' if isinstance(v, float) else v}" for k, v in plain.items()]


def _rich(table: Table) -> RichTable:
    title = Text(one_line(table.title), "bold")
    shown = RichTable(title=title, title_justify="left", box=box.SIMPLE_HEAD, pad_edge=False)
    for name in table.header:
        shown.add_column(Text(one_line(name)), overflow="fold")
    for row in table.rows:
        shown.add_row(*(Text(one_line(cell)) for cell in row))
    return shown
