import pytest

from advqa.adversaries.language.parsing import load_parser
from advqa.adversaries.language.passages import answer_text
from advqa.adversaries.rewordings.references import moves
from advqa.core import apply_edits


def moved(parent):
    parse, (offset, text) = load_parser("en_core_web_md"), answer_text(parent)
    ways = moves(parent, parse(text), offset, parse(parent.question))
    return [apply_edits(parent, edits).context for edits in ways]


@pytest.mark.parametrize(
    ("question", "passage", "expected"),
    [
        (
            "When was the mill built?",
            "Anna built the mill in [1874] for the town.",
            "Anna built the mill in a certain year for the town. That year was 1874.",
        ),
        (
            "Which country did Anna move to?",
            "It was cold. Anna moved to [Norway] after the war. Tom stayed.",
            "It was cold. Consider Norway. Anna moved to that country after the war. Tom stayed.",
        ),
        (
            "Who built the mill?",
            "[Anna Berg] built the mill.",
            "A certain person built the mill. The person in question was Anna Berg.",
        ),
        (
            "What does the mill grind?",
            "The mill grinds [wheat and barley] for the farms.",
            "The mill grinds certain things for the farms. Those things are wheat and barley.",
        ),
    ],
)
def test_the_answer_moves_to_a_sentence_of_its_own(question, passage, expected, example):
    assert expected in moved(example(question, passage))


@pytest.mark.parametrize(
    "passage",
    [
        "The mill was [quickly rebuilt].",
        "The farm is known as the [grange].",
        "Anna sold [no wheat] in the town.",
        "Anna sold [her farm] in the town.",
        "Anna sold the old [barns] and sheds.",
        'Anna said "we sold [the farm] in the town" to Tom.',
        "Anna sold [the farm] in **the town**.",
        "Anna sold [the farm] in the town",
        "# Anna sold [the farm] in the town.\n\nTom stayed.",
        "Anna sold [the farm] and Tom bought [the mill].",
    ],
)
def test_a_sentence_that_cannot_spare_the_answer_keeps_it(passage, example):
    assert moved(example("What was sold?", "Anna sold [the farm] in the town."))
    assert not moved(example("What was sold?", passage))


def test_no_new_sentence_comes_between_a_pronoun_and_what_it_means(example):
    before = moved(example("Who was hired?", "Tom was rich. He hired [Paul Berg] in 1874."))
    assert before
    assert all(text.startswith("Tom was rich. He hired a certain person") for text in before)
    after = moved(example("Who was hired?", "Tom hired [Paul Berg] in 1874. He was rich."))
    assert after
    assert all(text.endswith("Tom hired that person in 1874. He was rich.") for text in after)


def test_synonyms_come_first_and_again_when_the_ways_to_move_run_out(bank, example):
    parent = example("When did the teacher buy it?", "The teacher bought the castle in [1874].")
    found = bank([parent]).attack(["perturb-answer"], 7).examples
    assert ["year" in v.context for v in found] == [False] + 6 * [True]
    later = bank([parent]).attack(["perturb-answer"], 12).examples[7:]
    assert later
    assert all(v.context.endswith(" in 1874.") for v in later)


def test_a_distractor_never_parts_the_two_sentences(bank, mill):
    alone = bank([mill]).attack(["perturb-answer"], 7).examples
    both = bank([mill]).attack(["add-sent+perturb-answer"], 7).examples
    for plain, variant in zip(alone[1:], both[1:], strict=True):
        assert plain.context[plain.changed[0].start : plain.changed[-1].end] in variant.context
