"""Nothing of the user's is lost, or sent to another machine, unasked."""

import errno
import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from services import first_year
from toy import toy_examples, write_project

from advqa.core import Answer, Policy, write_examples
from advqa.core.storage import write_text
from advqa.hardening.recipe import Recipe
from advqa.reader import Reader, ReaderSettings
from advqa.workflow import audit, load_config
from advqa.workflow.tracking import tracker
from advqa.workflow.tracking.store import connect, is_local

TOY = toy_examples()[:12]
SECRET = "zanzibar"


def uploaded():
    """All that the store holds, but for the code that is stored with a model."""
    files = [Path("mlflow.db"), *(p for p in Path("mlruns").rglob("*") if p.is_file())]
    return b"".join(path.read_bytes() for path in files if path.suffix != ".py")


@pytest.mark.parametrize(
    ("uri", "local"),
    [
        ("sqlite:////srv/mlflow.db", True),
        ("/srv/mlruns/1", True),
        ("http://localhost:5000", True),
        ("mlflow-artifacts:/1/2", True),
        ("https://mlflow.example.org", False),
        ("s3://bucket/1", False),
        ("postgresql://user@db.example.org/mlflow", False),
        ("databricks", False),
        ("dbfs:/databricks/mlflow-tracking/1", False),
    ],
)
def test_a_store_is_local_only_if_its_address_says_so(uri, local):
    assert is_local(uri) == local


@pytest.mark.parametrize(
    ("local", "asked", "sent"), [(True, None, True), (False, None, False), (False, True, True)]
)
def test_text_goes_to_another_machine_only_when_asked(
    advqa, monkeypatch, caplog, local, asked, sent
):
    monkeypatch.setattr(tracker, "is_local", lambda _: local)
    rows = [replace(e, context=f"{e.context} {SECRET}") for e in TOY]
    config = load_config(None, {"tracking.upload_examples": asked})
    audit(config, rows, "a", system=first_year, adversaries=["add-sent"])
    assert (SECRET.encode() in uploaded()) == sent
    assert caplog.text.count("on another machine") == (not sent)


def test_with_uploads_off_no_id_or_domain_is_uploaded(advqa, tiny_model, tmp_path):
    write_project(tmp_path, tiny_model, train={"steps": 2}, tracking={"upload_examples": False})
    rows = [
        replace(e, id=f"{SECRET} {e.id}", domain=f"{SECRET} {n % 2}", passage_id=f"{SECRET} {n}")
        for n, e in enumerate(toy_examples()[:100])
    ]
    write_examples(rows[:80], "data/train/toy.jsonl")
    write_examples(rows[80:], "test.jsonl")
    advqa("harden", "--config", "params.yaml", "--no-rivals", "--out", "run")
    advqa(
        "train",
        "--config",
        "params.yaml",
        "--test",
        "test.jsonl",
        "--objective",
        "grla",
        "--out",
        "m",
    )
    advqa("evaluate", "--config", "params.yaml", "--data", "test.jsonl", "--out", "e")
    assert list(Path("mlruns").rglob("test-scores.json"))
    assert SECRET.encode() not in uploaded()


def test_the_next_command_ends_the_run_and_clears_the_files_of_a_killed_one(advqa):
    code = (
        "import os, pathlib\n"
        "from advqa.core.storage import atomic\n"
        "from advqa.workflow import load_config\n"
        "from advqa.workflow.tracking.tracker import tracked\n"
        "with tracked(load_config(), 'audit'), atomic(pathlib.Path('export')) as folder:\n"
        "    folder.mkdir()\n"
        "    os.kill(os.getpid(), 9)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == -9
    assert list(Path().glob(".tmp-*"))
    with tracker.tracked(load_config(), "audit"), tracker.tracked(load_config(), "audit"):
        write_text(Path("other"), "")
        experiment = connect().get_experiment_by_name("advqa").experiment_id
        runs = connect().search_runs([experiment])
    assert [run.info.status for run in runs] == ["RUNNING", "RUNNING", "KILLED"]
    assert not list(Path().glob(".tmp-*"))


@pytest.mark.parametrize(
    ("command", "victim"),
    [
        (["predict"], "labels.jsonl"),
        (["predict"], "labels.json"),
        (["predict"], "policy.json"),
        (["augment", "--policy", "policy.json"], "policy.json"),
        (["augment", "--policy", "policy.json"], "labels.jsonl"),
        (["attack", "--adversary", "typo"], "labels.jsonl"),
        (["data", "convert"], "labels.json"),
    ],
)
def test_no_command_replaces_a_file_of_another_kind(advqa, tiny_model, command, victim):
    write_examples(TOY[:3], "asked.jsonl")
    for name in ("labels.jsonl", "labels.json"):
        write_examples(TOY[3:], name)
    Policy.from_rates({"typo": 1}).save("policy.json")
    command = [*command, "--data", "asked.jsonl", "--set", f"model={tiny_model}", "--out"]
    before = Path(victim).read_bytes()
    assert "holds something else" in advqa(*command, victim, status=2).err
    assert Path(victim).read_bytes() == before
    for _ in range(2):
        advqa(*command, "own.json")


def test_convert_replaces_no_file_whose_questions_or_labels_would_be_lost(advqa):
    write_examples(TOY[:3], "labels.jsonl")
    write_examples(TOY[:2], "fewer.jsonl")
    write_examples([replace(e, answers=(), labelled=False) for e in TOY[:3]], "bare.jsonl")
    write_examples(TOY[:4], "more.jsonl")
    for name, status in {"fewer": 2, "bare": 2, "more": 0}.items():
        advqa("data", "convert", "--data", f"{name}.jsonl", "--out", "labels.jsonl", status=status)


def test_a_calibration_that_cannot_be_saved_leaves_the_earlier_model(advqa, teacher, monkeypatch):
    rows = [
        e if n % 6 else replace(e, answers=(Answer("The", 0),))
        for n, e in enumerate(toy_examples()[:60])
    ]
    write_examples(rows, "dev.jsonl")
    command = ["calibrate", "--model", teacher, "--data", "dev.jsonl", "--no-track", "--out", "c"]
    advqa(*command)

    def full(*_):
        raise OSError(errno.ENOSPC, "full")

    monkeypatch.setattr(ReaderSettings, "save", full)
    assert "free some space" in advqa(*command, status=2).err
    assert Reader.load("c").calibration
    assert json.loads(Path("c/calibration-report.json").read_text())


def test_an_adversary_that_the_user_names_is_trained_on_without_a_search(tiny_model):
    config = load_config(None, {"preset": "standard", "mixture.adversaries": ["add-sent", "typo"]})
    recipe = Recipe(Reader.load(tiny_model), TOY, config.hardening)
    assert {e.adversary for e in recipe.mixture(recipe.default)} == {None, "add-sent", "typo"}
