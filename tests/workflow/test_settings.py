import subprocess
import tomllib
from pathlib import Path

import pytest
import yaml

from advqa.core import InputError
from advqa.hardening.presets import PRESETS
from advqa.workflow import load_config
from advqa.workflow.config.layers import parse_assignments, save_config, to_tree
from advqa.workflow.jobs.scaffold import TEMPLATES

ROOT = Path(__file__).parents[2]


def test_set_beats_the_file_which_beats_the_preset(tmp_path):
    (tmp_path / "p.yaml").write_text("preset: quick\ntrain: {learning_rate: 1e-5, epochs: 3}")
    config = load_config(tmp_path / "p.yaml", parse_assignments(["train.epochs=4"]))
    assert (config.train.learning_rate, config.train.epochs) == (1e-5, 4)
    assert config.data.test_limit == PRESETS["quick"]["data"]["test_limit"]


@pytest.mark.parametrize("preset", PRESETS)
def test_saved_settings_read_back_equal(tmp_path, preset):
    config = load_config(None, {"preset": preset, "reader.overlap": "64"})
    save_config(config, tmp_path / "c.yaml")
    assert load_config(tmp_path / "c.yaml") == config
    assert config.reader == {"overlap": 64}


@pytest.mark.parametrize(
    ("assignment", "problem"),
    [
        ("train.epoch=1", "did you mean 'train.epochs'"),
        ("train.epochs=many", "train.epochs is 'many'"),
        ("train.epochs=-1", "train.epochs must be"),
        ("reader.abstain=sometimes", "reader.abstain"),
        ("train=3", "section"),
        ("seed.x=3", "unknown setting 'seed.x'"),
        ("attack.adversaries=[add-snet]", "did you mean 'add-sent'"),
        ("preset=fast", "unknown preset"),
        ("seed", "key=value"),
    ],
)
def test_a_wrong_setting_is_named(assignment, problem):
    with pytest.raises(InputError, match=problem):
        load_config(None, parse_assignments([assignment]))


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        (
            "attack: {variants: 2}\nseed: 7\nattack: {adversaries: [add-sent]}",
            'duplicate key "attack"',
        ),
        ("train:\n  epochs: 1\n  epochs: 2", r'duplicate key "epochs".*\n.*line 3'),
        ("train.epochs: 1\ntrain: {epochs: 2}", "train.epochs twice"),
    ],
)
def test_a_setting_given_twice_in_a_file_is_refused(tmp_path, text, problem):
    (tmp_path / "twice.yaml").write_text(text)
    with pytest.raises(InputError, match=problem):
        load_config(tmp_path / "twice.yaml")


def test_a_yaml_merge_may_be_overridden(tmp_path):
    (tmp_path / "p.yaml").write_text("train: {<<: {epochs: 1, keep: 0.5}, epochs: 3}")
    train = load_config(tmp_path / "p.yaml").train
    assert (train.epochs, train.keep) == (3, 0.5)


def test_the_checkouts_pipeline_is_the_one_that_init_writes():
    assert (ROOT / "dvc.yaml").read_text() == (TEMPLATES / "pipeline.yaml").read_text()
    params = yaml.safe_load((TEMPLATES / "params.yaml").read_text())
    stages = yaml.safe_load((TEMPLATES / "pipeline.yaml").read_text())["stages"]
    assert {key for stage in stages.values() for key in stage["params"]} == set(params) - {"format"}


def test_a_new_project_spends_no_time_on_a_search_without_a_target():
    assert load_config(TEMPLATES / "params.yaml", {"preset": "standard"}).trial.needs_target


def test_the_mlflow_environment_has_every_dependency():
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    listed = yaml.safe_load((ROOT / "mlproject/python_env.yaml").read_text())["dependencies"]
    assert [requirement.split(">")[0] for requirement in declared] == listed[1:]


def test_init_keeps_what_is_there(advqa, tmp_path):
    (tmp_path / ".gitignore").write_text("mine")
    advqa("init", ".")
    assert advqa("init", ".", "--json").json == []
    assert (tmp_path / ".gitignore").read_text().startswith("mine\n/mlflow.db\n")
    (tmp_path / "params.yaml").write_text("seed: 7")
    assert "params.yaml exists" in advqa("init", ".", status=2).err
    assert (tmp_path / "params.yaml").read_text() == "seed: 7"


def test_a_bare_no_is_norwegian_and_still_turns_a_switch_off(tmp_path):
    (tmp_path / "p.yaml").write_text("translation: {language: no}\ntracking: {enabled: no}")
    config = load_config(tmp_path / "p.yaml")
    assert (config.translation.language, config.tracking.enabled) == ("no", False)


def test_dvc_follows_every_setting():
    stages = yaml.safe_load((TEMPLATES / "pipeline.yaml").read_text())["stages"]
    followed = {key for stage in stages.values() for key in stage["params"]}
    assert followed == to_tree(load_config()).keys() - {"format"}


def test_git_ignores_every_cached_output_before_dvc_has_seen_it(advqa, tmp_path):
    advqa("init", ".")
    subprocess.run(["git", "init", "--quiet"], check=True)
    for stage in yaml.safe_load((tmp_path / "dvc.yaml").read_text())["stages"].values():
        for out in [*stage["outs"], *stage.get("metrics", ())]:
            cached = isinstance(out, str)
            ask = ["git", "check-ignore", "--quiet", out if cached else next(iter(out))]
            assert subprocess.run(ask, check=False).returncode == (0 if cached else 1), out
    assert set((tmp_path / ".gitignore").read_text().split()) <= set(
        (ROOT / ".gitignore").read_text().split()
    )
