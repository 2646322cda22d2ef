from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from advqa.core import Span
from advqa.evaluation.translation import Alignment
from advqa.evaluation.translation.spans import TranslatedPassage, best_span
from advqa.evaluation.translation.words import locate_tokens, split_words, word_attention


@st.composite
def attention(draw):
    """Rows of exact fractions that sum to 1. Small integers make zeros and ties common."""
    width = draw(st.integers(1, 6))
    row = st.lists(st.integers(0, 4), min_size=width, max_size=width).filter(any)
    return [[Fraction(x, sum(r)) for x in r] for r in draw(st.lists(row, min_size=1, max_size=5))]


def spans(length):
    return list(combinations(range(length + 1), 2))


def brute_force(matrix, first, last):
    def f1(start, end):
        overlap = sum(sum(row[start:end]) for row in matrix[first:last])
        if not overlap:
            return 0
        recall = overlap / sum(map(sum, matrix[first:last]))
        precision = overlap / sum(sum(row[start:end]) for row in matrix)
        return 2 * precision * recall / (precision + recall)

    return min(spans(len(matrix[0])), key=lambda s: (-f1(*s), s[1] - s[0], s[0]))


@given(attention(), st.data())
def test_the_best_span_equals_brute_force(matrix, data):
    first, last = data.draw(st.sampled_from(spans(len(matrix))))
    assert best_span(np.array(matrix, float), first, last) == brute_force(matrix, first, last)


@given(st.lists(attention(), min_size=1, max_size=3), st.data())
def test_mapping_across_sentences_equals_brute_force_on_the_whole_passage(blocks, data):
    width, column, whole, sentences = sum(len(block[0]) for block in blocks), 0, [], []
    for block in blocks:
        end = column + len(block[0])
        whole += [[0] * column + row + [0] * (width - end) for row in block]
        english = " ".join(["e"] * len(block))
        span = Span(3 * column, 3 * end - 1)
        sentences.append((span, english, np.array(block, float)))
        column = end
    first, last = data.draw(st.sampled_from(spans(len(whole))))
    start, end = brute_force(whole, first, last)
    passage = TranslatedPassage("İя " * width, sentences)
    assert passage.to_source(Span(2 * first, 2 * last - 1)) == Span(3 * start, 3 * end - 1)


def test_part_of_a_word_is_kept_only_where_the_word_is_the_same():
    sentence = (Span(0, 12), "1970s years", np.eye(2))
    passage = TranslatedPassage("1970s Jahren", [sentence])
    assert passage.to_source(Span(0, 4)) == Span(0, 4)
    assert passage.to_source(Span(6, 10)) == Span(6, 12)
    assert passage.to_source(Span(5, 6)) is None


def test_subwords_are_merged_the_end_is_dropped_and_rows_sum_to_one():
    source = [Span(0, 2), Span(2, 4), Span(5, 7), Span(0, 0)]
    english = [Span(0, 1), Span(1, 3), Span(4, 6)]
    weights = np.array([[0.1, 0.1, 0.0, 0.8], [0.3, 0.1, 0.2, 0.4], [0.0, 0.0, 0.0, 1.0]])
    merged = word_attention(Alignment(source, english, weights), "Haus am", "hut at")
    assert merged == pytest.approx(np.array([[0.75, 0.25], [0.5, 0.5]]))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("„Ankara'da“ 1.000,5 km.", ["„", "Ankara", "'", "da", "“", "1.000,5", "km", "."]),
        ("за\u0301мок हिन्दी", ["за\u0301мок", "हिन्दी"]),
        ("\ufeff北京 2008年", ["北", "京", "2008", "年"]),
    ],
)
def test_words(text, words):
    assert [text[span.start : span.end] for span in split_words(text)] == words


@pytest.mark.parametrize(
    ("text", "tokens", "expected"),
    [
        ("İlçe  ёж", "▁İl çe ▁ ▁ёж", ["İl", "çe", "", "ёж"]),
        ("İl ist groß", "i̇l</w> ist</w> gr oß</w>", ["İl", "ist", "gr", "oß"]),
        ("R&D x-y", "R &@@ amp@@ ; D x @-@ y", ["R", "&", "", "", "D", "x", "-", "y"]),
        ("«da» 😀😀 so", "&quot; da &quot; <unk> so", ["«", "da", "»", "😀😀", "so"]),
        ("ﬁne day", "▁fine ▁day", ["ﬁne", "day"]),
    ],
)
def test_tokens_are_located_despite_normalising_and_escapes(text, tokens, expected):
    assert [text[s.start : s.end] for s in locate_tokens(tokens.split(), text)] == expected
