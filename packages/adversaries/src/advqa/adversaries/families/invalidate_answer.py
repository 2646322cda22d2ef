"""`invalidate-answer`: a distractor in place of the answer's sentence (Maharana & Bansal 2020)."""

from advqa.adversaries.adversary import Adversary, Draft, Traits
from advqa.adversaries.distractors.insertion import remove_answer, require_unasked
from advqa.adversaries.language.passages import question_text
from advqa.adversaries.tools import PARSER, VECTORS, WRITER


def write(draft: Draft) -> None:
    rest = remove_answer(draft.example, "")  # Where the answer would stay, nothing is written.
    question = draft.kit[PARSER](question_text(draft.example))
    asked = [t.text for t in question if t.text[0].isalnum() and not t.is_stop]
    require_unasked(draft.example, rest, asked)
    (text,) = draft.kit[WRITER].write(draft.example, draft.rng, alone=True)
    draft.example = remove_answer(draft.example, text)


TRAITS = Traits(
    "invalidate-answer", ("passage",), changes_label=True, needs=("english", "label", "span")
)
ADVERSARY = Adversary("invalidate-answer", "7", TRAITS, write, (PARSER, VECTORS, WRITER))
