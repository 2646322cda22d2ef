"""The anchor and whitening: the two ways in which training spares clean questions."""

import re
from copy import deepcopy
from dataclasses import replace
from statistics import fmean

import pytest
import torch
from torch import nn
from training.toys import (
    assert_same_update,
    inputs_of,
    labelled,
    load,
    mixture,
    toy_examples,
    weights,
    with_other_sentences,
)

from advqa.core import Answer, Example
from advqa.core.edits import as_variant
from advqa.training import TrainSettings, WindowCache, train
from advqa.training.data.plan import Item, make_plan
from advqa.training.distributed.cluster import Cluster
from advqa.training.loop import assemble
from advqa.training.model.anchor import LEVELS
from advqa.training.model.whitening import Whitened

SETTINGS = TrainSettings(steps=12, batch_size=8, learning_rate=2e-3, temperature=2)


def states(reader, examples):
    inputs = inputs_of(reader, [w for e in examples for w in reader.windower.cut(e)])
    return reader.model.base_model(**inputs)[0][inputs["attention_mask"].bool()].detach()


def test_the_anchor_holds_clean_questions_while_variants_are_learned(steady_model, reader):
    clean, variants = mixture(reader)
    drifts = []
    for anchor in (0, 2):
        student = load(steady_model)
        history = train(student, clean + variants, replace(SETTINGS, anchor=anchor)).history
        drifts.append((states(student, clean) - states(reader, clean)).norm())
    assert drifts[1] < drifts[0] / 3
    assert history[0]["anchor_loss"] > 0


def test_a_question_that_the_model_misses_is_learned_as_without_an_anchor(steady_model, reader):
    missed, twin = list(labelled(reader, toy_examples(40), right=False)), load(steady_model)
    train(reader, missed, replace(SETTINGS, anchor=2))
    train(twin, missed, SETTINGS)
    assert_same_update(weights(reader), weights(twin), load(steady_model))


@pytest.mark.parametrize("taught", [False, True])
def test_only_originals_are_anchored_and_none_under_another_teacher(steady_model, reader, taught):
    parent = toy_examples(1)[0]
    examples = [parent, as_variant(replace(parent, question="a"), "typo")]
    settings = TrainSettings(anchor=1, distill=0.5, epochs=1)
    teacher = load(steady_model) if taught else None
    plan = make_plan(examples, settings, 0, WindowCache(reader), teacher)
    assert [item.anchored for item in plan.items] == [not taught, False]


@pytest.mark.parametrize(
    ("context", "rest"),
    [
        ("A b. C 4 d! E f.", "A b. E f."),
        ("4 is 1.5 d. E f", "E f"),
        ("a b\n\nc 4", "a b"),
        ("一。二4三。五。", "一。五。"),
        ("Only 4 here.", None),
    ],
)
def test_a_question_is_also_anchored_on_its_passage_less_the_answers_sentence(
    reader, context, rest
):
    example = Example("q", "who", context, (Answer("4", context.index("4")),))
    plan = make_plan([example], TrainSettings(anchor=1, epochs=1), 0, WindowCache(reader))
    expected = list(reader.windower.cut(Example("q", "who", rest))) if rest else []
    added = plan.steps[0][1:]
    assert [i.window.input_ids.tolist() for i in added] == [w.input_ids.tolist() for w in expected]
    assert all(item.anchored and not item.labelled for item in added)
    assert [item for item in plan.items if item.withheld] == added


def test_answerless_windows_take_no_labelled_windows_place(reader):
    examples, cache = with_other_sentences(toy_examples(16)), WindowCache(reader)
    plain, anchored = (
        make_plan(examples, TrainSettings(anchor=anchor, batch_size=8, epochs=1), 0, cache)
        for anchor in (0, 1)
    )
    for ours, theirs in zip(anchored.steps, plain.steps, strict=True):
        assert [item.window for item in ours[:8]] == [item.window for item in theirs]
    assert [len(step) for step in anchored.steps] == [11, 11]


def test_the_logit_of_no_answer_holds_on_windows_without_one(steady_model, reader, monkeypatch):
    examples = with_other_sentences(toy_examples(96))
    unseen = [Example(e.id, "?", re.sub(r"\d", "a", e.context)) for e in toy_examples(20, seed=2)]

    def fall():
        student = load(steady_model)
        train(student, examples, replace(SETTINGS, anchor=2))
        pairs = zip(reader.predict(unseen), student.predict(unseen), strict=True)
        return fmean(before.null_score - after.null_score for before, after in pairs)

    held = fall()
    monkeypatch.setattr("advqa.training.data.plan._answerless", lambda *_: {})
    assert max(held, 0) < fall() / 2


@pytest.mark.parametrize("shift", [3, -3])
def test_a_shift_of_all_logits_costs_for_the_spans_if_up_and_for_no_answer_if_down(reader, shift):
    cluster = Cluster(reader.model.device)
    objective, batcher = assemble(reader, TrainSettings(anchor=1), 1, 0, cluster)
    (window,) = reader.windower.cut(toy_examples(1)[0])
    items = [Item(window), Item(window, labelled=False, anchored=True)]
    with torch.no_grad():
        objective.model.qa_outputs.bias += shift
    _, metrics = objective(batcher(items, 0)[0])
    assert metrics["anchor_loss"] == pytest.approx(LEVELS * shift**2 / 2, rel=1e-3)


def test_padded_and_packed_batches_are_anchored_alike(steady_model, reader, monkeypatch):
    clean, variants = mixture(reader)
    settings = replace(SETTINGS, anchor=2, steps=4)
    (packed,) = train(reader, clean + variants, settings).history
    monkeypatch.setattr("advqa.training.loop.can_pack", lambda config: False)
    (padded,) = train(load(steady_model), clean + variants, settings).history
    assert padded["anchor_loss"] == pytest.approx(packed["anchor_loss"], rel=0.01)
    assert packed["anchor_loss"] > 0.01


def test_a_change_is_damped_by_how_large_the_inputs_are_in_its_direction():
    layer = nn.Linear(18, 2, bias=False)
    sizes = torch.tensor([40.0, 8.0, 2.0] + [1.0] * 15)
    whitened = Whitened(layer, torch.diag(sizes))
    start = layer.weight.detach()
    torch.testing.assert_close(whitened.plain(start), start)
    expected = torch.tensor([2 / 40, 2 / 8] + [1.0] * 16).expand(2, -1)
    torch.testing.assert_close(whitened.plain(start + 1) - start, expected, atol=1e-4, rtol=0)


def test_a_whitened_run_returns_the_model_that_it_trained_and_only_matrices_move(
    steady_model, reader
):
    examples = toy_examples(8)
    settings = replace(SETTINGS, whiten=True, steps=30, log_every=1, learning_rate=5e-3)
    history = train(reader, examples, settings).history
    again = train(deepcopy(reader), examples, replace(settings, steps=1)).history
    assert again[0]["loss"] == pytest.approx(history[-1]["loss"], rel=0.05)
    assert history[-1]["loss"] < history[0]["loss"] / 2
    before, after = load(steady_model).model.state_dict(), reader.model.state_dict()
    moved = {name for name in before if not torch.equal(before[name], after[name])}
    linear = {n for n, m in reader.model.named_modules() if isinstance(m, nn.Linear)}
    assert moved == {f"{name}.weight" for name in linear}


def test_a_stopped_run_ends_as_an_unbroken_one(steady_model, reader, tmp_path):
    examples = [row for part in mixture(reader) for row in part]
    settings = replace(SETTINGS, anchor=2, whiten=True, log_every=1, checkpoint_seconds=0)

    def stop(step, metrics):
        if step == 5:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        train(load(steady_model), examples, settings, checkpoints=tmp_path, log=stop)
    resumed = load(steady_model)
    train(resumed, examples, settings, checkpoints=tmp_path)
    train(reader, examples, settings)
    assert torch.equal(weights(resumed), weights(reader))
