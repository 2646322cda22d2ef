"""The names in a question, and others of the same type and shape."""

import random
import re
from collections.abc import Callable, Iterable, Iterator

from spacy.tokens import Doc, Span, Token

from advqa.adversaries.distractors.coining import coined
from advqa.adversaries.distractors.pool import Pool, shuffled
from advqa.adversaries.distractors.surroundings import Surroundings
from advqa.adversaries.language import lexicon
from advqa.adversaries.language.grammar import lemmas, same_stem, words
from advqa.adversaries.language.numbers import another, is_number
from advqa.adversaries.language.tables import word_class

Texts = dict[int, str]
"""New text by token; an empty text drops its token."""
Option = tuple[Span, Iterable[str]]

TITLES = word_class("title")
_REIGN = re.compile("(?i)dynast|emperor")
LANDMARKS = words("Lake Mount Fort Cape Port")
_PARTICLES = words("de da di du van von der bin ibn y")
_PLACES = words("city country state region river island lake mountain continent")


def proper_names(doc: Doc, kept: set[int], passage: str) -> list[Span]:
    """Runs of capitalised words. The entity recogniser misses too many to be asked alone."""
    runs: list[list[int]] = []
    for token in (doc[i] for i in sorted(kept)):
        capital = any(map(str.isupper, token.text)) and token.text != "I"
        if token.i == 0:
            capital = token.pos_ == "PROPN" or token.ent_type_ == "NORP"
        capital = capital or _was_capitalised(token, passage)
        known = is_number(token.text) or lemmas(token.lower_)
        dated = token.ent_type_ in ("DATE", "TIME") and known
        dated = dated or token.text in ("AD", "BC", "CE", "BCE")
        if token.text == "US" or (capital and not dated and not token.is_stop):
            joint = token.i > 1 and token.nbor(-1).text in _PARTICLES | {"-", "&"}
            if runs and runs[-1][-1] == token.i - 1 - joint:
                runs[-1].append(token.i)
            else:
                runs.append([token.i])
    return [doc[run[0] : run[-1] + 1] for run in runs]


def _was_capitalised(token: Token, passage: str) -> bool:
    """A name that was typed in lower case."""
    rare = token.is_lower and token.is_alpha and len(token) > 3 and not lemmas(token.text)
    return rare and f" {token.text.title()}" in passage and token.text not in passage


def rename(
    name: Span, pool: Pool, around: Surroundings, is_new: Callable[[str], bool], rng: random.Random
) -> Texts:
    """Another name in the place of this one, and of its other forms in the question."""
    for part, candidates in _options(name, pool, around, rng):
        known = lexicon.aliases(part.text)
        for new in candidates:
            fresh = len(new) == 1 or all(map(is_new, (new.split()[-1], *lexicon.aliases(new))))
            if fresh and new not in known and not same_stem(new, part.text):
                texts = dict.fromkeys(range(part.start, part.end), "") | {part.start: new}
                texts |= _article(part, new) if len(part) == len(name) else {}
                if part.doc[part.end : part.end + 1].text in ("'", "’") and not new.endswith("s"):
                    texts |= {part.end: "'s"} if part.doc[part.end].tag_ == "POS" else {}
                return _aliases(name, part, new, texts) | texts
    return {}


def _options(name: Span, pool: Pool, around: Surroundings, rng: random.Random) -> Iterator[Option]:
    """Parts of a name with what could replace them, the best choice first."""
    doc, label = name.doc, name.root.ent_type_
    if name[0].text in TITLES | LANDMARKS and len(name) > 1 and name[1].text != "of":
        label, name = "LOC" if name[0].text in LANDMARKS else "PERSON", name[1:]
    alone = re.search(rf"(?:[,.]|\b[a-z]+) {re.escape(name[-1].text)}\b", around.near)
    if name[-1].lower_ in lexicon.name_heads() and label == "PERSON" and not alone:
        label = "FAC"  # "Raven Ridge" is nobody, unless the passage speaks of "Ridge".
    definite = any(t.lower_ == "the" for t in doc[max(0, name.start - 1) : name.start])
    if around.everyday or around.marked:
        for token in name:
            labels = lexicon.everyday().get(f"NAME {token}", ())
            yield doc[token.i : token.i + 1], shuffled(labels, rng)
    yield from _listed(name, label, definite, pool, rng)
    if label == "PERSON" and len(name) > 1 and not definite:
        # A passage calls people by their surname, so that must change too.
        yield name, pool.people(name.text, rng, name.doc.text)
    if rare := _rare_run(name):
        yield rare, _made_up(rare, name, label, definite, pool, around, rng)
    if len(name) == 2 and name[1].text in word_class("noun after a nationality"):
        yield name[:1], pool.names("", "nationality", rng)
    for token in name:
        part = doc[token.i : token.i + 1]
        if is_number(token.text):
            yield part, [another(token.text, rng) for _ in range(3)]
        if token != name[-1] and token.text not in ("First", "Initial", "Original", "Last", "Good"):
            pos = "NOUN" if token.text in ("Spring", "Summer", "Autumn", "Winter") else "ADJ"
            others = lexicon.contrasts().get(f"{pos} {token.lower_}", ())
            yield part, [other.title() for other in shuffled(others, rng)]
    if len(name) == 1 and len(name.text) == 1:
        yield name, shuffled("BDKMRTX", rng)
    elif len(name) > 1 or label in ("PERSON", "ORG", "PRODUCT") or f" {name}" in around.near:
        ordinary = name[0].lower_ in lexicon.name_heads() or doc[: name.start].text.endswith(" of")
        if len(name) > 1 or not ordinary:
            yield name[:1], _made_up(name[:1], name, label, definite, pool, around, rng)


def _listed(
    name: Span, label: str, definite: bool, pool: Pool, rng: random.Random
) -> Iterator[Option]:
    """The parts whose class our lists know, the longest first."""
    doc = name.doc
    for length in range(min(3, len(name)), 0, -1):
        for part in (doc[at : at + length] for at in range(name.start, name.end - length + 1)):
            kind, alone = lexicon.name_class(part.text), length == len(name)
            heads = alone and part.root.dep_ not in ("compound", "amod", "nmod", "poss")
            counted = doc[part.start - 1].text == "many"
            if kind in ("man", "woman"):
                whole = label == "PERSON" or not lemmas(name[-1].lower_)
                if part.end < name.end and whole and not is_number(name[-1].text):
                    yield doc[part.start : name.end], pool.people(name.text, rng, name.doc.text)
                yield part, pool.names(part.text, kind, rng)
            elif kind == "river" and not definite and name[-1].text != "River":
                continue  # "Amazon" without its article is a shop.
            elif kind in ("city", "state") and definite and heads:
                yield part, pool.names("", "name", rng)  # "the Sydney" is a ship or a kettle.
            elif kind == "nationality" and heads and (definite or counted):
                yield part, _peoples(pool.names(part.text, kind, rng))
            elif kind == "dynasty" and not definite and not _REIGN.search(doc.text):
                continue
            elif kind and (label != "PERSON" or kind not in _PLACES | {"surname"} or alone):
                yield part, (n.removeprefix("the ") for n in pool.names(part.text, kind, rng))
            elif length == 1 and part.text.endswith("s"):
                kind = lexicon.name_class(one := part.text[:-1])
                if kind in word_class("class of adjective"):
                    yield part, _peoples(pool.names(one, kind, rng))


def _peoples(adjectives: Iterable[str]) -> Iterator[str]:
    return (f"{word}s" for word in adjectives if word.endswith(("an", "k", "ist", "u", "im", "al")))


def _rare_run(name: Span) -> Span | None:
    """The first words in a row that no dictionary knows, or are acronyms."""
    rare = [
        t.i
        for t in name
        if len(t) > 1
        and not is_number(t.text)
        and t.text not in _PARTICLES
        and (t.is_upper or not (lemmas(t.lower_) or t.lower_ in lexicon.name_heads()))
    ]
    if not rare:
        return None
    end = rare[0]
    for at in rare[1:]:
        alike = name.doc[at].is_upper == name.doc[end].is_upper
        end = at if alike and not any(t.is_title for t in name.doc[end + 1 : at]) else end
    return name.doc[rare[0] : end + 1]


def _made_up(
    rare: Span,
    name: Span,
    label: str,
    definite: bool,
    pool: Pool,
    around: Surroundings,
    rng: random.Random,
) -> Iterator[str]:
    text, last = rare.text, rare[-1]
    whole = definite and len(rare) == len(name) and name.root.dep_ not in ("compound", "amod")
    kind = "name" if whole or around.everyday or label == "PRODUCT" else "surname"
    located = re.search(rf"\b(?:in|at|near) {re.escape(text)}\b(?!['’])", around.near)
    plural = last.tag_ in ("NNPS", "NNS") and last == name[-1] and label != "PERSON"
    term = text.islower() or label == "NORP" or text.endswith(("phora", "ida", "idae", "zoa"))
    if len(rare) == 1 and (plural or term) and len(text) > 5:
        # Its ending tells what it is: "Huguenots", "Saharan".
        return (coined(text.title(), rng) for _ in range(3))
    if text.isupper() and len(text) < 7:
        kind = "acronym"
    elif text.endswith("ism"):
        kind = "movement"
    elif plural and (definite or label == "NORP"):
        kind = "people"
    elif (located or label in ("GPE", "LOC", "FAC", "NORP")) and not whole:
        kind = "town"
    return (new.removeprefix("the ") for new in pool.names("", kind, rng))


def _article(old: Span, new: str) -> Texts:
    """ "the United States" becomes "Canada", not "the Canada"."""
    before = old.doc[max(0, old.start - 1)]
    heads = old.root.dep_ not in ("compound", "amod", "nmod")
    if before.lower_ == "the" and heads and lexicon.name_class(new) in ("country", "continent"):
        return {before.i: ""}
    return {}


def _aliases(name: Span, part: Span, new: str, texts: Texts) -> Texts:
    """A name that comes again changes again: whole, by its surname, or by its initials."""
    doc, found = name.doc, {}
    old = [token.text for token in name if token.is_title]
    renamed = " ".join(texts.get(token.i, token.text) for token in name).split()
    forms = dict.fromkeys(lexicon.aliases(part.text), new)
    if len(part) > 1:
        forms |= {part[0].text: new.split()[0], part[-1].text: new.split()[-1]}
    if len(old) > 1:
        forms["".join(word[0] for word in old)] = "".join(w[0] for w in renamed if w[0].isupper())
    for token in doc:
        if token.text in forms and not name.start <= token.i < name.end:
            found[token.i] = forms[token.text]
            found |= _article(doc[token.i : token.i + 1], forms[token.text])
    return found
