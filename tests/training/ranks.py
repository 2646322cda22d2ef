"""What each launched process does. Starting one is slow, so it runs every case."""

import json
import os
import sys
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path

from safetensors.torch import save_file
from training.toys import load, toy_examples, weights

from advqa.core import Example
from advqa.training import TrainSettings, is_main_process, predict_sharded, train

# Nine windows in batches of four: the last step leaves one process without a window.
EXAMPLES = [
    *toy_examples(7, unlabelled_every=5),
    Example.from_passages("several", "?", ["a b c", "d 4 e f"], ["4"], domain="early"),
]
SETTINGS = TrainSettings(
    learning_rate=1e-3,
    discriminator_learning_rate=1e-3,
    centroid_weight=30,
    batch_size=4,
    epochs=1.85,
    batch_tokens=24,
    domain_weight=0.5,
    alum_epsilon=0.02,
    distill=0.3,
    log_every=1,
    checkpoint_seconds=0,
)
CASES = {
    **{name: replace(SETTINGS, objective=name) for name in ("plain", "grla", "adva", "alum")},
    "custom": replace(SETTINGS, objective="training.own_objectives:Length"),
    "anchored": replace(SETTINGS, anchor=0.1, whiten=True, keep=0.8),
    "resumed": replace(
        SETTINGS, objective="adva+alum", gradient_checkpointing=True, freeze_embeddings=True
    ),
}


def stop_at_third_step(reader):
    stop_at_third_step.calls += 1
    if stop_at_third_step.calls == 3:
        raise InterruptedError
    return stop_at_third_step.calls


def run_case(model, folder, engine, case):
    settings, options, logged = replace(CASES[case], engine=engine), {}, []
    if case == "resumed":
        settings = replace(settings, eval_every=1)
        options = {"checkpoints": folder / f"{engine}-checkpoints", "score": stop_at_third_step}
        stop_at_third_step.calls = 0
        with suppress(InterruptedError):
            train(load(model), EXAMPLES, settings, **options)
    reader = load(model)
    result = train(reader, EXAMPLES, settings, log=lambda step, _: logged.append(step), **options)
    stem = folder / f"{engine}-{case}-{os.environ['RANK']}"
    save_file({"weights": weights(reader)}, stem.with_suffix(".safetensors"))
    stem.with_suffix(".json").write_text(json.dumps(asdict(result) | {"logged": logged}))
    if is_main_process():
        reader.save(folder / f"{engine}-{case}")


if __name__ == "__main__":
    model, folder = sys.argv[1], Path(sys.argv[2])
    answers = [asdict(answer) for answer in predict_sharded(load(model), EXAMPLES)]
    (folder / f"answers-{os.environ['RANK']}.json").write_text(json.dumps(answers))
    for engine in sys.argv[3].split(","):
        for case in sys.argv[4].split(","):
            run_case(model, folder, engine, case)
