import pytest
from scipy import stats

from advqa.search import Outcome
from advqa.search.verdict import decide


def row(*rewards, **fields):
    return [Outcome(reward, **fields) for reward in rewards]


def test_one_rival_is_judged_as_by_a_paired_t_test():
    default, rival = (60.0, 64.0, 57.0, 61.0), (61.5, 64.2, 59.0, 61.4)
    p = stats.ttest_rel(rival, default, alternative="greater").pvalue
    assert decide(row(*default), [row(*rival)], 1 - p - 1e-4, "policy").winner == 0
    assert decide(row(*default), [row(*rival)], 1 - p + 1e-4, "policy").winner is None


@pytest.mark.parametrize(
    ("rivals", "lead", "winner"), [(1, 6.3, None), (1, 6.5, 0), (4, 9.7, None), (4, 9.9, 0)]
)
def test_the_margin_grows_with_the_number_of_rivals(rivals, lead, winner):
    # The lead's standard error is 5; the normal quantiles of 0.9 and 0.975 are 1.28 and 1.96.
    rows = [row(lead, error=4)] + [row(0, error=4)] * (rivals - 1)
    assert decide(row(0, error=3), rows, 0.9, "policy").winner == winner


@pytest.mark.parametrize(("lead", "winner"), [(1.2, None), (1.35, 0)])
def test_luck_that_two_trials_share_is_not_noise(lead, winner):
    # The resamples differ by -1, 0 and 1 around the lead, so its standard error is 1.
    default = row(50, error=20, resamples=[30, 50, 70])
    rival = row(50 + lead, error=21, resamples=[29 + lead, 50 + lead, 71 + lead])
    assert decide(default, [rival], 0.9, "policy").winner == winner


@pytest.mark.parametrize(
    ("default_slack", "rival_slack", "rival_reward", "winner", "words"),
    [
        (0, -0.1, 99, None, "every challenger broke the constraint"),
        (-0.1, 0, 1, 0, "which the default misses by 0.1"),
        (-2, -1, 1, 0, "no candidate kept the constraint"),
        (-1, -2, 99, None, "no candidate kept the constraint"),
    ],
)
def test_the_constraint_comes_before_the_reward(
    default_slack, rival_slack, rival_reward, winner, words
):
    rivals = [row(rival_reward, rival_reward, slack=rival_slack)]
    verdict = decide(row(50, 50, slack=default_slack), rivals, 0.9, "policy")
    assert verdict.winner == winner and words in verdict.reason


@pytest.mark.parametrize(("shortfall", "winner"), [(2.5, None), (2.6, 0)])
def test_a_shortfall_within_noise_does_not_cost_the_default_its_place(shortfall, winner):
    default = row(50, slack=-shortfall, slack_error=2, error=1)  # 1.28 errors are 2.56.
    assert decide(default, [row(40, slack=1, error=1)], 0.9, "policy").winner == winner


@pytest.mark.parametrize(
    ("favourite", "title"), [(0, "the method ranks first"), (1, "best challenger")]
)
def test_a_favourite_is_called_best_only_if_its_score_is(favourite, title):
    verdict = decide(row(5), [row(1), row(2)], 0.9, "policy", favourite)
    assert f"{title} scored {favourite + 1} against" in verdict.reason


def test_the_verdict_says_when_a_higher_score_broke_the_constraint():
    default, weak, broken = row(50, slack=1), row(40, slack=1), row(60, slack=-1)
    assert "the best challenger scored 40" in decide(default, [weak], 0.9, "policy").reason
    reason = decide(default, [weak, broken], 0.9, "policy").reason
    assert "the best challenger that keeps the constraint scored 40" in reason


def test_with_one_new_seed_the_short_trials_show_what_a_seed_does():
    # The lead was 1 and is 4. Those two have a standard deviation of 3 / √2, with one freedom.
    confidence = stats.t.cdf(4 / (3 / 2**0.5), 1)
    arguments = row(60, error=0.1), [row(64, error=0.1)]
    assert decide(*arguments, confidence - 1e-4, "policy", earlier=[30, 31]).winner == 0
    assert decide(*arguments, confidence + 1e-4, "policy", earlier=[30, 31]).winner is None
    assert "no other seed was tried" in decide(*arguments, 0.9, "policy").reason


@pytest.mark.parametrize(("lead", "winner"), [(0.01, 0), (0, None)])
def test_without_a_confidence_any_lead_wins_and_is_called_untested(lead, winner):
    verdict = decide(row(0, error=3), [row(lead, error=4), row(-1, error=4)], None, "policy")
    assert verdict.winner == winner
    assert ("not tested against noise" in verdict.reason) == (winner == 0)
