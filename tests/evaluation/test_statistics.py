import numpy as np
import pytest
from scipy import stats

from advqa.core import Answer, Example
from advqa.evaluation import compare, score
from advqa.evaluation.statistics import over_seeds, paired_difference

RANDOM = np.random.default_rng(0)
BEFORE = RANDOM.normal(60, 20, 300)
AFTER = BEFORE + RANDOM.normal(1, 10, 300)
ALONE = [str(number) for number in range(300)]


def test_the_interval_and_p_agree_with_scipy():
    ours = paired_difference(BEFORE, AFTER, ALONE, samples=50_000)
    theirs = stats.bootstrap(
        (AFTER - BEFORE,), np.mean, n_resamples=50_000, method="percentile", rng=1
    )
    assert (ours.low, ours.high) == pytest.approx(tuple(theirs.confidence_interval), abs=0.03)
    assert ours.error == pytest.approx(theirs.standard_error, rel=0.02)
    assert ours.p == pytest.approx(stats.ttest_rel(AFTER, BEFORE).pvalue, abs=0.01)


def test_a_system_against_itself_gives_p_1():
    same = paired_difference(BEFORE, BEFORE, ALONE)
    assert (same.p, same.low, same.high) == (1, 0, 0)


def test_repeating_a_passages_questions_adds_no_certainty():
    once = paired_difference(BEFORE, AFTER, ALONE)
    repeated = paired_difference(np.tile(BEFORE, 5), np.tile(AFTER, 5), ALONE * 5)
    assert repeated.error == pytest.approx(once.error)


def test_three_passages_that_agree_are_no_proof():
    assert paired_difference([0, 0, 0], [50, 60, 70], ["a", "b", "c"]).p == 0.25


def test_one_passage_gives_an_interval_of_some_width():
    def scored(*answers):
        gold = (Answer("yes", 0),)
        rows = [Example(f"q{n}", "Is it?", "yes or no", gold) for n in range(len(answers))]
        return score(rows, {row.id: answer for row, answer in zip(rows, answers, strict=True)})

    mixed = scored(*["yes", "no"] * 50).interval()
    assert (mixed.low, mixed.high) == pytest.approx((40, 60), abs=1)
    exact = stats.binomtest(10, 10).proportion_ci()
    assert scored(*["yes"] * 10).interval().low == pytest.approx(100 * exact.low)
    assert compare(scored("no"), scored("yes")).low < 0


def test_where_only_seeds_differ_the_interval_is_students():
    scores = np.repeat([[70.0], [72.0], [77.0]], 50, axis=1)
    found = over_seeds([scores], [list(map(str, range(50)))])
    expected = stats.t.interval(0.95, 2, 73, stats.sem([70, 72, 77]))
    assert (found.value, found.low, found.high) == pytest.approx((73, *expected), abs=0.5)


def test_what_a_seed_does_to_both_runs_cancels_unless_one_run_is_alone():
    random, passages = np.random.default_rng(0), [str(number // 2) for number in range(200)]
    before = random.uniform(0, 80, 200) + np.array([[0], [5], [10]])
    after = before + random.normal(2, 5, 200)
    paired = over_seeds([after], [passages], [before])
    expected = paired_difference(before[0], after[0], passages)
    assert (paired.low, paired.high) == pytest.approx((expected.low, expected.high))
    alone = over_seeds([after], [passages], [before[1:2]])
    assert alone.value == pytest.approx(paired.value)
    assert alone.low < 0 < paired.low


def test_the_interval_covers_the_truth_when_seeds_and_passages_both_vary():
    random, passages, covered = np.random.default_rng(0), list(map(str, range(40))), 0
    for _ in range(100):
        scores = random.normal(0, 2, (3, 1)) + random.normal(0, 10, 40)
        found = over_seeds([scores], [passages])
        covered += found.low < 0 < found.high
    assert covered >= 92
