"""Searching and training as Python calls, with functions that no module holds."""

import json
import pickle
from dataclasses import replace

import pytest
from ray import cloudpickle
from toy import toy_examples, write_project

from advqa.core import InputError, Policy, user_code
from advqa.hardening.recipe import Recipe
from advqa.hardening.trials import TrialObjective
from advqa.reader import Reader
from advqa.search import Candidate
from advqa.workflow import load_config, search, train

TOY = toy_examples()


@pytest.fixture
def settings(tmp_path, tiny_model):
    write_project(tmp_path, tiny_model, train={"steps": 2}, tracking={"enabled": False})
    return lambda more: load_config(tmp_path / "params.yaml", {"data.train": [], **more})


def shouting(asked):
    def shout(example, rng):
        asked(example.id)
        return replace(example, question=example.question.upper())

    return shout


def test_a_search_takes_functions_and_resumes_only_with_the_same(settings, tmp_path):
    asked = []
    shout = shouting(asked.append)
    name = user_code.name_of(shout, "it")

    def searched(value, trials):
        own = {"reward.function": lambda reader: value, "reward.robust": 0}
        own |= {"mixture.adversaries": ["typo", name], "search.trials": trials}
        return search(settings(own), tmp_path / "run", train=TOY[:40], dev=TOY[40:50])

    first, longer = searched(7, 2), searched(7, 3)
    assert longer.trials[:2] == first.trials
    assert {trial.outcome.reward for trial in longer.trials} == {7}
    assert asked
    assert not (tmp_path / "run/bank").exists()  # The reward has no use for attacks on dev.
    assert load_config(tmp_path / "run/search/tuned.yaml") == load_config()
    with pytest.raises(InputError, match=r"reward\.function was"):
        searched(8, 3)


def test_training_takes_a_reader_an_objective_and_an_adversary(settings, tiny_model, tmp_path):
    asked, reader = [], Reader.load(tiny_model, abstain="never", precision="fp32")
    before = reader.model.qa_outputs.weight.clone()
    config = settings({"train.objective": lambda reread, batch, clean: batch.qa_weights * 0 + 5})
    policy = Policy.from_rates({shouting(asked.append): 1})
    result = train(config, TOY[:10], tmp_path / "m", reader=reader, test=TOY[50:60], policy=policy)
    [record] = result.training.history
    assert [value for key, value in record.items() if "lambda" in key] == [pytest.approx(5)]
    assert len(asked) == 10
    assert before.equal(reader.model.qa_outputs.weight)
    assert not before.equal(Reader.load(tmp_path / "m").model.qa_outputs.weight)
    assert json.loads((tmp_path / "m/evaluation.json").read_text())["total"] == 10


def test_a_trial_takes_the_functions_to_a_worker(settings):
    config = settings({"reward.function": lambda reader: 7, "mixture.adversaries": [shouting(str)]})
    recipe = Recipe(Reader.load(config.model), TOY[:10], config)
    sent = cloudpickle.dumps(TrialObjective(recipe, TOY[40:50], []))
    user_code.GIVEN.clear()
    assert pickle.loads(sent)(Candidate(recipe.default)).metrics["dev/custom"] == 7
