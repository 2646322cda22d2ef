"""Progress bars on standard error. They show on a terminal only, and nest."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    ProgressColumn,
    SpinnerColumn,
    TextColumn,
    TimeElapsedColumn,
    TimeRemainingColumn,
)
from rich.table import Column

console = Console(stderr=True)


@contextmanager
def progress(description: str, total: float | None) -> Iterator[Callable[[float], None]]:
    """Show a bar while the block runs, and yield the function that advances it."""
    name = TextColumn("{task.description}", markup=False)
    with _display(name, BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()) as bar:
        task = bar.add_task(description, total=total)
        yield lambda amount: bar.advance(task, amount)


@contextmanager
def status(text: str) -> Iterator[Callable[[str], None]]:
    """Show a line and the time so far above the block's bars. Yields what rewrites the line."""
    fitted = Column(no_wrap=True, overflow="ellipsis", max_width=max(console.width - 12, 1))
    line = TextColumn("{task.description}", style="bold", markup=False, table_column=fitted)
    with _display(SpinnerColumn(), TimeElapsedColumn(), line) as display:
        task = display.add_task(text, total=None)
        yield lambda new: display.update(task, description=new)


def _display(*columns: ProgressColumn) -> Progress:
    return Progress(
        *columns,
        console=console,
        transient=True,
        redirect_stdout=False,
        refresh_per_second=2,
        disable=not console.is_terminal,
    )
