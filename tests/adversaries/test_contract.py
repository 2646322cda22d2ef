"""What holds for every adversary and combination."""

from dataclasses import replace

import pytest

from advqa.adversaries import ADVERSARIES, adversary_names
from advqa.core import read_examples, sample

NAMES = [name for name in adversary_names() if name.split("+")[0] in ADVERSARIES]
FAMILIES = ("add-sent", "add-k-sent", "add-answer-position")


def pieces_outside(example):
    pieces, cursor = [], 0
    for span in sorted(example.inserted + example.changed):
        pieces.append(example.context[cursor : span.start])
        cursor = span.end
    return [*pieces, example.context[cursor:]]


def check(variant, parent, name):
    assert (variant.adversary, variant.passage_id) == (name, parent.passage_id)
    assert (variant.question != parent.question) == ("perturb-question" in name)
    assert bool(variant.changed) == ("perturb-answer" in name)
    assert bool(variant.inserted) == (not name.startswith("perturb"))
    assert variant.question.endswith("?") or variant.question == parent.question
    outside = pieces_outside(variant)
    if name.startswith("invalidate-answer"):
        assert variant.label == "unanswerable"
        assert not any(gold.lower() in variant.context.lower() for gold in parent.gold_texts)
        assert parent.context.startswith(outside[0])
        return
    assert variant.gold_texts == parent.gold_texts
    for answer in variant.answers:
        assert variant.context[answer.start : answer.end] == answer.text
        assert not any(answer.span.overlaps(span) for span in variant.inserted + variant.changed)
    if not variant.changed:
        assert "".join(outside) == parent.context
        for answer, original in zip(variant.answers, parent.answers, strict=True):
            added = sum(s.end - s.start for s in variant.inserted if s.end <= answer.start)
            assert answer.start - added == original.start
        return
    cursor, changed = 0, [variant.context[span.start : span.end] for span in variant.changed]
    for piece in outside:
        found = parent.context.index(piece, cursor)
        lost = [
            word for word in parent.context[cursor:found].split() if word not in "".join(changed)
        ]
        assert len(lost) <= 2  # A word and its article. What was moved is not lost.
        cursor = found + len(piece)
    assert cursor == len(parent.context) or not outside[-1]


def test_each_negative_combines_with_each_rewording_that_leaves_it_a_sentence():
    pairs = {f"{n}+{p}" for n in FAMILIES for p in ("perturb-answer", "perturb-question")}
    assert set(NAMES) == {*ADVERSARIES, *pairs, "invalidate-answer+perturb-question"}


@pytest.mark.parametrize("name", NAMES)
def test_labels_and_untouched_text_survive(name, bank, questions):
    attacks = bank(questions).attack([name], variants=2)
    parents = {question.id: question for question in questions}
    assert len(attacks.examples) >= 10
    assert len(attacks.examples) + attacks.skipped[name].total() == 2 * len(questions)
    assert len({variant.id for variant in attacks.examples}) == len(attacks.examples)
    for variant in attacks.examples:
        check(variant, parents[variant.parent_id], name)


@pytest.mark.parametrize("name", NAMES)
def test_odd_spacing_and_wide_characters_are_kept(name, bank, example):
    parent = example(
        "In what year did Anna Berg build the mill?",
        "  İzmir 🌾 lies far\u00a0away.\r\n\r\nAnna  Berg built the mill in [1874] and quickly "
        "bought a large farm.\tWheat came by barge.\n",
    )
    (variant,) = bank([parent]).attack([name]).examples
    check(variant, parent, name)


@pytest.mark.parametrize(
    "question", ["", "?", "What", "How many?", "Who who who who?", "'s what of?", "Why is " * 200]
)
def test_a_broken_question_gets_a_variant_or_a_reason(question, bank, mill):
    attacks = bank([replace(mill, question=question)]).attack(NAMES)
    assert len(attacks.examples) + sum(n.total() for n in attacks.skipped.values()) == len(NAMES)


@pytest.mark.parametrize("context", ["", " \n ", "no full stop"])
def test_a_passage_without_a_sentence_is_kept(context, bank, mill):
    parent = replace(mill, context=context, answers=())
    attacks = bank([parent]).attack(ADVERSARIES)
    assert [v.adversary for v in attacks.examples] == [*FAMILIES[:2], "perturb-question"]
    for variant in attacks.examples:
        check(variant, parent, variant.adversary)


def test_whole_papers_are_attacked(bank, shared):
    papers = sample(read_examples(shared / "data/covidqa/covidqa.json.gz"), 24, 0)
    parents = {paper.id: paper for paper in papers}
    assert max(len(paper.context) for paper in papers) > 20_000
    attacks = bank(papers).attack(ADVERSARIES)
    assert {variant.adversary for variant in attacks.examples} == set(ADVERSARIES)
    for variant in attacks.examples:
        check(variant, parents[variant.parent_id], variant.adversary)
