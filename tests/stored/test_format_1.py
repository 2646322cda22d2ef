"""Files written in format 1 must open whole in every later advqa. Never write them anew."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import yaml
from training.toys import assert_same_update, load, toy_examples, weights

from advqa.adversaries.bank.store import decode, open_store
from advqa.core import Answer, Example, read_examples
from advqa.core.errors import InputError
from advqa.core.predictions import read_predictions
from advqa.reader import Reader
from advqa.search import Outcome, SearchSettings, search
from advqa.training import TrainSettings, train
from advqa.workflow.config.layers import load_config, to_tree
from advqa.workflow.models import model_location

MILL = Example(
    "mill",
    "When did Agnes Holt build the mill?",
    "Agnes Holt built the mill in 1874. It closed after a flood.",
    (Answer("1874", 29),),
    domain="history",
)
SEARCH = SearchSettings(method="random", trials=4, finalists=1, repeats=1)
TRAINING = TrainSettings(
    learning_rate=3e-3, batch_size=4, steps=4, log_every=1, checkpoint_seconds=0, keep=0.5
)


def objective(candidate):
    reward, metrics = candidate.policy.rates.get("a", 0), {"total": candidate.policy.total}
    return Outcome(reward, 1.0, metrics, 0.1, 0.2, [reward - 0.1, reward + 0.1])


def within(tree, other):
    """`tree` without the settings that `other` does not name."""
    if not isinstance(other, dict):
        return tree
    return {name: within(tree[name], value) for name, value in other.items()}


@pytest.fixture
def stored(tmp_path):
    return Path(shutil.copytree(Path(__file__).with_name("format-1"), tmp_path / "stored"))


@pytest.mark.parametrize("name", ["examples.jsonl", "examples.json"])
def test_examples_keep_their_answers_parents_and_edits(stored, name):
    original, variant = read_examples(stored / name)
    assert original == MILL
    assert (variant.parent_id, variant.adversary, variant.domain) == ("mill", "add-sent", "history")
    [span] = variant.inserted
    rest = variant.context[: span.start] + variant.context[span.end :]
    assert rest.split() == MILL.context.split()
    assert variant.gold_texts == MILL.gold_texts


def test_the_bank_gives_the_variant_that_it_was_given(stored):
    [value] = open_store(stored).get(["dbfb63476a073741"]).values()
    found, variant = decode(value, MILL), read_examples(stored / "examples.jsonl")[1]
    assert (found.context, found.answers) == (variant.context, variant.answers)
    assert found.inserted == variant.inserted


def test_a_journal_is_extended_without_repeating_a_trial(stored):
    ran = []

    def counted(candidate):
        ran.append(candidate)
        return objective(candidate)

    journal = stored / "journal.jsonl"
    trials = search(counted, ["a", "b"], SEARCH, journal=journal).trials
    assert (len(trials), ran) == (6, [])
    assert [trial.outcome for trial in trials] == [objective(trial) for trial in trials]
    search(counted, ["a", "b"], replace(SEARCH, trials=5, finalists=0), journal=journal)
    assert len(ran) == 1


def test_a_model_keeps_its_settings_and_gives_its_stored_predictions(stored):
    reader = Reader.load(stored / "model", precision="fp32")
    assert (reader.settings.max_length, reader.settings.abstain) == (48, "never")
    before, after = read_predictions(stored / "predictions.json"), reader.predict(toy_examples(3))
    assert [(p.id, p.text, p.start) for p in after] == [(p.id, p.text, p.start) for p in before]
    assert [p.confidence for p in after] == pytest.approx([p.confidence for p in before], rel=1e-3)


def test_a_registered_model_gives_its_weights_and_a_newer_one_is_refused(stored):
    """The manifest is MLflow's, less its absolute paths. The stored code is not run here."""
    shutil.copytree(stored / "model", stored / "artifacts/model")
    assert Reader.load(model_location(str(stored))).settings.max_length == 48
    (stored / "MLmodel").write_text("metadata: {advqa_format: 999}")
    with pytest.raises(InputError, match=r"has format 999.*upgrade advqa"):
        model_location(str(stored))


def test_a_checkpoint_resumes_to_the_weights_of_an_unbroken_run(stored):
    resumed, unbroken, untrained = (load(stored / "model") for _ in range(3))
    steps = []
    examples = toy_examples(9)
    train(resumed, examples, TRAINING, checkpoints=stored, log=lambda step, _: steps.append(step))
    train(unbroken, examples, TRAINING)
    assert steps == [3, 4]
    assert_same_update(weights(resumed), weights(unbroken), untrained)


def test_a_run_keeps_every_setting_whatever_the_presets_become(stored):
    written = yaml.safe_load((stored / "config.yaml").read_text("utf-8"))
    loaded = to_tree(load_config(stored / "config.yaml"))
    assert within(loaded, written) == written
