import random
import re
from dataclasses import replace

import pytest

from advqa.adversaries.language.numbers import another, another_measure
from advqa.adversaries.language.passages import sentences
from advqa.adversaries.language.tables import table


def distractors(variant):
    return [variant.context[span.start : span.end].strip() for span in variant.inserted]


def written(bank, parent, name="add-sent", variants=12, **settings):
    found = bank([parent], **settings).attack([name], variants).examples
    assert found
    return [text for variant in found for text in distractors(variant)]


def test_the_distractor_gives_another_year_for_someone_else(bank, mill):
    for text in written(bank, mill):
        assert re.search(r"\b1[89]\d\d\b", text)
        assert " built the " in text
        assert "1874" not in text
        assert "Anna Berg built the mill" not in text


def test_a_new_person_gets_a_new_surname(bank, example):
    parent = example("Where did Mark Woods study?", "A quiet child, Woods read law in [Paris].")
    assert not any("Woods" in text for text in written(bank, parent))


def test_a_name_and_its_initials_change_together(bank, example):
    parent = example(
        "When was the Halvard Trade Council (HTC) founded?", "Merchants set it up in [1874]."
    )
    for text in written(bank, parent):
        name, initials = re.search(r"[Tt]he (.+) \((\w+)\)", text).groups()
        assert "Halvard" not in name
        assert initials == "".join(word[0] for word in name.split())


def test_a_name_gives_way_to_a_neighbour(bank, example):
    parent = example("When did Sweden join?", "That country signed the charter in [1952].")
    north = "Ireland|Britain|Norway|Finland|Denmark|Holland"
    assert all(re.search(north, text) for text in written(bank, parent))


def test_a_pronoun_is_never_the_only_change(bank, example):
    parent = example("Where did he go?", "Tired of the city, the old sailor left for [Paris].")
    assert not bank([parent]).attack(["add-sent"], 8).examples


@pytest.mark.parametrize(
    ("question", "passage", "fake"),
    [
        (
            "Where did Anna Berg live?",
            "She had rooms on [Canal Road].",
            "Street|Avenue|Lane|Boulevard",
        ),
        (
            "What metal did Anna Berg mine?",
            "Her pits gave [lead].",
            "copper|zinc|nickel|tin|silver|titanium|brass|cobalt",
        ),
        ("How long did Anna Berg wait?", "The reply took [45 days].", r"for (?!45)\d+ days\."),
        ("When did Anna Berg leave?", "The coach went at [4 a.m.] sharp.", r"at [235-7] a\.m\."),
    ],
)
def test_a_fake_has_the_type_and_shape_of_the_answer(question, passage, fake, bank, example):
    assert all(re.search(fake, text) for text in written(bank, example(question, passage)))


HELP = "# Plans\n\nThe Pro plan costs [$12] a month. You can change your card under Billing.\n"


def test_a_help_page_gets_another_plan(bank, example):
    for text in written(bank, example("How much does the Pro plan cost?", HELP)):
        assert re.fullmatch(r"The (?!Pro )[A-Z][a-z]+ plan costs \$\d+\.", text)


@pytest.mark.parametrize(
    "question",
    [
        "How do I reset my password?",
        "How to reset the password?",
        "I was locked out today. How can I reset my password?",
    ],
)
def test_a_question_for_help_is_answered_as_a_help_page_would(question, bank, example):
    page = "# Passwords\n\nIf you forget yours, [click Forgot] on the first page. It is quick.\n"
    for text in written(bank, example(question, page)):
        assert re.match(
            r"To \w+ (your|the) \w+, [a-z]+ |You can \w+ (your|the) \w+ by \w+ing ", text
        )
        assert not re.search(r"reset \w+ password", text)


def test_a_change_in_an_aside_is_not_enough(bank, example):
    parent = example(
        "Besides Spain, Italy, and Greece, who was there?", "Later envoys came from [France] too."
    )
    attacks = bank([parent]).attack(["add-sent"])
    assert attacks.skipped["add-sent"] == {"too little in the question can be changed": 1}


def test_the_head_of_the_question_stays(bank, example):
    parent = example(
        "What large country did Napoleon invade?", "That summer his army marched into [Russia]."
    )
    for text in written(bank, parent):
        assert "country" in text
        assert "Russia" not in text


def test_an_unanswerable_question_takes_its_type_from_the_wh_phrase(bank, example):
    parent = example("How many ships did Nelson sell in Naples?", "The fleet stayed in port.")
    for variant in bank([parent]).attack(["add-sent"], 6).examples:
        assert variant.label == "unanswerable"
    for text in written(bank, parent):
        assert re.search(r"\b(\d+|four|five|six|eight|nine|ten) \w+s\b", text)


def test_a_passage_without_a_thing_to_borrow_gets_a_listed_one(bank, example):
    parent = example("What did Anna Berg collect?", "For years she gathered rare [stamps] at home.")
    for text in written(bank, parent):
        assert text.removesuffix(".").endswith(table("answers.txt")["things"])


@pytest.mark.parametrize("k", [2, 3])
def test_k_distractors_have_their_own_answers_and_places(k, bank, mill):
    (variant,) = bank([mill], k=k).attack(["add-k-sent"]).examples
    assert len({re.search(r"\d{4}", text)[0] for text in distractors(variant)}) == k
    assert not {span.start for span in variant.inserted} & {span.end for span in variant.inserted}


def test_the_true_answer_in_a_distractor_is_not_gold(bank, mill):
    (variant,) = bank([mill], position="start").attack(["add-answer-position"]).examples
    assert variant.context.index("1874") < variant.inserted[0].end < variant.answers[0].start


def test_the_true_answer_brings_its_article(bank, example):
    parent = example("What did Anna Berg sell?", "Short of money, she parted with the [orchard].")
    for text in written(bank, parent, "add-answer-position"):
        assert "the orchard" in text


@pytest.mark.parametrize(
    ("position", "followed_by"),
    [
        ("start", {"The "}),
        ("end", {""}),
        ("before-answer", {"Afte"}),
        ("random", {"The ", "Afte", "Whea", "It c", ""}),
    ],
)
def test_position_chooses_the_boundary(position, followed_by, bank, mill):
    found = bank([mill], position=position).attack(["add-sent"], 40).examples
    assert {v.context[v.inserted[0].end :][:4] for v in found} == followed_by


def test_nothing_is_inserted_inside_any_gold_span(bank, example):
    parent = example(
        "When did Anna Berg build the mill?",
        "She finished the work in [1874]. It was [the flood year. Nobody forgot] it.",
    )
    found = bank([parent]).attack(["add-sent"], 20).examples
    assert len(found) > 10
    assert all("the flood year. Nobody forgot" in variant.context for variant in found)


def test_invalidate_answer_replaces_only_the_answers_sentence(bank, mill):
    (variant,) = bank([mill]).attack(["invalidate-answer"]).examples
    (text,) = distractors(variant)
    rest = "Wheat came by barge. It closed after a fire."
    assert variant.context == f"The valley is narrow. {text} {rest}"


def test_invalidate_answer_may_repeat_the_answers_unit(bank, example):
    parent = example("How long did Anna Berg wait?", "It rained. The reply took [45 days].")
    assert all(" days" in text for text in written(bank, parent, "invalidate-answer"))


def test_invalidate_answer_refuses_an_answer_that_is_repeated(bank, mill):
    parent = replace(mill, context=f"{mill.context} A plaque says 1874.")
    assert bank([parent]).attack(["invalidate-answer"]).skipped["invalidate-answer"] == {
        "the answer occurs elsewhere in the passage": 1
    }


@pytest.mark.parametrize(
    ("question", "passage", "reason"),
    [
        ("How many mills did Berg own?", "Berg owned [seven]. All 7 burned.", "occurs elsewhere"),
        ("Where did Berg go?", "Berg left for [Britain]. She liked the UK.", "occurs elsewhere"),
        (
            "Why did Berg close the mill?",
            "It shut for [lack of grain]. Berg closed the mill when the harvest failed.",
            "another sentence may answer",
        ),
    ],
)
def test_invalidate_answer_refuses_what_stays_answerable(question, passage, reason, bank, example):
    attacks = bank([example(question, passage)]).attack(["invalidate-answer"])
    assert [reason in found for found in attacks.skipped["invalidate-answer"]] == [True]


def test_a_users_antonyms_are_used(bank, example, tmp_path):
    table = tmp_path / "antonyms.tsv"
    table.write_text("frobnicator\tdefrobber\n")
    parent = example("Who sold the frobnicator?", "At the spring fair, [Anna Berg] found a buyer.")
    assert any("defrobber" in text for text in written(bank, parent, antonyms=str(table)))


def test_abbreviations_and_brackets_end_no_sentence():
    parts = ["Dr. J. Reed left the U.S. Navy (in 1900. Or later).", '"Why?"', "Nobody knew."]
    text = " ".join(parts)
    assert [text[span.start : span.end] for span in sentences(text)] == parts


@pytest.mark.parametrize(
    ("number", "shape"),
    [("1,250", r"\d?,?\d{3}"), ("3.75", r"\d\.\d\d"), ("1960s", r"19\d0s"), ("May", "[A-Z][a-z]+")],
)
def test_another_number_is_written_alike(number, shape):
    for seed in range(30):
        other = another(number, random.Random(seed))
        assert other != number
        assert re.fullmatch(shape, other)


@pytest.mark.parametrize(
    ("measure", "shape"),
    [
        ("about 3.5 million years ago", r"\d\.\d million years ago"),
        ("the 19th century", r"the \d\d\w\w century"),
        ("over 40 per cent of voters", r"\d\d per cent"),
        ("$14 per month", r"\$\d+ per month"),
        ("5 to 10 business days", r"\d+ business days"),
        ("1 year", r"[3-5] years"),
        ("12 May 1191", r"\d+ [A-Z][a-z]+ 11\d\d"),
    ],
)
def test_another_measure_keeps_its_unit_and_loses_its_hedge(measure, shape):
    for seed in range(30):
        other = another_measure(measure, random.Random(seed), True)
        assert re.fullmatch(shape, other)
        assert other not in measure


def test_a_range_of_years_keeps_its_order():
    for seed in range(30):
        first, last = another_measure("1914–1918", random.Random(seed), True).split("–")
        assert int(last) - int(first) == 4
