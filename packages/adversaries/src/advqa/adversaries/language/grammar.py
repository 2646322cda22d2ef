"""Closed word classes and inflection. The dictionary imports spaCy, so it loads on first use."""

from functools import cache
from typing import TYPE_CHECKING

from advqa.adversaries.language.tables import word_class

if TYPE_CHECKING:
    from spacy.tokens import Token


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


WH = words("what which who whom whose when where why how")
BE = words("is are was were am 's 're ’s")
DO = words("do does did")
HAVE = words("has have had")
MODALS = words("can could will would shall should may might must ca wo")
AUXILIARIES = BE | DO | HAVE | MODALS
NEGATIONS = words("not n't n’t never")
RELATIVES = words("that which who whom whose where")
SUBORDINATORS = words("when while because if although though unless since until so after before")
PREPOSITIONS = word_class("preposition")
DETERMINERS = words("a an the his her its their my our your this that these those some each every")
MOTION = words("go move travel send flee return migrate sail relocate emigrate take lead fly")
FINITE = words("VBD VBZ VBP MD")
NOUNS = words("NN NNS NNP NNPS")
NOMINAL = NOUNS | words("DT PDT PRP PRP$ POS CD JJ JJR JJS HYPH $ `` '' FW")

_AGREEING = (("is", "are"), ("was", "were"), ("has", "have"), ("does", "do"))
_BE_FORMS = {"VBD": "was", "VBZ": "is", "VBP": "are", "VB": "be", "VBN": "been", "VBG": "being"}


@cache
def lemmas(word: str) -> dict[str, tuple[str, ...]]:
    """The dictionary's lemmas of a word, by part of speech; empty for an unknown word."""
    import lemminflect

    return dict(lemminflect.getAllLemmas(word))


def is_base_verb(word: str) -> bool:
    return word in lemmas(word).get("VERB", ())


def verb_lemma(word: str) -> str:
    return lemmas(word).get("VERB", (word,))[0]


def is_plural(noun: str) -> bool:
    noun = noun.lower()
    if known := lemmas(noun).get("NOUN"):
        return known[0] != noun or noun in ("people", "police")
    return noun.endswith("s") and not noun.endswith(("ss", "us", "is", "ics"))


@cache
def inflect(lemma: str, tag: str) -> str | None:
    """The form of `lemma` for a Penn tag, or None where the dictionary has none."""
    import lemminflect

    if lemma == "be":
        return _BE_FORMS.get(tag)
    if tag in ("NN", "NNP", "JJ", "RB", "VB", "VBP"):
        return lemma
    guess = tag in ("NNS", "NNPS", "VBZ", "VBD", "VBN")  # By rule, for a word that it lacks.
    forms = lemminflect.getInflection(lemma, tag.replace("NNPS", "NNS"), inflect_oov=guess)
    return str(forms[0]) if forms else None


def agree(verb: "Token", plural: bool) -> str:
    """A finite verb in the form that a third-person subject of that number takes."""
    word = {"am": "is", "'s": "is", "’s": "is", "'re": "are"}.get(verb.lower_, verb.lower_)
    for forms in _AGREEING:
        if word in forms:
            return forms[plural]
    if verb.tag_ in ("VBZ", "VBP") or (word.endswith("s") and word not in MODALS):
        return inflect(verb_lemma(word), "VBP" if plural else "VBZ") or word
    return word


def form_of_be(past: bool, plural: bool) -> str:
    return (("is", "are"), ("was", "were"))[past][plural]


def article(word: str) -> str:
    """`a` or `an`, by the sound that starts `word`."""
    lower = word.lower()
    if word.isupper() and 1 < len(word) < 5:
        return "an" if word[0] in "AEFHILMNORSX" else "a"
    if lower.startswith(("uni", "use", "usu", "ut", "eu", "one", "ura", "ukr")):
        return "an" if lower.startswith(("unim", "unin")) else "a"
    vowel = lower.startswith((*"aeiou8", "hour", "honest", "honor", "heir", "11th", "18th"))
    return "an" if vowel else "a"


def capitalise(text: str) -> str:
    return text[:1].upper() + text[1:]


def match_case(text: str, model: str) -> str:
    return capitalise(text) if model[:1].isupper() else text


def same_stem(first: str, second: str) -> bool:
    """Whether two words are forms or near derivatives of one another."""
    first, second = sorted((first.lower(), second.lower()), key=len)
    return second.startswith(first[: max(4, len(first) - 2)])
