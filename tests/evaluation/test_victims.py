from dataclasses import replace
from types import SimpleNamespace

from advqa.core import Answer, Example, Span
from advqa.core.predictions import CandidateSpan, Prediction
from advqa.evaluation.victims import victim
from advqa.reader import ReaderSettings

CLEAN = Example("q", "When?", "In 1931, not 1950. In 1931.", (Answer("1931", 3),))


def answer(id, *starts_and_scores):
    spans = [
        CandidateSpan(CLEAN.context[at : at + 4], at, at + 4, score, 0.5)
        for at, score in starts_and_scores
    ]
    return Prediction(id, spans[0].text, spans[0].start, spans[0].end, candidates=tuple(spans))


def test_a_sure_mistake_hurts_most_and_a_near_miss_more_than_a_sure_answer():
    answers = [
        answer("inserted", (22, 9)),
        answer("wrong", (13, 9), (3, 5)),
        answer("barely wrong", (13, 5.1), (3, 5)),
        answer("barely right", (3, 5.1), (13, 5)),
        answer("right", (3, 9), (13, 5)),
    ]
    examples = [replace(CLEAN, id=p.id, inserted=(Span(19, 27),)) for p in answers]
    reader = SimpleNamespace(predict=lambda _: answers, settings=ReaderSettings())
    scores = victim(reader)(examples)
    assert scores == sorted(set(scores))
    assert [round(score) for score in scores] == [0, 0, 0, 100, 100]
