"""The names in a sentence, and others of the same type and shape."""

import random
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import dropwhile, takewhile

from spacy.tokens import Doc, Span, Token

from advqa.adversaries.distractors.surroundings import Surroundings
from advqa.adversaries.language import lexicon
from advqa.adversaries.language.grammar import lemmas, same_stem, words
from advqa.adversaries.language.numbers import another, is_number
from advqa.adversaries.language.tables import shuffled, stock, table, word_class
from advqa.adversaries.language.tokens import text_at

Texts = dict[int, str]
"""New text by token; an empty text drops its token."""
Option = tuple[Span, Iterable[str]]

PLACES = words("city country state region river island lake mountain continent")
ADJECTIVES = words("nationality continental faith party")
_JOINTS = words("de da di du van von der bin ibn y - &")


def names_like(name: str, kind: str, rng: random.Random) -> list[str]:
    """Names of a class, its neighbours first. A place that we cannot locate gets a made-up one."""
    near = lexicon.neighbours(name, kind)
    if kind in PLACES - {"country", "state", "continent"} and name and not near:
        kind = "town"
    members = lexicon.names().get(kind) or table("answers.txt").get(kind, ())
    return shuffled(near, rng) + shuffled(members, rng)


def people_like(name: str, question: str, rng: random.Random) -> list[str]:
    """Full names, of the sex that the question's pronoun or the first name tells."""
    sex = lexicon.name_class(name.partition(" ")[0])
    if pronoun := re.search(r"\b(he|his|him)\b|\b(?:she|her)\b", question):
        sex = "man" if pronoun[1] else "woman"
    given = lexicon.names()[sex if sex in ("man", "woman") else rng.choice(("man", "man", "woman"))]
    return [f"{rng.choice(given)} {surname}" for surname in names_like("", "surname", rng)]


def coined(word: str, rng: random.Random) -> str:
    """A made-up name with the same ending, which tells a people from a product.

    It keeps too little of the old one to be read as a misspelling.
    """
    ending = re.search(r"(?<=[^aeiouy])[aeiouy].{0,3}$", word.lower())
    onset = rng.choice([onset for onset in stock("first syllable") if onset[0] != word[0].upper()])
    return onset + (ending[0] if ending else "en")


def proper_names(doc: Doc, kept: Iterable[int], passage: str) -> list[Span]:
    """Runs of capitalised words. The entity recogniser misses too many to be asked alone."""
    runs: list[list[int]] = []
    for token in (doc[i] for i in sorted(kept) if _is_named(doc[i], passage)):
        joint = token.i > 1 and token.nbor(-1).text in _JOINTS
        if runs and runs[-1][-1] == token.i - 1 - joint:
            runs[-1].append(token.i)
        else:
            runs.append([token.i])
    return [doc[run[0] : run[-1] + 1] for run in runs]


def _is_named(token: Token, passage: str) -> bool:
    """A rare word in lower case counts if the passage has it only with a capital."""
    known = is_number(token.text) or lemmas(token.lower_)
    if (token.ent_type_ in ("DATE", "TIME") and known) or token.text in ("AD", "BC", "CE", "BCE"):
        return False
    if token.is_stop:
        return token.text == "US"
    if token.i == 0:
        # A command opens with a capital too: "Scan the code".
        command = text_at(token.doc, 1) in ("the", "your", "a", "an")
        return (token.pos_ == "PROPN" or token.ent_type_ == "NORP") and not command
    if token.is_lower and token.is_alpha and len(token) > 3 and not known:
        return f" {token.text.title()}" in passage and token.text not in passage
    return any(map(str.isupper, token.text))


def rename(
    name: Span, around: Surroundings, is_new: Callable[[str], bool], rng: random.Random
) -> Texts:
    """Another name in the place of this one, and of its other forms in the sentence."""
    for part, candidates in _options(name, around, rng):
        for new in (candidate.removeprefix("the ") for candidate in candidates):
            fresh = all(map(is_new, (new.split()[-1], *lexicon.aliases(new))))
            if fresh and new not in lexicon.aliases(part.text) and not same_stem(new, part.text):
                texts = dict.fromkeys(range(part.start, part.end), "") | {part.start: new}
                texts |= _article(part, new) if len(part) == len(name) else {}
                if text_at(part.doc, part.end) in ("'", "’") and part.doc[part.end].tag_ == "POS":
                    texts[part.end] = "'" if new.endswith("s") else "'s"
                return _aliases(name, part, new, texts) | texts
    return {}


def _options(name: Span, around: Surroundings, rng: random.Random) -> Iterator[Option]:
    """Parts of a name with what could replace them, the best choice first."""
    doc, label = name.doc, name.root.ent_type_
    if name[0].text in word_class("title") and len(name) > 1 and name[1].text != "of":
        label, name = "PERSON", name[1:]
    definite = text_at(doc, name.start - 1).lower() == "the"
    singles = [doc[token.i : token.i + 1] for token in name]
    for part in singles if around.everyday or around.marked else ():
        yield part, shuffled(lexicon.everyday().get(f"NAME {part}", ()), rng)
    yield from _listed(name, label == "PERSON", definite, rng)
    if label == "PERSON" and len(name) > 1 and not definite:
        # A passage calls people by their surname, so that must change too.
        yield name, people_like(name.text, doc.text, rng)
    if rare := list(takewhile(_is_rare, dropwhile(lambda token: not _is_rare(token), name))):
        part = doc[rare[0].i : rare[-1].i + 1]
        yield part, _made_up(part, name, label, definite, around, rng)
    for part in singles:
        if is_number(part.text):
            yield part, [another(part.text, rng) for _ in range(3)]
        elif part.end < name.end and part.text not in ("First", "Original", "Last", "Good"):
            others = lexicon.contrasts().get(f"ADJ {part.text.lower()}", ())
            yield part, [other.title() for other in shuffled(others, rng)]
    named = label in ("PERSON", "ORG", "PRODUCT") or f" {name}" in around.near
    ordinary = name[0].lower_ in lexicon.name_heads() or text_at(doc, name.start - 1) == "of"
    if len(name) > 1 or len(name.text) == 1 or (named and not ordinary):
        yield name[:1], _made_up(name[:1], name, label, definite, around, rng)


def _listed(name: Span, person: bool, definite: bool, rng: random.Random) -> Iterator[Option]:
    """The parts whose class our lists know, the longest first."""
    doc = name.doc
    for length in range(min(3, len(name)), 0, -1):
        for part in (doc[at : at + length] for at in range(name.start, name.end - length + 1)):
            kind = lexicon.name_class(part.text)
            if kind in ("man", "woman") and part.end < name.end and not is_number(name[-1].text):
                yield doc[part.start : name.end], people_like(part.text, doc.text, rng)
            elif kind == "river" and not definite and name[-1].text != "River":
                continue  # "Amazon" without its article is a shop.
            elif kind and not (person and kind in PLACES | {"surname"} and length < len(name)):
                yield part, names_like(part.text, kind, rng)
            elif (kind := lexicon.name_class(one := part.text.removesuffix("s"))) in ADJECTIVES:
                others = names_like(one, kind, rng)  # "Romans", "Buddhists"
                yield part, [f"{word}s" for word in others if word.endswith(("an", "k", "ist"))]


def _is_rare(token: Token) -> bool:
    """No dictionary knows it, or it is an acronym."""
    known = lemmas(token.lower_) or token.lower_ in lexicon.name_heads()
    return len(token) > 1 and not is_number(token.text) and (token.is_upper or not known)


def _made_up(
    part: Span, name: Span, label: str, definite: bool, around: Surroundings, rng: random.Random
) -> list[str]:
    text = part.text
    plural = part[-1].tag_ in ("NNPS", "NNS") and part.end == name.end and label != "PERSON"
    term = text.islower() or label == "NORP" or text.endswith(("ism", "phora", "ida", "zoa"))
    if len(part) == 1 and (plural or term) and len(text) > 5:
        return [coined(text, rng) for _ in range(3)]  # Its ending tells what it is: "Saharan".
    whole = definite and len(part) == len(name) and name.root.dep_ not in ("compound", "amod")
    located = re.search(rf"\b(?:in|at|near) {re.escape(text)}\b(?!['’])", around.near)
    kind = "name" if whole or around.everyday or label == "PRODUCT" else "surname"
    if text.isupper() and len(text) < 7:
        kind = "acronym"
    elif (located or label in ("GPE", "LOC", "FAC", "NORP")) and not whole:
        kind = "town"
    return names_like("", kind, rng)


def _article(old: Span, new: str) -> Texts:
    """ "the United States" becomes "Canada", not "the Canada"."""
    definite = text_at(old.doc, old.start - 1).lower() == "the"
    heads = old.root.dep_ not in ("compound", "amod", "nmod")
    bare = lexicon.name_class(new) in ("country", "continent")
    return {old.start - 1: ""} if definite and heads and bare else {}


def _aliases(name: Span, part: Span, new: str, texts: Texts) -> Texts:
    """A name that comes again changes again: whole, by its surname, or by its initials."""
    old = [token.text for token in name if token.is_title]
    renamed = " ".join(texts.get(token.i, token.text) for token in name).split()
    forms = dict.fromkeys(lexicon.aliases(part.text), new)
    if len(part) > 1:
        forms |= {part[0].text: new.split()[0], part[-1].text: new.split()[-1]}
    if len(old) > 1:
        forms["".join(word[0] for word in old)] = "".join(w[0] for w in renamed if w[0].isupper())
    return {t.i: forms[t.text] for t in name.doc if t.text in forms and t not in name}
