import pytest
import torch
from training.toys import load, toy_examples, weights

from advqa.core import InputError
from advqa.training import TrainSettings, check_trainable, train

OWN = "training.own_objectives"
METRIC = "training/own_objectives"


def test_a_function_adds_its_mean_over_the_step_however_that_is_divided(reader):
    settings = TrainSettings(f"alum+{OWN}:gold_again", steps=1, batch_size=7, batch_tokens=30)
    (record,) = train(reader, toy_examples(7), settings).history
    assert record[f"{METRIC}/gold_again"] == pytest.approx(record["qa_loss"])
    assert record["loss"] == pytest.approx(2 * record["qa_loss"] + record["alum_loss"])


def test_a_modules_weights_are_trained_and_resumed(steady_model, tmp_path):
    settings = TrainSettings(
        f"{OWN}:Length",
        steps=12,
        discriminator_learning_rate=1e-2,
        log_every=4,
        checkpoint_seconds=0,
    )
    unbroken, resumed, examples = load(steady_model), load(steady_model), toy_examples(16)
    first, *_, last = train(unbroken, examples, settings).history
    assert last[f"{METRIC}/Length"] < first[f"{METRIC}/Length"] / 2

    def stop(step, metrics):
        raise InterruptedError

    with pytest.raises(InterruptedError):
        train(load(steady_model), examples, settings, checkpoints=tmp_path, log=stop)
    train(resumed, examples, settings, checkpoints=tmp_path)
    assert torch.equal(weights(resumed), weights(unbroken))


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("nowhere:term", "cannot import the objective nowhere:term.*current folder"),
        (f"{OWN}:missing", "cannot import the objective"),
        (f"{OWN}:NUMBER", "must be a function or a subclass"),
        (f"{OWN}:INSTANCE", "name its class"),
        (f"{OWN}:already_averaged", r"one loss for each window, of shape \(2,\), not \(\)"),
        (f"{OWN}:broken", "bert model cannot be trained with .*:broken.*no_such_field"),
    ],
)
def test_a_faulty_objective_is_refused_before_training(reader, name, message):
    with pytest.raises(InputError, match=message):
        check_trainable(reader, TrainSettings(name))
