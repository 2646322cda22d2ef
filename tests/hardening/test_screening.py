from dataclasses import replace

import numpy as np
import pytest
from toy import toy_examples

from advqa.core import Span
from advqa.hardening.screening import fit_screen
from advqa.reader import Reader
from advqa.training import TrainSettings, train

TOY = toy_examples()
PLANT = "Zzz qqq xxx zzz qqq."


def planted(example):
    context = f"{example.context} {PLANT}"
    place = Span(len(context) - len(PLANT), len(context))
    made = {"id": f"{example.id}-planted", "parent_id": example.id, "adversary": "add-sent"}
    return replace(example, context=context, inserted=(place,), **made)


def suspects(reader, example):
    """For each sentence, whether the screen suspects it."""
    window = next(reader.windower.cut(example))
    inputs = reader.windower.pad([window])
    values = reader.backend.logits(inputs, reader.settings, reader.defences.screen)[0, 2]
    return [
        values[window.context][window.sentences == n].mean() > 0
        for n in np.unique(window.sentences)
    ]


@pytest.fixture
def reader(tiny_model):
    return Reader.load(tiny_model, abstain="never", precision="fp32")


def test_it_learns_what_was_planted_and_trusts_the_rest(reader):
    fit_screen(reader, list(map(planted, TOY[:60])), TOY[60:80])
    verdicts = [suspects(reader, planted(example)) for example in TOY[80:100]]
    assert all(plant for *_, plant in verdicts)
    assert np.mean([verdict for *own, _ in verdicts for verdict in own]) < 0.1


def test_it_yields_where_the_users_answers_look_planted(reader):
    odd = [
        replace(e, context=PLANT, answers=(replace(e.answers[0], text="Zzz", start=0),))
        for e in TOY[60:80]
    ]
    fit_screen(reader, list(map(planted, TOY[:60])), odd)
    assert sum(suspects(reader, example)[0] for example in odd) <= 1


def test_without_a_planted_sentence_there_is_no_screen(reader, caplog):
    fit_screen(reader, TOY[:5], TOY[5:10])
    assert reader.defences.screen is None
    assert "gets no screen" in caplog.text


def test_training_drops_a_screen_that_no_longer_fits(reader, caplog):
    fit_screen(reader, list(map(planted, TOY[:20])), [])
    train(reader, TOY[:4], TrainSettings(steps=1))
    assert reader.defences.screen is None
    assert "drops the model's screen" in caplog.text
