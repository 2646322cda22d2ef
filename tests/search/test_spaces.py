import itertools
import random
import statistics

import pytest

from advqa.core import Policy
from advqa.search import Candidate, Factor, Outcome
from advqa.search.factors import as_factors
from advqa.search.spaces import (
    AutoAugmentSpace,
    BayesAugmentSpace,
    CompactSpace,
    FocusedSpace,
    HyperparameterSpace,
)

ELEVEN = [
    distractor + rewording
    for distractor in ("add-sent", "add-k-sent", "add-answer-position")
    for rewording in ("", "+perturb-answer", "+perturb-question")
] + ["perturb-answer", "perturb-question"]
TWELVE = [*ELEVEN, "invalidate-answer"]
FACTORS = as_factors(TWELVE)


def test_the_compact_space_has_a_factor_for_each_family():
    sizes = [len(CompactSpace(as_factors(names), 1).levels) for names in (["mine"], ELEVEN, TWELVE)]
    assert sizes == [1, 4, 5]


def test_the_compact_space_spends_the_total_and_favours_no_family():
    space, draw = CompactSpace(as_factors(["a", "b", "c", "d"]), max_rate=3), random.Random(0)
    policies = [
        space.decode((0.5, draw.random(), draw.random(), draw.random())).policy for _ in range(2000)
    ]
    assert all(policy.total == pytest.approx(1.5, abs=1e-5) for policy in policies)
    for name in "abcd":
        mean = statistics.fmean(policy.rates.get(name, 0) for policy in policies)
        assert mean == pytest.approx(1.5 / 4, abs=0.02)


@pytest.mark.parametrize("space", [CompactSpace(FACTORS, 2), BayesAugmentSpace(FACTORS)])
def test_a_policy_is_located_only_inside_the_space(space):
    uniform = Policy.uniform(TWELVE)
    assert space.decode(space.locate(Candidate(uniform))).policy.rates == pytest.approx(
        uniform.rates, abs=1e-6
    )
    assert space.decode(space.locate(Candidate(Policy()))).policy.rates == {}
    assert space.locate(Candidate(uniform.scaled(3))) is None


def test_bayesaugment_divides_each_probability_by_the_number_of_adversaries():
    policy = BayesAugmentSpace(FACTORS).decode((0.6,) * 12).policy
    assert policy.rates == pytest.approx(dict.fromkeys(TWELVE, 0.05))


def test_autoaugment_has_ninety_choices_for_each_of_three_sub_policies():
    space = AutoAugmentSpace(FACTORS)
    assert space.levels == (5, 3, 6) * 3
    grid = itertools.product(*([(i + 0.5) / n for i in range(n)] for n in (5, 3, 6)))
    policies = [space.decode(sub_policy * 3).policy for sub_policy in grid]
    assert {name for policy in policies for name in policy.rates} == set(TWELVE)
    assert {round(policy.total, 9) for policy in policies} == {0, 0.2, 0.4, 0.6, 0.8, 1}


def test_autoaugment_reaches_the_papers_newsqa_policy():
    position, multiple, none, answer = 0.3, 0.5, 0.1, 0.5
    point = (position, answer, 0.2, multiple, none, 0.2, position, answer, 0.4)
    assert AutoAugmentSpace(FACTORS).decode(point).policy.rates == pytest.approx(
        {"add-answer-position+perturb-answer": 0.6 / 3, "add-k-sent": 0.2 / 3}
    )


def test_the_hyperparameters_span_the_papers_ranges():
    space = HyperparameterSpace(Candidate(Policy.uniform(["a"])))
    names = ("learning_rate", "batch_size", "warmup", "weight_decay")
    for corner, values in ((0.0, (1e-5, 8, 0.01, 0.01)), (1.0, (2e-5, 32, 0.5, 0.1))):
        candidate = space.decode((corner,) * 4)
        assert candidate.hyperparameters == dict(zip(names, values, strict=True))
        assert candidate.policy.rates == {"a": 1}


def test_factors_and_not_their_names_decide_families_and_modifiers():
    slang, typo = Factor("slang", "style", modifier=True), Factor("typo", "style", modifier=True)
    decoy = Factor("decoy")
    factors = [decoy, Factor("decoy+typo", "decoy", (decoy, typo)), slang]
    rates = CompactSpace(factors, 2).decode((0.5, 0.6)).policy.rates
    assert rates == pytest.approx({"decoy": 0.3, "decoy+typo": 0.3, "slang": 0.4})
    space = AutoAugmentSpace(factors)
    assert space.levels == (2, 3, 6) * 3
    assert space.decode((1, 1, 1) * 3).policy.rates == pytest.approx({"decoy+typo": 1})


def test_the_hyperparameters_surround_the_present_ones():
    present = {"learning_rate": 6e-5, "batch_size": 4, "warmup": 0.6, "weight_decay": 0}
    space = HyperparameterSpace(Candidate(Policy()), present)
    corners = {0: (2e-5, 4, 0.01, 0), 0.5: (6e-5, 16, 0.305, 0.05), 1: (1.8e-4, 32, 0.6, 0.1)}
    for corner, values in corners.items():
        assert tuple(space.decode((corner,) * 4).hyperparameters.values()) == values


def test_the_focused_space_holds_the_default_and_each_family_alone():
    factors = [Factor("a"), Factor("b", "x"), Factor("c", "x"), Factor("d", "y"), Factor("e", "y")]
    default = Policy.from_rates({"a": 1, "b": 2.25, "c": 0.75})
    space = FocusedSpace(factors, default)
    assert space.decode(space.locate(Candidate(default))).policy.rates == default.rates
    assert space.locate(Candidate(default.scaled(2))) is None
    assert space.decode((0, 0.7, 0)).policy.rates == {"b": 3, "c": 1}
    assert space.decode((0, 0, 1)).policy.rates == {"d": 2, "e": 2}
    assert space.decode((0, 0, 0)).policy.rates == {}


def test_bayes_finds_the_two_families_of_nine_that_matter(run):
    def objective(candidate):
        rates, total = candidate.policy.rates, candidate.policy.total
        return Outcome(sum((rates.get(name, 0) / (1 + total)) ** 0.5 for name in "cg"), error=0)

    settings = {"method": "bayes", "space": "focused", "trials": 24, "initial_trials": 12}
    policy = run(objective, list("abcdefghi"), finalists=0, **settings).policy
    assert policy.rates["c"] + policy.rates["g"] > 0.9 * policy.total
