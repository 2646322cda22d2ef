import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoTokenizer

from advqa.core import Answer, Example, InputError, read_examples
from advqa.evaluation import score
from advqa.reader import ReaderSettings
from advqa.reader.decoding import Decoder
from advqa.reader.windows import Windower

SMALL = ReaderSettings(max_length=24, overlap=4, max_question_tokens=8, max_answer_tokens=3)
WORDS = st.lists(st.text(max_size=6), max_size=30).map(" ".join)


@pytest.fixture(scope="module")
def tokenizer(tiny_model):
    return AutoTokenizer.from_pretrained(tiny_model)


@given(WORDS, WORDS)
def test_windows_fit_and_hold_every_context_token_in_order(tokenizer, question, context):
    windows = list(Windower(tokenizer, SMALL).cut(Example("q", question, context)))
    seen = []
    for window in windows:
        assert len(window) <= SMALL.max_length
        ids = window.input_ids[window.context_start : -1].tolist()
        assert ids[: SMALL.overlap * bool(seen)] == seen[-SMALL.overlap :]
        seen += ids[SMALL.overlap * bool(seen) :]
    assert seen == tokenizer(context, add_special_tokens=False)["input_ids"]


def test_a_short_pair_is_what_the_tokenizer_itself_gives(tokenizer):
    (window,) = Windower(tokenizer, SMALL).cut(Example("q", "who is it", "it is the town"))
    expected = tokenizer("who is it", "it is the town")
    assert window.input_ids.tolist() == expected["input_ids"]
    assert window.token_type_ids.tolist() == expected["token_type_ids"]


def test_special_tokens_in_a_passage_stay_text(tokenizer):
    (window,) = Windower(tokenizer, SMALL).cut(Example("q", "a", "a [SEP] b"))
    assert window.input_ids.tolist().count(tokenizer.sep_token_id) == 2


def test_an_answer_half_inside_a_window_is_not_labelled_there(tokenizer):
    example = Example("q", "a", "a " * 19 + "b c" + " a" * 9, (Answer("b c", 38),))
    first, second = Windower(tokenizer, SMALL).cut(example)
    assert (first.answer, first.target) == (None, (0, 0))
    assert tokenizer.decode(second.input_ids[second.answer[0] : second.answer[1] + 1]) == "b c"


def test_an_overlap_that_leaves_no_room_is_refused(tokenizer):
    with pytest.raises(InputError, match=r"reader\.overlap=400"):
        Windower(tokenizer, ReaderSettings(overlap=400))


@given(st.integers(0, 2**32 - 1))
def test_decoding_equals_brute_force_over_all_windows(tokenizer, seed):
    example, random = Example("q", "a", "a b c d e " * 9), np.random.default_rng(seed)
    decoder, spans, nulls = Decoder(example, SMALL), [], []
    for window in Windower(tokenizer, SMALL).cut(example):
        starts, ends = random.normal(size=(2, len(window))).astype(np.float32)
        decoder.add(window, starts, ends)
        nulls.append(starts[0] + ends[0])
        at, offsets = window.context_start, window.offsets.tolist()
        for i in range(len(offsets)):
            for j in range(i, min(i + 3, len(offsets))):
                spans.append((starts[at + i] + ends[at + j], offsets[i][0], offsets[j][1]))
    found, (best, start, end) = decoder.prediction(), max(spans)
    assert (found.start, found.end) == (start, end)
    assert found.null_score == pytest.approx(min(nulls) - best, abs=1e-5)
    assert len({(c.start, c.end) for c in found.candidates}) == len(found.candidates)


@pytest.mark.parametrize(
    "name",
    [
        "distilbert/distilbert-base-cased-distilled-squad",
        "deepset/roberta-base-squad2",
        "FacebookAI/xlm-roberta-base",
    ],
)
def test_gold_labels_decode_to_the_gold_answers(shared, name):
    examples, settings = read_examples(shared / "data/squad/dev-v1.1.json"), ReaderSettings()
    windower, predictions = Windower(AutoTokenizer.from_pretrained(name), settings), []
    for example in examples:
        decoder = Decoder(example, settings)
        for window in windower.cut(example):
            logits = np.zeros((2, len(window)), dtype=np.float32)
            logits[[0, 1], window.target] = 10
            decoder.add(window, *logits)
        predictions.append(decoder.prediction())
    result = score(examples, predictions)
    print(f"{name}: exact {result.exact:.2f}, F1 {result.f1:.2f}")
    assert result.f1 >= 99


def decoded(tokenizer, context, starts, ends, limit=3):
    """The answer where the logits of the tokens at these characters are as given, and else 0."""
    example = Example("q", "a", context)
    settings = ReaderSettings(max_answer_tokens=limit, abstain="never")
    (window,) = Windower(tokenizer, settings).cut(example)
    logits = np.zeros((2, len(window)), dtype=np.float32)
    for row, peaks in enumerate((starts, ends)):
        for at, logit in peaks.items():
            logits[row, window.context_start + window.offsets[:, 1].searchsorted(at + 1)] = logit
    decoder = Decoder(example, settings)
    decoder.add(window, *logits)
    return decoder.prediction().text


@pytest.mark.parametrize(
    ("context", "starts", "ends", "answer"),
    [
        ("is 9f86d081, a", {3: 9}, {3: 2, 10: 8}, "9f86d081"),
        ("is 9f86d081, a", {3: 8, 10: 2}, {10: 9}, "9f86d081"),  # Nor does it start inside one.
        ("is 55-e2-41-d4. a", {3: 9}, {4: 2, 13: 8}, "55-e2-41-d4"),
        ("a b 9f8 c d", {0: 9}, {6: 2, 10: 8}, "a b 9f8"),
        ("9f86d081 a b c", {0: 9}, {9: 2, 11: 5, 13: 8}, "9f86d081 a b"),
        # The limit is not why these end where they do.
        ("a 7kg b c d", {2: 9}, {2: 9}, "7"),
        ("a x/v2/y/z/w/q b", {4: 9}, {5: 9}, "v2"),
        ("a b c d e f", {0: 9}, {2: 2, 10: 8}, "a b"),
        ("北京是中国的首都", {0: 9}, {1: 2, 7: 8}, "北京"),
    ],
)
def test_the_limit_on_an_answer_cuts_no_word(tokenizer, context, starts, ends, answer):
    assert decoded(tokenizer, context, starts, ends) == answer
