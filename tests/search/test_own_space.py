import sys
from types import SimpleNamespace

import pytest

from advqa.core import InputError, Policy
from advqa.search import Candidate, Factor


@pytest.fixture
def module(monkeypatch):
    monkeypatch.setitem(sys.modules, "mine", SimpleNamespace())
    return sys.modules["mine"]


def one_of(factors, settings, scale=1):
    """Only one adversary at a time."""

    def decode(point):
        chosen = factors[min(int(point[0] * len(factors)), len(factors) - 1)]
        return Candidate(Policy.from_rates({chosen.name: scale * point[1] * settings.max_rate}))

    return SimpleNamespace(levels=(len(factors), None), decode=decode)


def rate_of_b(candidate):
    return candidate.policy.rates.get("b", 0)


def test_a_researchers_space_is_searched_and_resumed_unless_it_has_changed(run, module):
    module.space = one_of
    result = run(rate_of_b, space="mine:space")
    assert list(result.policy.rates) == ["b"]
    assert {len(trial.policy.rates) for trial in result.trials[1:20]} == {1}
    assert run(None, space="mine:space") == result
    module.space = lambda *given: one_of(*given, scale=0.5)
    with pytest.raises(InputError, match="another space for the policy"):
        run(rate_of_b, space="mine:space")


def space_of(levels=(None,), result=None, **more):
    result = result or Candidate(Policy())
    return lambda *_: SimpleNamespace(levels=levels, decode=lambda _: result, **more)


@pytest.mark.parametrize(
    ("space", "message"),
    [
        (None, "cannot import search.space=mine:space"),
        (3, r"must take \(factors, settings\)"),
        (lambda *_: None, "an object with `levels`"),
        (space_of(levels=()), "its number of choices"),
        (space_of(levels=(0.5,)), "its number of choices"),
        (space_of(result={"a": 1}), "must decode to a Candidate"),
        (space_of(result=Candidate(Policy.uniform(["c"]))), "gave a rate to c"),
        (space_of(result=Candidate(Policy(), {"warmup": 0})), "chooses only the policy"),
        (space_of(locate=lambda _: (2,)), "0 to 1 for each axis"),
    ],
)
def test_a_space_that_breaks_the_contract_is_refused_by_name(run, module, space, message):
    if space:
        module.space = space
    with pytest.raises(InputError, match=message):
        run(rate_of_b, space="mine:space")


def test_a_space_and_a_factor_may_be_given_as_objects(run):
    def shout(example, rng):
        return example

    def space(factors, settings):
        return one_of(factors, settings)

    def objective(candidate):
        return candidate.policy.rates.get(Factor(shout).name, 0)

    result = run(objective, ["a", shout], space=space)
    assert result.policy == Policy.from_rates({shout: result.policy.total})
    with pytest.raises(InputError, match=r"search\.space was"):
        run(objective, ["a", shout], space=lambda *given: one_of(*given, scale=0.5))
    with pytest.raises(InputError, match="must be a name or a function, not 3"):
        run(objective, ["a", 3])
