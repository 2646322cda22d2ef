import os
import shutil
import stat

import pytest

from advqa.workflow import load_config
from advqa.workflow.registry.champion import champion_of, crown
from advqa.workflow.registry.versions import latest_version, register_run, store_model
from advqa.workflow.tracking.store import connect
from advqa.workflow.tracking.tracker import tracked


@pytest.fixture(scope="module")
def project(tmp_path_factory, tiny_model):
    """A store with one version, made from files that only their owner may read."""
    folder = tmp_path_factory.mktemp("registry")
    model = shutil.copytree(tiny_model, folder / "private")
    (model / "README.md").write_text("A card.")
    for path in (model, *model.iterdir()):
        path.chmod(0o700 if path.is_dir() else 0o600)
    usual, config = os.umask(0o022), load_config()
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        with tracked(config, "train") as tracker:
            assert store_model(tracker, model, config.tracking) == "1"
    yield folder
    os.umask(usual)


@pytest.fixture
def client(advqa, project, monkeypatch):
    monkeypatch.chdir(project)
    return connect()


def modes(folder):
    return {(p.is_dir(), stat.S_IMODE(p.stat().st_mode)) for p in (folder, *folder.rglob("*"))}


def test_a_serving_user_can_read_what_is_registered_or_exported(advqa, client, project, tmp_path):
    (stored,) = project.glob(f"mlruns/*/{client.get_model_version('advqa-reader', '1').run_id}")
    advqa("export", "--model", "models:/advqa-reader/1", "--out", tmp_path / "copied")
    advqa("export", "--model", "private", "--out", tmp_path / "packed")
    for folder in (stored / "artifacts/model", tmp_path / "copied", tmp_path / "packed"):
        assert list(folder.rglob("model.safetensors"))
        assert modes(folder) == {(True, 0o755), (False, 0o644)}


def test_rollback_undoes_promotions_one_by_one(advqa, client):
    client.create_registered_model("history")
    for _ in range(4):
        client.create_model_version("history", "unused", description="A card.")
    for version in "134":
        crown(client, "history", version, "better")
    for undone, expected in (("4", "3"), ("3", "1"), ("1", None)):
        assert advqa("rollback", "--name", "history", "--json").json["champion"] == expected
        assert champion_of(client, "history") == expected
        told = client.get_model_version("history", undone)
        assert told.tags["advqa.promotion"].startswith("Rolled back on 2")
        assert told.description == f"{told.tags['advqa.promotion']}\n\nA card."
    assert "no champion" in advqa("rollback", "--name", "history", status=2).err
    client.set_registered_model_alias("history", "champion", "2")
    assert "not promoted by advqa" in advqa("rollback", "--name", "history", status=2).err
    crown(client, "history", "4", "better")
    assert client.get_model_version("history", "4").description == "A card."


@pytest.mark.parametrize("name", ["main.qa.reader", "o'brien's \"best\"", "advqa_reader", "a\\b"])
def test_a_run_is_registered_once_under_any_name(client, name):
    run_id = client.get_model_version("advqa-reader", "1").run_id
    assert [register_run(client, run_id, name) for _ in range(2)] == ["1", "1"]
    assert client.get_model_version(name, "1").run_id == run_id
    client.create_model_version(name, "unused")
    assert latest_version(client, name) == "2"
