import json
import resource
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save, save_file
from training.toys import load, toy_examples, weights

from advqa.core import InputError
from advqa.training import TrainSettings, train

SETTINGS = TrainSettings(
    "adva+alum",
    3e-3,
    4,
    steps=6,
    eval_every=2,
    log_every=1,
    checkpoint_seconds=0,
    keep=0.5,
    distill=0.5,
    centroid_weight=30,
)


class Interrupted(Exception):
    pass


def run(reader, folder, stop_at=None, settings=SETTINGS, count=9, seed=0):
    steps = []

    def log(step, metrics):
        if step == stop_at:
            raise Interrupted
        steps.append(step)

    def score(scored):
        return float(weights(scored).norm())

    examples = toy_examples(count)
    return train(
        reader, examples, settings, seed=seed, checkpoints=folder, score=score, log=log
    ), steps


@pytest.fixture(scope="module")
def unbroken(tiny_model):
    reader = load(tiny_model)
    result, _ = run(reader, None)
    assert result.best_step == 6  # Or the weights would say nothing of the resumed steps.
    return weights(reader), result.history


def assert_resumes(tiny_model, folder, unbroken, steps):
    reader = load(tiny_model)
    result, taken = run(reader, folder)
    assert taken == steps
    assert torch.equal(weights(reader), unbroken[0])
    assert result.history == unbroken[1]
    assert [path.name for path in folder.iterdir()] == ["checkpoint.safetensors"]


@pytest.fixture
def halfway(tiny_model, tmp_path):
    with pytest.raises(Interrupted):
        run(load(tiny_model), tmp_path, stop_at=4)
    return tmp_path


def test_a_resumed_run_equals_an_unbroken_one_and_is_then_done(tiny_model, halfway, unbroken):
    assert_resumes(tiny_model, halfway, unbroken, [4, 5, 6])
    assert_resumes(tiny_model, halfway, unbroken, [])


def test_the_best_weights_survive_a_restart(tiny_model, tmp_path):
    seen = []

    def first_score(scored):
        if seen:
            raise Interrupted
        seen.append(weights(scored))
        return 1.0

    with pytest.raises(Interrupted):
        train(load(tiny_model), toy_examples(9), SETTINGS, checkpoints=tmp_path, score=first_score)
    reader = load(tiny_model)
    result = train(reader, toy_examples(9), SETTINGS, checkpoints=tmp_path, score=lambda _: 0.0)
    assert result.best_step == 2 and torch.equal(weights(reader), seen[0])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (
            {"settings": replace(SETTINGS, learning_rate=0.1)},
            r"learning_rate was 0\.003 and is now 0\.1",
        ),
        ({"count": 10}, "the training data"),
        ({"seed": 1}, "the seed"),
    ],
)
def test_a_changed_run_is_refused_by_name(tiny_model, halfway, changes, message):
    with pytest.raises(InputError, match=message):
        run(load(tiny_model), halfway, **changes)


def test_a_domain_objective_of_the_first_release_ends_as_it_began(tiny_model, tmp_path):
    first = replace(SETTINGS, centroid_weight=0, probe=False)
    expected, resumed = load(tiny_model), load(tiny_model)
    run(expected, None, settings=first, count=80)
    with pytest.raises(Interrupted):
        run(load(tiny_model), tmp_path, 3, first, count=80)
    with safe_open(path := tmp_path / "checkpoint.safetensors", "pt") as file:
        header = json.loads(file.metadata()["advqa"])
    for name in ("centroid_weight", "probe", "anchor", "whiten"):
        del header["fingerprint"][f"train.{name}"]
    save_file(load_file(path), path, {"advqa": json.dumps(header)})
    assert run(resumed, tmp_path, settings=first, count=80)[1] == [3, 4, 5, 6]
    assert torch.equal(weights(resumed), weights(expected))


def test_a_run_with_centroids_is_not_resumed_without_them(tiny_model, halfway):
    with pytest.raises(InputError, match="centroid_weight"):
        run(load(tiny_model), halfway, settings=replace(SETTINGS, centroid_weight=0, probe=False))


def test_another_starting_model_is_refused(steady_model, halfway):
    with pytest.raises(InputError, match="the starting model"):
        run(load(steady_model), halfway)


@pytest.mark.parametrize("header", [None, "{", '{"format": 1}'])
def test_a_damaged_checkpoint_is_refused_with_the_remedy(tiny_model, tmp_path, header):
    content = save({}, {"advqa": header}) if header else b"half a file"
    (tmp_path / "checkpoint.safetensors").write_bytes(content)
    with pytest.raises(InputError, match=r"checkpoint\.safetensors .*delete it.*first step"):
        run(load(tiny_model), tmp_path)


def test_a_full_disk_leaves_the_last_good_checkpoint(tiny_model, halfway, unbroken):
    reader, limits = load(tiny_model), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, limits[1]))
    try:
        with pytest.raises(InputError, match=r"cannot write the checkpoint of step 4.*make room"):
            run(reader, halfway)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert_resumes(tiny_model, halfway, unbroken, [4, 5, 6])


@pytest.mark.parametrize(
    ("factor", "seconds", "symptom"), [(1e30, 1e9, "the loss is nan"), (torch.inf, 0, "weights")]
)
def test_divergence_leaves_the_last_good_checkpoint(
    tiny_model, halfway, unbroken, monkeypatch, factor, seconds, symptom
):
    settings = replace(SETTINGS, checkpoint_seconds=seconds)
    with monkeypatch.context() as patch, pytest.raises(InputError, match=symptom):
        patch.setattr("advqa.training.loop.schedule", lambda *_: factor)
        train(load(tiny_model), toy_examples(9), settings, checkpoints=halfway, score=lambda _: 0)
    assert_resumes(tiny_model, halfway, unbroken, [4, 5, 6])


KILLED_WHILE_SAVING = """
import os, signal, sys
from advqa.training import checkpoints
from training.test_resuming import load, run

def save_and_die(tensors, path, metadata, save=checkpoints.save_file):
    save(tensors, path, metadata)
    if '"position": {"step": 4' in metadata["advqa"]:
        os.truncate(path, 1000)
        os.kill(os.getpid(), signal.SIGKILL)

checkpoints.save_file = save_and_die
run(load(sys.argv[1]), sys.argv[2])
"""


@pytest.mark.integration
def test_a_run_killed_while_saving_ends_as_an_unbroken_one(tiny_model, tmp_path, unbroken):
    command = [sys.executable, "-c", KILLED_WHILE_SAVING, tiny_model, tmp_path]
    assert subprocess.run(command, cwd=Path(__file__).parents[1]).returncode == -signal.SIGKILL
    assert len(list(tmp_path.iterdir())) == 2
    assert_resumes(tiny_model, tmp_path, unbroken, [4, 5, 6])
