"""The stages of `harden`, run one at a time."""

import json
from dataclasses import replace

import pytest
from toy import toy_examples, write_project

from advqa.core import write_examples
from advqa.training import train
from advqa.workflow.hardening import recipe


@pytest.fixture
def project(tmp_path, tiny_model):
    return write_project(tmp_path, tiny_model)


def test_a_stage_needs_those_before_it(advqa, project):
    stage = ["--config", "params.yaml", "--out"]
    assert "needs the data stage" in advqa("stage", "bank", *stage, "run", status=2).err
    assert "holds other files" in advqa("stage", "data", *stage, ".", status=2).err
    assert (project / "data/train/toy.jsonl").exists()


def test_a_stage_takes_no_model_that_the_first_releases_grla_trained(advqa, project, monkeypatch):
    write_examples(toy_examples()[:40], "a.jsonl")
    write_examples(toy_examples()[40:80], "b.jsonl")
    flags = ["--config", "params.yaml", "--train", "a.jsonl", "b.jsonl", "--out", "run"]
    settings = ["train.objective=grla", "train.steps=4", "trial.min_dev=99"]
    flags += [f"--set={setting}" for setting in [*settings, "tracking.enabled=false"]]

    def as_released(reader, examples, settings, **how):
        return train(reader, examples, replace(settings, centroid_weight=0, probe=False), **how)

    def have_centroids(*stages):
        for stage in stages:
            advqa("stage", stage, *flags)
        models = json.loads((project / "run/training/result.json").read_text())["models"]
        return ["centroid_loss" in model["history"][-1] for model in models.values()]

    with monkeypatch.context() as patch:
        patch.setattr(recipe, "train", as_released)
        assert have_centroids("data", "bank", "search", "train") == [False] * 3
    flags += ["--set=mixture.adversaries=[add-sent]"]  # The control's key stays.
    assert have_centroids("train") == [True] * 3


def test_a_stage_never_replaces_the_users_model(advqa, project):
    stage = ["stage", "data", "--config", "params.yaml", "--out"]
    (project / "mine/model").mkdir(parents=True)
    assert "holds other files" in advqa(*stage, "mine", status=2).err
    assert "copy it out" in advqa(*stage, "run", "--model", "run/model", status=2).err
