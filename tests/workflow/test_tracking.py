import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest
from mlflow import MlflowClient

from advqa.core import Policy
from advqa.core.errors import InputError
from advqa.search import Outcome, Trial
from advqa.workflow import load_config
from advqa.workflow.tracking import tracker as tracking
from advqa.workflow.tracking.links import model_line
from advqa.workflow.tracking.store import connect, find_model, open_experiment, registry_uri
from advqa.workflow.tracking.tracker import tracked

TRIAL = Trial(
    number=0,
    round=0,
    policy=Policy.from_rates({"add-sent": 0.5}),
    hyperparameters={},
    budget=1.0,
    seed=0,
    outcome=Outcome(61.5),
    failure=None,
    seconds=2.0,
)


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """A store that many tests share, as each new one costs seconds."""
    folder = tmp_path_factory.mktemp("store")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        open_experiment(connect(), "advqa")
    return folder / "mlflow.db"


@pytest.fixture
def client(store, monkeypatch):
    monkeypatch.chdir(store.parent)
    return connect()


def children(client, run_id):
    experiment = client.get_run(run_id).info.experiment_id
    return client.search_runs([experiment], f"tags.mlflow.parentRunId = '{run_id}'")


def killed_in_a_trial(memory, monkeypatch, method):
    """Leave the store as a kill does, just before that call of the client."""

    def kill(*_):
        raise SystemExit

    run = tracked(load_config(), "search", memory=memory)
    with monkeypatch.context() as patch, pytest.raises(SystemExit), run as tracker:
        patch.setattr(MlflowClient, "set_terminated", kill)
        patch.setattr(tracking, "remove", kill)
        patch.setattr(MlflowClient, method, kill)
        tracker.trial(TRIAL, ["add-sent"])
    return tracker.run_id


def test_a_store_whose_creation_was_cut_short_is_made_again(tmp_path, monkeypatch):
    from alembic.operations import Operations

    monkeypatch.chdir(tmp_path)
    create = Operations.create_table

    def create_then_die(self, name, *columns, **options):
        table = create(self, name, *columns, **options)
        if name == "registered_models":
            raise SystemExit
        return table

    with monkeypatch.context() as patch:
        patch.setattr(Operations, "create_table", create_then_die)
        with pytest.raises(SystemExit):
            connect()
    assert open_experiment(connect(), "advqa") == "1"
    assert [path.name for path in tmp_path.iterdir()] == ["mlflow.db"]


def test_a_store_with_any_data_is_never_replaced(store, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with closing(sqlite3.connect(shutil.copy(store, tmp_path))) as database, database:
        database.execute("DELETE FROM experiments")
        database.execute("INSERT INTO registered_models (name) VALUES ('kept')")
    assert find_model(connect(), "kept").name == "kept"


@pytest.mark.parametrize("method", ["log_batch", "set_terminated"])
def test_a_trial_that_a_kill_left_running_is_finished_on_resuming(
    client, tmp_path, monkeypatch, method
):
    run_id = killed_in_a_trial(tmp_path / "run.json", monkeypatch, method)
    assert [child.info.status for child in children(client, run_id)] == ["RUNNING"]
    with tracked(load_config(), "search", memory=tmp_path / "run.json") as tracker:
        tracker.trial(TRIAL, ["add-sent"])
    (child,) = children(client, run_id)
    assert (child.info.status, child.data.params["rate.add-sent"]) == ("FINISHED", "0.5")
    assert [m.value for m in client.get_metric_history(child.info.run_id, "reward")] == [61.5]


def test_trials_have_their_slack_and_the_chosen_one_is_marked_anew_when_it_changes(client):
    trials = [TRIAL, replace(TRIAL, number=1, outcome=Outcome(70.0, slack=-0.5))]
    with tracked(load_config(), "search") as tracker:
        for marks in ({0: ["chosen", "default"], 1: []}, {0: ["default"], 1: ["chosen"]}):
            for trial in trials:
                tracker.trial(trial, ["add-sent"], marks[trial.number], "It led.")
    first, second = sorted(children(client, tracker.run_id), key=lambda run: run.info.run_name)
    assert [r.info.run_name for r in (first, second)] == [
        "trial-000 (default)",
        "trial-001 (chosen)",
    ]
    assert [r.data.tags["advqa.chosen"] for r in (first, second)] == ["false", "true"]
    assert (next(iter(second.data.metrics)), second.data.tags["advqa.search"]) == (
        "reward",
        "It led.",
    )
    assert (second.data.metrics["slack"], second.data.tags["advqa.keeps_constraint"]) == (
        -0.5,
        "false",
    )


@pytest.mark.parametrize(
    ("store", "expected"),
    [
        (
            "sqlite:///a.db",
            "after `advqa ui`: http://127.0.0.1:5000/#/models/a%2Fb%20c/versions/2?",
        ),
        ("https://me:s3cret@mlflow.invalid/team/", ": https://mlflow.invalid/team/#/models/"),
    ],
)
def test_a_link_names_the_server_without_its_password(store, expected, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", store)
    assert expected in model_line("a/b c", "2")


def test_resuming_under_mlflow_run_ends_what_the_kill_left_running(client, tmp_path, monkeypatch):
    killed = killed_in_a_trial(tmp_path / "run.json", monkeypatch, "log_batch")
    monkeypatch.setenv("MLFLOW_RUN_ID", client.create_run("1").info.run_id)
    with tracked(load_config(), "search", memory=tmp_path / "run.json"):
        left = [client.get_run(killed), *children(client, killed)]
    assert [run.info.status for run in left] == ["KILLED", "KILLED"]


@pytest.mark.parametrize("text", ["", '{"format": 1, "run', "[]"])
def test_a_damaged_memory_of_the_run_names_the_remedy(client, tmp_path, text):
    (memory := tmp_path / "run.json").write_text(text)
    with pytest.raises(InputError, match=r"Delete .*run\.json, and the same command"):
        tracked(load_config(), "search", memory=memory).__enter__()


@pytest.mark.parametrize(
    ("tracking", "registry", "name", "expected"),
    [
        ("databricks", "", "main.qa.reader", "databricks-uc"),
        ("databricks://team", "", "main.qa.reader", "databricks-uc://team"),
        ("databricks", "", "reader", "databricks"),
        ("databricks", "databricks://central", "main.qa.reader", "databricks://central"),
        ("sqlite:////runs.db", "", "main.qa.reader", "sqlite:////runs.db"),
        ("sqlite:////runs.db", "sqlite:///models.db", "reader", "sqlite:///{}/models.db"),
    ],
)
def test_the_registry_is_the_one_that_takes_the_name(
    tracking, registry, name, expected, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", tracking)
    monkeypatch.setenv("MLFLOW_REGISTRY_URI", registry)
    assert registry_uri(name) == expected.format(tmp_path)


@pytest.mark.parametrize("command", ["ui", "promote", "rollback", "register", "serve"])
def test_a_command_that_needs_runs_makes_no_store_where_there_are_none(advqa, tmp_path, command):
    assert "there are no runs here" in advqa(command, status=2).err
    assert not list(tmp_path.iterdir())


def test_names_that_databricks_refuses_are_refused_before_it_is_asked(monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "databricks")
    monkeypatch.setenv("MLFLOW_REGISTRY_URI", "databricks-uc")
    with pytest.raises(InputError, match=r"--name CATALOG\.SCHEMA\.MODEL"):
        find_model(None, "advqa-reader")
    with pytest.raises(InputError, match="--experiment /Users/YOU/advqa"):
        open_experiment(None, "advqa")
