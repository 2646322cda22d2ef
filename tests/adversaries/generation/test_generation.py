import itertools
import random
from dataclasses import replace

import pytest
from tiny_writers import lessons, save_writer, write_articles

from advqa.adversaries.generation.answers import Target, pick_targets, prose
from advqa.adversaries.generation.drafts import fault
from advqa.adversaries.generation.generator import Generator
from advqa.adversaries.generation.recipe import Recipe
from advqa.adversaries.generation.writer import Writer
from advqa.adversaries.language.parsing import load_parser
from advqa.core import Answer, InputError
from advqa.core.documents import Passage, read_documents
from advqa.core.predictions import Prediction
from advqa.hardening.settings import PROMPT


def parse(text):
    return load_parser("en_core_web_md")(text)


def targets(text, most=100):
    parsed = {span.start: parse(text[span.start : span.end]) for span in prose(text)}
    return [t for seed in range(8) for t in pick_targets(parsed, most, random.Random(seed))]


@pytest.fixture(scope="module")
def passages(tmp_path_factory):
    return read_documents(write_articles(tmp_path_factory.mktemp("articles")))


@pytest.fixture(scope="module")
def taught(passages):
    return lessons(passages)


@pytest.fixture(scope="module")
def recipe(tmp_path_factory, taught):
    writer = save_writer(tmp_path_factory.mktemp("writer"), taught)
    return Recipe(str(writer), PROMPT, 6, "en_core_web_md", 0)


def agreeing(examples):
    return [Prediction(e.id, e.answers[0].text, e.answers[0].start) for e in examples]


@pytest.mark.parametrize(
    ("text", "answer", "opening"),
    [
        ("The team plan costs $24 a month.", "$24", "How much"),
        ("We retry the card because banks fail.", "because banks fail", "Why"),
        ("You can save money by paying early.", "by paying early", "How"),
        ("If the light blinks, restart the router.", "If the light blinks", "When"),
        ("If the light blinks, restart the router.", "restart the router", "What"),
        ("The kettle's spout is very wide.", "very wide", ""),
        ("I liked it.The cup holds hot coffee.", "hot coffee", ""),
    ],
)
def test_phrases_are_asked_for_as_well_as_numbers(text, answer, opening):
    picked = {(t.answer, t.opening) for t in targets(text)}
    assert (Answer(answer, text.index(answer)), opening) in picked


def test_nothing_is_asked_of_headings_code_or_what_is_denied():
    text = "# Ada built five mills\n\n```\nAda built six mills\n```\n\nBakers do not use liners."
    assert [target.answer.text for target in targets(text)] == []


def test_the_writer_sees_the_sentence_before_only_where_it_must():
    text = "Ada built the mill. It grinds local wheat daily. Bakers buy fresh flour."
    assert {t.excerpt for t in targets(text)} == {
        "Ada built the mill.",
        "Ada built the mill. It grinds local wheat daily.",
        "Bakers buy fresh flour.",
    }


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("What did the author buy for the kitchen?", ""),
        ("The author bought it.", "is no question"),
        ("Which steel pan was bought?", "contains its answer"),
        ("What is it?", "is not about the passage"),
        ("What did the sandstone dragon buy?", "is not about the passage"),
        ("What does the passage say about the kitchen?", "is not about the passage"),
    ],
)
def test_a_question_that_is_wrong_on_its_face_has_a_fault(question, expected):
    text = "I bought a steel pan for the kitchen."
    target = Target(Answer("a steel pan", 9), "thing", "", text)
    assert fault(parse(question), target, parse(text), set()) == expected


@pytest.mark.parametrize("kind", ["seq2seq", "causal", "chat"])
def test_each_kind_of_model_writes_what_it_was_taught(tmp_path, taught, recipe, kind):
    folder = recipe.writer if kind == "seq2seq" else save_writer(tmp_path, taught, kind)
    writer, asked = Writer(str(folder), "cpu"), [target for _, target, _ in taught]
    assert writer.ask(asked, PROMPT) == [question for *_, question in taught]
    forced = writer.ask([target._replace(opening="Thick walls") for target in asked], PROMPT)
    assert all(question.startswith("Thick walls") for question in forced)


def test_a_model_that_cannot_write_is_refused(tiny_model, tmp_path):
    for name in (tiny_model, tmp_path):
        with pytest.raises(InputError, match="cannot load the writer"):
            Writer(str(name), "cpu")


def test_kept_questions_are_marked_and_belong_to_their_passage(passages, taught, recipe):
    others = [
        Passage("de", "", "Die Mühle ist von der Stadt und dem Land."),
        Passage("no", "", "Hi"),
    ]
    made = Generator(recipe, agreeing, "agreeing").generate([*passages, *others, *passages])
    assert {(e.passage_id, e.title, e.question, e.answers) for e in made.examples} == {
        (p.id, p.title, question, (target.answer,)) for p, target, question in taught
    }
    assert all(example.model_labelled for example in made.examples)
    assert (made.passages, made.skipped) == (5, {"not English": 1, "nothing to ask for": 1})


@pytest.mark.parametrize(
    ("text", "start", "reason"),
    [("", None, "the reader gives no answer"), ("#", 0, "the reader gives another answer")],
)
def test_what_the_reader_does_not_find_is_counted(passages, taught, recipe, text, start, reason):
    def check(examples):
        return [Prediction(example.id, text, start) for example in examples]

    made = Generator(recipe, check, reason).generate(passages)
    assert (made.examples, made.rejected) == ([], {reason: len(taught)})


@pytest.mark.parametrize(
    ("teaching", "null_score", "kept"),
    [(True, -1.0, True), (True, 1.0, False), (True, None, False), (False, -1.0, False)],
)
def test_a_sure_teacher_gives_a_faulty_question_its_own_answer(
    passages, recipe, monkeypatch, tmp_path, teaching, null_score, kept
):
    load_parser("en_core_web_md")
    monkeypatch.setenv("ADVQA_CACHE", str(tmp_path))
    written = itertools.cycle(["What is it?", "What is it?", "It is no question."])
    monkeypatch.setattr(Writer, "ask", lambda _, targets, __: [next(written) for _ in targets])

    def check(examples):
        return [Prediction(e.id, e.context[:1], 0, null_score=null_score) for e in examples]

    made = Generator(recipe, check, "first letter", teaching=teaching).generate(passages)
    expected = {(p.id, "What is it?", (Answer(p.text[:1], 0),)) for p in passages if kept}
    assert sorted((e.passage_id, e.question, e.answers) for e in made.examples) == sorted(expected)
    assert made.rejected["is no question"] and made.rejected["repeats another"]


def test_a_close_answer_of_the_reader_is_gold_beside_the_intended_one(passages, recipe):
    def last_words(examples):
        spans = [(e.id, " ".join(e.answers[0].text.split()[-3:]), e.answers[0]) for e in examples]
        return [Prediction(id, text, gold.end - len(text)) for id, text, gold in spans]

    made = Generator(recipe, last_words, "last words").generate(passages)
    golds = [example.gold_texts for example in made.examples]
    assert ("the reset button", "by holding the reset button") in golds


def test_a_longer_run_goes_on_from_a_shorter_and_pays_for_nothing_twice(
    passages, recipe, monkeypatch, tmp_path
):
    load_parser("en_core_web_md")
    monkeypatch.setenv("ADVQA_CACHE", str(tmp_path))
    written, checked, ask = [], [], Writer.ask
    monkeypatch.setattr(Writer, "ask", lambda w, t, p: written.extend(t) or ask(w, t, p))

    def run(count, checker="one", recipe=recipe):
        return (
            Generator(recipe, lambda e: checked.extend(e) or agreeing(e), checker)
            .generate(passages, count)
            .examples
        )

    few, early = run(2), len(written)
    everything = run(None)
    assert few == everything[:2] and 0 < early < len(written)
    assert run(None) == everything and len(written) == len(checked) == len(everything)
    run(None, "another")
    assert (len(written), len(checked)) == (len(everything), 2 * len(everything))
    assert len(run(None, recipe=replace(recipe, per_passage=1))) <= len(passages) < len(everything)
