"""--teacher and --adapt, end to end. The teacher knows the toy task, and the student nothing."""

import json
import pickle
import re
import shlex
import shutil
from pathlib import Path

import pytest
import tiny_writers
from processes import ROOT, free_port, serving
from scoring_client import post
from toy import toy_examples, write_articles, write_project

from advqa.core import read_examples, write_examples
from advqa.core.documents import read_documents
from advqa.hardening import fitting, pipeline
from advqa.hardening.adapting.labelling import ADAPTED
from advqa.hardening.recipe import Recipe
from advqa.hardening.trials import TrialObjective
from advqa.reader import Reader
from advqa.reader.backends.onnx import OnnxBackend
from advqa.reader.exporting import export_onnx
from advqa.training.logit_cache import CachedReader
from advqa.workflow import load_config
from advqa.workflow.config.schema import DEFAULT_MODEL, DEFAULT_TEACHER
from advqa.workflow.models import load_reader, load_teacher

TOY = toy_examples()
QUIET = ["--config", "params.yaml", "--no-track", "--json"]
MATERIAL = ["--adapt", "articles", "questions.txt"]


@pytest.fixture
def project(advqa, tmp_path, tiny_model):
    """The articles hold the passages of the sixty labels too."""
    data = {"train": [], "train_limit": 120}
    write_project(tmp_path, tiny_model, data=data, train={"distill": 0.5, "steps": 40})
    write_articles(tmp_path, TOY[:200])
    write_examples(TOY[:60], "sixty.jsonl")
    return tmp_path


@pytest.fixture
def taught(monkeypatch):
    """The tokens of each window that a teacher was asked for, whether it was cached or not."""
    asked, real = [], CachedReader.logits

    def logits(self, windows):
        asked.extend(tuple(window.input_ids) for window in windows)
        return real(self, windows)

    monkeypatch.setattr(CachedReader, "logits", logits)
    return asked


def test_sixty_labels_are_spent_on_a_test_that_the_teacher_never_reads(
    advqa, project, teacher, taught
):
    command = ["harden", *QUIET, *MATERIAL, "--train", "sixty.jsonl", "--teacher", teacher]
    command += ["--set", "data.test_limit=null", "--out", "run"]
    plan = advqa(*command, "--dry-run").json
    assert (plan["trials"], plan["questions"]["test"]) == (0, 60)
    result = advqa(*command)
    assert result.err.index("too few for a search") < result.err.index("[1/8]")
    assert json.loads(Path("run/search/result.json").read_text())["trials"] == []
    test = result.json["tests"]["test"]
    assert test["questions"] == 60
    assert test["differences"]["searched - control"]["clean_f1"]["low"] > 0
    assert "model-labelled" not in result.json["verdict"]

    adapted = [e for e in read_examples("run/data/train.jsonl") if e.domain == ADAPTED]
    gold = {(e.question, e.context): e.answers for e in TOY[60:]}
    assert {e.context for e in adapted} <= {context for _, context in gold}
    assert all(e.model_labelled for e in adapted)
    trained = json.loads(Path("run/training/result.json").read_text())["models"]
    assert [ADAPTED in model["domains"] for model in trained.values()] == [False, True, True]
    assert {model["steps"] for model in trained.values()} == {40}
    windower = Reader.load(teacher).windower
    tested = {
        tuple(w.input_ids) for e in read_examples("run/bank/test.jsonl") for w in windower.cut(e)
    }
    assert taught
    assert tested.isdisjoint(taught)


def test_without_labels_the_verdict_says_so_and_a_resumed_run_labels_nothing(
    advqa, project, teacher, monkeypatch
):
    command = ["harden", *QUIET, *MATERIAL, "--teacher", teacher, "--out", "run"]
    command += ["--objective", "grla", "--set", "train.steps=2"]

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(fitting, "fit_keep", interrupt)
        advqa(*command, status=130)
    monkeypatch.setattr(pipeline, "label", None)
    metrics = advqa(*command).json
    assert "model-labelled" in metrics["reservations"][-1]
    assert metrics["verdict"].endswith(f"]. {' '.join(metrics['reservations'])}")
    assert metrics["data"]["test"]["model_labelled"] == metrics["data"]["test"]["questions"]
    sets = [read_examples(f"run/data/{name}.jsonl") for name in ("train", "dev", "test")]
    passages = [{example.context for example in part} for part in sets]
    assert len(set().union(*passages)) == sum(map(len, passages))

    Path("articles/new.md").write_text("The mill opened in 1702.")
    assert "the material to adapt to has changed" in advqa(*command, status=2).err


def test_the_stages_adapt_and_a_control_of_one_domain_needs_no_discriminator(
    advqa, project, teacher
):
    write_examples(TOY[200:], "labelled.jsonl")
    write_examples(TOY[:10], "test.jsonl")
    flags = ["--config", "params.yaml", "--out", "run", "--teacher", teacher, *MATERIAL]
    flags += ["--train", "labelled.jsonl", "--test", "test.jsonl", "--set=train.steps=2"]
    flags += ["--set=train.objective=adva", "--set=tracking.enabled=false"]
    for stage in ("data", "bank", "search", "train"):
        advqa("stage", stage, *flags)
    assert len(json.loads(Path("run/search/result.json").read_text())["trials"]) == 2
    trained = json.loads(Path("run/training/result.json").read_text())["models"]
    assert ["domain_loss" in m["history"][0] for m in trained.values()] == [False, True, True]


def test_train_learns_from_an_export_which_reads_each_window_once(
    advqa, project, teacher, monkeypatch
):
    export_onnx(Reader.load(teacher), project / "export")
    write_examples(TOY[60:160], "labelled.jsonl")
    command = ["train", *QUIET, "--adapt", "labelled.jsonl", "--test", "sixty.jsonl"]
    with monkeypatch.context() as patch:
        read, real = [], OnnxBackend.logits
        patch.setattr(OnnxBackend, "logits", lambda *given: read.append(1) or real(*given))
        result = advqa(*command, "--teacher", "export", "--out", "first")
        advqa(*command, "--teacher", "export", "--out", "second", "--set=train.steps=1")
    assert len(read) == 100
    assert "100 × label, ignored" in result.err
    assert result.json["scores"]["test/sixty/f1"] > 80


def test_documents_alone_are_enough(advqa, project, tiny_model, language_model):
    lessons = tiny_writers.lessons(read_documents(tiny_writers.write_articles(project / "help")))
    writer = tiny_writers.save_writer(project / "writer", lessons)
    flags = ["--adapt", "help", "--teacher", tiny_writers.save_checker(project / "t", lessons)]
    flags += ["--set", f"generate.writer={writer}", "--set=train.steps=2", "--out", "run"]
    assert advqa("harden", *QUIET, *flags, "--dry-run").json["questions_to_write"] == 172
    # A teacher that agrees with no question stops the run, and leaves its folder to the next.
    refusal = advqa("harden", *QUIET, *flags, "--teacher", tiny_model, status=2).err
    assert re.search(r"no question could be made .* × the reader gives .*--teacher NAME", refusal)
    assert "model-labelled" in advqa("harden", *QUIET, *flags).json["verdict"]
    sets = [read_examples(f"run/data/{name}.jsonl") for name in ("train", "dev", "test")]
    titles = [
        e.title for part in sets for e in {e.title: e for e in part if e.domain == ADAPTED}.values()
    ]
    assert sorted(titles) == ["Accounts", "Refunds", "Router"]
    fetched = advqa(
        "fetch", "--config", "run/config.yaml", f"--set=adversaries.language_model={language_model}"
    ).out
    assert str(writer) in fetched and str(project / "t") in fetched


def test_a_teacher_changes_what_is_learned_from_labels(advqa, project, teacher):
    command = ["train", *QUIET, "--data", "sixty.jsonl", "--set=train.steps=2", "--out"]
    alone, taught = advqa(*command, "alone").json, advqa(*command, "t", "--teacher", teacher).json
    assert taught["history"][0]["loss"] > alone["history"][0]["loss"]


def test_a_trial_takes_its_teacher_to_a_worker(project, teacher):
    copy = shutil.copytree(teacher, project / "teacher")
    config = load_config("params.yaml", {"teacher": str(copy)})
    recipe = Recipe(load_reader(config), TOY[:4], config, load_teacher(config))
    sent = pickle.dumps(TrialObjective(recipe, TOY[4:8], []))
    shutil.rmtree(copy)
    assert pickle.loads(sent).recipe.inputs() == recipe.inputs()
    assert recipe.inputs()["the teacher"]


@pytest.mark.integration
def test_the_manuals_walk_ends_in_a_served_model_that_has_learned(
    advqa, project, tiny_model, teacher
):
    for name, folder in ((DEFAULT_MODEL, tiny_model), (DEFAULT_TEACHER, teacher)):
        Path(name).parent.mkdir(exist_ok=True)  # Such a folder is found before the hub's model.
        Path(name).symlink_to(folder)
    Path("sixty.jsonl").rename("labelled.jsonl")
    settings = ["learning_rate=0.005", "steps=60", "freeze_layers=0", "whiten=false"]
    tiny = [f"--set=train.{setting}" for setting in settings] + ["--set=reader.abstain=never"]
    tiny += ["--set=attack.adversaries=[add-sent]", "--set=mixture.adversaries=[add-sent]"]
    page = (ROOT / "docs/adapting.md").read_text("utf-8").partition("\n## ")[0]
    *steps, serve = map(shlex.split, re.findall(r"^advqa .*", page, re.MULTILINE))
    said = [advqa(*step[1:], *tiny * (step[1] == "harden")) for step in steps]
    assert f"the teacher is {DEFAULT_TEACHER} (the default" in said[1].err
    port, unseen = free_port(), TOY[200:220]
    with serving(*serve, "--port", port, port=port, cwd=project):
        _, body = post(port, [{"question": e.question, "context": e.context} for e in unseen])
    answers = [row["answer"] for row in body["predictions"]]
    assert sum(a == e.answers[0].text for a, e in zip(answers, unseen, strict=True)) >= 15
