"""`perturb-answer`: the answer's sentence in other words (Maharana & Bansal 2020)."""

from advqa.adversaries.adversary import Adversary, Draft, Traits
from advqa.adversaries.language.passages import answer_text, question_text
from advqa.adversaries.tools import LANGUAGE_MODEL, PARSER, VECTORS


def write(draft: Draft) -> None:
    """Variant 0 has the paper's synonyms. The next ones move the answer, while ways last."""
    from advqa.adversaries.rewordings.references import moves  # Both import spaCy.
    from advqa.adversaries.rewordings.synonyms import reword

    parse, (offset, text) = draft.kit[PARSER], answer_text(draft.example)
    sentence = parse(text)
    # No draw is keyed by the combination, so that all of them share the language model's work.
    if draft.number:
        ways = moves(draft.example, sentence, offset, parse(question_text(draft.clean)))
        draft.generator(ADVERSARY.name).shuffle(ways)
        if draft.number <= len(ways):
            draft.edits += ways[draft.number - 1]
            return
    rng = draft.generator(ADVERSARY.name, draft.number) if draft.number else None
    vectors, scores = draft.kit[VECTORS], draft.kit[LANGUAGE_MODEL].scores
    draft.edits += reword(draft.example, sentence, offset, vectors, scores, rng)


TRAITS = Traits("rewording", ("passage",), rewords=True, needs=("english", "label", "span"))
TOOLS = (PARSER, VECTORS, LANGUAGE_MODEL)
ADVERSARY: Adversary = Adversary("perturb-answer", "6", TRAITS, write, TOOLS)
