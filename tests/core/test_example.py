from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from advqa.core import (
    Answer,
    Edit,
    Example,
    InputError,
    Span,
    apply_edits,
    read_examples,
    write_examples,
)
from advqa.core.edits import as_variant
from advqa.core.limits import MAX_CONTEXT_CHARS

TEXT = st.text(max_size=12)


def test_an_answer_that_is_not_the_slice_is_refused_by_id():
    with pytest.raises(InputError, match=r"'q7'.*'he '.*'the'"):
        Example("q7", "?", "the ferry", (Answer("the", 1),))


def test_a_lone_surrogate_names_the_record():
    with pytest.raises(InputError, match=r"'q7'.*surrogate"):
        Example("q7", "?", "bad \ud83d text")


def test_a_context_past_the_limit_is_refused():
    with pytest.raises(InputError, match="limit is 5,000,000"):
        Example("q", "?", "x" * (MAX_CONTEXT_CHARS + 1))


def test_there_are_three_states():
    assert Example("q", "?", "a", (Answer("a", 0),)).label == "answerable"
    assert Example("q", "?", "a", accepted=("b",)).label == "answerable"
    assert Example("q", "?", "a").label == "unanswerable"
    assert Example("q", "?", "a", labelled=False).label == "unlabelled"


@given(st.lists(st.tuples(TEXT, TEXT, TEXT, st.text(min_size=1, max_size=5)), max_size=5))
def test_edits_keep_every_answer_and_all_other_text(parts):
    before = after = ""
    answers, edits, moved, inserted = [], [], [], []
    for kept, old, new, answer in parts:
        before, after = before + kept, after + kept
        edits.append(Edit(len(before), len(before) + len(old), new))
        inserted += [Span(len(after), len(after) + len(new))] * bool(new)
        before, after = before + old, after + new
        answers.append(Answer(answer, len(before)))
        moved.append(Answer(answer, len(after)))
        before, after = before + answer, after + answer
    edited = apply_edits(Example("q", "?", before, tuple(answers)), reversed(edits))
    assert (edited.context, list(edited.answers)) == (after, moved)
    assert list(edited.inserted) == inserted


def test_insertions_at_both_ends_of_an_answer_stay_outside_it():
    example = Example("q", "?", "in 1931 now", (Answer("1931", 3),))
    edited = apply_edits(example, [Edit(3, 3, "<"), Edit(7, 7, ">")])
    assert (edited.context, edited.answers[0].start) == ("in <1931> now", 4)


def test_earlier_edits_move_with_later_ones():
    first = apply_edits(Example("q", "?", "a big ship"), [Edit(2, 5, "huge", rewording=True)])
    second = apply_edits(first, [Edit(0, 0, "See. ")])
    assert [second.context[s.start : s.end] for s in second.changed] == ["huge"]


@pytest.mark.parametrize(
    ("edits", "problem"),
    [
        ([Edit(4, 4, "x")], "cuts into"),
        ([Edit(0, 2, ""), Edit(1, 3, "")], "overlap"),
        ([Edit(9, 99, "")], "leaves"),
    ],
)
def test_harmful_edits_are_refused(edits, problem):
    with pytest.raises(InputError, match=problem):
        apply_edits(Example("q", "?", "in 1931 now", (Answer("1931", 3),)), edits)


def test_a_variant_keeps_its_parents_passage():
    parent = Example("a-b", "?", "text")
    variant = as_variant(apply_edits(parent, [Edit(0, 0, "more ")]), "add-sent")
    assert (variant.parent_id, variant.passage_id) == ("a-b", parent.passage_id)


@pytest.mark.parametrize("name", ["a.jsonl", "a.json"])
def test_the_mark_of_a_models_label_is_stored_inherited_and_in_no_digest(tmp_path, name):
    plain = Example("q", "When?", "It opened in 1931.", (Answer("1931", 13),))
    marked = replace(plain, id="m", model_labelled=True)
    variant = as_variant(apply_edits(marked, [Edit(0, 0, "Well. ")]), "add-sent")
    write_examples([plain, marked, variant], tmp_path / name)
    assert [e.model_labelled for e in read_examples(tmp_path / name)] == [False, True, True]
    assert (tmp_path / name).read_text().count("model_labelled") == 2
    assert marked.content_digest == plain.content_digest
