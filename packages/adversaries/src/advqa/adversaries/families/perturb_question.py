"""`perturb-question`: the same question in other words (Maharana & Bansal 2020)."""

from dataclasses import replace

from advqa.adversaries.adversary import Adversary, Draft, Traits
from advqa.adversaries.tools import PARAPHRASER, PARSER, VECTORS


def write(draft: Draft) -> None:
    rng = draft.generator(draft.adversary)
    question = draft.kit[PARAPHRASER].paraphrase(draft.example, draft.number, rng)
    draft.example = replace(draft.example, question=question)


TRAITS = Traits("rewording", ("question",), rewords=True)
ADVERSARY = Adversary("perturb-question", "6", TRAITS, write, (PARSER, VECTORS, PARAPHRASER))
