import pytest

from advqa.core import Answer, Example
from advqa.core.predictions import CandidateSpan, Prediction
from advqa.evaluation import tune_null_threshold
from advqa.evaluation.null_threshold import clear_threshold


def answered(number, null_score, answerable):
    example = Example(
        str(number), "When?", f"1931, item {number}.", (Answer("1931", 0),) * answerable
    )
    best = CandidateSpan(text="1931", start=0, end=4, score=1.0, probability=1.0)
    return example, Prediction(example.id, "", null_score=null_score, candidates=(best,))


@pytest.mark.parametrize(("wrongly_silent", "expected"), [(1, 0.0), (12, 4.0)])
def test_the_threshold_leaves_zero_only_for_a_significant_gain(wrongly_silent, expected):
    rows = [(-5.0, True)] * 20 + [(6.0, False)] * 20 + [(2.0, True)] * wrongly_silent
    examples, predictions = zip(*(answered(n, *row) for n, row in enumerate(rows)), strict=True)
    assert tune_null_threshold(examples, predictions) == 4.0
    assert clear_threshold(examples, predictions) == expected
