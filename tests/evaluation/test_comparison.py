import random

from advqa.evaluation import Comparison
from advqa.evaluation.scores import QuestionScore, Scores


def scores(values):
    rows = (QuestionScore(*[str(n)] * 3, v, v, True, "", "") for n, v in enumerate(values))
    return Scores(tuple(rows), {})


def judge_losses(pairs):
    before, after = ({str(n): pair[side] for n, pair in enumerate(pairs)} for side in (0, 1))
    return list(Comparison([before], [after]).contrasts.values())


def test_a_loss_that_is_significant_alone_may_be_chance_among_many():
    pair = scores([100] * 60), scores([0] * 5 + [100] * 55)
    [alone], (among, *_) = judge_losses([pair]), judge_losses([pair, *[(pair[0], pair[0])] * 9])
    assert (alone.loss, among.loss) == (True, False)
    assert among.adjusted_p == 10 * alone.difference.p
    assert not judge_losses([pair[::-1]])[0].loss


def test_two_equally_good_models_seldom_show_a_loss():
    draw = random.Random(0)

    def noisy():
        return scores([100 * (draw.random() < 0.7) for _ in range(40)])

    runs = [judge_losses([(noisy(), noisy()) for _ in range(8)]) for _ in range(40)]
    assert sum(any(change.loss for change in run) for run in runs) <= 3


def test_with_few_passages_a_collapse_is_a_loss_and_a_slip_is_none():
    right = scores([100] * 8)
    later = [scores([0] * 8), scores([0, 0, 60, 60, *[100] * 4]), *[right] * 7]
    pairs = [(right, after) for after in later]
    collapse, slip, *_ = judge_losses(pairs)
    assert collapse.few_passages
    assert (collapse.loss, slip.loss, slip.difference.high < 0) == (True, False, True)
