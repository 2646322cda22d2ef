"""Starting, planning and resuming a run of harden."""

import json
import re
import subprocess
import sys
from dataclasses import replace

import pytest
from processes import LOOPBACK, free_port
from toy import toy_examples, write_project

from advqa.core import Answer, InputError, bundled_sample, write_examples
from advqa.core.predictions import read_predictions
from advqa.evaluation import null_threshold, tune_null_threshold
from advqa.hardening import estimate, fitting
from advqa.reader import Reader
from advqa.workflow import harden, load_config
from advqa.workflow.run import Run

HARDEN = ["harden", "--config", "params.yaml"]


@pytest.fixture
def project(tmp_path, tiny_model):
    return write_project(tmp_path, tiny_model)


def test_an_interrupted_run_resumes_to_the_same_result(advqa, project, monkeypatch):
    whole = advqa(*HARDEN, "--no-track", "--json", "--out", "whole").json

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(fitting, "fit_keep", interrupt)
        advqa(*HARDEN, "--no-track", "--out", "broken", status=130)
    checkpoint = project / "broken/.state/checkpoints/control/checkpoint.safetensors"
    written = checkpoint.stat().st_mtime_ns
    operational = ["--set", "train.checkpoint_seconds=77", "--set", "train.log_every=3"]
    with monkeypatch.context() as patch:
        patch.setattr(fitting, "fit_keep", interrupt)
        advqa(*HARDEN, *operational, "--no-track", "--out", "broken", status=130)
    assert checkpoint.stat().st_mtime_ns == written
    resumed = advqa(*HARDEN, "--no-track", "--json", "--verbose", "--out", "broken")
    assert "trial 0" not in resumed.err
    assert resumed.json == whole
    assert not (project / "mlflow.db").exists()

    write_examples(bundled_sample(), project / "data/train/toy.jsonl")
    assert "data has changed" in advqa(*HARDEN, "--out", "whole", status=2).err


def test_a_search_is_extended_with_a_target_and_the_users_own_reward(advqa, project, monkeypatch):
    write_examples(bundled_sample(), "target.jsonl")
    (project / "own_reward.py").write_text("def size(reader): return reader.settings.overlap")
    monkeypatch.syspath_prepend(project)
    search = ["search", "--config", "params.yaml", "--target", "target.jsonl", "--out", "s"]
    search += ["--no-track", "--json", "--set", "reward.function=own_reward:size"]
    first, second = advqa(*search).json, advqa(*search, "--trials", 3).json
    assert second["trials"][:2] == first["trials"]
    metrics = second["trials"][2]["outcome"]["metrics"]
    assert metrics["dev/custom"] == 128
    assert "dev/target_f1" in metrics
    (project / "own_reward.py").write_text("def size(reader): return 7")
    assert "your reward, objective or space has changed" in advqa(*search, status=2).err


def test_a_model_that_abstains_gets_a_tuned_threshold(advqa, tiny_model, tmp_path, monkeypatch):
    # No gain is significant for a random model, and a threshold of 0 would prove nothing.
    monkeypatch.setattr(null_threshold, "clear_threshold", tune_null_threshold)
    settings = ["reader.abstain=allow", "search.trials=1", "train.steps=2", "data.train_limit=30"]
    settings += ["data.test_limit=20", "mixture.adversaries=[add-sent, invalidate-answer]"]
    flags = [part for setting in settings for part in ("--set", setting)]
    result = advqa(
        "harden", "--model", tiny_model, "--no-track", "--out", "run", "--verbose", *flags
    )
    assert "small bundled sample" in result.err
    assert "F1 without one" in result.out
    saved = json.loads((tmp_path / "run/model/advqa.json").read_text())
    assert saved["abstain"] == "allow"
    assert saved["null_threshold"] != 0
    # The base model is treated alike: its stored answers are those of its own tuned threshold.
    tuned = json.loads((tmp_path / "run/baseline/threshold.json").read_text())["null_threshold"]
    base = read_predictions(tmp_path / "run/baseline/test.json")
    assert [bool(p.text) for p in base] == [p.null_score <= tuned for p in base]
    assert any((p.null_score <= tuned) != (p.null_score <= 0) for p in base)


def test_harden_takes_a_reader_and_lists_and_leaves_the_reader_as_it_was(project, tiny_model):
    changes = {"tracking.enabled": False, "search.trials": 1, "train.steps": 2}
    config = load_config(project / "params.yaml", changes | {"model": "absent", "data.train": []})
    reader = Reader.load(tiny_model, abstain="never", precision="fp32")
    toy, before = toy_examples(), reader.ask("When?", "It opened in 1931.")
    sets = {"train": toy[:10], "dev": toy[10:15], "test": toy[15:25]}
    metrics = harden(config, project / "run", reader=reader, **sets)
    assert [metrics["data"][name]["questions"] for name in sets] == [10, 5, 10]
    assert reader.ask("When?", "It opened in 1931.") == before
    assert Reader.load(project / "run/model").ask("When?", "It opened in 1931.") != before
    with pytest.raises(InputError, match="the test data has changed"):
        harden(config, project / "run", reader=reader, **sets | {"test": toy[25:35]})


def test_harden_calibrates_on_dev_and_reports_confidence(advqa, project):
    flags = ["data.dev_limit=60", "search.trials=1", "trial.share=0.02", "data.test_limit=10"]
    toy = toy_examples()
    # Every sixth gold answer is not the year, so some of the learned answers are wrong.
    dev = [e if n % 6 else replace(e, answers=(Answer("The", 0),)) for n, e in enumerate(toy[:60])]
    write_examples(dev, "d.jsonl")
    arguments = ["--dev", "d.jsonl", "--no-track", "--json", *(f"--set={flag}" for flag in flags)]
    models = advqa(*HARDEN, "--out", "run", *arguments).json["tests"]["test"]["models"]
    assert Reader.load(project / "run/model").calibration
    kinds = {model: models[model]["confidence"] for model in ("base", "searched")}
    assert [part["clean"]["calibrated"] for part in kinds.values()] == [False, True]
    assert kinds["searched"]["clean"]["mean_confidence"] == pytest.approx(5 / 6, abs=0.15)
    assert "hardened, under attack" in (project / "run/report.html").read_text()


def test_a_dry_run_writes_nothing(advqa, project):
    plan = advqa(*HARDEN, "--out", "run", "--dry-run", "--json").json
    assert (plan["steps"], plan["trials"], plan["questions"]["train"]) == (50, 2, 60)
    assert not (project / "run").exists()


def test_a_dry_run_names_no_method_where_nothing_is_searched(advqa, project):
    plan = advqa(*HARDEN, "--out", "run", "--dry-run", "--set", "trial.min_dev=1000").out
    assert re.search(r"method +no search\n.*total minutes +\d", plan, re.DOTALL)


def test_the_estimate_has_the_base_model_read_no_attack_on_dev(advqa, project, monkeypatch):
    monkeypatch.setattr(estimate, "_seconds", lambda _: 1.0)
    command = [*HARDEN, "--out", "run", "--dry-run", "--json", "--set=data.test_limit=12"]
    one, two = (advqa(*command, "--seeds", n).json["seconds"]["evaluate"] for n in (1, 2))
    # Dev is as large as test. A seed reads four attacked sets; the base model one, and a clean one.
    attacked, base = (two - one) / 4, 2 * one - two
    assert 1.2 < base / attacked < 1.6


@pytest.mark.parametrize(
    ("arguments", "culprit"),
    [
        (["--train", "missing.json"], "missing.json"),
        (["--test", "params.yaml"], "params.yaml"),
        (["--model", "./no/such/model"], "no/such/model"),
        (["--model", "data"], "'data'"),
        (["--set", "train.speed=1"], "train.speed"),
        (["--preset", "fast"], "fast"),
        (["--translator", "auto"], "--target"),
        (["--set", "reward.function=nowhere:f"], "nowhere"),
        (["--set", "search.space=nowhere:s"], "nowhere"),
        (["--set", "train.freeze_layers=9"], "freeze_layers"),
        (["--colour"], "--colour"),
    ],
)
def test_a_mistake_gets_one_line_before_any_work(advqa, project, arguments, culprit):
    result = advqa(*HARDEN, "--out", "run", *arguments, status=2)
    (line,) = (line for line in result.err.splitlines() if "has no advqa.json" not in line)
    assert line.startswith("error: ")
    assert culprit in line
    assert not (project / "run").exists()


def test_an_unreachable_store_is_named_without_its_password(advqa, project, monkeypatch):
    address = f"{LOOPBACK}:{free_port()}"
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://user:s3cret@{address}")
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    said = advqa(*HARDEN, "--out", "run", status=2).err
    assert f"MLflow at http://{address}" in said
    assert "s3cret" not in said


def test_a_test_set_without_attacks_proves_no_robustness(advqa, project):
    vague = [replace(e, question="Year?") for e in toy_examples()[280:]]
    write_examples(vague, "vague.jsonl")
    arguments = ["--test", "vague.jsonl", "--out", "run", "--set", "search.trials=1"]
    assert "No test question was attacked" in advqa(*HARDEN, *arguments).out
    assert "robustness is unknown" in (project / "run/metrics.json").read_text()
    assert "no test question was attacked" in advqa("promote", status=1).out
    assert "No question of it could be attacked" in (project / "run/report.html").read_text()


def test_the_call_without_settings_runs_the_recipe_of_the_command_without_flags(advqa, monkeypatch):
    asked = []

    def record(run, config, *_, **__):
        asked.append(config)
        raise InputError("enough")

    monkeypatch.setattr(Run, "resume", record)
    for flags, data in (([], {}), (["--train", "a.json"], {"train": "a.json"})):
        advqa("harden", "--out", "run", *flags, status=2)
        with pytest.raises(InputError, match="enough"):
            harden(load_config(), "run", **data)
        assert replace(asked[-1], data=replace(asked[-1].data, train=tuple(flags[1:]))) == asked[-2]
    assert [config.preset for config in asked] == ["quick", "quick", "standard", "standard"]


def test_a_missing_file_is_reported_before_torch_is_imported(tmp_path):
    commands = [["harden", "--train"], ["search", "--train"], ["train", "--data"]]
    code = (
        "import sys; from advqa.workflow.cli import main\n"
        f"ends = [main([*c, 'absent.json', '--out', 'run']) for c in {commands}]\n"
        "print(ends, 'torch' in sys.modules)"
    )
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.stdout == "[2, 2, 2] False\n"
    assert done.stderr.count("absent.json is no file") == 3
