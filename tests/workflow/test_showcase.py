"""Which cases end a command."""

from dataclasses import replace

from advqa.adversaries.attack_sets import family_by_name
from advqa.core import Answer, Edit, Example, apply_edits
from advqa.core.edits import as_variant
from advqa.evaluation.audits.cases import Case
from advqa.reader import Prediction
from advqa.workflow.reports.showcase import fair_cases, story

QUESTION = "Who built the mill?"


def case(town, wrong, decoy="", adversary="add-sent", question=QUESTION):
    context = f"Clara Voss built the mill in {town}. It is red."
    original = Example(town[:9], QUESTION, context, (Answer("Clara Voss", 0),))
    edited = apply_edits(original, [Edit(0, 0, f"{decoy} ")]) if decoy else original
    variant = as_variant(replace(edited, question=question), adversary)
    start = variant.context.index(wrong)
    fooled = Prediction(variant.id, wrong, start=start, end=start + len(wrong))
    return Case(original, variant, Prediction(original.id, "Clara Voss"), fooled)


def chosen(*cases):
    return [found for _, found in fair_cases(cases, family_by_name)]


def test_a_close_decoy_with_a_likely_answer_comes_before_a_senseless_one():
    close = case("Alden", "Tom Reed", "Tom Reed built the barn.")
    far = case("Byrne", "Tom Reed", "Tom Reed built the loud purple theory.")
    unlike = case("Crewe", "weather", "The weather built the barn.")
    assert chosen(unlike, far, close) == [close, far, unlike]


def test_another_threat_and_another_passage_come_before_a_second_of_the_same():
    first, same_passage = (case("Alden", n, f"{n} built the barn.") for n in ("Tom", "Thomas"))
    second = case("Byrne", "Thomas", "Thomas built the barn.")
    typed = case("Crewe", "red", adversary="keywords", question="mill builder")
    assert chosen(typed, same_passage, second, first) == [first, typed, second]


def test_an_answer_that_may_pass_for_half_right_is_no_example():
    assert chosen(case("Alden", "Voss Ltd", "Voss Ltd built the barn.")) == []


def test_a_story_has_the_answers_sentence_and_what_the_attack_did():
    assert story(case("Alden", "Tom", "Tom built the barn.", question="who built mill")) == [
        ("Question", QUESTION),
        ("Asked as", "who built mill"),
        ("Passage", "Clara Voss built the mill in Alden."),
        ("Added", "Tom built the barn."),
    ]
    passage = dict(story(case("far " * 200, "red", question="mill")))["Passage"]
    assert passage.startswith("Clara Voss") and "far […] far" in passage and len(passage) < 150
