from dataclasses import replace

import pytest
from toy import toy_examples

from advqa.core import InputError
from advqa.evaluation.victims import victim
from advqa.hardening.recipe import Recipe
from advqa.workflow.config.layers import load_config
from advqa.workflow.models import load_reader

FILLER = " Nothing else is known." * 200


def recipe_with(model, sentences):
    settings = {"mixture.default": {"add-sent": 1}, "mixture.sentences": sentences}
    settings |= {"model": str(model), "train.epochs": 1, "train.batch_size": 1}
    config = load_config(None, settings)
    examples = [replace(e, context=e.context + FILLER) for e in toy_examples()[:4]]
    return Recipe(load_reader(config), examples, config)


def test_variants_come_from_an_excerpt_and_originals_stay_whole(tiny_model):
    recipe = recipe_with(tiny_model, 2)
    mixture = recipe.mixture(recipe.default)
    assert mixture[::2] == recipe.examples
    assert [variant.parent_id for variant in mixture[1::2]] == [e.id for e in recipe.examples]
    assert all("every day" in v.context and "Nothing" not in v.context for v in mixture[1::2])


def test_an_epoch_counts_variants_at_the_size_of_their_excerpt(tiny_model):
    whole, cut = recipe_with(tiny_model, None), recipe_with(tiny_model, 2)
    windows = sum(len(whole.cache.windows(example)) for example in whole.examples)
    assert windows > 4
    assert (whole.train_settings().steps, cut.train_settings().steps) == (2 * windows, windows + 4)


def test_an_excerpt_has_a_sentence():
    with pytest.raises(InputError, match="sentences is 0"):
        load_config(None, {"mixture.sentences": 0})


def test_the_worst_candidates_are_those_of_the_base_model_even_after_a_training(tiny_model):
    def recipe(worst_of):
        settings = {"mixture.default": {"add-sent": 1}, "mixture.worst_of": worst_of}
        config = load_config(None, settings | {"model": str(tiny_model)})
        return Recipe(load_reader(config), toy_examples()[:8], config)

    plain, fresh, used = recipe(1), recipe(4), recipe(4)
    first, worst = (one.mixture(one.default)[1::2] for one in (plain, fresh))
    assert sum(victim(plain.reader)(worst)) < sum(victim(plain.reader)(first))
    used.fit(first, replace(used.train_settings(), steps=5, learning_rate=1e-2), seed=0)
    assert used.mixture(used.default)[1::2] == worst
