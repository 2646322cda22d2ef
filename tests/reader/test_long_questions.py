import pytest
from hypothesis import given
from hypothesis import strategies as st

from advqa.core import Example
from advqa.reader import Reader

PASSAGE = "The town was built in 1874."
QUESTION = "When was the town built?"
CHATTER = "Good morning, and thank you for your kind help last week. " * 8


@pytest.fixture(scope="module")
def reader(tiny_model):
    return Reader.load(tiny_model, abstain="never")


@pytest.mark.parametrize(
    "message",
    [
        CHATTER + QUESTION,
        f"{QUESTION} {CHATTER}",
        f"{CHATTER}{QUESTION} {CHATTER}Could you help me?",
        f"{CHATTER}Please tell me when was the town built. {CHATTER}",
        (CHATTER + QUESTION).lower().translate(str.maketrans("", "", ",.?")),
    ],
    ids=["last", "first", "in the middle", "no question mark", "no punctuation"],
)
def test_the_question_of_a_long_message_reaches_the_model(reader, message):
    (window,) = reader.windower.cut(Example("q", message, PASSAGE))
    read = reader.tokenizer.decode(window.input_ids[: window.context_start])
    assert "when was the town built" in read.lower()
    assert "when was the town built" in reader.ask(message, PASSAGE).read_as.lower()
    assert "good morning" not in read.lower()


def test_a_question_keeps_the_sentence_that_it_refers_to(reader):
    asked = "We visited the town yesterday. When was it built?"
    assert reader.ask(CHATTER + asked, PASSAGE).read_as == asked


@given(st.lists(st.sampled_from(["why ", "town", ". ", "? ", ", ", "\n", "城", "x" * 90])))
def test_what_is_shown_as_read_fits_the_window_whole(reader, parts):
    asked = reader.windower.question(Example("q", "town " * 30 + "".join(parts) * 9, PASSAGE))
    assert 0 < reader.windower.size(asked) <= reader.settings.max_question_tokens
