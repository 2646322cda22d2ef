"""The stages of `harden`, run one at a time."""

import json
import sys

import pytest
from toy import write_project


@pytest.fixture
def project(tmp_path, tiny_model):
    return write_project(tmp_path, tiny_model)


def test_a_stage_takes_the_options_of_harden_and_first_runs_those_that_it_needs(advqa, project):
    stage = ["--config", "params.yaml", "--out"]
    advqa("stage", "baseline", *stage, "run", "--limit", 5, "--no-track")
    assert len(json.loads((project / "run/baseline/dev.json").read_text())) == 5
    assert {path.name for path in project.glob("run/[!.]*")} == {"data", "bank", "baseline"}
    assert "holds other files" in advqa("stage", "data", *stage, ".", status=2).err
    assert (project / "data/train/toy.jsonl").exists()


def test_a_stage_never_replaces_the_users_model(advqa, project):
    stage = ["stage", "data", "--config", "params.yaml", "--out"]
    (project / "mine/model").mkdir(parents=True)
    assert "holds other files" in advqa(*stage, "mine", status=2).err
    assert "copy it out" in advqa(*stage, "run", "--model", "run/model", status=2).err


def test_a_stage_reuses_its_trials_unless_the_users_reward_has_changed(advqa, project, monkeypatch):
    monkeypatch.syspath_prepend(project)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    stage = ["stage", "search", "--config", "params.yaml", "--no-track", "--out", "run"]

    def trials(value):
        (project / "stage_reward.py").write_text(f"def reward(reader): return {value}")
        sys.modules.pop("stage_reward", None)
        advqa(*stage, "--set", "reward.function=stage_reward:reward", "--set", "train.steps=2")
        return json.loads((project / "run/search/result.json").read_text())["trials"]

    assert trials(1) == trials(1)  # Their seconds too, which no second run would repeat.
    assert {trial["outcome"]["metrics"]["dev/custom"] for trial in trials(2)} == {2}
