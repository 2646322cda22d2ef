"""`add-sent`: one distractor with a fake answer (Jia & Liang 2017; Wang & Bansal 2018)."""

from advqa.adversaries.adversary import Adversary, Draft, Traits
from advqa.adversaries.distractors.insertion import insert
from advqa.adversaries.tools import PARSER, VECTORS, WRITER


def write(draft: Draft) -> None:
    texts = draft.kit[WRITER].write(draft.example, draft.rng)
    draft.edits += insert(draft.example, texts, draft.kit.settings.position, draft.rng)


TRAITS = Traits("add-sent", ("passage",))
ADVERSARY = Adversary("add-sent", "7", TRAITS, write, (PARSER, VECTORS, WRITER), ("position",))
