"""The benchmarks behind the manual's results run, on toys."""

import json
import os
import sys
from dataclasses import replace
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


def test_the_small_poster_run_finds_the_data_that_its_script_writes(tmp_path, tiny_model):
    small = [f"mrqa-{n}-{p}" for n in ("duorc", "relation-extraction") for p in ("tune", "test")]
    sets = apart("squad1-train", "squad1-odd", "squadshifts-amazon", "squadshifts-reddit", *small)
    write_sets(tmp_path, {name: [replace(e, title="") for e in own] for name, own in sets.items()})
    benchmark("training.domains", cwd=tmp_path)
    train = ["advqa", "train", "--config", ROOT / "configs/poster-small.yaml", "--no-track"]
    short = ["--model", tiny_model, "--set", "train.steps=2", "--set", "train.freeze_layers=0"]
    short += ["--set", "train.probe=false"]
    run(*train, *short, "--objective", "grla", "--seeds", 1, "--out", "grla", cwd=tmp_path)
    scored = json.loads((tmp_path / "grla/seed-0/evaluation.json").read_text())["sets"]
    assert list(scored) == ["squad", "duorc", "relations", "reddit"]
    train[3] = ROOT / "configs/probe.yaml"
    run(*train, *short, "--objective", "adva", "--out", "probe", cwd=tmp_path)
    assert (tmp_path / "probe/model.safetensors").exists()


def test_a_command_and_its_call_are_measured_at_two_sizes(tmp_path):
    table = benchmark("speed.commands", "--jobs", "score", "--times", 0.01, cwd=tmp_path)
    way, small, _, _, large, seconds, peak = table["score"]
    assert (way, small, large) == ("command", "50", "100")
    assert float(seconds) > 0 and 10 < float(peak) < 300  # It imports no torch.
