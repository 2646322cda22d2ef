"""The defences that `harden` gives a reader, and what it reports of each."""

import json
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file
from toy import toy_examples, write_project
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from advqa.core import read_examples, write_examples
from advqa.core.predictions import read_predictions
from advqa.hardening import reward
from advqa.reader import Reader
from advqa.workflow import load_config

HARDEN = ["harden", "--config", "params.yaml", "--no-rivals", "--no-track", "--out", "run"]
ATTACKS = {"adversaries": ["disfluent", "add-passages"]}


@pytest.fixture
def project(advqa, tmp_path, teacher):
    AutoModelForSequenceClassification.from_pretrained(teacher, num_labels=1).save_pretrained(
        "ranker"
    )
    AutoTokenizer.from_pretrained(teacher).save_pretrained("ranker")
    write_project(tmp_path, teacher, attack=ATTACKS, train={"steps": 2, "learning_rate": 1e-4})
    return [*HARDEN, "--set", "ranker=ranker"]


def test_repair_and_rank_alone_train_nothing_and_leave_the_base_model_bare(advqa, project, teacher):
    shown = advqa(*project, "--defences", "repair", "rank").out
    before, after = (load_file(Path(f, "model.safetensors")) for f in (teacher, "run/model"))
    assert all(torch.equal(before[name], after[name]) for name in before)
    assert Reader.load("run/model").defences.names == ("repair", "rank")
    base, hardened = (
        read_predictions(Path(f"run/{f}/test.json")) for f in ("baseline", "evaluation/searched")
    )
    assert (any(p.read_as for p in base), any(p.read_as for p in hardened)) == (False, True)
    assert "Repaired before it was read" in shown
    assert "What each defence bought" in Path("run/report.html").read_text()


def test_by_default_all_are_given_trials_have_them_on_and_their_gains_add_up(
    advqa, project, monkeypatch
):
    seen, measure = set(), reward.Reward.measure
    monkeypatch.setattr(
        reward.Reward,
        "measure",
        lambda self, reader, **how: seen.add(reader.defences.names) or measure(self, reader, **how),
    )
    test = advqa(*project, "--set", "defences=[]", "--json").json["tests"]["test"]
    assert seen == {("repair", "rank")}
    assert list(test["defences"]) == ["weights", "repair", "rank"]
    gains = [its["robust_f1"]["value"] for its in test["defences"].values()]
    assert gains[2] != 0  # The ranker is untrained, and so picks wrong passages.
    assert sum(gains) == pytest.approx(test["differences"]["searched - base"]["robust_f1"]["value"])


def test_the_model_gets_a_screen_that_a_second_hardening_measures_and_replaces(advqa, project):
    screened = [*project, "--set", "mixture.screen=[add-sent]", "--set", "defences=[weights]"]
    advqa(*screened)
    first = Reader.load("run/model", precision="fp32")
    advqa(*screened, "--model", "run/model", "--out", "again")
    assert Reader.load("again/model").defences.screen not in (None, first.defences.screen)
    rows = read_examples("again/bank/test.jsonl")
    answered = {p.id: p.text for p in read_predictions(Path("again/baseline/test.json"))}
    assert answered == {p.id: p.text for p in first.predict(rows)}


def test_data_in_another_language_gets_the_weights_alone(advqa, project):
    write_examples([replace(e, language="de") for e in toy_examples()], "data/train/toy.jsonl")
    advqa(*project, "--set", "defences=[]", "--set", "mixture.adversaries=[typo]")
    assert list(json.loads(Path("run/metrics.json").read_text())["tests"]["test"]["defences"]) == [
        "weights"
    ]


def test_to_keep_the_rivals_is_to_ask_for_them(advqa, project):
    params = Path("params.yaml")
    params.write_text(params.read_text().replace("rivals: true", ""))
    quick = ["--set=train.steps=1", "--set=search.trials=1", "--keep-rivals"]
    advqa(*(word for word in HARDEN if word != "--no-rivals"), *quick)
    assert Path("run/rivals/control/model.safetensors").exists()


def test_rivals_are_trained_under_the_papers_preset_alone():
    presets = ("quick", "standard", "full", "paper")
    assert [load_config(None, {"preset": name}).rivals for name in presets] == [False] * 3 + [True]
