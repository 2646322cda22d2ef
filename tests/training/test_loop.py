from copy import deepcopy
from dataclasses import replace

import pytest
import torch
from training.toys import assert_same_update, inputs_of, load, toy_examples, weights
from transformers import BertModel

from advqa.core import InputError
from advqa.training import TrainSettings, train

QUICK = TrainSettings(learning_rate=3e-3, steps=4, batch_size=6, centroid_weight=30)


def test_training_equals_a_plain_adamw_loop(reader):
    examples, start = toy_examples(6), weights(reader)
    twin = deepcopy(reader)
    groups = [
        {"params": [p for p in twin.model.parameters() if p.ndim > 1], "weight_decay": 0.5},
        {"params": [p for p in twin.model.parameters() if p.ndim == 1], "weight_decay": 0.0},
    ]
    optimizer = torch.optim.AdamW(groups)
    for share in (0.5, 1.0, 1.0, 0.5):
        for group in optimizer.param_groups:
            group["lr"] = 3e-3 * share
        for example in examples:
            (window,) = twin.windower.cut(example)
            first, last = torch.tensor(window.target)[:, None]
            inputs = inputs_of(twin, [window])
            (twin.model(**inputs, start_positions=first, end_positions=last).loss / 6).backward()
        torch.nn.utils.clip_grad_norm_(twin.model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()

    result = train(reader, examples, replace(QUICK, warmup=0.5, weight_decay=0.5, batch_tokens=30))
    assert (result.steps, result.windows, result.engine, result.world_size) == (4, 24, "single", 1)
    # Adam magnifies the rounding noise in biases that the softmax cancels.
    for (name, ours), theirs in zip(
        reader.model.named_parameters(), twin.model.parameters(), strict=True
    ):
        if ours.ndim > 1:
            torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=0, msg=name)
    assert (weights(reader) - start).abs().max() > 5e-3


def test_a_bare_encoder_learns_to_answer(steady_model, tmp_path):
    BertModel.from_pretrained(steady_model).save_pretrained(tmp_path)
    load(steady_model).tokenizer.save_pretrained(tmp_path)
    reader = load(tmp_path, new_head=True)
    train(reader, toy_examples(300), TrainSettings(learning_rate=5e-3, steps=50))
    unseen = toy_examples(50, seed=1)
    right = [
        p.text == e.answers[0].text for p, e in zip(reader.predict(unseen), unseen, strict=True)
    ]
    assert sum(right) >= 48


def test_only_the_weights_change(tiny_model):
    reader = load(tiny_model)
    model = reader.model
    before = (repr(model), model.config.to_dict(), model.config._attn_implementation)
    generator = torch.get_rng_state()
    options = {"attention_dropout": 0.0, "freeze_layers": 1, "gradient_checkpointing": True}
    train(reader, toy_examples(6), replace(QUICK, objective="adva+alum", **options))
    assert reader.model is model and not model.training
    assert not any(getattr(part, "gradient_checkpointing", False) for part in model.modules())
    assert (repr(model), model.config.to_dict(), model.config._attn_implementation) == before
    assert all(p.requires_grad and p.grad is None for p in model.parameters())
    assert torch.equal(torch.get_rng_state(), generator)


def trained(folder, seed=0, **changes):
    reader = load(folder)
    train(reader, toy_examples(6), replace(QUICK, **changes), seed=seed)
    return weights(reader)


def test_the_seed_decides_the_result(tiny_model):
    first = trained(tiny_model, objective="grla+alum")
    assert torch.equal(first, trained(tiny_model, objective="grla+alum"))
    assert not torch.equal(first, trained(tiny_model, seed=1, objective="grla+alum"))


def test_gradient_checkpointing_changes_nothing(tiny_model):
    plain = trained(tiny_model, objective="adva+alum")
    saving = trained(tiny_model, objective="adva+alum", gradient_checkpointing=True)
    assert_same_update(saving, plain, load(tiny_model))


def test_attention_dropout_can_be_turned_off(steady_model, tmp_path):
    reader = load(steady_model)
    reader.model.config.attention_probs_dropout_prob = 0.5
    reader.save(tmp_path)
    assert torch.equal(trained(tmp_path, attention_dropout=0.0), trained(steady_model))
    assert not torch.equal(trained(tmp_path), trained(steady_model))


def test_all_dropout_can_be_turned_off(steady_model, tmp_path):
    reader = load(steady_model)
    reader.model.config.update({"attention_probs_dropout_prob": 0.5, "hidden_dropout_prob": 0.5})
    reader.save(tmp_path)
    steady = trained(steady_model)
    assert torch.equal(trained(tmp_path, dropout=0), steady)
    assert not torch.equal(trained(tmp_path, attention_dropout=0.0), steady)
    assert not torch.equal(trained(tmp_path, dropout=0, attention_dropout=0.5), steady)


def test_keep_moves_the_weights_part_of_the_way(steady_model):
    start, whole = weights(load(steady_model)), trained(steady_model)
    torch.testing.assert_close(trained(steady_model, keep=0.25), 0.75 * start + 0.25 * whole)


@pytest.mark.parametrize(
    ("changes", "frozen"),
    [
        ({"freeze_embeddings": True}, ["embeddings"]),
        ({"freeze_layers": 1}, ["embeddings", "layer.0"]),
    ],
)
def test_frozen_parts_stay(reader, changes, frozen):
    before = deepcopy(reader.model.state_dict())
    train(reader, toy_examples(6), replace(QUICK, **changes))
    for name, value in reader.model.named_parameters():
        if value.ndim > 1:
            assert torch.equal(value, before[name]) == any(part in name for part in frozen), name


def test_the_best_scored_weights_are_kept_and_patience_stops_the_run(reader):
    scores, seen, logged = iter([1, 3, 3, 2, 9]), [], []

    def score(scored):
        seen.append(weights(scored))
        return next(scores)

    settings = replace(QUICK, steps=20, eval_every=2, patience=2, keep=0.5)
    result = train(
        reader, toy_examples(6), settings, score=score, log=lambda *row: logged.append(row)
    )
    assert (result.steps, result.stopped_early, result.best_score, result.best_step) == (
        8,
        True,
        3,
        4,
    )
    assert torch.equal(weights(reader), seen[1]) and not torch.equal(seen[1], seen[3])
    assert [(step, row["score"]) for step, row in logged] == [(2, 1), (4, 3), (6, 3), (8, 2)]
    assert result.history == [{"step": step, **row} for step, row in logged]


def test_scoring_does_not_disturb_training(tiny_model):
    reader, rising = load(tiny_model), iter(range(9))
    settings = replace(QUICK, eval_every=1, keep=0.5)
    train(reader, toy_examples(6), settings, score=lambda _: torch.rand(()) + next(rising))
    assert torch.equal(weights(reader), trained(tiny_model, keep=0.5))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"objective": "grl"}, "did you mean 'grla'"),
        ({"objective": "grla+adva"}, "choose one"),
        ({"engine": "zero4"}, "train.engine"),
        ({"keep": 1.5}, "train.keep must be from 0 to 1"),
        ({"steps": 0}, "train.steps must be 1 or more"),
        ({"learning_rate": float("nan")}, "train.learning_rate"),
        ({"epochs": 0}, "train.epochs must be more than 0"),
        ({"freeze_layers": 3}, "has 2 layers"),
    ],
)
def test_bad_settings_are_named(reader, changes, message):
    with pytest.raises(InputError, match=message):
        train(reader, toy_examples(2), TrainSettings(**changes))


def test_the_papers_recipes_have_names():
    recipe = TrainSettings.named("paper-squad2")
    assert (recipe.learning_rate, recipe.batch_size, recipe.warmup, recipe.epochs) == (
        1.5e-5,
        16,
        0.06,
        5,
    )
    with pytest.raises(InputError, match="paper-trial"):
        TrainSettings.named("trial")
