import json
from urllib.request import urlopen

import psutil
import pytest
from processes import LOOPBACK, free_port, run, serving
from scoring_client import assert_answers_as_predict, post

pytestmark = pytest.mark.integration
CHAMPION = "models:/advqa-reader@champion"
ROW = {"question": "When did it open?", "context": "The mill opened in 1931."}


def addresses(process):
    family = [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]
    return {c.laddr.ip for p in family for c in p.net_connections() if c.status == "LISTEN"}


@pytest.fixture(scope="module")
def port(champion):
    port = free_port()
    with serving("advqa", "serve", "--port", port, port=port, cwd=champion) as process:
        assert addresses(process) == {LOOPBACK}
        yield port


def test_concurrent_clients_get_the_answers_of_predict(port, champion):
    assert_answers_as_predict(port, CHAMPION, champion)


def test_a_batch_keeps_its_order_and_a_blank_passage_has_no_answer(port):
    status, body = post(port, [ROW, ROW | {"context": " "}, ROW])
    first, blank, last = body["predictions"]
    assert status == 200
    assert first["answer"] == last["answer"] == ROW["context"][first["start"] : first["end"]] != ""
    assert (blank["answer"], blank["start"]) == ("", None)


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("{", "JSON"),
        ([{"question": "When?"}], "context"),
        ([ROW | {"question": " "}], "the question is empty"),
        ([ROW, ROW | {"context": None}], "row 1"),
        ([ROW] * 257, "the limit is 256"),
        ([ROW | {"context": "word " * 100_001}], "the limit is 500,000"),
    ],
    ids=["broken", "missing", "blank", "null", "rows", "characters"],
)
def test_a_bad_request_is_refused_with_its_reason(port, body, reason):
    status, answer = post(port, body)
    assert status == 400
    assert reason in answer["message"]
    assert "Traceback" not in json.dumps(answer)


def test_a_worse_candidate_is_refused(champion):
    untrained = ["--set", "train.learning_rate=1e-7", "--set", "search.trials=1"]
    run("advqa", "harden", "--config", "params.yaml", "--out", "worse", *untrained, cwd=champion)
    refusal = run("advqa", "promote", cwd=champion, status=1).stdout
    assert "version 2 is not promoted" in refusal
    assert "the champion (version 1)" in refusal


def test_an_exported_model_has_no_pickle_and_gives_a_dockerfile(champion, tmp_path):
    run("advqa", "export", "--out", tmp_path / "exported", cwd=champion)
    assert not {".pkl", ".bin", ".pt"} & {path.suffix for path in tmp_path.rglob("*")}
    assert "advqa" not in (tmp_path / "exported/requirements.txt").read_text()
    run("mlflow", "models", "generate-dockerfile", "-m", "exported", "-d", "image", cwd=tmp_path)
    assert "ENTRYPOINT" in (tmp_path / "image/Dockerfile").read_text()
    assert list((tmp_path / "image").rglob("model.safetensors"))


def test_the_ui_shows_the_store_that_the_run_went_to(champion):
    port = free_port()
    with serving("advqa", "ui", "--port", port, port=port, cwd=champion) as process:
        address = f"http://{LOOPBACK}:{port}/ajax-api/2.0/mlflow/registered-models/search"
        with urlopen(address, timeout=120) as response:
            (model,) = json.load(response)["registered_models"]
        assert addresses(process) == {LOOPBACK}
    assert model["name"] == "advqa-reader"
    assert model["aliases"] == [{"alias": "champion", "version": "1"}]
