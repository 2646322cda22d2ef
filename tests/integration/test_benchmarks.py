"""The benchmarks behind the manual's results run, on toys."""

import os
import sys
from pathlib import Path

import pytest
from processes import run
from toy import toy_examples

from advqa.core import write_examples

pytestmark = pytest.mark.integration
ROOT = Path(__file__).parents[2]
SMALL = ["train.steps=2", "mixture.adversaries=[keywords,typo]", "attack.adversaries=[keywords]"]


def write_sets(folder, sets):
    """A file of a catalogue set's name is found before that set is."""
    for name, examples in sets.items():
        write_examples(examples, folder / "toy.jsonl")
        (folder / "toy.jsonl").rename(folder / name)


def apart(*names):
    """Eight questions for each name, on articles of its own."""
    toys = iter(toy_examples()[::5])
    return {name: [next(toys) for _ in range(8)] for name in names}


def benchmark(name, *arguments, cwd):
    """The rows of the table that it prints, by their first cells."""
    path = os.pathsep.join([str(ROOT), *os.environ.get("PYTHONPATH", "").split(os.pathsep)])
    command = [sys.executable, "-m", f"benchmarks.{name}", *arguments]
    printed = run(*command, cwd=cwd, PYTHONPATH=path).stdout
    rows = [line.strip("| ").split(" | ") for line in printed.splitlines() if line.startswith("|")]
    return {row[0]: row[1:] for row in rows}


def test_one_model_is_adapted_to_two_domains_and_meets_its_control(tmp_path, tiny_model):
    write_sets(tmp_path, apart("reviews", "posts", "labelled", "dev"))
    models = ["--model", tiny_model, "--teacher", tiny_model, "--train", "labelled"]
    settings = ["--set", *SMALL, "data.dev=dev", "reader.abstain=never"]
    table = benchmark("hardening.adapting", "reviews", "posts", *models, *settings, cwd=tmp_path)
    assert table["F1 after 2 steps"][-2:] == ["adapted - base", "adapted - control"]
    assert table["test-reviews, clean"][0] == table["test-posts, clean"][0] == "4"


def test_a_command_and_its_call_are_measured_at_two_sizes(tmp_path):
    table = benchmark("speed.commands", "--jobs", "score", "--times", 0.01, cwd=tmp_path)
    way, small, _, _, large, seconds, peak = table["score"]
    assert (way, small, large) == ("command", "50", "100")
    assert float(seconds) > 0 and 10 < float(peak) < 300  # It imports no torch.
