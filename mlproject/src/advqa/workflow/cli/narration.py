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


class Printer(logging.Handler):
    """Prints every message as it comes."""

    def emit(self, record: logging.LogRecord) -> None:
        _say(record.getMessage(), record.levelno)


class Narrator(logging.Handler):
    """Prints what precedes the first stage, then the stages and each kind of warning once.

    The run's log gets it all.

    Attributes:
        said: The messages that the user has seen.
        links: Lines with MLflow's pages and the log.
    """

    def __init__(self, show: Callable[[str], None], verbose: bool) -> None:
        super().__init__()
        self.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
        self.said: set[str] = set()
        self.links: list[str] = []
        self._show, self._verbose = show, verbose
        self._log: Path | None = None
        self._unwritten: list[str] = []
        self._warned: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        message, folder = record.getMessage(), getattr(record, "stage_of", None)
        if folder and self._log != folder / LOG:
            self._log = folder / LOG
            self.links.append(f"Log: {self._log}")
        self._write(record)
        if hasattr(record, "link"):
            self.links.append(message)
        elif folder:
            self._show(message)
            if self._verbose or not console.is_interactive:
                _say(message)
        elif self._verbose or (message not in self.said and self._is_news(record)):
            self.said.add(message)
            _say(message, record.levelno)

    def _is_news(self, record: logging.LogRecord) -> bool:
        """Warnings are of one kind if they differ only in their numbers."""
        kind = re.sub(r"\d+", "", record.getMessage())
        if not self._log:
            return True
        if record.levelno < logging.WARNING or kind in self._warned:
            return False
        self._warned.add(kind)
        return True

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
    before = logger.handlers
    try:
        with status("Reading the data, and fetching or loading the model") as show:
            narrator = Narrator(show, verbose)
            logger.handlers = [narrator]
            yield narrator
    finally:
        logger.handlers = before
    for line in narrator.links if as_json else ():
        _say(line)


def _say(text: str, level: int = logging.INFO) -> None:
    prefix, style = ("warning: ", "yellow") if level >= logging.WARNING else ("", "dim")
    console.print(Text(prefix + one_line(text), style), soft_wrap=True)
