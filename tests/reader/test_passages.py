from itertools import combinations, permutations

import numpy as np
import pytest

from advqa.core import Example, InputError, bundled_sample
from advqa.reader import Reader
from advqa.reader.decoding import Decoder

QUESTION = "who built the town?"
PASSAGES = [text[:200] for text in dict.fromkeys(e.context for e in bundled_sample())][:3]


@pytest.fixture(scope="module")
def reader(tiny_model):
    windows = {"max_length": 48, "overlap": 8, "max_question_tokens": 16}
    return Reader.load(tiny_model, abstain="never", precision="fp32", **windows)


def test_every_span_names_its_passage_and_lies_in_it(reader):
    passages = ["", *PASSAGES]
    found = reader.ask(QUESTION, passages)
    for span in (found, *found.candidates, *reader.answers(QUESTION, passages, 20)):
        assert passages[span.passage][span.start : span.end] == span.text != ""


def test_a_retriever_that_finds_nothing_gets_no_answer(reader):
    assert reader.ask(QUESTION, []).text == ""


def test_a_heading_is_never_the_answer(reader):
    passage = "# Who built the town > The town and who built it\n\nAnn did."
    for context in (passage, ["", passage]):
        spans = reader.answers(QUESTION, context, 20)
        assert min(span.start for span in spans) >= passage.index("Ann")


def test_where_no_passage_repeats_the_question_the_answer_is_the_best_of_each_alone(reader):
    alone = [reader.ask("who?", passage).candidates[0] for passage in PASSAGES]
    best, found = max(alone, key=lambda span: span.score), reader.ask("who?", PASSAGES)
    assert (found.passage, found.start, found.end) == (alone.index(best), best.start, best.end)
    assert found.confidence < best.probability


@pytest.mark.parametrize(("lead", "winner"), [(7, "Ann"), (9, "Bob")])
def test_half_of_the_question_nearby_is_worth_eight_logits_and_no_null_score(reader, lead, winner):
    example = Example.from_passages("q", "town hall?", ["Ann saw a town", "Bob saw a tree"])
    decoder = Decoder(example, reader.settings)
    for window in reader.windower.cut(example):
        starts, ends = np.full((2, len(window)), -99, dtype=np.float32)
        starts[window.null_index] = ends[window.null_index] = 0
        starts[window.context_start] = lead * window.passage
        ends[window.context_start + list(window.offsets[:, 1] - window.offsets[0, 0]).index(3)] = 0
        decoder.add(window, starts, ends)
    assert (decoder.prediction().text, decoder.prediction().null_score) == (winner, -lead)


def test_a_list_of_one_or_of_repeats_is_as_the_passage_alone(reader):
    alone = reader.ask(QUESTION, PASSAGES[0])
    assert alone.passage is None
    for passages in (PASSAGES[:1], PASSAGES[:1] * 3, [PASSAGES[0], " "]):
        found = reader.ask(QUESTION, passages)
        assert (found.text, found.passage, found.confidence) == (alone.text, 0, alone.confidence)


@pytest.mark.parametrize("passages", [PASSAGES, ["the town", "The Town", "THE TOWN"]])
def test_the_order_of_passages_changes_nothing_even_in_a_tie(reader, passages):
    outcomes = set()
    for order in permutations(passages):
        found = reader.ask(QUESTION, order)
        spans = (*found.candidates, *reader.answers(QUESTION, order, 4))
        listed = tuple((order[s.passage], s.start, s.end, s.score, s.probability) for s in spans)
        outcomes.add((found.text, order[found.passage], found.confidence, found.null_score, listed))
    assert len(outcomes) == 1


def test_probabilities_are_a_softmax_over_all_passages(reader):
    example = Example.from_passages("q", "a", ["b", "c"])
    decoder = Decoder(example, reader.settings)
    for window, logit in zip(reader.windower.cut(example), (1.0, 2.0), strict=True):
        logits = np.full(len(window), -99, dtype=np.float32)
        logits[window.context_start] = logit
        decoder.add(window, logits, logits)
    wanted = np.exp([4, 2]) / np.exp([4, 2]).sum()
    assert [c.probability for c in decoder.prediction().candidates] == pytest.approx(wanted)


def test_the_best_answers_are_distinct_and_begin_with_the_prediction(reader):
    passages = [*PASSAGES, PASSAGES[0].upper()]
    spans = reader.answers(QUESTION, passages, 6)
    assert spans[0] == reader.ask(QUESTION, passages).candidates[0]
    assert spans[:2] == reader.answers(QUESTION, passages, 2)
    assert len({span.text.lower() for span in spans}) == 6
    for a, b in combinations(spans, 2):
        assert a.score >= b.score
        assert a.passage != b.passage or a.end <= b.start or b.end <= a.start
    assert [span.text for span in reader.answers(QUESTION, "town", 5)] == ["town"]
    assert reader.answers(QUESTION, ["", " "]) == []


def test_only_the_window_of_the_gold_passage_is_labelled(reader):
    example = Example.from_passages("q", "who", ["the town", "a b c", "d"], ["b c"])
    labelled = [window for window in reader.windower.cut(example) if window.answer]
    assert [window.passage for window in labelled] == [1]
    first, last = np.array(labelled[0].answer) - labelled[0].context_start
    assert example.context[labelled[0].offsets[first, 0] : labelled[0].offsets[last, 1]] == "b c"


@pytest.mark.parametrize(
    ("context", "k", "problem"),
    [(["a", 1], 1, "strings"), (None, 1, "strings"), ("a", 0, "k must")],
)
def test_a_wrong_request_is_named(reader, context, k, problem):
    with pytest.raises(InputError, match=problem):
        reader.answers(QUESTION, context, k)
