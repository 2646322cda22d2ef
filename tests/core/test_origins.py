from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from advqa.core import Answer, Edit, Example, apply_edits
from advqa.core.edits import cut, original_places

PARENT = Example("q", "?", "ab ab ab ab ab ab")
PLACE = st.integers(0, 30)


@given(st.lists(st.tuples(PLACE, PLACE, st.sampled_from(["", "x", "xyz"]), st.booleans())))
def test_the_map_follows_every_character_through_successive_edits(steps):
    example, expected = PARENT, list(range(len(PARENT.context)))
    for first, second, text, rewording in steps:
        start, end = sorted(place % (len(expected) + 1) for place in (first, second))
        example = apply_edits(example, [Edit(start, end, text, rewording)])
        expected[start:end] = [-1] * len(text)
    assert original_places(example, PARENT) == expected


def test_an_excerpt_knows_which_of_two_equal_sentences_it_is():
    parent = Example("q", "?", "Go on. Go on. End.", (Answer("on", 10), Answer("End", 14)))
    edited = apply_edits(cut(parent, 7, 13), [Edit(0, 0, "x"), Edit(2, 3, "")])
    assert (edited.context, edited.answers) == ("xGoon.", (Answer("on", 3),))
    assert original_places(edited, parent) == [-1, 7, 8, 10, 11, 12]


def test_without_a_map_insertions_are_recovered_and_deletions_are_not():
    parent = Example("q", "?", "one two")
    inserted, deleted = (apply_edits(parent, [e]) for e in (Edit(4, 4, "x "), Edit(2, 4, "")))
    assert original_places(replace(inserted, origin=None), parent) == [0, 1, 2, 3, -1, -1, 4, 5, 6]
    assert original_places(replace(deleted, origin=None), parent) is None


def test_a_map_that_is_not_of_this_parent_is_not_trusted():
    parent = apply_edits(Example("q", "?", "zero one"), [Edit(0, 5, "")])
    assert original_places(apply_edits(parent, [Edit(0, 0, "x")]), parent) == [-1, 0, 1, 2]


def test_the_map_is_no_part_of_equality_or_the_digest():
    edited = apply_edits(PARENT, [Edit(0, 3, "")])
    bare = replace(edited, origin=None)
    assert (edited, hash(edited), edited.content_digest) == (bare, hash(bare), bare.content_digest)
