"""The gate and the verdict, on scores that are made to order."""

from dataclasses import replace

import pytest

from advqa.core import Answer, Example
from advqa.core.edits import as_variant
from advqa.evaluation import score_robustness
from advqa.evaluation.changes import Change
from advqa.reader import Prediction
from advqa.workflow import load_config
from advqa.workflow.hardening.stages.evaluate import verdict
from advqa.workflow.inputs.generation import label_caveats
from advqa.workflow.jobs.promotion import Contender, judge, promote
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
    return score_robustness(rows, answers, attack).pair


def decided(ours, theirs):
    rival = Contender("the champion", "", theirs)
    return judge(Contender("version 2", "", ours), [rival], 1.0, "2")


def test_a_robust_gain_is_promoted_only_within_the_clean_tolerance():
    champion = {"test": scores(160, 80)}
    assert decided({"test": scores(158, 120)}, champion).promoted
    refused = decided({"test": scores(157, 120)}, champion)
    assert not refused.promoted
    assert "clean F1 is more than 1 lower" in refused.reason


@pytest.mark.parametrize("other", [{"attack": "v2"}, {"name": "r"}])
def test_scores_of_another_signature_are_not_compared(other):
    refused = decided({"test": scores(160, 150, **other)}, {"test": scores(160, 80)})
    assert (refused.promoted, refused.differences) == (False, {})
    assert "give --data" in refused.reason


@pytest.mark.parametrize(
    ("second", "fault"),
    [((159, 79), None), ((140, 80), "clean F1 is sign"), ((160, 60), "robust F1 is sign")],
)
def test_a_significant_loss_on_any_set_is_refused(second, fault):
    before = {"test": scores(160, 80), "news": scores(160, 80, name="n")}
    after = {"test": scores(160, 120), "news": scores(*second, name="n")}
    decision = decided(after, before)
    changes = {name: Change.between(before[name], after[name]) for name in after}
    said = " ".join(verdict(changes, changes["test"], 1))
    assert decision.promoted == (fault is None) == ("On news" not in said)
    assert fault is None or (fault in decision.reason and fault in said)


@pytest.mark.parametrize(
    ("right", "fault"),
    [((0, 0), "answers none"), ((160, 20), "unanswerable questions alone"), ((90, 60), "on answe")],
)
def test_a_gain_by_silence_is_neither_praised_nor_promoted(right, fault):
    base = scores(160, 20, unanswerable=300)
    shy = scores(*right, unanswerable=300, declined=300)
    change = Change.between(base, shy)
    assert change.robust.is_gain
    assert change.clean.is_gain
    assert fault in verdict({"test": change}, Change.between(base, base), 1)[0]
    decision = decided({"test": shy}, {"test": base})
    assert not decision.promoted
    assert fault in decision.reason


def test_the_verdict_holds_the_final_model_to_the_constraint_on_dev():
    tests = {"test": Change.between(scores(160, 80), scores(160, 120))}
    held, broken = (Change.between(scores(160, 0), scores(clean, 0)) for clean in (158, 157))
    assert verdict(tests, held, 1)[1:] == []
    assert "On the dev questions, its clean F1 is more than 1 lower" in verdict(tests, broken, 1)[1]
    assert verdict(tests, broken, None)[1:] == []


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
