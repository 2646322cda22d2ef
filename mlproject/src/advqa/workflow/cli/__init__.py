"""The `advqa` command. Commands import what they need when they run, so `--help` is quick."""

import logging
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import nullcontext
from importlib.metadata import version
from threading import current_thread, main_thread
from typing import Annotated

import typer

from advqa.core.errors import InputError
from advqa.core.progress import console
from advqa.workflow.cli import answering, attacking, comparing, data, deploying, hardening
from advqa.workflow.cli.narration import Printer
from advqa.workflow.cli.output import emit, one_line, results_only

# These take several values, either after one flag or with the flag repeated.
_DATA = ("--train", "--test", "--target", "--data", "--adapt")
LISTS = (*_DATA, "--adversary", "--column", "--defences")

app = typer.Typer(
    help="Audit extractive question-answering models, and harden them against misleading text.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for group in (hardening, attacking, answering, comparing, deploying):
    app.add_typer(group.app)
app.add_typer(data.app, name="data")


def _show_version(asked: bool) -> None:
    if asked:
        emit(False, None, f"advqa {version('advqa')}")
        raise typer.Exit


@app.callback()
def _root(
    _: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_show_version)
    ] = False,
) -> None:
    """Typer takes the options that come before any command from here."""


def main(arguments: Sequence[str] | None = None) -> int:
    """Returns 0, 1 for a failed gate or a refused promotion, or 2 for a user's mistake."""
    _quieten_libraries()
    if current_thread() is main_thread():  # A CI runner ends a job so: clean up as after Ctrl-C.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
    logger = logging.getLogger("advqa")
    logger.handlers, logger.propagate = [Printer()], False
    logger.setLevel(logging.INFO)
    given = _spread(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    try:
        with nullcontext() if "--help" in given else results_only():
            return int(app(given, prog_name="advqa", standalone_mode=False) or 0)
    except typer.TyperException as error:
        message = error.format_message()
    except (InputError, OSError) as error:
        message = str(error)
    if message:
        print(f"error: {one_line(message)}", file=sys.stderr)
    return 2


def _quieten_libraries() -> None:
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    # Saving any model imports DeepSpeed, if it is installed, which then warns of having no GPU.
    logging.getLogger("DeepSpeed").addFilter(lambda record: record.levelno >= logging.ERROR)
    if not console.is_terminal:
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")


def _spread(arguments: Sequence[str]) -> list[str]:
    """`--data a b` becomes `--data a --data b`."""
    spread: list[str] = []
    flag = None
    for argument in arguments:
        if argument.startswith("-"):
            flag = argument if argument in LISTS else None
        elif flag and spread[-1] != flag:
            spread.append(flag)
        spread.append(argument)
    return spread
