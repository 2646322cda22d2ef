import math
import subprocess
import sys
import time

import pytest

from advqa.core import InputError, Policy
from advqa.core.seeding import generator
from advqa.search import Outcome, SearchSettings, planned_budget, planned_trials

DEFAULT = {"a": 0.5, "b": 0.5}


def rate_of_a(candidate):
    return candidate.policy.rates.get("a", 0.0)


def test_the_best_few_and_the_default_run_again_longer_with_new_seeds(run):
    plan = {"trials": 10, "finalists": 3, "repeats": 2, "final_budget": 4}
    seen = []
    result = run(rate_of_a, on_trial=seen.append, **plan)

    assert seen == list(result.trials)
    assert [t.number for t in seen] == list(range(18))
    assert [t.round for t in seen] == ["explore"] * 10 + ["final-1"] * 4 + ["final-2"] * 4
    assert len({t.seed for t in seen}) == len({(t.round, t.seed) for t in seen}) == 3
    assert planned_trials(SearchSettings(**plan)) == 18
    assert planned_budget(SearchSettings(**plan)) == sum(t.budget for t in seen) == 10 + 8 * 4
    best = [t.policy for t in sorted(seen[1:10], key=rate_of_a, reverse=True)[:3]]
    assert seen[0].policy.rates == DEFAULT
    assert [t.policy for t in seen[10:14]] == [seen[0].policy, *best]
    assert (result.policy, result.kept_default, result.front) == (best[0], False, ())


def test_the_finals_overrule_a_lucky_short_trial(run):
    def objective(candidate):
        return rate_of_a(candidate) * (1 if candidate.budget == 1 else -1)

    result = run(objective)
    assert result.kept_default and result.policy.rates == DEFAULT


def test_three_trials_without_finals_still_use_the_model(run, tmp_path):
    def last_rate(sign):
        result = run(
            lambda candidate: Outcome(sign * candidate.policy.total, error=0),
            method="bayes",
            trials=3,
            finalists=0,
            journal=tmp_path / f"{sign}.jsonl",
        )
        assert len(result.trials) == 3
        return result.trials[-1].policy.total

    assert last_rate(1) > last_rate(-1)


def test_the_winner_keeps_the_constraint_and_the_front_holds_the_undominated(run):
    def objective(candidate):
        return Outcome(rate_of_a(candidate), slack=1.2 - candidate.policy.total)

    result = run(objective, trials=40)
    short = [t for t in result.trials if t.round == "explore"]
    assert result.policy == max((t for t in short if t.policy.total <= 1.2), key=rate_of_a).policy
    undominated = [
        t
        for t in short
        if not any(rate_of_a(o) > rate_of_a(t) and o.policy.total < t.policy.total for o in short)
    ]
    assert 1 < len(undominated) < len(short)
    assert list(result.front) == sorted(undominated, key=rate_of_a)


def test_hyperparameters_are_tuned_for_the_winning_policy(run):
    def objective(candidate):
        return rate_of_a(candidate) + candidate.hyperparameters.get("warmup", 0)

    plan = {"trials": 6, "hyperparameter_trials": 3, "finalists": 1}
    result = run(objective, **plan)
    tuning = [t for t in result.trials if t.round.startswith("tune")]
    assert len(result.trials) == planned_trials(SearchSettings(**plan)) == 17
    assert {t.policy for t in tuning} == {result.policy}
    assert [t for t in result.trials if t.hyperparameters and t not in tuning] == []
    assert result.hyperparameters["warmup"] == max(
        t.hyperparameters.get("warmup", 0) for t in tuning
    )


def test_a_failed_trial_is_recorded_and_the_search_goes_on(run):
    answers = {2: math.nan, 3: "high"}
    calls = []

    def objective(candidate):
        calls.append(candidate)
        if len(calls) == 5:
            raise MemoryError("no room")
        return answers.get(len(calls), rate_of_a(candidate))

    result = run(objective, trials=10)
    failures = {t.number: t.failure for t in result.trials if t.outcome is None}
    assert failures.keys() == {1, 2, 4}
    assert (failures[1], failures[4]) == ("ValueError: the reward is nan", "MemoryError: no room")
    assert "3 of 16 trials failed" in result.verdict
    assert run(objective, trials=10) == result and len(calls) == 16


def test_a_search_in_which_nothing_worked_is_an_error(run):
    with pytest.raises(InputError, match="all 4 trials failed, the first with ZeroDivisionError"):
        run(lambda candidate: 1 / 0, trials=4)


def test_a_rival_wins_when_the_default_cannot_be_scored(run):
    result = run(lambda candidate: 1 / (candidate.policy.rates != DEFAULT), trials=4)
    assert not result.kept_default and "the default's trial failed" in result.verdict


@pytest.mark.parametrize("error", [InputError("no such file"), KeyboardInterrupt()])
def test_bad_input_and_interrupts_end_the_search_unrecorded(run, error):
    def objective(candidate):
        raise error

    with pytest.raises(type(error)):
        run(objective)
    assert all(trial.outcome for trial in run(rate_of_a).trials)


def test_an_equal_candidate_is_not_run_twice(run):
    calls = []
    result = run(lambda c: calls.append(c.key) or 0.0, ["a"], method="rl", trials=30, finalists=0)
    assert len(result.trials) == 30 and len(calls) == len(set(calls)) <= 7


@pytest.mark.parametrize(
    ("minutes", "rounds"),
    [
        (30, {"explore": 18, "final-1": 3, "final-2": 3}),
        (20, {"explore": 10, "final-1": 3}),
        (0.5, {"explore": 1}),
    ],
)
def test_a_time_budget_leaves_room_for_finals(run, monkeypatch, minutes, rounds):
    clock = [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: clock[0])

    def objective(candidate):
        clock[0] += 60 * candidate.budget
        return rate_of_a(candidate)

    # The finals take 12 minutes, and may claim half of the budget in advance.
    result = run(objective, trials=100, time_budget_minutes=minutes)
    names = [trial.round for trial in result.trials]
    assert {name: names.count(name) for name in names} == rounds
    assert "The time budget ended the search" in result.verdict
    assert run(objective, trials=100, time_budget_minutes=minutes) == result


@pytest.mark.parametrize(("finalists", "error"), [(2, None), (2, 1.0), (0, 1.0), (0, None)])
def test_pure_noise_seldom_displaces_the_default(run, tmp_path, finalists, error):
    def objective(candidate):
        return Outcome(generator(0, candidate.key).gauss(0, 1), error=error)

    results = [
        run(objective, trials=6, finalists=finalists, seed=seed, journal=tmp_path / str(seed))
        for seed in range(60)
    ]
    # At 90% confidence, more than 11 false alarms in 60 has a chance of 1.5%.
    assert sum(not result.kept_default for result in results) <= 11
    assert any("found only noise" in result.verdict for result in results)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "bayse"}, "did you mean 'bayes'"),
        ({"space": "all"}, "unknown search space"),
        ({"trials": 0}, "search.trials must be a whole number from 1"),
        ({"finalists": 1.5}, "search.finalists must be a whole number"),
        ({"max_rate": math.nan}, "search.max_rate"),
        ({"confidence": 90}, "search.confidence"),
        ({"time_budget_minutes": 0}, "search.time_budget_minutes"),
        ({"adversaries": []}, "no adversary"),
        ({"adversaries": ["a", "a"]}, "a more than once"),
        ({"default": Policy.uniform(["c"])}, "default policy 'c'"),
    ],
)
def test_a_wrong_setting_is_refused_by_name(run, options, message):
    with pytest.raises(InputError, match=message):
        run(rate_of_a, **options)


def test_parallel_trials_without_ray_name_the_extra(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(InputError, match=r"pip install '\.\[ray\]'"):
        run(rate_of_a, workers=2)


def test_importing_the_package_loads_nothing_heavy():
    code = "import sys, advqa.search; print(*{'ax', 'torch', 'ray', 'scipy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "\n"


@pytest.mark.parametrize("repeats", [1, 2])
def test_luck_with_training_seeds_seldom_displaces_the_default(run, tmp_path, repeats):
    def chosen(effect, seed):
        def objective(candidate):
            luck = generator(0, candidate.key).gauss(0, 1)
            return Outcome(effect * (candidate.policy.rates != DEFAULT) + luck, error=0.05)

        journal = tmp_path / f"{effect}-{seed}"
        return not run(
            objective, trials=4, repeats=repeats, seed=seed, journal=journal
        ).kept_default

    # At 90% confidence, more than 28 false alarms in 200 has a chance of 3%.
    assert sum(chosen(0, seed) for seed in range(200)) <= 28
    assert sum(chosen(8, seed) for seed in range(20)) >= 17


def test_the_hyperparameter_stage_reaches_both_sides_of_the_present_learning_rate(run):
    plan = {"trials": 1, "hyperparameter_trials": 4, "finalists": 0}
    result = run(rate_of_a, hyperparameters={"learning_rate": 4e-5}, **plan)
    rates = [t.hyperparameters["learning_rate"] for t in result.trials if t.hyperparameters]
    assert min(rates) < 4e-5 < max(rates)
    with pytest.raises(InputError, match="another space for the hyperparameters"):
        run(rate_of_a, hyperparameters={"learning_rate": 1e-3}, **plan)


@pytest.mark.parametrize(("trials", "idle"), [(11, True), (12, False)])
def test_a_controller_that_can_learn_nothing_says_so(run, caplog, trials, idle):
    result = run(rate_of_a, method="rl", space="autoaugment", trials=trials, finalists=0)
    assert ("in effect a random one" in result.verdict) == idle
    assert ("in effect a random one" in caplog.text) == idle
