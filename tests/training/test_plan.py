from collections import Counter
from dataclasses import replace

import pytest
from training.toys import load, toy_examples

from advqa.core import Answer, Edit, Example, InputError, apply_edits
from advqa.core.edits import as_variant
from advqa.training import TrainSettings, WindowCache
from advqa.training.data.plan import make_plan

SHORT = {"max_length": 24, "overlap": 4, "max_question_tokens": 4}


def ids_seen(reader, examples, seed=0, **settings):
    cache = WindowCache(reader)
    plan = make_plan(examples, TrainSettings(**settings), seed, cache)
    owner = {window: example.id for example in examples for window in cache.windows(example)}
    return [owner[item.window] for step in plan.steps for item in step]


def test_each_epoch_has_every_window_once_in_a_new_order(reader):
    examples = toy_examples(21)
    seen = ids_seen(reader, examples, epochs=2, batch_size=4)
    assert sorted(seen[:21]) == sorted(seen[21:]) == sorted(e.id for e in examples)
    assert seen[:21] != seen[21:]
    assert seen == ids_seen(reader, examples[::-1], epochs=2, batch_size=4)
    assert seen != ids_seen(reader, examples, seed=1, epochs=2, batch_size=4)


def test_steps_override_epochs_and_cycle_the_data(reader):
    seen = ids_seen(reader, toy_examples(3), steps=6, epochs=1, batch_size=4)
    assert Counter(seen) == {"q0": 8, "q1": 8, "q2": 8}


def test_variants_do_not_disturb_the_order_of_the_originals(reader):
    originals = toy_examples(30)
    variants = [as_variant(apply_edits(e, [Edit(0, 0, "x ")]), "add-sent") for e in originals[::3]]
    mixed = ids_seen(reader, variants + originals, epochs=2)
    assert [id for id in mixed if "-" not in id] == ids_seen(reader, originals, epochs=2)


def test_small_domains_are_oversampled(reader):
    examples = [
        replace(e, domain="small" if i < 2 else "big") for i, e in enumerate(toy_examples(22))
    ]
    seen = Counter(ids_seen(reader, examples, epochs=1, oversample=0.5))
    assert (seen["q0"], seen["q1"], seen["q2"], seen.total()) == (5, 5, 1, 30)


def test_windows_without_the_answer_are_capped_and_drawn_anew(steady_model):
    reader = load(steady_model, **SHORT)
    example = Example("long", "?", "7" + " a" * 200, (Answer("7", 0),))
    settings = TrainSettings(epochs=8, batch_size=2, max_empty_windows=1)
    plan = make_plan([example], settings, 0, WindowCache(reader))
    found = [sorted(bool(item.window.answer) for item in step) for step in plan.steps]
    assert found == [[False, True]] * 8
    assert len(plan.items) > 3


def test_an_unanswerable_question_keeps_a_window_under_any_cap(reader):
    assert ids_seen(reader, [Example("none", "?", "a b")], epochs=1, max_empty_windows=0) == [
        "none"
    ]


def test_unusable_examples_are_counted_aloud(steady_model, caplog):
    long = "a " * 40 + "b"
    examples = [
        *toy_examples(2),
        Example("raw", "?", "a b", labelled=False),
        Example("strings", "?", "a b", accepted=("c",)),
        Example("wide", "?", long, (Answer(long, 0),)),
    ]
    plan = make_plan(examples, TrainSettings(), 0, WindowCache(load(steady_model, **SHORT)))
    assert plan.left_out == {"unlabelled": 1, "no_span": 1, "answer_fits_no_window": 1}
    assert len(plan.items) == 2
    assert all(repr(id) in caplog.text for id in ("raw", "strings", "wide"))


def test_unlabelled_text_is_kept_for_a_discriminator(reader):
    assert "q0" in ids_seen(reader, toy_examples(4, unlabelled_every=4), objective="grla")


@pytest.mark.parametrize(
    ("examples", "objective", "message"),
    [
        ([], "plain", "no labelled example"),
        (toy_examples(4, unlabelled_every=1), "adva", "no labelled example"),
        (toy_examples(1), "grla", "two or more domains"),
    ],
)
def test_data_that_cannot_train_is_refused(reader, examples, objective, message):
    with pytest.raises(InputError, match=message):
        ids_seen(reader, examples, objective=objective)
