"""The words that say what a question is about, whatever its form."""

from spacy.tokens import Doc, Token

from advqa.adversaries.distractors.surroundings import EMPTY
from advqa.adversaries.language.grammar import WH, words
from advqa.adversaries.language.tokens import in_brackets

DECISIVE, HALF = 1.0, 0.5
_ASIDES = words("besides unlike like including despite except aside apart according addition than")


def topic_weights(question: Doc) -> dict[str, float]:
    """By word and by lemma, how surely a sentence with another word there cannot answer it.

    The kind of answer ("which *plan*") has no weight: another kind could still be taken for one.
    """
    weights: dict[str, float] = {}
    asking = False
    for token in question:
        asking = token.lower_ in WH or (asking and token.pos_ not in ("AUX", "VERB", "ADP"))
        empty = token.is_stop or token.is_punct or token.lemma_.lower() in EMPTY
        if (not empty or (token.tag_, token.dep_) == ("JJ", "amod")) and not asking:
            for key in (token.lower_, token.lemma_.lower()):
                weights[key] = max(weights.get(key, 0), _weight(token))
    return weights


def _weight(token: Token) -> float:
    chain = [token, *token.ancestors]
    if in_brackets(token) or any(t.lower_ in _ASIDES for t in chain[1:4]):
        return 0
    # Of a list, or of a side remark, the rest still fits the question.
    partial = any(t.conjuncts or t.dep_ in ("appos", "advcl") for t in chain[:2])
    return HALF if partial or token.pos_ == "VERB" else DECISIVE
