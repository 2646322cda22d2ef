from dataclasses import replace

import numpy as np
import pytest
import torch
from training.toys import assert_same_update, inputs_of, load, toy_examples, weights

from advqa.core import Answer, Edit, Example, InputError, apply_edits
from advqa.core.edits import as_variant
from advqa.reader import Reader
from advqa.reader.exporting import export_onnx
from advqa.training import TrainSettings, WindowCache, train
from advqa.training.data.plan import make_plan
from advqa.training.logit_cache import CachedReader

PARENT = Example("p", "?", "a b 7 c d", (Answer("7", 4),))  # [CLS] ? [SEP] a b 7 c d [SEP]


def variant(*edits, **changes):
    return as_variant(replace(apply_edits(PARENT, edits), **changes), "add-sent")


def teacher_of(reader, example, others=(PARENT,)):
    cache = WindowCache(reader)
    plan = make_plan([example, *others], TrainSettings(distill=0.5), 0, cache)
    by_window = {item.window: item.teacher for item in plan.items}
    return [by_window[window] for window in cache.windows(example)]


def parent_probabilities(reader, positions):
    output = reader.model(**inputs_of(reader, reader.windower.cut(PARENT)))
    return torch.cat([output.start_logits, output.end_logits])[:, positions].softmax(1).detach()


def test_inserted_text_gets_no_mass_and_the_rest_moves_with_its_tokens(reader):
    (teacher,) = teacher_of(reader, variant(Edit(0, 0, "a b 7 "), Edit(7, 7, " d")))
    expected = np.zeros((2, 13))
    expected[:, [0, 6, 7, 8, 9, 11]] = parent_probabilities(reader, [0, 3, 4, 5, 6, 7])
    np.testing.assert_allclose(teacher, expected, atol=1e-6)


def test_reworded_text_of_another_length_is_skipped(reader):
    (teacher,) = teacher_of(reader, variant(Edit(2, 3, "x y", rewording=True), question="? ?"))
    expected = np.zeros((2, 11))
    expected[:, [0, 4, 7, 8, 9]] = parent_probabilities(reader, [0, 3, 5, 6, 7])
    np.testing.assert_allclose(teacher, expected, atol=1e-6)


def test_an_excerpt_shares_out_the_mass_that_fell_on_it(reader):
    cut = replace(PARENT, context="b 7 c d", answers=(Answer("7", 2),))
    (teacher,) = teacher_of(reader, as_variant(apply_edits(cut, [Edit(0, 0, "x ")]), "add-sent"))
    expected = np.zeros((2, 9))
    expected[:, [0, 4, 5, 6, 7]] = parent_probabilities(reader, [0, 4, 5, 6, 7])
    np.testing.assert_allclose(teacher, expected, atol=1e-6)


def test_a_deletion_keeps_its_teacher(reader):
    (teacher,) = teacher_of(reader, variant(Edit(2, 4, "")))  # [CLS] ? [SEP] a 7 c d [SEP]
    expected = np.zeros((2, 8))
    expected[:, [0, 3, 4, 5, 6]] = parent_probabilities(reader, [0, 3, 5, 6, 7])
    np.testing.assert_allclose(teacher, expected, atol=1e-6)


def test_a_token_gets_the_mass_of_all_the_teachers_tokens_within_it(reader, steady_model):
    speller = load(steady_model)
    speller.tokenizer.add_tokens(["th"])  # It reads "the" as "th", "e".
    speller.model.resize_token_embeddings(len(speller.tokenizer), mean_resizing=False)
    speller = Reader(speller.model, speller.tokenizer, speller.settings)
    example = Example("p", "?", "the 7", (Answer("7", 4),))
    plan = make_plan([example], TrainSettings(distill=1), 0, WindowCache(reader), speller)
    null, th, e, digit = logits_of(speller, example)[:, [0, 3, 4, 5]].softmax(1).T
    expected = np.zeros((2, 6))
    expected[:, [0, 3, 4]] = torch.stack([null, th + e, digit], 1)
    np.testing.assert_allclose(plan.items[0].teacher, expected, atol=1e-6)


def test_another_teacher_teaches_and_is_part_of_the_run(steady_model, tiny_model, tmp_path):
    def taught_by(teacher, **options):
        reader, settings = load(steady_model), TrainSettings(steps=2, distill=0.5)
        train(reader, toy_examples(4), settings, teacher=teacher and load(teacher), **options)
        return weights(reader)

    alone = taught_by(None)
    assert torch.equal(taught_by(steady_model), alone)
    assert not torch.equal(taught_by(tiny_model, checkpoints=tmp_path), alone)
    for other in (None, steady_model):
        with pytest.raises(InputError, match="the teacher has changed"):
            taught_by(other, checkpoints=tmp_path)


def test_an_export_teaches_as_its_source_does_and_cannot_be_trained(steady_model, tmp_path):
    export_onnx(load(steady_model), tmp_path / "export")
    export, settings = Reader.load(tmp_path / "export"), TrainSettings(steps=2, distill=0.5)
    student, alone, examples = load(steady_model), load(steady_model), toy_examples(4)
    train(student, examples, settings, teacher=export, checkpoints=tmp_path)
    train(alone, examples, settings)
    assert_same_update(weights(student), weights(alone), load(steady_model))
    assert train(load(steady_model), examples, settings, teacher=export, checkpoints=tmp_path).steps
    with pytest.raises(InputError, match="ONNX"):
        train(export, examples, settings)


@pytest.mark.parametrize("student", ["never", "allow"])
def test_no_answer_is_taught_only_to_a_student_that_can_give_it(steady_model, student):
    teacher, cache = (
        load(steady_model, abstain="allow"),
        WindowCache(load(steady_model, abstain=student)),
    )
    positions = [0] * (student == "allow") + [3, 4, 5, 6, 7]
    expected = np.zeros((2, 9))
    expected[:, positions] = parent_probabilities(teacher, positions)
    plan = make_plan([PARENT], TrainSettings(distill=1), 0, cache, teacher)
    np.testing.assert_allclose(plan.items[0].teacher, expected, atol=1e-6)


def test_a_teacher_that_cannot_abstain_has_no_say_on_unanswerable_questions(reader, steady_model):
    cache, examples = (
        WindowCache(load(steady_model, abstain="allow")),
        [PARENT, Example("u", "?", "a")],
    )
    plan = make_plan(examples, TrainSettings(distill=1), 0, cache, reader)
    assert {bool(i.window.answer): i.teacher is None for i in plan.items} == {
        True: False,
        False: True,
    }


def test_a_cached_reader_reads_a_window_once_for_each_set_of_weights(
    steady_model, tiny_model, monkeypatch
):
    examples = toy_examples(40)
    expected = [p.text for p in load(steady_model).predict(examples)]
    first = CachedReader(load(steady_model)).predict(examples)
    assert [p.text for p in first] == expected
    later = CachedReader(load(steady_model))
    monkeypatch.setattr(later.backend, "logits", None)
    assert later.predict(examples) == first
    assert CachedReader(load(tiny_model)).predict(examples) != first


def test_a_teacher_that_would_have_no_say_is_refused(reader, tiny_model):
    with pytest.raises(InputError, match=r"train\.distill is 0"):
        train(reader, [PARENT], TrainSettings(), teacher=load(tiny_model))


def test_the_gold_label_stands_alone_without_a_like_parent(reader):
    assert teacher_of(reader, variant(answers=())) == [None]
    assert teacher_of(reader, variant(context="x y 7 c d")) == [None]
    assert teacher_of(reader, variant(Edit(0, 0, "x ")), others=()) == [None]


def test_a_window_that_lost_the_answer_is_not_taught_the_parents_answer(steady_model):
    reader = load(steady_model, max_length=24, overlap=4, max_question_tokens=4)
    first, second = teacher_of(reader, variant(Edit(0, 0, "x " * 19)))
    assert first is None
    np.testing.assert_allclose(second.sum(1), 1, rtol=1e-5)


def logits_of(reader, example):
    output = reader.model(**inputs_of(reader, reader.windower.cut(example)))
    return torch.cat([output.start_logits, output.end_logits]).detach()


@pytest.mark.parametrize("temperature", [1, 4])
def test_the_loss_mixes_the_gold_label_with_the_softened_teacher(reader, temperature):
    attacked = variant(Edit(0, 0, "x 3 "))  # [CLS] ? [SEP] x 3 a b 7 c d [SEP]
    clean, distracted = logits_of(reader, PARENT), logits_of(reader, attacked)
    teacher = (clean[:, [0, 3, 4, 5, 6, 7]] / temperature).softmax(1)
    student = (distracted[:, [0, 5, 6, 7, 8, 9, 3, 4]] / temperature).softmax(1)[:, :6]
    divergence = (teacher * (teacher / student).log()).sum(1).mean()  # The parent's own is 0.
    gold = -(clean.log_softmax(1)[:, 5].mean() + distracted.log_softmax(1)[:, 7].mean())
    expected = (0.25 * gold + 0.75 * temperature**2 * divergence) / 2
    settings = TrainSettings(epochs=1, distill=0.75, temperature=temperature)
    result = train(reader, [PARENT, attacked], settings)
    assert result.history[0]["qa_loss"] == pytest.approx(expected.item(), rel=1e-4)


def test_a_window_without_a_teacher_has_the_whole_gold_loss(reader):
    orphan = variant(Edit(0, 0, "x 3 "))
    expected = -logits_of(reader, orphan).log_softmax(1)[:, 7].mean().item()
    result = train(reader, [orphan], TrainSettings(epochs=1, distill=0.75, temperature=4))
    assert result.history[0]["qa_loss"] == pytest.approx(expected, rel=1e-5)


def test_a_cache_spares_later_runs_the_tokenizer_and_the_teacher(reader, monkeypatch):
    cache, settings = WindowCache(reader), TrainSettings(distill=0.5)
    first = make_plan(toy_examples(6), settings, 0, cache)
    monkeypatch.setattr(reader.windower, "cut", None)
    monkeypatch.setattr(reader.model, "forward", None)
    second = make_plan(toy_examples(6), settings, 0, cache)
    np.testing.assert_array_equal(first.items[0].teacher, second.items[0].teacher)


def test_another_readers_cache_is_refused(reader, steady_model):
    with pytest.raises(InputError, match="another reader"):
        train(reader, [PARENT], TrainSettings(), cache=WindowCache(load(steady_model)))
