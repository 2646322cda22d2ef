"""The benchmarks behind the manual's results run, on toys."""

import os
import sys
from pathlib import Path

import pytest
from processes import run
from toy import toy_examples

from advqa.core import read_examples, write_examples

pytestmark = pytest.mark.integration
ROOT = Path(__file__).parents[2]


def benchmark(name, *arguments, cwd):
    """The rows of the table that it prints, by their first cells."""
    path = os.pathsep.join([str(ROOT), *os.environ.get("PYTHONPATH", "").split(os.pathsep)])
    command = [sys.executable, "-m", f"benchmarks.{name}", *arguments]
    printed = run(*command, cwd=cwd, PYTHONPATH=path).stdout
    rows = [line.strip("| ").split(" | ") for line in printed.splitlines() if line.startswith("|")]
    return {row[0]: row[1:] for row in rows}


def test_a_set_is_halved_into_material_without_labels_and_a_test_on_other_passages(tmp_path):
    write_examples(toy_examples(), tmp_path / "toy.jsonl")
    benchmark("hardening.halves", "toy.jsonl", ".", cwd=tmp_path)
    asked, test = (read_examples(tmp_path / f"{name}.jsonl") for name in ("questions", "test"))
    documents = {path.read_text() for path in (tmp_path / "documents").iterdir()}
    assert len(asked) + len(test) == len(toy_examples())
    assert not any(e.labelled for e in asked) and all(e.labelled for e in test)
    assert documents == {e.context for e in asked}
    assert test and not documents & {e.context for e in test}


def test_a_command_and_its_call_are_measured_at_two_sizes(tmp_path):
    table = benchmark("speed.commands", "--jobs", "score", "--times", 0.01, cwd=tmp_path)
    way, small, _, _, large, seconds, peak = table["score"]
    assert (way, small, large) == ("command", "50", "100")
    assert float(seconds) > 0 and 10 < float(peak) < 300  # It imports no torch.
