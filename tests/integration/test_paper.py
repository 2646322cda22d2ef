"""paper/ runs from nothing to its tables at toy size, and its other sizes give valid commands."""

import json
import os
import re
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

import pytest
import yaml
from dvc.repo import Repo
from evaluation.translation.toy_translators import PAIRS, train_transformers
from mlflow import MlflowClient
from processes import BIN, ROOT, run, started, wait_until
from toy import toy_examples

from advqa.core import Answer, Example, write_examples
from advqa.core.catalogue import CATALOGUE
from advqa.workflow.cli import main, options

pytestmark = pytest.mark.integration
ENGLISH = ["squad1-train", "squad1-even", "squad1-odd"]
ENGLISH += [f"mrqa-{name}-{part}" for name in ("newsqa", "duorc") for part in ("tune", "test")]
TABLES = {"table-4", "table-5", "table-13", "poster", "objectives", "searches"}
TABLES |= {"attacks-on-squad", "attacks-on-newsqa"}


def copy_pipeline(folder, size):
    for name in ("dvc.yaml", "repro.py", "score.sh", "tables.py"):
        shutil.copy(ROOT / "paper" / name, folder)
    params = yaml.safe_load((ROOT / "paper/params.yaml").read_text())
    # DVC parses the file several times for each stage, so it gets no more than it needs.
    needed = {"adversaries": params["adversaries"], "size": params[size]}
    (folder / "params.yaml").write_text(json.dumps(needed))
    return Repo.init(str(folder), no_scm=True)


def write_toy_data(folder):
    """A file of a catalogue set's name is found before that set is."""
    toys, texts = iter(toy_examples()[::5]), iter(text for text, _ in PAIRS)
    sets = {name: [next(toys) for _ in range(8)] for name in ENGLISH}
    for name in ("xquad-de-even", "xquad-de-odd"):
        chosen = [next(texts) for _ in range(4)]
        sets[name] = [Example(t, t, t, (Answer(t.split()[0], 0),)) for t in chosen]
    for name, examples in sets.items():
        assert name in CATALOGUE
        write_examples(examples, folder / "toy.jsonl")
        (folder / "toy.jsonl").rename(folder / name)


@pytest.fixture
def repro(tmp_path):
    """Runs a command, and returns the stages that ran. A socket's path must be short."""
    with tempfile.TemporaryDirectory() as tools:
        log, path = tmp_path / "warm.log", os.pathsep.join([tools, str(BIN), os.environ["PATH"]])
        with started(
            sys.executable, ROOT / "tests/warm.py", tools, cwd=tmp_path, log=log
        ) as server:
            wait_until(Path(tools, "advqa").exists, server, log)

            def reproduced(*command):
                printed = run(*command, cwd=tmp_path, PATH=path).stdout
                return re.findall(r"Running stage '(.+)'", printed)

            yield reproduced


def cells(table, row):
    return [
        line.split("|")[2].strip() for line in table.splitlines() if line.startswith(f"| {row} ")
    ]


def test_the_toy_runs_from_nothing_to_its_tables(tmp_path, tiny_model, language_model, repro):
    copy_pipeline(tmp_path, "toy")
    write_toy_data(tmp_path)
    (toy := tmp_path / "toy").mkdir()
    (toy / "encoder").symlink_to(tiny_model)
    (toy / "language-model").symlink_to(language_model)
    (toy / "translator").symlink_to(train_transformers("m2m100", toy))
    out = tmp_path / "runs/toy"

    first = repro("dvc", "repro", "search-auto")
    assert first == ["baseline@squad", "search-auto@to-newsqa"]
    assert set(repro(sys.executable, "repro.py")).isdisjoint(first)
    assert repro("dvc", "repro") == []
    tables = {path.stem: path.read_text() for path in out.glob("tables/*.md")}
    assert tables.keys() == TABLES

    def read(path):
        return json.loads((out / path).read_text())

    base, auto = (
        read(f"scores/to-newsqa/{run}/evaluation.json") for run in ("base", "auto/seed-0")
    )
    score, over_base, *others = cells(tables["table-4"], "auto")
    assert score == f"{auto['f1']:.1f} / {auto['exact']:.1f}"
    assert over_base.startswith(f"{auto['f1'] - base['f1']:+.1f} [")
    assert len(others) == 2
    attacked = read("attacks-on-newsqa/table-12-to-newsqa/metrics.json")["adversaries"]["add-sent"]
    assert cells(tables["attacks-on-newsqa"], "add-sent")[0].startswith(
        f"{attacked['attacked_f1']:.1f}"
    )
    assert cells(tables["searches"], "auto-to-newsqa")[1] == "3"
    assert cells(tables["table-13"], "ratio-2") and cells(tables["poster"], "grla")
    assert "mean of sets" in tables["poster"]

    arms = ("control-squad", "uniform-squad", "auto-to-newsqa", "bayes-to-newsqa")
    trained = [read(f"models/{arm}/seed-0/training.json") for arm in arms]
    assert {its["steps"] for its in trained} == {2}
    assert [len(its["policy"]) for its in trained[:2]] == [0, 11]
    assert trained[3]["policy"] == read("searches/bayes-to-newsqa/search/result.json")["policy"]
    german = read("searches/bayes-to-de/search/result.json")["trials"][0]["outcome"]
    assert german["reward"] == german["metrics"]["dev/target_f1"]

    client = MlflowClient(f"sqlite:///{tmp_path}/mlflow.db")
    runs = client.search_runs([client.get_experiment_by_name("paper-toy").experiment_id])
    assert {r.info.run_name.split("-")[0] for r in runs} >= {"train", "search", "evaluate", "audit"}

    # As after an interruption, DVC knows of no finished stage, and the folders hold the work.
    kept = [
        out / "baselines/squad/model.safetensors",
        out / "searches/auto-to-newsqa/.state/search/journal.jsonl",
    ]
    written = [path.stat().st_mtime_ns for path in kept]
    (tmp_path / "dvc.lock").unlink()
    assert repro("dvc", "repro", "--no-run-cache", "search-auto") == first
    assert [path.stat().st_mtime_ns for path in kept] == written


class ParsedError(Exception):
    pass


@pytest.mark.parametrize("size", ["miniature", "full"])
def test_every_command_of_a_size_has_valid_settings_and_inputs(tmp_path, monkeypatch, size):
    settings = options._settings

    def stop_at_the_settings(values, more):
        settings({**values, "file": None}, more)
        raise ParsedError

    monkeypatch.setattr(options, "_settings", stop_at_the_settings)
    monkeypatch.chdir(tmp_path)
    stages = copy_pipeline(tmp_path, size).index.stages
    made = [Path(out.def_path) for stage in stages for out in stage.outs]
    for stage in stages:
        for dep in (Path(dep.def_path) for dep in stage.deps if dep.def_path.startswith("runs/")):
            assert any(dep.is_relative_to(out) or out.is_relative_to(dep) for out in made), dep
        for command in stage.cmd if isinstance(stage.cmd, list) else [stage.cmd]:
            command = re.sub(
                r"^sh score.sh (\S+) (\S+)", r"advqa evaluate --model \1 --out \2", command
            )
            if command.startswith("advqa "):
                with pytest.raises(ParsedError):
                    main(shlex.split(command.partition(" > ")[0])[1:])
