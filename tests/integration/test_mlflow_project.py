import json
from contextlib import ExitStack

import psutil
import pytest
from mlflow import MlflowClient
from processes import LOOPBACK, ROOT, free_port, git_url, run, serving, started, wait_until
from scoring_client import assert_guarded, assert_reads_csv_as_json, post

from advqa.reader import Reader
from advqa.reader.exporting import export_onnx

pytestmark = pytest.mark.integration
LOCAL = ["--env-manager", "local", "-P", "config=params.yaml"]
WHOLE_JOB = ["mlflow", "run", ROOT / "mlproject", *LOCAL]
PASSWORD = "s3cret-word"


class Server:
    """A tracking server that can be killed, and started again on the same store."""

    def __init__(self, folder):
        self.folder, self.port, self.running = folder, free_port(), ExitStack()
        self.uri = f"http://{LOOPBACK}:{self.port}"

    def start(self):
        command = ["mlflow", "server", "--host", LOOPBACK, "--port", self.port, "--workers", 1]
        command += ["--backend-store-uri", "sqlite:///server.db"]
        no_jobs = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
        self.running.enter_context(serving(*command, port=self.port, cwd=self.folder, **no_jobs))


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("server"))
    server.start()
    yield server
    server.running.close()


def test_the_whole_job_runs_from_another_folder_with_relative_paths(server, project):
    with_password = server.uri.replace("//", f"//user:{PASSWORD}@")
    done = run(*WHOLE_JOB, "-P", "out=out/first", cwd=project, MLFLOW_TRACKING_URI=with_password)

    client = MlflowClient(server.uri, server.uri)
    record = json.loads((project / "out/first/registration.json").read_text())
    parent = client.get_run(client.get_model_version("advqa-reader", record["version"]).run_id)
    metrics = json.loads((project / "out/first/metrics.json").read_text())
    assert parent.info.status == "FINISHED"
    assert parent.data.tags["mlflow.project.entryPoint"] == "main"
    assert parent.data.metrics["test/robust_f1"] == pytest.approx(
        metrics["tests"]["test"]["models"]["searched"]["robust_f1"]
    )
    runs = client.search_runs([parent.info.experiment_id])
    assert sum(r.data.tags.get("mlflow.parentRunId") == parent.info.run_id for r in runs) == 2
    artifacts = {artifact.path for artifact in client.list_artifacts(parent.info.run_id)}
    assert {"model", "report.html", "plots", "config.yaml", "policy.json"} <= artifacts
    assert not (project / "mlflow.db").exists()
    assert not (ROOT / "mlproject/out").exists()

    # `mlflow run` itself ends with links to the run and the experiment.
    lines = (done.stdout + done.stderr).splitlines()
    assert [line.split()[1] for line in lines if PASSWORD in line] == ["View", "View"]
    files = [path for folder in (project, server.folder) for path in folder.rglob("*")]
    assert [f for f in files if f.is_file() and PASSWORD.encode() in f.read_bytes()] == []


def test_a_dead_server_costs_no_result_and_the_record_is_finished_later(server, project):
    command, log = [*WHOLE_JOB, "-P", "name=survivor"], project / "run.log"
    variables = {"MLFLOW_TRACKING_URI": server.uri, "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1"}
    with started(*command, cwd=project, log=log, **variables) as process:
        wait_until((project / "results/data/summary.json").exists, process, log)
        server.running.close()
        assert process.wait(600) != 0
    assert "the results are kept in results; run the same command again" in log.read_text()
    weights = project / "results/model/model.safetensors"
    written = weights.stat().st_mtime_ns
    assert (project / "results/report.html").exists()

    server.start()
    run(*command, cwd=project, **variables)
    client = MlflowClient(server.uri, server.uri)
    finished = client.get_run(client.get_model_version("survivor", "1").run_id)
    assert {"test/robust_f1", "train/loss"} <= finished.data.metrics.keys()
    assert weights.stat().st_mtime_ns == written


def test_a_step_runs_from_a_git_url_and_writes_where_it_was_called(server, project, tmp_path):
    with git_url(tmp_path) as url:
        command = ["mlflow", "run", f"{url}#mlproject", "-e", "data", *LOCAL]
        run(*command, cwd=project, MLFLOW_TRACKING_URI=server.uri)
    summary = json.loads((project / "results/data/summary.json").read_text())
    assert summary["sets"]["train"]["questions"] == 60


def test_a_stage_takes_the_options_of_harden_and_first_runs_what_it_needs(project):
    options = ["-P", "method=rl", "-P", "objective=alum", "-P", "set=train.steps=2 rivals=false"]
    store = f"sqlite:///{project}/mlflow.db"
    run(*WHOLE_JOB, "-e", "train", *options, cwd=project, MLFLOW_TRACKING_URI=store)
    assert (
        "controller" in json.loads((project / "results/search/result.json").read_text())["verdict"]
    )
    trained = json.loads((project / "results/training/result.json").read_text())["models"]
    assert "alum_loss" in trained["searched"]["history"][0]


def test_an_export_is_registered_on_a_second_server_and_served_without_torch(
    server, tiny_model, tmp_path
):
    export_onnx(Reader.load(tiny_model, abstain="never"), tmp_path / "fast", int8=True)
    registry, name, port = Server(tmp_path), "main.qa.reader", free_port()
    stores = {"MLFLOW_TRACKING_URI": server.uri, "MLFLOW_REGISTRY_URI": registry.uri}
    register = ["advqa", "register", "--model", "fast", "--name", name, "--json"]
    refusal = run(*register, cwd=tmp_path, status=2, MLFLOW_HTTP_REQUEST_MAX_RETRIES="0", **stores)
    assert f"its registry at {registry.uri}" in refusal.stderr

    with registry.running:
        registry.start()
        record = json.loads(run(*register, cwd=tmp_path, **stores).stdout)
        client = MlflowClient(server.uri, registry.uri)
        assert client.get_run(client.get_model_version(name, "1").run_id).info.status == "FINISHED"
        assert (record["name"], record["version"]) == (name, "1")
        assert not MlflowClient(server.uri, server.uri).search_registered_models(f"name = '{name}'")
        download = ["advqa", "export", "--model", f"models:/{name}/latest", "--out", "stored"]
        run(*download, cwd=tmp_path, **stores)
        required = (tmp_path / "stored/requirements.txt").read_text()
        assert "onnxruntime" in required and "torch" not in required
        assert "transformers" not in required

        command = ["mlflow", "models", "serve", "-m", f"models:/{name}/1", "--env-manager", "local"]
        command += ["--host", LOOPBACK, "--port", port]
        with serving(*command, port=port, cwd=tmp_path, **stores) as process:
            row = {
                "question": "When did it open?",
                "passages": ["It rained.", "It opened in 1931."],
            }
            (answer,) = post(port, [row])[1]["predictions"]
            assert answer["answer"] == Reader.load(tmp_path / "fast").ask(*row.values()).text
            assert_reads_csv_as_json(port)
            assert_guarded(port)
            workers = psutil.Process(process.pid).children(recursive=True)
            libraries = " ".join(part.path for worker in workers for part in worker.memory_maps())
    assert "onnxruntime" in libraries and "libtorch" not in libraries
