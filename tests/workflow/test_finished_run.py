"""What one finished run of harden holds and shows, and what can be done with it."""

import json
import re
import shutil
from dataclasses import replace
from datetime import date
from pathlib import Path

import pytest
from toy import write_project
from transformers import AutoModelForQuestionAnswering

from advqa.core import Policy
from advqa.hardening.splits import SAMPLE_NOTE
from advqa.workflow import harden, load_config
from advqa.workflow.cli import endings, main
from advqa.workflow.reports.verdicts import harden_verdict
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
    parts = ["Ship the hardened model", "used for training: 60", "## Limits", "hardened - base"]
    assert sorted(parts, key=version.description.index) == parts
    assert version.description.startswith(parts[0])
    scores = {k: f"{run.data.metrics[f'test/{k}']:.1f}" for k in ("clean_f1", "robust_f1")}
    assert scores.items() <= version.tags.items()
    about = f"models:/advqa-reader/1 · MLflow run {version.run_id} · {date.today().year}"
    for folder in ("run", run.info.artifact_uri):
        assert about in Path(folder, "report.html").read_text()


def test_the_runs_model_takes_its_results_wherever_it_is_copied(advqa, in_finished, tmp_path):
    advqa("register", "--model", "run/model", "--name", "folder")
    card = connect().get_model_version("folder", "1").description
    assert card.startswith("Ship the hardened model")
    onnx = ["--format", "onnx", "--limit", 5, "--out", tmp_path / "onnx"]
    advqa("export", "--model", "run/model", *onnx)
    card = (tmp_path / "onnx/README.md").read_text()
    assert card.startswith("## ONNX export")
    assert card.count("hardened - base") == 1


def test_the_first_screens_figures_are_in_the_metrics(finished):
    metrics = json.loads((finished / "run/metrics.json").read_text())
    screen = (finished / "run/report.html").read_text().partition("</header>")[0]
    test = metrics["tests"]["test"]
    assert (metrics["decision"]["ship"], metrics["decision"]["against"]) == (True, "its base model")
    scores = [test["models"][model]["robust_f1"] for model in ("base", "searched")]
    assert "from {:.1f} to {:.1f} under attack".format(*scores) in screen
    assert re.findall(r"([+−][\d.]+) pt", screen) == [
        f"{threat['change']['value']:+.1f}".replace("-", "−") for threat in test["threats"]
    ]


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


@pytest.fixture(scope="module")
def result(finished):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(finished)
        return harden(load_config("run/config.yaml"), finished / "run")


def ending(result, **changes):
    shown = endings.harden_ending(replace(result, **changes), set())
    return "\n".join(map(str, shown))


def swapped(result):
    """The audits of a hardening that made the model worse."""
    return {
        name: its | {"base": its["searched"], "searched": its["base"]} if name != "dev" else its
        for name, its in result.audits.items()
    }


def test_the_result_has_named_fields_and_the_subscripts_of_its_file(result, finished):
    assert json.loads(json.dumps(dict(result))) == json.loads(
        (finished / "run/metrics.json").read_text()
    )
    assert (result.decision.passed, result.model) == (True, finished / "run/model")


def test_the_ending_gives_the_verdict_only_where_the_recommendation_is_against_another(result):
    assert ending(result).count("robust F1 +") == 1
    shown = ending(result, champions={"the champion": result.scorecards("searched")})
    assert "is more robust than the base" in shown
    assert "Do not ship" in shown


def test_the_ending_names_the_tests_attacks_that_were_trained_on(result):
    def trained_on(rates):
        return ending(result, search=replace(result.search, policy=Policy.from_rates(rates)))

    assert "was trained on “A misleading sentence” too" in trained_on({"add-sent+typo": 0.5})
    assert "was trained on “" not in trained_on({"add-sent": 0, "add-k-sent": 1})


def test_a_worse_model_is_called_so_and_ends_with_a_remedy_and_no_example(result, monkeypatch):
    monkeypatch.setattr(endings, "_examples", lambda *_: ["(right)"])  # The base model knows none.
    assert "(right)" in ending(result)
    assert "train.keep" not in ending(result)
    shown = ending(result, audits=swapped(result))
    assert "Do not ship" in shown
    assert "Its robust F1 is significantly lower" in shown
    assert "with a lower train.keep" in shown
    assert "(right)" not in shown


def test_the_verdict_and_the_recommendation_have_one_tolerance(result):
    audits = dict(result.audits)
    base, hardened = (audits["test"][model] for model in ("base", "searched"))
    clean = [e for e in base.examples if not e.parent_id]
    perfect = {e.id: replace(base.predictions[e.id], text=e.gold_texts[0]) for e in clean}
    slip = {e.id: replace(perfect[e.id], text="no") for e in clean[:2]}
    audits["test"] = {
        "base": replace(base, predictions={**base.predictions, **perfect}),
        "searched": replace(hardened, predictions={**hardened.predictions, **perfect, **slip}),
    }
    for tolerance, shipped in ((1, False), (10, True)):
        judged = replace(result, audits=audits, tolerance=tolerance)
        assert judged.decision.passed == shipped == ("but lost over" not in judged.verdict)
    lead = harden_verdict(judged).lead
    assert re.search(r"a loss of 10, and 40 questions cannot rule out one of 1\d\.\d", lead[1])


def test_the_lead_says_where_the_test_is_model_labelled_or_only_a_sample(result):
    sets = result.splits.sets | {
        "test": [replace(e, model_labelled=True) for e in result.splits.sets["test"]]
    }
    splits = replace(result.splits, sets=sets, notes=[SAMPLE_NOTE])
    verdict = harden_verdict(replace(result, splits=splits))
    assert "on test (model-labelled)" in verdict.lead[0]
    assert (SAMPLE_NOTE in verdict.lead, SAMPLE_NOTE in verdict.notes) == (True, False)


@pytest.mark.parametrize("name", ["bank/test.jsonl", "baseline/test.json", "search/result.json"])
def test_a_file_cut_at_a_lines_end_is_refused_with_a_remedy_that_works(
    advqa, in_finished, tmp_path, name
):
    run = shutil.copytree(in_finished / "run", tmp_path / "run")
    again = ["harden", "--config", "run/config.yaml", "--no-track", "--verbose", "--out", run]
    whole = {name: (run / name).read_text() for name in [name, "metrics.json"]}
    (run / name).write_text("".join(whole[name].splitlines(keepends=True)[:-3]))
    assert f"Delete {run / name}" in advqa(*again, status=2).err
    (run / name).unlink()
    assert "training the hardened" not in advqa(*again).err
    assert {name: (run / name).read_text() for name in whole} == whole


def test_a_policy_edited_after_the_training_is_not_reported_as_trained(
    advqa, in_finished, tmp_path
):
    run = shutil.copytree(in_finished / "run", tmp_path / "run")
    Policy.from_rates({"typo": 1}).save(run / "policy.json")
    again = ["harden", "--config", "run/config.yaml", "--no-track", "--out", run]
    assert "not trained on the policy" in advqa(*again, status=2).err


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
    (run / "evaluation/control/test.json").unlink()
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
    assert "robust F1 is significantly lower" in advqa("promote", status=1).out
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
