import pytest
import yaml

from advqa.adversaries import ADVERSARIES, ALL_ADVERSARIES
from advqa.core import InputError
from advqa.training import settings as training
from advqa.workflow import Config, load_config, run_folder
from advqa.workflow.config import identity
from advqa.workflow.config.identity import deciding
from advqa.workflow.config.layers import PRESETS, to_tree
from advqa.workflow.run_folder import RunFolder

QUIET = {"preset": "quick", "tracking.enabled": False}


def interrupt(folder, config):
    with pytest.raises(KeyboardInterrupt), folder.running(config, {"the data": "abc"}):
        raise KeyboardInterrupt


def test_a_run_older_than_a_setting_goes_on_at_its_default_whatever_the_preset_says(tmp_path):
    config, folder = load_config(None, QUIET), RunFolder(tmp_path, "train")
    tree = to_tree(config)
    assert tree["train"].pop("anchor") != 0
    (tmp_path / "config.yaml").write_text(yaml.safe_dump(tree))
    (tmp_path / ".advqa-train").touch()
    for _ in range(2):
        resumed = folder.resume(config)
        assert resumed.train == load_config(None, QUIET | {"train.anchor": 0}).train
        assert resumed.mixture.adversaries[:6] == ADVERSARIES
        interrupt(folder, resumed)
    with pytest.raises(InputError, match=r"train\.anchor was 0"):
        folder.resume(load_config(None, QUIET | {"train.anchor": 0.3}))


def test_a_run_keeps_the_adversaries_that_it_began_with(tmp_path, monkeypatch):
    old, settings = ("add-sent", "perturb-question"), QUIET | {"preset": "own"}
    folder = RunFolder(tmp_path, "train")
    monkeypatch.setitem(PRESETS, "own", {"mixture": {"default": {"add-sent": 1}}})
    with monkeypatch.context() as earlier:
        for module in (identity, run_folder):
            earlier.setattr(module, "ALL_ADVERSARIES", old)
        interrupt(folder, load_config(None, settings))
    monkeypatch.setitem(PRESETS, "own", {"mixture": {"default": {ALL_ADVERSARIES[-1]: 1}}})
    for _ in range(2):
        resumed = folder.resume(load_config(None, settings))
        assert resumed.attack.adversaries == resumed.mixture.adversaries == old
        assert resumed.mixture.default == {"add-sent": 1}
        interrupt(folder, resumed)
    with pytest.raises(InputError, match=r"attack\.adversaries was"):
        folder.resume(load_config(None, settings | {"attack.adversaries": ["add-k-sent"]}))


def test_a_later_setting_enters_a_stored_key_only_when_it_is_used():
    assert deciding(Config(), "data.", "trial.") == {"trial.share": 0.25}
    own = load_config(None, {"data.columns": {"context": "Text"}})
    assert deciding(own, "data.") == {"data.columns": {"context": "Text"}}


def test_other_inputs_are_refused_and_a_damaged_record_names_its_remedy(tmp_path):
    config, folder = load_config(None, QUIET), RunFolder(tmp_path, "train")
    interrupt(folder, config)
    with pytest.raises(InputError, match="the data has changed"):
        folder.resume(config, {"the data": "xyz"})
    (tmp_path / ".state/run.json").write_text('{"format"')
    with pytest.raises(InputError, match=r"run\.json .* Delete it and run again"):
        folder.resume(config)
    (tmp_path / ".state/run.json").unlink()
    assert folder.resume(config) == config
    (tmp_path / "config.yaml").write_text("preset: quick\n")
    with pytest.raises(InputError, match="cut short"):
        folder.resume(config)


def test_a_run_without_its_record_is_not_of_the_first_release_for_lacking_a_setting(tmp_path):
    config = load_config(None, QUIET)
    tree = to_tree(config)
    del tree["rivals"]
    (tmp_path / "config.yaml").write_text(yaml.safe_dump(tree))
    (tmp_path / ".advqa-train").touch()
    assert RunFolder(tmp_path, "train").resume(config) == config


def test_a_released_run_keeps_what_its_preset_said_then(tmp_path, monkeypatch):
    settings, folder = QUIET | {"preset": "standard"}, RunFolder(tmp_path, "train")
    tree = to_tree(load_config(None, settings | {"search.trials": 10, "search.space": "compact"}))
    del tree["trial"]["merge"], tree["trial"]["min_dev"]
    (tmp_path / "config.yaml").write_text(yaml.safe_dump(tree))
    (tmp_path / ".advqa-train").touch()
    search = PRESETS["standard"]["search"] | {"trials": 77, "space": "focused"}
    monkeypatch.setitem(PRESETS["standard"], "search", search)
    for _ in range(2):
        resumed = folder.resume(load_config(None, settings))
        assert (resumed.search.trials, resumed.search.space) == (10, "compact")
        interrupt(folder, resumed)
    with pytest.raises(InputError, match=r"search\.trials was 10"):
        folder.resume(load_config(None, settings | {"search.trials": 11}))


def test_a_released_run_of_grla_goes_on_without_centroids_under_the_same_keys(tmp_path):
    settings = {"tracking.enabled": False, "train.objective": "grla"}
    config, folder = load_config(None, settings), RunFolder(tmp_path, "train")
    tree = to_tree(config)
    del tree["train"]["centroid_weight"], tree["train"]["probe"]
    (tmp_path / "config.yaml").write_text(yaml.safe_dump(tree))
    (tmp_path / ".advqa-train").touch()
    for file in (None, None, tmp_path / "config.yaml"):
        resumed = folder.resume(load_config(file, settings))
        assert (resumed.train.centroid_weight, resumed.train.has_probe) == (0, False)
        assert training.deciding(resumed.train) == training.deciding(config.train)
        assert deciding(resumed, "train.") == deciding(config, "train.")
        interrupt(folder, resumed)
    with pytest.raises(InputError, match=r"train\.centroid_weight was 0"):
        folder.resume(load_config(None, settings | {"train.centroid_weight": 10}))
    interrupt(new := RunFolder(tmp_path / "new", "train"), config)
    assert new.resume(config) == config
