"""What one finished run of harden holds and shows, and what can be done with it."""

import json
import shutil
from dataclasses import replace

import pytest
from toy import write_project
from transformers import AutoModelForQuestionAnswering

from advqa.workflow import load_config
from advqa.workflow.cli import endings, main
from advqa.workflow.hardening.running import run_stage
from advqa.workflow.hardening.stages import report
from advqa.workflow.registry.rule import Finding
from advqa.workflow.tracking.store import connect

HARDEN = ["harden", "--config", "params.yaml"]


@pytest.fixture(scope="module")
def finished(tmp_path_factory, tiny_model):
    folder = write_project(tmp_path_factory.mktemp("project"), tiny_model)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        assert main([*HARDEN, "--out", "run", "--method", "bayes", "--set=search.trials=3"]) == 0
    return folder


@pytest.fixture
def in_finished(advqa, finished, monkeypatch):
    monkeypatch.chdir(finished)
    return finished


def test_harden_gives_a_better_model_and_the_evidence(finished):
    run = finished / "run"
    metrics = json.loads((run / "metrics.json").read_text())
    test = metrics["tests"]["test"]
    assert list(test["models"]) == ["base", "control", "uniform", "searched"]
    assert test["differences"]["searched - base"]["robust_f1"]["low"] > 0
    assert "is more robust" in metrics["verdict"]
    constraint = metrics["constraint"]
    assert constraint["held"] == (constraint["clean_f1"]["value"] >= -1)
    assert metrics["verdict"] in (run / "report.html").read_text()
    assert AutoModelForQuestionAnswering.from_pretrained(run / "model").config.hidden_size == 32
    trained = json.loads((run / "training/result.json").read_text())["models"]
    assert {model["steps"] for model in trained.values()} == {50}
    assert "used for training: 60 questions" in (run / "model/README.md").read_text()
    assert trained["control"]["examples"] == 60 < trained["uniform"]["examples"]


def test_the_run_has_a_child_for_each_trial_its_data_and_a_registered_model(in_finished):
    client = connect()
    version = client.get_model_version("advqa-reader", "1")
    run = client.get_run(version.run_id)
    query = f"tags.mlflow.parentRunId = '{version.run_id}'"
    children = client.search_runs([run.info.experiment_id], query)
    assert len(children) == 3
    assert all({"rate.add-sent", "rate.add-k-sent"} <= c.data.params.keys() for c in children)
    assert {"test/robust_f1", "dev/robust_f1", "train/loss"} <= run.data.metrics.keys()
    assert {given.dataset.name for given in run.inputs.dataset_inputs} == {"train", "dev", "test"}
    assert "**Ship the hardened model.**" in version.description
    assert "used for training: 60 questions" in version.description


def test_the_same_command_again_repeats_nothing(advqa, in_finished):
    weights = in_finished / "run/model/model.safetensors"
    written = weights.stat().st_mtime_ns
    result = advqa("harden", "--config", "run/config.yaml", "--out", "run")
    assert "models:/advqa-reader/1\n" in result.out
    assert weights.stat().st_mtime_ns == written


def test_a_run_shows_its_stages_and_ends_with_threats_advice_and_links(advqa, in_finished):
    result = advqa("harden", "--config", "run/config.yaml", "--out", "run")
    stages = [line for line in result.err.splitlines() if line.startswith("[")]
    assert [line[:5] for line in stages] == [f"[{n}/8]" for n in range(1, 9)]
    parts = ["A misleading sentence", "Ship the hardened model.", "Model: run", "Run in MLflow"]
    assert sorted(parts, key=result.out.index) == parts
    assert (result.out + result.err).count("are cut from the training data") == 1
    assert "trial 0: reward" in (in_finished / "run/advqa.log").read_text()


@pytest.fixture
def ending(advqa, in_finished, tmp_path):
    """What the finished run ends with, where its metrics.json has these values; None drops one."""
    run = shutil.copytree("run", tmp_path / "run")

    def shown(**changes):
        metrics = json.loads((in_finished / "run/metrics.json").read_text()) | changes
        kept = {key: value for key, value in metrics.items() if value is not None}
        (run / "metrics.json").write_text(json.dumps(kept))
        (run / ".state/digests.json").unlink(missing_ok=True)
        return advqa("harden", "--config", "run/config.yaml", "--no-track", "--out", run).out

    return shown


def test_the_ending_has_what_the_verdict_adds_to_the_recommendation(ending, monkeypatch):
    shown = ending(reservations=["It breaks the constraint."])
    assert "It breaks the constraint." in shown
    assert shown.count("robust F1 +") == 1
    assert "is more robust than the base" in ending(reservations=None)  # As the first release's.
    weigh = report.weigh
    monkeypatch.setattr(report, "weigh", lambda *a: Finding("the champion", weigh(*a).change))
    assert "is more robust than the base" in ending()


def test_the_ending_names_the_tests_attacks_that_were_trained_on(ending):
    shown = ending(policy={"add-sent+typo": 0.5, "add-k-sent": 0.5})
    assert "was trained on “A misleading sentence” too" in shown
    assert "was trained on “" not in ending(policy={"add-sent": 0, "add-k-sent": 1})


def test_a_loss_of_clean_f1_ends_with_its_remedy(ending, monkeypatch):
    assert "train.keep" not in ending()
    weigh = report.weigh

    def losing(*arguments):
        change = weigh(*arguments).change
        return Finding("it", replace(change, clean=replace(change.clean, value=-1.5)), ["a loss"])

    monkeypatch.setattr(report, "weigh", losing)
    shown = ending()
    assert "with a train.keep below" in shown
    assert "data.keep_questions=2000" in shown


def test_a_refusal_ends_on_no_examples_of_success(advqa, in_finished, monkeypatch):
    again, weigh = ["harden", "--config", "run/config.yaml", "--out", "run"], report.weigh
    monkeypatch.setattr(endings, "_examples", lambda *_: ["(right)"])  # The base model knows none.
    assert "(right)" in advqa(*again).out
    monkeypatch.setattr(report, "weigh", lambda *a: Finding("it", weigh(*a).change, ["no gain"]))
    shown = advqa(*again).out
    assert "Do not ship" in shown
    assert "(right)" not in shown


def test_the_reports_headline_says_where_a_model_labelled_the_test(in_finished, tmp_path):
    run = shutil.copytree("run", tmp_path / "run", ignore=shutil.ignore_patterns("config.yaml"))
    metrics = json.loads((run / "metrics.json").read_text())
    metrics["data"]["test"]["model_labelled"] = 40
    (run / "metrics.json").write_text(json.dumps(metrics))
    run_stage(load_config("run/config.yaml"), run, "report")
    lead = (run / "report.html").read_text().partition('class="lead"')[2].partition("</p>")[0]
    assert "On test (model-labelled):" in lead


def test_one_copy_of_the_weights_stays_unless_the_rivals_are_asked_for(
    advqa, in_finished, tmp_path
):
    run = shutil.copytree(in_finished / "run", tmp_path / "run")
    again = ["harden", "--config", "run/config.yaml", "--no-track", "--json", "--out", run]
    metrics = json.loads((run / "metrics.json").read_text())

    def copies():
        return sorted(path.parent.name for path in run.rglob("*.safetensors"))

    assert copies() == ["model"]
    search = ["search", "--config", "run/config.yaml", "--out", run]
    assert "holds a run of harden" in advqa(*search, status=2).err
    (run / "evaluation/control/test.json").write_text("{}")
    assert (advqa(*again).json, copies()) == (metrics, ["model"])
    advqa(*again, "--keep-rivals")
    assert (advqa(*again).json, copies()) == (metrics, ["control", "model", "uniform"])


def test_without_rivals_the_same_model_is_trained_and_nothing_else(advqa, in_finished, tmp_path):
    run, settings = tmp_path / "run", ["--config", "run/config.yaml", "--no-track", "--out"]
    advqa("search", *settings, run)
    alone = ["harden", "--no-rivals", *settings, run]
    assert "nothing to keep" in advqa(*alone, "--keep-rivals", status=2).err
    test = advqa(*alone, "--json").json["tests"]["test"]
    whole = json.loads((in_finished / "run/metrics.json").read_text())["tests"]["test"]
    assert test["models"] == {name: whole["models"][name] for name in ("base", "searched")}
    assert list(test["differences"]) == ["searched - base"]
    assert list(json.loads((run / "training/result.json").read_text())["models"]) == ["searched"]
    assert "The control" in (in_finished / "run/report.html").read_text()
    assert "The control" not in (run / "report.html").read_text()
    assert list(advqa("compare", run, "--json").json["runs"]) == ["base", "searched"]
    assert "training the" not in advqa(*alone, "--verbose").err
    assert "rivals was False" in advqa("harden", *settings, run, status=2).err


@pytest.mark.parametrize("sealed", [True, False])
def test_a_file_cut_at_a_lines_end_is_made_again(advqa, in_finished, tmp_path, sealed):
    run = shutil.copytree(in_finished / "run", tmp_path / "run")
    cut = ["bank/test.jsonl", *["data/dev.jsonl", "baseline/test.json", "config.yaml"] * sealed]
    whole = {name: (run / name).read_text() for name in [*cut, "metrics.json"]}
    for name in cut:
        (run / name).write_text("".join(whole[name].splitlines(keepends=True)[:-3]))
    (run / "metrics.json").unlink()
    if not sealed:
        (run / ".state/digests.json").unlink()
    said = advqa(
        "harden", "--config", "run/config.yaml", "--no-track", "--verbose", "--out", run
    ).err
    assert "test.jsonl" in said
    assert "made again" in said
    assert "training the" not in said
    whole.pop("config.yaml", None)
    assert {name: (run / name).read_text() for name in whole} == whole


def test_another_runs_folder_is_never_overwritten(advqa, in_finished):
    assert "search.method was 'bayes'" in advqa(*HARDEN, "--out", "run", status=2).err
    assert "holds other files" in advqa(*HARDEN, "--out", "data", status=2).err


def test_a_run_given_as_a_model_is_told_where_its_model_is(advqa, in_finished):
    command = ["ask", "--model", "run", "--question", "Who?", "--context", "Ann."]
    assert "its model is run/model" in advqa(*command, status=2).err


def test_a_registered_model_answers_as_its_folder_does(advqa, in_finished):
    question = [
        "--question",
        "When?",
        "--context",
        "The old mill in Paris opened in 1931.",
        "--json",
    ]
    answers = [
        advqa("ask", "--model", m, *question) for m in ("run/model", "models:/advqa-reader/1")
    ]
    assert answers[0].json == answers[1].json


def test_promotion_needs_evidence_and_can_be_undone(advqa, in_finished):
    assert advqa("promote", "--version", 1, "--json").json["promoted"]
    advqa(*HARDEN, "--out", "worse", "--set", "train.learning_rate=1e-7")
    assert "not significantly higher" in advqa("promote", status=1).out
    rescored = advqa("promote", "--data", "run/bank/test.jsonl", "--json", status=1).json
    assert rescored["differences"]["robust_f1"]["high"] < 0
    assert connect().get_registered_model("advqa-reader").aliases == {"champion": 1}

    assert "has not seen" in advqa("promote", "--data", "run/data/train.jsonl", status=2).err
    both = ["--data", "run/data/test.jsonl", "data/train/toy.jsonl", "--limit", 12]
    refused = advqa("promote", *both, status=1)
    assert "of data/train/toy.jsonl share a passage or an article" in refused.err
    assert "on data/train/toy.jsonl against the champion" in refused.out

    assert advqa("register", "--name", "best", "--json").json["run_id"] == (
        connect().get_model_version("advqa-reader", "1").run_id
    )
    assert "dev metric" in advqa("register", "--metric", "test/robust_f1", status=2).err
    assert advqa("rollback", "--json").json["champion"] is None
    assert "no champion" in advqa("rollback", status=2).err
    assert "run `advqa promote`" in advqa("serve", status=2).err
