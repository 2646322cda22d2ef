import json
import math
from dataclasses import replace

import pytest

from advqa.core import Example, read_examples, write_examples
from advqa.core.retrieval import Retriever

NEAR = [
    "Anna Berg was born by the river.",
    "Karl Holm did build a mill too.",
    "The mill of Berg burned.",
    "That year Anna left.",
]
LEAKS = "Anna Berg did build the mill in what year? In (1874)."
FAR = ["Cats sleep.", "Owls hunt.", "Bees dance."]


@pytest.fixture
def pool(mill):
    texts = [*FAR, *NEAR, LEAKS]
    return [mill, *(Example(f"p{n}", "?", text, accepted=("x",)) for n, text in enumerate(texts))]


def test_the_best_matches_without_the_answer_join_the_right_passage(bank, mill, pool):
    first, *others = bank([mill], pool=pool).attack(["add-passages"], 30).examples
    assert sorted(first.passage_texts) == sorted([mill.context, *NEAR])
    assert {variant.passage_texts.index(mill.context) for variant in others} == {0, 1, 2, 3, 4}
    for variant in (first, *others):
        assert LEAKS not in variant.passage_texts
        assert variant.gold_texts == mill.gold_texts
        for bounds, text in zip(variant.passages, variant.passage_texts, strict=True):
            assert any(span.contains(bounds) for span in variant.inserted) == (text != mill.context)


def test_rows_have_passages_and_read_back_whole(bank, mill, pool, tmp_path):
    made = bank([mill], pool=pool).attack(["add-passages", "add-passages+perturb-answer"]).examples
    write_examples(made, tmp_path / "rows.jsonl")
    row = json.loads((tmp_path / "rows.jsonl").read_text().splitlines()[0])
    assert (len(made), len(row["passages"]), row["answers"]) == (2, 5, ["1874"])
    assert list(read_examples(tmp_path / "rows.jsonl")) == made


def test_the_right_passage_is_left_out_only_where_the_data_can_abstain(bank, mill, pool, tmp_path):
    def left_out(pool):
        made = bank([mill], pool=pool, cache=tmp_path).attack(["add-passages"], 40).examples
        return [variant for variant in made if variant.label == "unanswerable"]

    assert not left_out(pool)
    without = left_out([*pool, Example("none", "Who?", FAR[0])])
    assert 0 < len(without) < 20
    assert not any("1874" in variant.context or not variant.passages for variant in without)


def test_an_unanswerable_question_gets_no_passage_that_may_answer_it(bank, mill, pool):
    parent = replace(mill, context="The valley is narrow.", answers=())
    made = bank([parent], pool=pool[1:]).attack(["add-passages"], 10).examples
    assert made
    assert not any(LEAKS in variant.passage_texts for variant in made)


def test_a_question_on_several_passages_keeps_them_and_gets_none_twice(bank, mill, pool):
    parent = Example.from_passages("q", mill.question, [NEAR[0], mill.context], ["1874"])
    (variant,) = bank([parent], pool=[*pool, parent]).attack(["add-passages"]).examples
    assert parent.context in variant.context
    assert len(set(variant.passage_texts)) == len(variant.passages) == 6


def test_a_lone_passage_is_skipped_with_a_reason(bank, mill):
    skipped = bank([mill]).attack(["add-passages"]).skipped
    assert skipped == {"add-passages": {"the data has no other passage without the answer": 1}}


def test_ranking_prefers_rare_terms_and_short_passages_in_any_script():
    passages = ["mill mill and a long road to town", "mill", "owl", "a town", "安娜建造了磨坊"]
    retriever = Retriever(passages)
    assert list(retriever.search("Owl, mill?"))[:3] == ["owl", "mill", passages[0]]
    assert next(retriever.search("磨坊在哪里")) == passages[-1]
    assert retriever.weight("mill") == pytest.approx(math.log(1 + 3.5 / 2.5))
