"""`add-answer-position`: a distractor with the true answer's text (Maharana & Bansal 2020)."""

from advqa.adversaries.adversary import Adversary, Draft, Traits
from advqa.adversaries.distractors.insertion import insert
from advqa.adversaries.tools import PARSER, VECTORS, WRITER


def write(draft: Draft) -> None:
    texts = draft.kit[WRITER].write(draft.example, draft.rng, true_answer=True)
    draft.edits += insert(draft.example, texts, draft.kit.settings.position, draft.rng)


TRAITS = Traits("add-answer-position", ("passage",), needs=("english", "label", "span"))
ADVERSARY = Adversary(
    "add-answer-position", "7", TRAITS, write, (PARSER, VECTORS, WRITER), ("position",)
)
