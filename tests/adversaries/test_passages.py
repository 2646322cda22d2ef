"""Examples with several passages."""

import pytest

from advqa.adversaries import ADVERSARIES
from advqa.adversaries.language.passages import excerpt
from advqa.core import Answer, Example
from advqa.core.edits import original_places

QUESTION = "In what year did Anna Berg build the mill?"
PASSAGES = [
    "The valley is narrow. It has no road",
    " ",
    "Anna Berg built the mill in 1874 and quickly bought a large farm. Wheat came by barge.",
    "```\nan open fence",
    "The river is slow. It froze in 1874.",
    "and so it ends.",
]


@pytest.mark.parametrize("passages", [PASSAGES, PASSAGES[:3] + PASSAGES[4:]], ids=["code", "plain"])
def test_edits_stay_inside_one_passage_and_the_bank_keeps_the_bounds(passages, bank, tmp_path):
    parent = Example.from_passages("q", QUESTION, passages, ["1874"])
    variants = bank([parent], cache=tmp_path).attack(ADVERSARIES, 12).examples
    assert {variant.adversary for variant in variants} == set(ADVERSARIES)
    assert bank([parent], cache=tmp_path).attack(ADVERSARIES, 12).examples == variants
    edited = set()
    for variant in variants:
        assert len(variant.passages) == len(passages)
        for span in variant.inserted + variant.changed:
            place = variant.passage_at(span.start)
            assert variant.passages[place].contains(span)
            edited.add(passages[place])
    assert edited == {PASSAGES[n] for n in (0, 2, 4, 5)}


def test_an_answer_that_no_passage_holds_is_skipped_with_a_reason(bank):
    missed = Example.from_passages("q", QUESTION, PASSAGES[:2], ["1874"])
    attacks = bank([missed]).attack(ADVERSARIES[:5])
    assert attacks.skipped == {name: {"no answer span": 1} for name in ADVERSARIES[:5]}


def test_the_variant_of_an_excerpt_knows_its_places_in_the_whole(bank, tmp_path):
    wholes = [
        Example.from_passages(id, QUESTION, [opening, PASSAGES[2]], ["1874"])
        for id, opening in (("short", "It is old."), ("long", "It is older than the town."))
    ]
    cuts = [excerpt(whole, 1, 0) for whole in wholes]
    assert cuts[0].content_digest == cuts[1].content_digest
    for _ in ("made", "read"):
        variants = bank(cuts, cache=tmp_path).attack(["add-sent"]).examples
        for variant, whole in zip(variants, wholes, strict=True):
            start = variant.answers[0].start
            runs = [run for run in variant.origin if run.start <= start < run.start + run.length]
            assert [run.source + start - run.start for run in runs] == [whole.answers[0].start]
            assert original_places(variant, whole).count(-1) == len(variant.context) - len(
                cuts[0].context
            )


def test_no_distractor_lands_after_an_abbreviation(bank):
    upkeep = "Its upkeep is set out in Sec. 4 of the lease and falls to Dept. B of the council."
    context = f"The pier was built by the harbour board in 1931. {upkeep}"
    parent = Example("q", "Who built the pier?", context, (Answer("the harbour board", 22),))
    variants = bank([parent]).attack(["add-sent"], 8).examples
    assert variants
    assert all(upkeep in variant.context for variant in variants)
