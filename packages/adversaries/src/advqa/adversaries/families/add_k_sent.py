"""`add-k-sent`: several distractors, each with its own fake answer (Maharana & Bansal 2020)."""

from advqa.adversaries.adversary import Adversary, Draft, Traits
from advqa.adversaries.distractors.insertion import insert
from advqa.adversaries.tools import PARSER, VECTORS, WRITER


def write(draft: Draft) -> None:
    settings = draft.kit.settings
    texts = draft.kit[WRITER].write(draft.example, draft.rng, settings.k)
    draft.edits += insert(draft.example, texts, settings.position, draft.rng)


TRAITS = Traits("add-k-sent", ("passage",))
ADVERSARY = Adversary(
    "add-k-sent", "7", TRAITS, write, (PARSER, VECTORS, WRITER), ("position", "k")
)
