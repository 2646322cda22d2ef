"""What a command says on standard error while it works.

Two marks on a log record matter here: `stage_of`, the folder of a run that begins a stage, and
`link`, for an address that belongs at the end.
"""

import logging
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from rich.text import Text

from advqa.core.progress import console, status
from advqa.workflow.cli.output import one_line

LOG = "advqa.log"
MOST_WARNINGS = 5


class Printer(logging.Handler):
    """Prints every message as it comes."""

    def emit(self, record: logging.LogRecord) -> None:
        _say(_text(record), record.levelno)


class Narrator(logging.Handler):
    """Prints what precedes the first stage, then only the stages. The run's log gets it all.

    Attributes:
        said: The messages that the user has seen.
        links: Lines with MLflow's pages and the log.
    """

    def __init__(self, show: Callable[[str], None], verbose: bool) -> None:
        super().__init__()
        self.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
        self.said: set[str] = set()
        self.links: list[str] = []
        self._show, self._verbose, self._stage = show, verbose, ""
        self._log: Path | None = None
        self._unwritten: list[str] = []
        self._held: dict[str, list[logging.LogRecord]] = {}

    def emit(self, record: logging.LogRecord) -> None:
        message, folder = record.getMessage(), getattr(record, "stage_of", None)
        if folder and self._log != folder / LOG:
            self._log = folder / LOG
            self.links.append(f"Log: {self._log}")
        self._write(record)
        if hasattr(record, "link"):
            self.links.append(message)
        elif folder:
            self._stage = message
            self._show(message)
            if self._verbose or not console.is_interactive:
                _say(message)
        elif self._verbose or not (self._log or message in self.said):
            self.said.add(message)
            _say(_text(record), record.levelno)
        elif record.levelno >= logging.WARNING and message not in self.said:
            self._held.setdefault(re.sub(r"\d+", "", message), []).append(record)
            self._show(f"{self._stage} ({_text(record)})")

    def sum_up(self) -> None:
        """Print the first of each kind of warning that came during the stages."""
        kinds = list(self._held.values())
        for first, *_ in kinds[:MOST_WARNINGS]:
            self.said.add(first.getMessage())
            _say(_text(first), first.levelno)
        if rest := sum(r.getMessage() not in self.said for kind in kinds for r in kind):
            _say(f"warning: the log has {rest:,} more: {self._log}", logging.WARNING)

    def _write(self, record: logging.LogRecord) -> None:
        """Nothing is written before a stage begins, so that a refused run leaves no file."""
        self._unwritten.append(one_line(self.format(record)) + "\n")
        if self._log:
            with self._log.open("a", encoding="utf-8", errors="backslashreplace") as file:
                file.writelines(self._unwritten)
            self._unwritten.clear()


@contextmanager
def narrated(verbose: bool, as_json: bool) -> Iterator[Narrator]:
    """Run the block under one display. With `as_json` no ending follows, so the links come here."""
    # transformers would draw a bar of its own for each model that it loads or saves.
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    logger = logging.getLogger("advqa")
    before, narrator = logger.handlers, None
    try:
        with status("Reading the data, and fetching or loading the model") as show:
            narrator = Narrator(show, verbose)
            logger.handlers = [narrator]
            yield narrator
    finally:
        logger.handlers = before
        if narrator:
            narrator.sum_up()
    for line in narrator.links if as_json else ():
        _say(line)


def _text(record: logging.LogRecord) -> str:
    text = one_line(record.getMessage())
    return f"warning: {text}" if record.levelno >= logging.WARNING else text


def _say(text: str, level: int = logging.INFO) -> None:
    style = "yellow" if level >= logging.WARNING else "dim"
    console.print(Text(one_line(text), style), soft_wrap=True)
