"""What `harden` and `audit` say while they work, and what only their log gets."""

import io
import logging

import pytest
from rich.console import Console

from advqa.core import progress
from advqa.workflow.cli import narration
from advqa.workflow.cli.narration import narrated
from advqa.workflow.cli.output import emit, results_only
from advqa.workflow.reports.table import Table
from advqa.workflow.run import Run

log = logging.getLogger("advqa.work")


@pytest.fixture(autouse=True)
def _everything_is_logged():
    logging.getLogger("advqa").setLevel(logging.INFO)


def work(folder):
    log.warning("too few labels")
    folder.announce("Reading", 1, 2)
    log.info("skipped 7")
    folder.announce("Training", 2, 2)
    log.warning("too few labels")
    for number in range(3):
        log.warning("trial %d failed", number)


def test_without_a_terminal_each_stage_is_a_line_and_each_kind_of_warning_comes_once(
    tmp_path, capsys
):
    with narrated(verbose=False, as_json=False):
        work(Run(tmp_path, "harden"))
    assert capsys.readouterr().err.splitlines() == [
        "warning: too few labels",
        "[1/2] Reading",
        "[2/2] Training",
        "warning: trial 0 failed",
    ]
    logged = (tmp_path / "advqa.log").read_text().splitlines()
    assert len(logged) == 8
    assert logged[2].endswith("INFO skipped 7")


def test_verbose_prints_what_the_log_gets(tmp_path, capsys):
    with narrated(verbose=True, as_json=False):
        work(Run(tmp_path, "harden"))
    assert len(capsys.readouterr().err.splitlines()) == 8


def test_on_a_terminal_the_stage_is_in_the_display_and_no_line_of_its_own(tmp_path, monkeypatch):
    screen = io.StringIO()
    console = Console(file=screen, force_terminal=True, color_system=None, _environ={})
    for module in (progress, narration):
        monkeypatch.setattr(module, "console", console)
    with narrated(verbose=False, as_json=False):
        Run(tmp_path, "harden").announce("Reading", 1, 2)
        log.info("skipped 7")
    shown = [line for line in screen.getvalue().splitlines() if "[1/2] Reading" in line]
    assert shown and all("0:00:" in line for line in shown)
    assert "skipped" not in screen.getvalue()


def test_a_sets_name_in_a_tables_header_sends_no_control_code(capsys):
    with results_only():
        emit(False, None, Table("", ["run", "a\x1b[2Jb"], [["base", "1"]]))
    assert "a [2Jb" in capsys.readouterr().out
