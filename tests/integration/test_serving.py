import json
import os
import signal
import sys
from urllib.request import urlopen

import psutil
import pytest
from processes import LOOPBACK, ROOT, free_port, run, serving
from scoring_client import assert_answers_as_predict, assert_guarded, assert_reads_csv_as_json, post

pytestmark = pytest.mark.integration
CHAMPION = "models:/advqa-reader@champion"
ROW = {"question": "When did it open?", "context": "The mill opened in 1931."}

PASSAGES = ["Boats pass the town.", ROW["context"], "It rained."]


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


def test_an_audit_of_the_server_equals_one_of_its_model(port, champion):
    audit = ["advqa", "audit", "--data", "data/train", "--limit", 20, "--no-track"]
    audit += ["--adversary", "add-sent", "add-passages"]
    run(*audit, "--model", CHAMPION, "--out", "of-model", cwd=champion)
    run(*audit, "--system", f"http://{LOOPBACK}:{port}", "--out", "of-server", cwd=champion)
    model, server = (
        json.loads((champion / name / "metrics.json").read_text())
        for name in ("of-model", "of-server")
    )
    assert (server["calls"]["total"], server["calls"]["failed"]) == (60, 0)
    assert server["families"] == model["families"]


def test_a_batch_keeps_its_order_and_a_blank_passage_has_no_answer(port):
    status, body = post(port, [ROW, ROW | {"context": " "}, ROW])
    first, blank, last = body["predictions"]
    assert status == 200
    assert first["answer"] == last["answer"] == ROW["context"][first["start"] : first["end"]] != ""
    assert (blank["answer"], blank["start"]) == ("", None)


def test_csv_is_answered_as_the_same_rows_in_json(port):
    assert_reads_csv_as_json(port)


@pytest.mark.parametrize(
    "body",
    [
        {"dataframe_split": {"columns": [*ROW], "data": [[*ROW.values()]] * 2}},
        {"dataframe_records": [ROW | {"id": 7}] * 2, "client_request_id": "a", "params": None},
        {"inputs": [ROW] * 2},
        {"inputs": {name: [text] * 2 for name, text in ROW.items()}},
        {"instances": [ROW] * 2},
    ],
)
def test_each_of_mlflows_forms_takes_a_context(port, body):
    assert post(port, json.dumps(body)) == post(port, [ROW] * 2)


def test_each_form_takes_passages_and_k(port):
    several, one = ({"question": "When?", "passages": p} for p in (PASSAGES, PASSAGES[:1]))
    status, expected = post(port, [several, one], params={"k": 3})
    first = expected["predictions"][0]
    assert status == 200
    assert first["answer"] == PASSAGES[first["passage"]][first["start"] : first["end"]] != ""
    assert len({answer["answer"] for answer in first["answers"]}) == 3
    as_context = [{"question": "When?", "context": row["passages"]} for row in (several, one)]
    for body in (
        {"inputs": [several, one]},
        {"inputs": {name: [several[name], one[name]] for name in one}},
        {"instances": [several, one]},
        {"instances": as_context},
        {"inputs": {name: [row[name] for row in as_context] for name in ROW}},
        {"dataframe_records": [several, as_context[1]]},
    ):
        assert post(port, json.dumps(body | {"params": {"k": 3}})) == (200, expected)
    for row in (several, as_context[0]):
        assert post(port, json.dumps({"inputs": row})) == post(port, [several])


def test_what_mlflow_would_drop_or_crash_on_is_refused(port):
    assert_guarded(port)


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("{", "JSON"),
        ([{"question": "When?"}], "context"),
        ([ROW | {"question": " "}], "the question is empty"),
        ([ROW, ROW | {"context": None}], "row 1"),
        ([ROW] * 257, "the limit is 256"),
        ([ROW | {"context": "word " * 100_001}], "the limit is 500,000"),
        ([ROW | {"passages": PASSAGES}], "not both"),
        ([{"question": "When?", "passages": ["One.", 2]}], "a list of texts"),
        (json.dumps({"inputs": [ROW], "params": {"k": 0}}), "from 1 to 20"),
        (json.dumps({"inputs": [ROW], "k": 2}), "k is a parameter"),
    ],
    ids=lambda value: str(value)[:20],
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
        os.killpg(process.pid, signal.SIGINT)  # As a terminal sends Ctrl-C.
        assert process.wait(60) == 0
    printed = (champion / f"server-{port}.log").read_text()
    assert f"Last run: http://{LOOPBACK}:{port}/#/" in printed
    assert "Traceback" not in printed
    assert model["name"] == "advqa-reader"
    assert model["aliases"] == [{"alias": "champion", "version": "1"}]


def test_the_benchmark_measures_each_server(tiny_model, tmp_path):
    command = [ROOT / "benchmarks/speed/serving.py", "--model", tiny_model, "--seconds", 1]
    printed = run(sys.executable, *command, cwd=tmp_path).stdout
    _, *rows = (line.split("|") for line in printed.splitlines() if line.startswith("| "))
    assert [float(row[2]) > 0 for row in rows] == [True] * 3
