from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from advqa.core import Answer, Example
from advqa.core.edits import as_variant
from advqa.hardening.reward import Measurement, Reward
from advqa.hardening.settings import RewardSettings
from advqa.reader import Prediction, ReaderSettings
from advqa.search.verdict import lead_error

DEV = [Example(f"q{n}", "Which?", f"Number {n}.", (Answer(str(n), 7),)) for n in range(150)]


def measurement(values):
    scores = {example.id: value for example, value in zip(DEV, values, strict=True)}
    return Measurement({"clean": scores, "robust": scores}, {"dev/custom": 1.0})


@pytest.mark.parametrize("weights", [{}, {"robust": 1, "clean": 3}])
def test_the_error_of_a_lead_is_that_of_the_paired_differences(weights):
    random = np.random.default_rng(0)
    first = random.uniform(0, 90, len(DEV))
    second = first + random.uniform(0, 10, len(DEV))
    reward, base = Reward(DEV, [], RewardSettings(**weights)), measurement(np.zeros(len(DEV)))
    outcomes = [reward.outcome(measurement(values), base) for values in (first, second)]
    assert lead_error(*outcomes) == pytest.approx(stats.sem(second - first), rel=0.15)


def test_the_users_own_reward_has_no_known_error():
    reward = Reward(DEV, [], RewardSettings(function="builtins:id"))
    same = measurement(range(len(DEV)))
    outcome = reward.outcome(same, same)
    assert lead_error(outcome, outcome) is None


class Answering:
    """A reader that gives the gold answers to these questions, and no answer to the others."""

    settings, calibration = ReaderSettings(abstain="allow"), None

    def __init__(self, examples):
        self.answers = {example.id: example.gold_texts[0] for example in examples}

    def predict(self, examples):
        return [Prediction(e.id, self.answers.get(e.id, "")) for e in examples]


def test_silence_earns_no_reward_however_many_questions_have_no_answer():
    dev = DEV[:30] + [replace(example, answers=()) for example in DEV[30:]]
    reward = Reward(dev, [], RewardSettings())
    silent, half, whole = (reward.measure(Answering(DEV[:n])) for n in (0, 15, 30))
    assert silent.metrics["dev/robust_f1"] == 80
    assert [reward.value(m) for m in (silent, half, whole)] == [0, 90, 100]


def test_unanswerable_questions_do_not_pay_for_lost_answers():
    dev = DEV[:75] + [replace(example, answers=()) for example in DEV[75:]]
    base, shy = measurement([100] * 75 + [0] * 75), measurement([100] * 45 + [0] * 30 + [100] * 75)
    assert Reward(dev, [], RewardSettings()).outcome(shy, base).slack < -20


def test_families_count_equally_and_the_worst_twice():
    names = ("add-sent", "typo", "keywords", "speech")
    variants = {name: [as_variant(example, name) for example in DEV[:10]] for name in names}
    dev = DEV[:10] + [variant for name in names for variant in variants[name]]
    right = variants["add-sent"][:2] + variants["typo"][:8] + variants["keywords"][2:]
    reward = Reward(dev, [], RewardSettings(by_family=True))
    measured = reward.measure(Answering(DEV + right + variants["speech"]))
    outcome = reward.outcome(measured, measured)
    assert outcome.reward == pytest.approx((20 + 20 + 60 + 100) / 4)
    assert np.mean(outcome.resamples) == pytest.approx(outcome.reward, abs=2)


def test_a_target_alone_is_the_reward_and_its_clean_twins_are_not_read():
    spoken = [as_variant(example, "speech") for example in DEV[20:28]]
    dev = DEV[:10] + [as_variant(example, "typo") for example in DEV[:10]]
    reader, asked = Answering(DEV + spoken[:3]), []
    predict = reader.predict
    reader.predict = lambda examples: asked.extend(examples) or predict(examples)
    config = RewardSettings(target_alone=True)
    reward = Reward(dev, DEV[20:30] + spoken, config)
    assert reward.value(reward.measure(reader)) == 50
    assert asked == DEV[:10] + DEV[28:30] + spoken
    assert Reward(dev, [], config).weights["robust"] == 1
