"""Progress on standard error: nested bars on a terminal, and elsewhere a line now and then."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import progress as bars
from rich.console import Console
from rich.table import Column

LINE_SECONDS = 60.0
console = Console(stderr=True)


@contextmanager
def progress(description: str, total: float | None) -> Iterator[Callable[[float], None]]:
    """Show a bar while the block runs, and yield the function that advances it."""
    name = bars.TextColumn("{task.description}", markup=False)
    columns = name, bars.BarColumn(), bars.MofNCompleteColumn(), bars.TimeRemainingColumn()
    with _display(*columns) as bar:
        task = bar.add_task(description, total=total)
        shown = time.monotonic()

        def advance(amount: float) -> None:
            nonlocal shown
            bar.advance(task, amount)
            if not console.is_terminal and time.monotonic() - shown >= LINE_SECONDS:
                console.out(_line(bar.tasks[0]), highlight=False)
                shown = time.monotonic()

        yield advance


@contextmanager
def status(text: str) -> Iterator[Callable[[str], None]]:
    """Show a line and the time so far above the block's bars. Yields what rewrites the line."""
    fitted = Column(no_wrap=True, overflow="ellipsis", max_width=max(console.width - 12, 1))
    line = bars.TextColumn("{task.description}", style="bold", markup=False, table_column=fitted)
    with _display(bars.SpinnerColumn(), bars.TimeElapsedColumn(), line) as display:
        task = display.add_task(text, total=None)
        yield lambda new: display.update(task, description=new)


def _line(task: bars.Task) -> str:
    total = f" of {task.total:.0f}" if task.total else ""
    left = f", about {math.ceil(task.time_remaining / 60)} min left" if task.time_remaining else ""
    return f"{task.description}: {task.completed:.0f}{total}{left}"


def _display(*columns: bars.ProgressColumn) -> bars.Progress:
    return bars.Progress(
        *columns,
        console=console,
        transient=True,
        redirect_stdout=False,
        refresh_per_second=2,
        speed_estimate_period=1800,  # Seconds. A step or a trial can take minutes.
        disable=not console.is_terminal,
    )
