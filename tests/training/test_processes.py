"""Two real CPU processes against one."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from functools import cache
from pathlib import Path

import psutil
import pytest
import torch
from safetensors.torch import load_file
from training.ranks import CASES, EXAMPLES
from training.toys import (
    assert_same_update,
    load,
    mixture,
    toy_examples,
    weights,
    with_other_sentences,
)

from advqa.core import InputError
from advqa.training import train

pytestmark = pytest.mark.integration
HERE = Path(__file__).parent
ENGINES = ("ddp", "zero1", "zero2", "zero3")
ENVIRONMENT = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OMP_NUM_THREADS": "1"}


def launch(launcher, model, folder, engines, cases):
    script = [HERE / "ranks.py", model, folder, ",".join(engines), ",".join(cases)]
    command = [sys.executable, HERE / "on_loopback.py", *launcher, *script]
    subprocess.run(command, env=ENVIRONMENT, check=True, timeout=900)
    return folder


@cache
def alone(model, case):
    reader = load(model)
    result = train(reader, EXAMPLES, CASES[case])
    return weights(reader), result


def assert_as_alone(model, case, actual, history):
    expected, result = alone(model, case)
    assert_same_update(actual, expected, load(model))
    for ours, theirs in zip(history, result.history, strict=True):
        assert {name: ours[name] for name in theirs} == pytest.approx(theirs, rel=1e-3, abs=1e-6)


def check_launched(model, folder, asked, case, engine):
    first = 3 if case == "resumed" else 1
    for rank in (0, 1):
        result = json.loads((folder / f"{asked}-{case}-{rank}.json").read_text())
        assert (result["engine"], result["world_size"]) == (engine, 2)
        assert result["logged"] == ([] if rank else list(range(first, result["steps"] + 1)))
        actual = load_file(folder / f"{asked}-{case}-{rank}.safetensors")["weights"]
        assert_as_alone(model, case, actual, result["history"])
    assert torch.equal(weights(load(folder / f"{asked}-{case}")), actual)  # A whole saved model.


@pytest.fixture(scope="module")
def torchrun(steady_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("torchrun")
    return launch(["torchrun", "--nproc-per-node=2"], steady_model, folder, ENGINES, CASES)


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("engine", ENGINES)
def test_two_processes_give_the_weights_of_one(steady_model, torchrun, engine, case):
    check_launched(steady_model, torchrun, engine, case, engine)


@pytest.mark.parametrize("rank", [0, 1])
def test_every_process_gets_all_predictions_of_an_odd_sized_set(reader, torchrun, rank):
    answers = json.loads((torchrun / f"answers-{rank}.json").read_text())
    expected = [(p.id, p.text, p.start) for p in reader.predict(EXAMPLES)]
    assert [(a["id"], a["text"], a["start"]) for a in answers] == expected


def test_accelerate_launch_with_the_ready_config_chooses_the_stage(steady_model, tmp_path):
    config = HERE.parents[1] / "configs" / "accelerate" / "zero.yaml"
    launcher = ["accelerate", f"--config_file={config}", "--zero_stage=3"]
    launch(launcher, steady_model, tmp_path, ["auto"], ["grla"])
    check_launched(steady_model, tmp_path, "auto", "grla", "zero3")


def test_train_starts_its_own_workers_on_loopback_and_calls_back(steady_model, reader):
    scored, logged, addresses = [], [], set()

    def score(candidate):
        scored.append(weights(candidate))
        for worker in psutil.Process().children():
            listening = (c for c in worker.net_connections() if c.status == psutil.CONN_LISTEN)
            addresses.update(connection.laddr.ip for connection in listening)
        return len(scored)

    before = psutil.Process().children()
    settings = replace(CASES["adva"], processes=2)
    result = train(reader, EXAMPLES, settings, score=score, log=lambda step, _: logged.append(step))
    assert (result.engine, result.world_size, logged) == ("ddp", 2, [1, 2, 3, 4, 5])
    assert_as_alone(steady_model, "adva", weights(reader), result.history)
    assert len(scored) == 2 and not torch.equal(*scored) and torch.equal(scored[1], weights(reader))
    assert addresses == {"127.0.0.1"}
    assert psutil.Process().children() == before


def test_the_whole_recipe_gives_the_same_weights_through_the_workers(steady_model, reader):
    clean, variants = mixture(reader)
    examples = [*with_other_sentences(clean), *variants, EXAMPLES[-1]]
    recipe = {"distill": 0.9, "temperature": 4, "anchor": 2, "whiten": True, "keep": 0.8}
    settings = replace(CASES["plain"], steps=6, batch_size=8, dropout=0, freeze_layers=1, **recipe)
    twin = load(steady_model)
    for each in (reader, twin):
        each.model.qa_outputs.requires_grad_(False)
    expected = train(twin, examples, settings).history
    actual = train(reader, examples, replace(settings, processes=2)).history
    assert_same_update(weights(reader), weights(twin), load(steady_model))
    assert actual == [pytest.approx(row, rel=1e-3, abs=1e-6) for row in expected]
    assert sum(row["anchor_loss"] for row in expected) > 1e-3


def test_two_processes_withhold_and_probe_as_one_does(steady_model, reader):
    settings = replace(CASES["grla"], steps=6, batch_size=7, eval_every=3)
    examples, twin = toy_examples(80), load(steady_model)
    expected = train(twin, examples, settings).history
    actual = train(reader, examples, replace(settings, processes=2, engine="zero3")).history
    assert_same_update(weights(reader), weights(twin), load(steady_model))
    assert [row["step"] for row in actual if "probe_accuracy" in row] == [3, 6]
    assert actual == [pytest.approx(row, rel=1e-3, abs=1e-6) for row in expected]


KILLED_PARENT = """
import os, psutil, sys
from training.test_processes import CASES, EXAMPLES, load, replace, train

def die(reader):
    print("workers", *(worker.pid for worker in psutil.Process().children()), flush=True)
    os.kill(os.getpid(), 9)

settings = replace(CASES["grla"], processes=2, engine="zero2")
train(load(sys.argv[1]), EXAMPLES, settings, checkpoints=sys.argv[2], score=die)
"""


def test_killed_workers_end_and_one_process_can_finish_their_run(steady_model, reader, tmp_path):
    command = [sys.executable, "-c", KILLED_PARENT, steady_model, tmp_path]
    # The workers hold the pipes too, so this returns only once they have ended.
    killed = subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True, timeout=600)
    assert killed.returncode == -9, killed.stderr
    assert len(killed.stdout.split("workers")[-1].split()) == 2

    logged = []
    options = {"score": lambda _: len(logged), "log": lambda step, _: logged.append(step)}
    result = train(reader, EXAMPLES, CASES["grla"], checkpoints=tmp_path, **options)
    assert logged == [3, 4, 5]
    assert_as_alone(steady_model, "grla", weights(reader), result.history)


def test_a_workers_refusal_reaches_the_caller(reader, tmp_path):
    (tmp_path / "checkpoint.safetensors").write_bytes(b"half a file")
    with pytest.raises(InputError, match="is damaged"):
        train(reader, EXAMPLES, replace(CASES["plain"], processes=2), checkpoints=tmp_path)
