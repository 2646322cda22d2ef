"""Training and prediction on a GPU, with the CPU as the reference."""

from dataclasses import replace

import pytest
import torch
from training.toys import assert_same_update, load, toy_examples, weights

from advqa.reader import Reader
from advqa.training import TrainSettings, train

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
SETTINGS = TrainSettings(
    learning_rate=3e-3, batch_size=4, steps=6, distill=0.5, keep=0.8, centroid_weight=30
)


class Interrupted(Exception):
    pass


def trained(model, device, settings, **options):
    reader = load(model, device=device)
    train(reader, toy_examples(24), settings, **options)
    assert reader.model.device.type == device
    return weights(reader).cpu()


@pytest.mark.parametrize("objective", ["plain", "grla", "adva"])
def test_the_gpu_takes_the_steps_of_the_cpu(steady_model, reader, objective):
    settings = replace(SETTINGS, objective=objective)
    on_cpu = trained(steady_model, "cpu", settings)
    assert_same_update(trained(steady_model, "cuda", settings), on_cpu, reader)


@pytest.mark.parametrize("objective", ["plain", "adva+alum"])
def test_a_model_learns_in_bf16_and_answers_alike_on_the_cpu(tiny_model, tmp_path, objective):
    reader, unseen = load(tiny_model, device="cuda", precision="bf16"), toy_examples(40, seed=1)
    train(reader, toy_examples(400), TrainSettings(objective, 3e-3, 16, steps=100))
    reader.save(tmp_path)
    for model in (reader, Reader.load(tmp_path, device="cpu", precision="fp32")):
        assert [p.text for p in model.predict(unseen)] == [e.answers[0].text for e in unseen]


def test_a_resumed_run_ends_as_an_unbroken_one(tiny_model, tmp_path):
    settings = replace(SETTINGS, objective="adva+alum", log_every=1, checkpoint_seconds=0)

    def stop(step, metrics):
        if step == 4:
            raise Interrupted

    with pytest.raises(Interrupted):
        trained(tiny_model, "cuda", settings, checkpoints=tmp_path, log=stop)
    taken = []
    resumed = trained(
        tiny_model, "cuda", settings, checkpoints=tmp_path, log=lambda step, _: taken.append(step)
    )
    assert taken == [4, 5, 6]
    assert_same_update(resumed, trained(tiny_model, "cuda", settings), load(tiny_model))


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs a second GPU")
def test_alum_shares_its_dropout_masks_on_a_gpu_that_is_not_the_current_one(tiny_model):
    settings = TrainSettings("alum", steps=1, alum_epsilon=1e-9)
    (record,) = train(load(tiny_model, device="cuda:1"), toy_examples(8), settings).history
    assert record["alum_loss"] < 1e-9


@pytest.mark.integration
@pytest.mark.parametrize("engine", ["zero1", "zero2", "zero3"])
def test_deepspeed_on_one_gpu_takes_the_steps_of_the_cpu(steady_model, reader, engine):
    pytest.importorskip("deepspeed")
    sharded = load(steady_model, device="cuda")
    result = train(sharded, toy_examples(24), replace(SETTINGS, engine=engine))
    assert result.engine == engine
    assert_same_update(weights(sharded).cpu(), trained(steady_model, "cpu", SETTINGS), reader)
