from itertools import pairwise

import pytest

from advqa.core.sentences import sentence_starts


@pytest.mark.parametrize(
    "sentences",
    [
        ["Dr. Venn drew it.", "See Sec. 4 and Dept. B of the Govt. Office.", "It fell."],
        ["It is on Elm Blvd. North, by Ord. 12.", "Sgt. Ray and Mgr. Li ran 5 km.", "Why?"],
        ["It costs approx. 5 dollars (e.g. in Rome. Or more).", "“Go.”", "It ended.[3]", "Yes."],
        ["He left the U.S. Navy for Rome.", "A year passed.", "20 men came."],
        ["वह आया।", "वह गया।"],
    ],
)
def test_text_is_cut_between_sentences_and_after_no_abbreviation(sentences):
    text = " ".join(sentences)
    cuts = [*sentence_starts(text), len(text)]
    assert [text[start:end].strip() for start, end in pairwise(cuts)] == sentences
