"""A help centre's own files, audited through a chat endpoint."""

import json
import re
import shutil
from pathlib import Path

import pytest
from assistants import ANSWERS, HELP_CENTRE, from_memory, polite, wrong_numbers
from services import chatting, serving

from advqa.core import read_examples

DATA = ["--data", "questions.csv", "--documents", "articles"]
QUIET = ["--no-track", "--json"]


@pytest.fixture(autouse=True)
def _files(advqa, tmp_path):
    shutil.copytree(HELP_CENTRE, tmp_path, dirs_exist_ok=True)


@pytest.fixture
def audit(advqa):
    def run(assistant, *flags, status=0):
        with serving(chatting(assistant)) as address:
            system = ["--system", f"{address}/v1", "--system-model", "assistant"]
            return advqa("audit", *system, *flags, *QUIET, status=status).json

    return run


def test_three_assistants_are_told_apart(audit):
    attacks = [*DATA, "--adversary", "add-sent", "casual"]
    first = audit(polite, *attacks, "--out", "polite")
    assert (first["clean_right"] >= 95, first["reads_context"]) == (True, True)
    assert first["clean_f1"] < 50
    second = audit(wrong_numbers, "--baseline", "polite", "--out", "wrong", status=1)
    assert second["clean_right"] <= 45
    assert second["clean_f1"] > first["clean_f1"]
    assert "on clean questions" in second["gate"]["failures"][0]
    third = audit(from_memory, *attacks, "--out", "memory")
    assert third["reads_context"] is False
    assert list(third["adversaries"]) == ["casual"]
    assert "ignores the passage" in third["caveat"]


def test_an_audit_that_is_given_the_log_says_how_it_is_answered(audit):
    def prices(question, context):
        return "$14" if "price" in question else ""

    data = ["--data", "questions.csv", "log.txt", "--documents", "articles"]
    result = audit(prices, *data, "--adversary", "typo", "--out", "a")
    priced = Path("log.txt").read_text().count("price")
    assert result["unlabelled"] == {"questions": 30, "answered": priced / 30}
    assert result["clean"]["total"] == 50
    assert "pro plan price??" in Path("a/report.html").read_text()


def test_every_command_finds_passages_for_rows_that_have_none(advqa, tiny_model):
    model = ["--model", tiny_model, "--json"]
    assert advqa("evaluate", *DATA, *model, "--no-track").json["total"] == 50
    advqa("predict", "--data", "log.txt", *DATA[2:], *model, "--out", "answers.json")
    assert len(json.loads(Path("answers.json").read_text())) == 30
    ask = ["ask", "--question", "pro plan price??", *model, "--set", "reader.abstain=never"]
    found = advqa(*ask, *DATA[2:]).json
    assert found["context"][found["start"] : found["end"]] == found["answer"] != ""
    assert "give it as --documents" in advqa(*ask, "--context", "articles", status=2).err
    assert "--documents" in advqa("evaluate", *DATA[:2], *model, status=2).err


def test_a_test_that_covers_every_article_leaves_them_to_adapt_to(advqa, tiny_model):
    settings = ["train.steps=2", "mixture.adversaries=[typo]", "attack.adversaries=[typo]"]
    command = [
        "harden",
        "--adapt",
        "articles",
        "log.txt",
        "--test",
        "questions.csv",
        "--out",
        "run",
    ]
    command += [
        "--model",
        tiny_model,
        "--teacher",
        tiny_model,
        "--preset",
        "quick",
        "--defences",
        "weights",
    ]
    advqa(*command, *QUIET, *(f"--set={setting}" for setting in settings))
    assert "about the documents that the model adapts to" in Path("run/report.html").read_text()
    trained = read_examples("run/data/train.jsonl")
    assert any(re.match("adapt:", example.id) for example in trained)
    assert not {example.question for example in trained} & ANSWERS.keys()
