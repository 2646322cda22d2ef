"""The gate and the verdict, on scores that are made to order."""

from dataclasses import replace

import pytest

from advqa.core import Answer, Example
from advqa.core.attack_set import CLEAN, WORST
from advqa.core.edits import as_variant
from advqa.evaluation import Comparison, score_robustness
from advqa.evaluation.decision import promotion
from advqa.evaluation.labels import label_caveats
from advqa.hardening.result import verdict
from advqa.reader import Prediction
from advqa.workflow import load_config
from advqa.workflow.jobs.promotion import Promotion, promote
from advqa.workflow.registry.evidence import Evidence
from advqa.workflow.tracking.store import connect
from advqa.workflow.tracking.tracker import tracked


def scores(clean, robust, *, name="q", attack="v1", unanswerable=0, declined=0):
    """Of 200 answerable questions, the first `clean` are right, and the first `robust` attacked.

    Of the unanswerable ones, the first `declined` get no answer; with all, so do the wrong ones.
    """
    rows, answers = [], []
    for n in range(200 + unanswerable):
        gold = (Answer("yes", 0),) if n < 200 else ()
        example = Example(f"{name}{n}", "Is it?", f"yes or no, {name} {n}", gold)
        variant = as_variant(replace(example, question="Is it so?"), "add-sent")
        wrong = "" if 0 <= n - 200 < declined or 0 < declined == unanswerable else "no"
        rows += [example, variant]
        answers += [
            Prediction(row.id, "yes" if n < right else wrong)
            for row, right in ((example, clean), (variant, robust))
        ]
    return score_robustness(rows, answers, attack).scorecard


def decided(ours, theirs):
    return Promotion("2", promotion(ours, {"the champion": theirs}, 1.0))


def between(before, after):
    return Comparison([before], [after])


def test_a_robust_gain_is_promoted_only_within_the_clean_tolerance():
    champion = {"test": scores(160, 80)}
    assert decided({"test": scores(158, 120)}, champion).promoted
    refused = decided({"test": scores(157, 120)}, champion)
    assert not refused.promoted
    assert "clean F1 is more than 1 lower" in refused.reason


@pytest.mark.parametrize("other", [{"attack": "v2"}, {"name": "r"}])
def test_scores_of_another_signature_are_not_compared(other):
    refused = decided({"test": scores(160, 150, **other)}, {"test": scores(160, 80)})
    assert (refused.promoted, refused["differences"]) == (False, {})
    assert "give --data" in refused.reason


@pytest.mark.parametrize(
    ("second", "fault"),
    [((159, 79), None), ((140, 80), "clean F1 is sign"), ((160, 60), "robust F1 is sign")],
)
def test_a_significant_loss_on_any_set_is_refused(second, fault):
    before = {"test": scores(160, 80), "news": scores(160, 80, name="n")}
    after = {"test": scores(160, 120), "news": scores(*second, name="n")}
    decision = decided(after, before)
    changes = {name: between(before[name], after[name]) for name in after}
    said = " ".join(verdict(changes, 1))
    assert decision.promoted == (fault is None) == ("On news" not in said)
    assert fault is None or (fault in decision.reason and fault in said)


@pytest.mark.parametrize(
    ("right", "fault"),
    [((0, 0), "answers none"), ((160, 20), "unanswerable questions alone"), ((90, 60), "on answe")],
)
def test_a_gain_by_silence_is_neither_praised_nor_promoted(right, fault):
    base = scores(160, 20, unanswerable=300)
    shy = scores(*right, unanswerable=300, declined=300)
    change = between(base, shy)
    assert change.difference(WORST).is_gain
    assert change.difference(CLEAN).is_gain
    assert fault in verdict({"test": change}, 1)[0]
    decision = decided({"test": shy}, {"test": base})
    assert not decision.promoted
    assert fault in decision.reason


def test_the_verdict_holds_the_final_model_to_the_constraint_on_dev():
    tests = {"test": between(scores(160, 80), scores(160, 120))}
    held, broken = (between(scores(160, 0), scores(clean, 0)) for clean in (158, 157))
    assert verdict(tests | {"dev": held}, 1)[1:] == []
    assert (
        "On the dev questions, its clean F1 is more than 1 lower"
        in verdict(tests | {"dev": broken}, 1)[1]
    )
    assert verdict(tests | {"dev": broken}, 2)[1:] == []


def test_clean_f1_cannot_sink_one_tolerance_at_a_time(advqa):
    config, steps = load_config(), [scores(160 - 2 * n, 60 + 30 * n) for n in range(3)]
    connect().create_registered_model(config.tracking.name)
    decisions = []
    for number in (1, 2):  # Each is trained from the one before it.
        with tracked(replace(config, model=f"model-{number - 1}"), "harden") as tracker:
            Evidence({"test": steps[number]}, {"test": steps[number - 1]}).store(tracker)
        connect().create_model_version(config.tracking.name, "unused", tracker.run_id)
        decisions.append(promote(config))
    assert [decision.promoted for decision in decisions] == [True, False]
    assert "more than 1 lower on test against the base model of version 1" in decisions[1].reason


def test_a_promotion_on_a_models_labels_says_so(advqa):
    config, rows = load_config(), [Example("q", "Is it?", "yes", model_labelled=True)]
    connect().create_registered_model(config.tracking.name)
    with tracked(config, "harden") as tracker:
        sets = {"test": scores(160, 120)}, {"test": scores(160, 60)}
        Evidence(*sets, caveats=label_caveats({"test": rows})).store(tracker)
    connect().create_model_version(config.tracking.name, "unused", tracker.run_id)
    assert "In test, 1 of the 1 questions are model-labelled" in advqa("promote").out


@pytest.mark.parametrize(("robust", "fault"), [(40, "is significantly lower"), (77, "is lower")])
def test_a_model_that_is_worse_is_not_called_no_higher(robust, fault):
    assert (
        f"robust F1 {fault};"
        in decided({"test": scores(160, robust)}, {"test": scores(160, 80)}).reason
    )


def test_promote_takes_the_tolerance_of_the_run_unless_it_is_given_one(advqa):
    config = load_config()
    connect().create_registered_model(config.tracking.name)
    with tracked(config, "harden") as tracker:
        Evidence({"test": scores(156, 120)}, {"test": scores(160, 60)}, tolerance=3).store(tracker)
    connect().create_model_version(config.tracking.name, "unused", tracker.run_id)
    assert "more than 1 lower" in advqa("promote", "--tolerance", 1, status=1).out
    assert "is the champion" in advqa("promote").out
