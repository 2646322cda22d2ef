"""A model that a release registered still answers, is served, and is compared with."""

import json
from pathlib import Path

import pytest
from processes import free_port, serving
from scoring_client import assert_guarded, assert_reads_csv_as_json, post

from advqa.core import read_examples

pytestmark = pytest.mark.integration
CHAMPION = "models:/advqa-reader@champion"


def assert_same(today, released):
    """The release's answers are from bf16, where "1938" and "1938." can tie."""
    assert {i: a.rstrip(".") for i, a in today.items()} == {
        i: a.rstrip(".") for i, a in released.items()
    }


@pytest.fixture
def answers(files):
    """Put the champion into a new store, as the release did. Gives the release's answers."""
    from mlflow import MlflowClient

    record = json.loads(Path("champion.json").read_bytes())
    client = MlflowClient(f"sqlite:///{files}/mlflow.db")
    run = client.create_run(client.create_experiment("advqa"), tags=record["tags"]).info
    client.log_artifacts(run.run_id, "champion")
    for key, value in record["metrics"].items():
        client.log_metric(run.run_id, key, value)
    client.set_terminated(run.run_id)
    client.create_registered_model("advqa-reader")
    source = f"{run.artifact_uri}/model"
    client.create_model_version("advqa-reader", source, run.run_id, record["version"])
    client.set_registered_model_alias("advqa-reader", "champion", "1")
    return json.loads(Path("answers.json").read_bytes())


def test_the_champion_answers_judges_a_later_version_and_is_rolled_back(advqa, answers):
    advqa("predict", "--model", CHAMPION, "--data", "toy.jsonl", "--out", "today.json")
    assert_same(json.loads(Path("today.json").read_bytes()), answers)

    Path("stopped-in-training").rename("run")
    advqa("harden", "--config", "params.yaml", "--preset", "quick", "--out", "run")
    decision = advqa("promote", "--json", status=1).json
    assert (decision["version"], "robust_f1" in decision["differences"]) == ("2", True)
    assert advqa("rollback", "--json").json["champion"] is None


def test_the_champion_is_served(answers, files):
    examples, port = read_examples("toy.jsonl"), free_port()
    with serving("advqa", "serve", "--port", port, port=port, cwd=files):
        assert_guarded(port)
        assert_reads_csv_as_json(port)
        status, body = post(
            port, [{"question": e.question, "context": e.context} for e in examples]
        )
    assert status == 200
    rows = zip(examples, body["predictions"], strict=True)
    assert_same({e.id: row["answer"] for e, row in rows}, answers)
