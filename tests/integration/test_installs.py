"""Every documented install, each in an environment of its own."""

import json
import shutil
import sys

import pytest
from processes import LOOPBACK, ROOT, free_port, git_url, run, serving
from scoring_client import assert_answers_as_predict

from advqa.reader import Reader
from advqa.reader.exporting import export_onnx

pytestmark = pytest.mark.install
# Pinned as `make setup` pins, so that the result does not change with the index.
PIP = {"PIP_CONSTRAINT": str(ROOT / "constraints.txt"), "PIP_COMPILE": "0"}
SAMPLE = "from advqa.core import bundled_sample\nrows = bundled_sample()[:8]\n"
READER = "import sys\nfrom advqa.reader import Reader\nreader = Reader.load(sys.argv[1])\n"
JOBS = {
    "core": """
from advqa.core import read_examples, write_examples
write_examples(rows, "rows.json")
assert read_examples("rows.json") == rows
""",
    "core reader[torch]": f"""{READER}
assert [p.id for p in reader.predict(rows)] == [row.id for row in rows]
""",
    "core adversaries": """
from advqa.adversaries import Bank
assert Bank(rows, cache="bank").attack(["add-sent", "perturb-question"]).examples
""",
    "core search": """
from pathlib import Path
from advqa.search import SearchSettings, search
settings = SearchSettings(trials=4, initial_trials=2, finalists=0)
result = search(lambda c: c.policy.total, ["add-sent"], settings, journal=Path("journal.jsonl"))
assert [bool(trial.outcome) for trial in result.trials] == [True] * 4
""",
    "core reader training": f"""{READER}
from advqa.training import TrainSettings, train
assert train(reader, rows, TrainSettings(steps=2, batch_size=2)).steps == 2
""",
    "core reader evaluation": f"""{READER}
from advqa.evaluation import compare, score
from advqa.evaluation.translation import TranslateTest
from advqa.evaluation.translation.backends import transformers_backend
scores = score(rows, reader.predict(rows))
assert compare(scores, scores).p == 1
""",
    "core reader adversaries training search evaluation hardening": f"""{READER}
from advqa.hardening import harden, preset
small = {{"train.steps": 2, "search.trials": 2, "defences": ["weights", "repair"]}}
assert harden(reader, "run", preset("quick", small)).verdict
""",
}


@pytest.fixture
def fresh(tmp_path):
    """The folder of programs of an empty virtual environment."""
    run(sys.executable, "-m", "venv", "fresh", cwd=tmp_path)
    yield tmp_path / "fresh/bin"
    shutil.rmtree(tmp_path / "fresh")


def install(fresh, *requirements):
    run("pip", "install", "--quiet", *requirements, cwd=fresh, tools=fresh, **PIP)


@pytest.mark.parametrize("packages", JOBS)
def test_a_package_does_its_job_with_only_what_it_declares(packages, fresh, tiny_model, tmp_path):
    install(fresh, *(ROOT / "packages" / name for name in packages.split()))
    run(fresh / "python", "-c", SAMPLE + JOBS[packages], tiny_model, cwd=tmp_path, tools=fresh)


def test_an_export_answers_where_torch_is_not_installed(fresh, tiny_model, tmp_path):
    export_onnx(Reader.load(tiny_model), tmp_path / "export", int8=True)
    install(fresh, ROOT / "packages/core", ROOT / "packages/reader[onnx]")
    run(fresh / "python", "-c", "import torch", cwd=tmp_path, status=1)
    job = SAMPLE + JOBS["core reader[torch]"]
    run(fresh / "python", "-c", job, tmp_path / "export", cwd=tmp_path, tools=fresh)


def test_the_wheel_and_the_git_url_each_give_a_harden_that_runs(fresh, project, tmp_path):
    run(sys.executable, "-m", "build", "--outdir", tmp_path / "dist", ROOT, cwd=tmp_path)
    with git_url(tmp_path) as url:
        for version, source in enumerate([next(tmp_path.glob("dist/*.whl")), f"git+{url}"], 1):
            install(fresh, source)
            assert (fresh.parent / "share/advqa/help-centre/articles/api.md").exists()
            command = [fresh / "advqa", "harden", "--config", "params.yaml", "--out", version]
            assert f"models:/advqa-reader/{version}" in run(*command, cwd=project).stdout
            run("pip", "uninstall", "--yes", "advqa", cwd=project, tools=fresh)


def test_the_champion_is_served_from_its_own_requirements(fresh, champion, tmp_path):
    run("advqa", "export", "--out", tmp_path / "exported", cwd=champion)
    install(fresh, "-r", tmp_path / "exported/requirements.txt")
    run(fresh / "python", "-c", "import advqa", cwd=tmp_path, status=1)
    port, model = free_port(), "models:/advqa-reader@champion"
    command = [fresh / "mlflow", "models", "serve", "-m", model, "--env-manager", "local"]
    command += ["--host", LOOPBACK, "--port", port]
    store = {"MLFLOW_TRACKING_URI": f"sqlite:///{champion}/mlflow.db"}
    with serving(*command, port=port, cwd=tmp_path, tools=fresh, **store):
        assert_answers_as_predict(port, model, champion)


@pytest.mark.skipif(not shutil.which("pyenv"), reason="MLflow builds environments with pyenv")
def test_the_mlflow_project_runs_in_its_declared_environment(project, tmp_path):
    variables = {
        "MLFLOW_ENV_ROOT": str(tmp_path / "environments"),
        "MLFLOW_TRACKING_URI": f"sqlite:///{project}/mlflow.db",
    }
    command = ["mlflow", "run", ROOT / "mlproject", "-P", "config=params.yaml"]
    run(*command, cwd=project, **variables, **PIP)
    shutil.rmtree(tmp_path / "environments")
    assert json.loads((project / "results/registration.json").read_text())["version"] == "1"
