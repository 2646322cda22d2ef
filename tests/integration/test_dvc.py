import json
import re
import shutil

import pytest
import yaml
from mlflow import MlflowClient
from processes import ROOT, commit_all, run
from toy import write_project

pytestmark = pytest.mark.integration
STAGES = {"data", "bank", "baseline", "search", "train", "evaluate", "report", "register"}


def reproduced(folder):
    return set(re.findall(r"Running stage '(\w+)'", run("dvc", "repro", cwd=folder).stdout))


@pytest.fixture(scope="module")
def repository(tmp_path_factory, tiny_model):
    """A user's own repository, with their data added and the pipeline run once."""
    folder = tmp_path_factory.mktemp("repository")
    run("git", "init", "--quiet", "--initial-branch=main", cwd=folder)
    run("advqa", "init", ".", cwd=folder)
    write_project(folder, tiny_model)
    run("dvc", "init", cwd=folder)
    run("dvc", "config", "core.check_update", "false", cwd=folder)
    run("dvc", "remote", "add", "-d", "store", tmp_path_factory.mktemp("remote"), cwd=folder)
    run("dvc", "add", "data/train/toy.jsonl", cwd=folder)
    assert reproduced(folder) == STAGES
    commit_all(folder)
    return folder


def test_nothing_is_due_after_a_repro_though_advqas_source_is_in_the_repository(repository):
    shutil.copytree(ROOT / "mlproject/src", repository / "source")
    assert json.loads(run("dvc", "status", "--json", cwd=repository).stdout) == {}


def test_the_run_names_the_version_of_its_data_and_has_the_trials(repository):
    client = MlflowClient(f"sqlite:///{repository}/mlflow.db")
    run_id = json.loads((repository / "results/registration.json").read_text())["run_id"]
    registered = client.get_run(run_id)
    pointer = yaml.safe_load((repository / "data/train/toy.jsonl.dvc").read_text())
    assert registered.data.tags["dvc.train"] == pointer["outs"][0]["md5"]
    query = f"tags.mlflow.parentRunId = '{run_id}'"
    assert len(client.search_runs([registered.info.experiment_id], query)) == 2


def test_push_and_pull_restore_data_and_model_in_a_fresh_clone(repository, tmp_path):
    run("dvc", "push", cwd=repository)
    run("git", "clone", "--quiet", repository, ".", cwd=tmp_path)
    assert not (tmp_path / "data/train/toy.jsonl").exists()
    run("dvc", "pull", cwd=tmp_path)
    for name in ("data/train/toy.jsonl", "results/model/model.safetensors"):
        assert (tmp_path / name).read_bytes() == (repository / name).read_bytes()
    assert reproduced(tmp_path) == set()


def test_a_changed_search_reruns_only_what_follows_and_shows_in_the_metrics(repository, tmp_path):
    run("cp", "-a", f"{repository}/.", ".", cwd=tmp_path)
    params = yaml.safe_load((tmp_path / "params.yaml").read_text())
    params["search"]["trials"] = 3
    params["mixture"]["default"] = {"add-sent": 0.1}
    params["rivals"] = False
    (tmp_path / "params.yaml").write_text(yaml.safe_dump(params))
    assert reproduced(tmp_path) == STAGES - {"data", "bank", "baseline"}
    changes = json.loads(run("dvc", "metrics", "diff", "--json", cwd=tmp_path).stdout)
    changed = changes["results/scores.json"]
    assert any(key.startswith("test/searched/") for key in changed)
    assert not any(key.startswith("test/base/") for key in changed)
    assert "control" not in (tmp_path / "results/scores.json").read_text()
    assert not reproduced(tmp_path)
    assert "rewards.json" in run("dvc", "plots", "show", "--json", cwd=tmp_path).stdout
