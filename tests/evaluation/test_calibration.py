import json
import math
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.calibration import calibration_curve
from sklearn.metrics import precision_recall_curve

from advqa.core import Answer, Example, InputError, Span
from advqa.core.predictions import CandidateSpan, Prediction
from advqa.evaluation import calibrate_reader, confidence_summary
from advqa.evaluation.calibration import RIDGE, fit_logistic, precision_threshold
from advqa.evaluation.null_threshold import with_threshold
from advqa.reader import ReaderSettings
from advqa.reader.confidence import FEATURES


def reader(**settings):
    """All that fitting reads of a reader."""
    settings = ReaderSettings(**{"abstain": "never"} | settings)
    return SimpleNamespace(settings=settings, calibration=None)


def row(number, gold, confidence, null_score=-5.0):
    """A question with this gold answer, to which the reader says "red"."""
    context = f"red blue {number}"
    answers = (Answer(gold, context.index(gold)),) if gold else ()
    span = CandidateSpan("red", 0, 3, 5.0, confidence)
    prediction = Prediction(f"q{number}", "red", 0, 3, confidence, null_score, (span,))
    return Example(f"q{number}", "Which?", context, answers), prediction


def overconfident(count, seed, unanswerable=0.0):
    """Examples, predictions, and the probability that each span is right if there is an answer."""
    draw, rows = np.random.default_rng(seed), []
    for number, logit in enumerate(draw.normal(1, 1.5, count)):
        truth, raw = 1 / (1 + np.exp([-logit, -logit - 2]))
        gold = "red" if draw.random() < truth else "blue"
        gold = "" if draw.random() < unanswerable else gold
        rows.append((*row(number, gold, raw, draw.normal(-2 if gold else 2, 2)), truth))
    return zip(*rows, strict=True)


def answered(model, examples, predictions):
    return list(map(model.calibration.apply, examples, predictions))


def test_the_summary_agrees_with_scikit_learn_where_confidences_tie():
    examples, predictions, _ = overconfident(400, 0)
    predictions = [replace(p, confidence=round(p.confidence, 2)) for p in predictions]
    summary = confidence_summary(examples, predictions[::-1])
    confidence = np.array([p.confidence for p in predictions])
    right = np.array([e.gold_texts == ("red",) for e in examples])

    ahead = np.sign(confidence[right, None] - confidence[~right])
    assert summary["auroc"] == pytest.approx((ahead.mean() + 1) / 2)
    true, said = calibration_curve(right, confidence, n_bins=10)
    sizes = np.histogram(confidence, np.linspace(0, 1, 11) + 1e-9)[0]
    assert summary["calibration_error"] == pytest.approx(sizes[sizes > 0] @ abs(true - said) / 400)
    precisions, _, thresholds = precision_recall_curve(right, confidence)
    expected = dict(zip(thresholds, precisions, strict=False))
    for point in summary["curve"]:
        assert point["risk"] == pytest.approx(1 - expected[point["threshold"]])
        assert point["coverage"] == np.mean(confidence >= point["threshold"])
    assert summary["curve"][-1]["coverage"] == 1
    assert json.loads(json.dumps(dict(summary), allow_nan=False)) == summary


def test_the_noise_floor_is_the_mean_gap_of_a_binomial():
    examples, predictions = zip(*(row(n, "red", 0.75) for n in range(300)), strict=True)
    summary = confidence_summary(examples, predictions)
    floor = math.sqrt(2 / math.pi * 0.75 * 0.25 / 300)
    assert summary["noise_floor"] == pytest.approx(floor, rel=0.15)
    assert (summary["calibration_error"], summary["auroc"]) == (0.25, None)


def test_predictions_without_a_confidence_are_counted_and_left_out():
    examples, predictions = zip(row(0, "red", 0.9), row(1, "blue", 0.8), strict=True)
    plain = [Prediction(p.id, p.text) for p in predictions]
    assert confidence_summary(examples, plain) is None
    summary = confidence_summary(examples, [predictions[0], plain[1]])
    assert (summary["total"], summary["without_confidence"], summary["right"]) == (1, 1, 1)


def test_right_is_what_is_right_or_the_judge_says():
    examples = [Example("q", "Cost?", "$14 per month", (Answer("$14 per month", 0),))]
    for text, right in (("$17 per month", 0), ("It comes to fourteen dollars a month.", 1)):
        said = [Prediction("q", text, confidence=0.9)]
        assert confidence_summary(examples, said)["right"] == right
        assert confidence_summary(examples, said, judge=lambda *_: False)["right"] == 0


def test_each_variant_counts_and_inserted_text_is_wrong():
    (clean, answer), (attacked, fooled) = row(0, "red", 0.9), row(1, "red", 0.8)
    attacked = replace(attacked, parent_id=clean.id, inserted=(Span(0, 4),))
    assert confidence_summary([clean, attacked], [answer, fooled])["right"] == 0.5


def test_the_regression_is_at_the_minimum_of_the_ridge_loss():
    draw = np.random.default_rng(0)
    table = draw.normal(3, 4, (300, len(FEATURES)))
    table[:, -1] = 7
    outcomes = table[:, 0] - table[:, 1] + draw.logistic(size=300) > 0
    fitted = fit_logistic(table, outcomes)
    slopes = np.array([fitted[name] for name in FEATURES])
    residuals = outcomes - 1 / (1 + np.exp(-fitted["bias"] - table @ slopes))
    assert residuals.sum() == pytest.approx(0, abs=1e-6)
    assert residuals @ table == pytest.approx(RIDGE * slopes * table.var(axis=0), abs=1e-5)


def test_a_fit_finds_the_true_probabilities_and_the_precision_asked_for():
    model = reader()
    report = calibrate_reader(model, *list(overconfident(1000, 1))[:2], precision=0.85)
    assert report["calibrated"]["calibration_error"] < 0.05 < report["raw"]["calibration_error"]

    examples, predictions, truth = overconfident(2000, 2)
    said = answered(model, examples, predictions)
    given = [(p.confidence, true) for p, true in zip(said, truth, strict=True) if p.text]
    assert np.mean([abs(confidence - true) for confidence, true in given]) < 0.03
    assert np.mean([true for _, true in given]) == pytest.approx(0.85, abs=0.02)
    share = report["declining"]["answered"]
    assert share["low"] < len(given) / 2000 < share["high"] < share["low"] + 0.08

    summary = confidence_summary(examples, said, model)
    assert summary.declining.answered == len(given) / 2000
    model.calibration = replace(model.calibration, threshold=0.0)
    undeclined = confidence_summary(examples, answered(model, examples, predictions), model)
    assert replace(summary, declining=None) == undeclined


def test_a_model_that_abstains_is_calibrated_on_its_abstentions_too():
    model = reader(abstain="allow", null_threshold=1.0)
    report = calibrate_reader(model, *list(overconfident(600, 3, 0.5))[:2], precision=0.8)
    examples, predictions, _ = overconfident(1500, 4, 0.5)
    said = answered(model, examples, [with_threshold(p, 1.0) for p in predictions])
    # Null scores are normal around -2 and 2 with a deviation of 2, so they are the log odds.
    gaps = [p.confidence - 1 / (1 + math.exp(-p.null_score)) for p in said if not p.text]
    assert np.abs(gaps).mean() < 0.04
    reached = confidence_summary(examples, said, model)["declining"]["precision"]
    assert reached == pytest.approx(0.8, abs=0.05)
    assert report["calibrated"]["curve"][-1]["coverage"] < 0.7


def test_a_second_fit_sees_through_the_first_ones_threshold():
    examples, predictions, _ = overconfident(200, 5)
    first, second = reader(), reader()
    calibrate_reader(first, examples, predictions, precision=0.85)
    declined = answered(first, examples, predictions)
    assert not all(p.text for p in declined)
    calibrate_reader(first, examples, declined)
    calibrate_reader(second, examples, predictions)
    assert first.calibration == second.calibration


def test_a_precision_that_the_model_has_anyway_declines_nothing():
    model = reader()
    report = calibrate_reader(model, *list(overconfident(200, 6))[:2], precision=0.3)
    assert (model.calibration.threshold, report["declining"]["answered"]["value"]) == (0, 1)


@pytest.mark.parametrize(
    ("golds", "precision", "message"),
    [
        (["red"] * 60, None, "60 of the model's 60 answers are right"),
        (["blue"] * 58 + ["red"] * 2, None, "2 of the model's 60 answers are right"),
        (["red", "blue"] * 10, None, "at least 50 labelled questions, and the data has 20"),
        (["red", "blue"] * 30, 0.9, "a precision of 0.9 is out of reach"),
        (["red", "blue"] * 30, 90, "such as 0.9, not 90"),
        (["red", "blue"] * 30, math.nan, "such as 0.9, not nan"),
    ],
)
def test_data_that_cannot_give_a_calibration_is_refused(golds, precision, message):
    model, rows = reader(), [row(n, gold, 0.9) for n, gold in enumerate(golds)]
    with pytest.raises(InputError, match=message):
        calibrate_reader(model, *zip(*rows, strict=True), precision=precision)
    assert model.calibration is None


def test_unlabelled_questions_are_refused_alone_and_left_out_aloud_among_others(caplog):
    examples, predictions, _ = overconfident(80, 7)
    blank = [replace(e, answers=(), labelled=False) for e in examples]
    with pytest.raises(InputError, match="the data has no labels"):
        calibrate_reader(reader(), blank, predictions)
    assert calibrate_reader(reader(), [*blank[:9], *examples[9:]], predictions)["questions"] == 71
    assert "9 unlabelled questions are left out" in caplog.text


def test_a_precision_needs_answers_enough_to_show_it():
    sure, right, passages = np.full(40, 0.9999), np.full(40, True), list(map(str, range(40)))
    with pytest.raises(InputError, match=r"the most that these 40 questions show is 0\.976"):
        precision_threshold(sure, right, passages, 0.99)
    sure[5:] = -1
    with pytest.raises(InputError, match="answers 5 of these questions"):
        precision_threshold(sure, right, passages, 0.5)


def test_confidences_that_the_answers_belie_do_not_set_the_threshold():
    confidence, right = np.linspace(0.99, 0.9, 200), np.arange(200) < 90
    chosen = precision_threshold(confidence, right, list(map(str, range(200))), 0.9)
    assert chosen.precision.value == pytest.approx(0.9, abs=0.04)
    assert chosen.answered.value == pytest.approx(0.5, abs=0.02)


def test_a_new_null_threshold_moves_the_passage_with_the_answer():
    span = CandidateSpan("red", 0, 3, 5.0, 0.9, passage=2)
    given = with_threshold(Prediction("q", "", None, None, 0.6, 1.0, (span,)), 2.0)
    assert (given.text, given.passage) == ("red", 2)
    assert with_threshold(given, 0.0).passage is None
