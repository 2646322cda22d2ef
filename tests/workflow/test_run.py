"""Which run a folder holds, and the settings that it resumes with."""

from dataclasses import replace

import pytest
import yaml

from advqa.adversaries import ADVERSARIES
from advqa.core import InputError
from advqa.hardening.presets import PRESETS
from advqa.workflow import load_config
from advqa.workflow.config.layers import to_tree, with_default_preset
from advqa.workflow.run import Run

QUIET = {"preset": "quick", "tracking.enabled": False}


@pytest.fixture
def run(tmp_path):
    return Run(tmp_path, "train")


def interrupt(run, config):
    with pytest.raises(KeyboardInterrupt), run.running("train", config, {"the data": "abc"}):
        (run.path / "work").touch()
        raise KeyboardInterrupt


def as_of_0_1(run, config):
    tree = to_tree(config)
    for name in ("anchor", "whiten", "centroid_weight", "probe"):
        del tree["train"][name]
    (run.path / "config.yaml").write_text(yaml.safe_dump(tree))
    (run.path / ".advqa-train").touch()
    (run.path / "work").touch()


def test_a_run_keeps_what_its_preset_said_when_it_began(run, monkeypatch):
    interrupt(run, begun := load_config(None, QUIET))
    monkeypatch.setitem(PRESETS, "quick", {"search": {"trials": 77}})
    for _ in range(2):
        resumed = run.resume(load_config(None, QUIET))
        assert resumed == begun
        interrupt(run, resumed)
    with pytest.raises(InputError, match=r"search\.trials was 3 and is now 77"):
        run.resume(load_config(None, QUIET | {"search.trials": 77}))


@pytest.mark.parametrize("change", [{"seed": 1}, {"reader.overlap": 9}, {"train.anchor": 0}])
def test_a_setting_that_is_added_or_dropped_makes_another_run(tmp_path, change):
    configs = load_config(None, QUIET), load_config(None, QUIET | change)
    for name, (first, second) in {"added": configs, "dropped": configs[::-1]}.items():
        interrupt(run := Run(tmp_path / name, "train"), first)
        with pytest.raises(InputError, match=f"{next(iter(change))} was"):
            run.resume(second)


def test_to_ask_for_trials_lifts_the_least_size_of_dev_on_resuming_too(tmp_path):
    run, small = Run(tmp_path, "train", ("search.trials", "trial.min_dev")), {"preset": "standard"}
    interrupt(run, load_config(None, QUIET | small))
    assert run.resume(load_config(None, QUIET | small | {"search.trials": 20})).trial.min_dev == 0


def test_a_field_replaced_in_python_counts_and_an_operational_one_does_not(run):
    interrupt(run, config := load_config(None, QUIET))
    with pytest.raises(InputError, match="seed was 0"):
        run.resume(replace(config, seed=4))
    assert (
        run.resume(replace(config, train=replace(config.train, processes=2))).train.processes == 2
    )


def test_a_run_of_0_1_goes_on_without_what_came_later(run):
    settings = QUIET | {"train.objective": "grla"}
    as_of_0_1(run, load_config(None, settings))
    for file in (None, None, run.path / "config.yaml"):
        resumed = run.resume(load_config(file, settings))
        train = resumed.train
        assert (train.anchor, train.whiten, train.centroid_weight, train.has_probe) == (0,) * 4
        assert resumed.mixture.adversaries == ADVERSARIES
        interrupt(run, resumed)
    with pytest.raises(InputError, match=r"train\.anchor was 0"):
        run.resume(load_config(None, settings | {"train.anchor": 0.3}))


def test_other_inputs_are_refused_and_a_damaged_record_names_its_remedy(run):
    interrupt(run, config := load_config(None, QUIET))
    with pytest.raises(InputError, match="the data has changed"):
        run.resume(config, {"the data": "xyz"})
    (run.state / "run.json").write_text('{"format"')
    with pytest.raises(InputError, match=r"Delete .*run\.json"):
        run.resume(config)
    (run.state / "run.json").unlink()
    assert run.resume(config) == config
    (run.path / "config.yaml").write_text("preset: quick\n")
    with pytest.raises(InputError, match="cut short"):
        run.resume(config)


def test_the_default_preset_lies_beneath_what_python_set_even_to_a_plain_default():
    config = with_default_preset(replace(load_config(None, {"train.anchor": 0}), seed=3), True)
    assert config == load_config(None, {"preset": "standard", "train.anchor": 0, "seed": 3})
    assert with_default_preset(load_config()) == load_config(None, {"preset": "quick"})
