import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from advqa.core import Example, bundled_sample, read_examples
from advqa.core.predictions import read_predictions, write_predictions
from advqa.reader import Reader
from advqa.reader.repair import repairs

PASSAGE = (
    "The Tarn mill was built in 1874 by the engineer Kristen Voss, and the other buildings "
    "followed. Its typical fuel is methane, or some alkane. Each chloroplast needs a cytokine."
)
COMMON = {"buildings", "engineer", "typical", "methane", "other", "followed", "built", "that"}


def forms(question, passage=PASSAGE, **fields):
    return repairs(question, Example("q", question, passage, **fields), COMMON.__contains__)


@pytest.mark.parametrize(
    ("said", "meant"),
    [
        ("Who built no wait when was the mill built?", "When was the mill built?"),
        ("Where no when was the mill built?", "When was the mill built?"),
        ("Who built the mill, sorry, when?", "When built the mill?"),
        ("Who ran it or first tell me what the mill grinds?", "What the mill grinds?"),
        ("What was built in 1870 no 1874?", "What was built in 1874?"),
        ("When was the ferry, I mean the mill, built?", "When was the mill, built?"),
        ("Who sold the Lune Bridge first or rather Tarn mill?", "Who sold the Tarn mill first?"),
        ("How many doors, sorry, wheels does it have?", "How many wheels does it have?"),
        ("Who paid for steel in May no wait wood not steel?", "Who paid for wood in May?"),
        ("How many doors no wheels are there?", "How many wheels are there?"),
        ("Which gate uh no wheel turns?", "Which wheel turns?"),
        ("What was removed no added in May?", "What was added in May?"),
        ("What came before no wait after the mill?", "What came after the mill?"),
        ("Who ran Lune in 1874 no Tarn?", "Who ran Tarn in 1874?"),
        ("Who was the first baker, no, the first miller not baker?", "Who was the first miller?"),
        ("Who did not pay no wait who has no key?", "Who has no key?"),
        ("I own a boat. Who, sorry, what is the toll?", "I own a boat. What is the toll?"),
    ],
)
def test_what_a_speaker_took_back_is_removed(said, meant):
    assert forms(said) == [meant]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("Who was the enginer?", "Who was the engineer?"),
        ("Which biuldings follpwed?", "Which buildings followed?"),
        ("Whne was it built?", "When was it built?"),
        ("What does a cloroplast need?", "What does a chloroplast need?"),
    ],
)
def test_a_respelling_is_offered_beside_the_question_as_typed(typed, meant):
    assert forms(typed) == [typed, meant]


@pytest.mark.parametrize(
    "question",
    [
        "Which mill has no wheel?",
        "Which plan gives tenants no refund?",
        "Which mill has, um, no wheel?",
        "Which mill has actually no wheel?",
        "Which test shows actually no effect?",
        "Which treaty gave Spain no French land?",
        "which state no sales tax",
        "How many require no visa if they are Irish?",
        "Which cost no money and are free?",
        "Can I return it for um no charge?",
        "Which plans cost um no money?",
        "Why does Voss ship no USB?",
        "Why is there currently no monthly fee?",
        "Why does it mention no expiration?",
        "Is it a bug or actually a feature?",
        "Is it, um, actually free?",
        "Should I buy or make that myself?",
        "Can I select no for marketing?",
        "Who in the town replied no at the meeting?",
        "What shows no effect when it is used?",
        "Which jam needed no added sugar?",
        "Which test shows um no effect?",
        "The mill has a wheel and no what?",
        "Who wrote opus 10 no 12?",
        "Should I buy it now or wait a week?",
        "Can you actually make it at home?",
        "Can I pay by card or instead use cash?",
        "Who is Kristen, um, Voss?",
        "Who owns cats or no pets?",
        "Is the answer yes or no for the mill?",
        "Which line has no wait time?",
        "Who said no to the mill?",
        "Who voted no when the mill closed?",
        "How long did they wait when the mill closed?",
        "What was actually built rather than planned?",
        "How many red, um, cars are there?",
        "Who wrote Dr. No in 1958?",
        'Who said "the mill, no wait, the ferry" first?',
        "Sorry, when was it built?",
        "I have the big plan. Sorry, when does it end?",
        "When was it built? Sorry to bother you.",
        "What does it cost? I mean the mill.",
        "Who built the mill, sorry, when was it built?",
        "where does see no evil speak no evil come from",
        "What was built in 1847?",
        "What is code enginer-7, or ENGINER?",
        'Who wrote "the enginer"?',
        "Who is Kristin Vos?",
        "who is kristin",
        "Is ethane the atypical fuel?",
        "Which alkene has cytosine?",
        "What does an otter eat?",
    ],
)
def test_what_is_asked_never_changes(question):
    assert forms(question) == [question]


def test_a_cue_that_the_passage_mentions_is_what_is_asked_about():
    question = "who sings sorry by the band"
    assert forms(question, "Sorry is a song that the band made.") == [question]


def test_only_english_is_repaired():
    assert forms("Wann kam Karl er Otto?", "Karl kam 1874.") == ["Wann kam Karl er Otto?"]
    assert forms("Where no when is it?", language="es") == ["Where no when is it?"]


WORDS = "who who'd in when the mill Tarn 12 no wait sorry or um not but , ? . rather is I mean"


@given(st.lists(st.sampled_from(WORDS.split()), min_size=1, max_size=14))
def test_a_correction_invents_no_word_and_leaves_a_question(words):
    question = " ".join(words)
    (repaired,) = forms(question)
    assert repaired.strip()
    assert set(repaired.lower().split()) <= set(question.lower().split())


def test_no_clean_question_is_taken_for_a_correction():
    assert all(forms(e.question, e.context)[0] == e.question for e in bundled_sample())


def test_most_of_peoples_corrections_are_undone(shared):
    rows = {e.id: e for e in read_examples(shared / "data/natural/disfluent-tune.jsonl.gz")}
    pairs = [
        (forms(e.question, e.context)[0], rows[e.parent_id].question)
        for e in rows.values()
        if e.parent_id
    ]
    same = sum(re.findall(r"\w+", a.lower()) == re.findall(r"\w+", b.lower()) for a, b in pairs)
    assert same > len(pairs) / 2


@pytest.fixture
def reader(tiny_model):
    return Reader.load(tiny_model, abstain="never", precision="fp32")


def test_only_a_defended_reader_repairs_and_it_says_what_it_read(reader, tmp_path):
    said, meant = "Where no when was it built?", "When was it built?"
    windows = [window.input_ids.tolist() for window in reader.windower.cut(Example("q", said, "a"))]
    assert reader.ask(said, PASSAGE).read_as is None
    reader.defend(["repair"])
    found, clean = reader.ask(said, PASSAGE), reader.ask(meant, PASSAGE)
    assert (found.read_as, clean.read_as, found.candidates) == (meant, None, clean.candidates)
    assert [w.input_ids.tolist() for w in reader.windower.cut(Example("q", said, "a"))] == windows
    write_predictions([found], tmp_path / "answers.json")
    assert read_predictions(tmp_path / "answers.json")[0].read_as == meant


@pytest.mark.parametrize("surer", [0, 1])
def test_a_respelling_counts_only_where_the_model_is_surer_of_it(reader, surer):
    both = ["What does a cloroplast need?", "What does a chloroplast need?"]
    wanted = next(reader.windower.cut(Example("q", both[surer], PASSAGE))).input_ids
    reader.logits = lambda windows: (
        (row, np.full((2, len(w)), np.array_equal(w.input_ids, wanted), dtype=np.float32))
        for row, w in enumerate(windows)
    )
    reader.defend(["repair"])
    assert reader.ask(both[0], PASSAGE).read_as == [None, both[1]][surer]
