"""Fake answers that are names."""

import random
import re
from collections.abc import Iterator

from spacy.tokens import Span

from advqa.adversaries.distractors.pool import Pool
from advqa.adversaries.distractors.renaming import LANDMARKS, TITLES
from advqa.adversaries.distractors.statements import Filler, Shape
from advqa.adversaries.language import lexicon
from advqa.adversaries.language.grammar import lemmas, words
from advqa.adversaries.language.tables import word_class
from advqa.adversaries.questions.frame import Frame

_BY_LABEL = {
    "PERSON": "person", "GPE": "town", "LOC": "town", "NORP": "nationality",
    "LANGUAGE": "language", "WORK_OF_ART": "work",
}  # fmt: skip
_PLACES = words("city country state region continent island river")
_BODIES = words("organization authority firm school paper realm")


def fake_names(
    frame: Frame, gold: Span | None, text: str, asked: str, pool: Pool, rng: random.Random
) -> Iterator[Filler]:
    """None unless the gold answer is a name or the noun `asked` for calls for one."""
    text = re.sub("^[Tt]he ", "", text.strip(" .\"'"))
    opener = text.partition(" ")[0]
    kind = _name_class(frame, gold, text, asked)
    if kind and opener in LANDMARKS and " " in text:
        yield from (Filler(f"{opener} {name}", "name") for name in pool.names("", "town", rng))
    elif kind == "person" or (kind and opener in TITLES and kind != "compound"):
        yield from (Filler(name, "name") for name in pool.people(text, rng, frame.doc.text))
    elif kind == "compound":
        yield from _compounds(frame, gold, _name_head(gold, asked) or "project", pool, rng)
    elif kind:
        shape: Shape = "adjective" if kind in word_class("class of adjective") else "name"
        the = "the " if kind == "river" else ""
        strain = 0.4 if kind in ("name", "acronym") else 0.0
        for name in pool.names(text, kind, rng):
            yield Filler(the + name, shape, kind == "people", strain)


def _compounds(
    frame: Frame, gold: Span | None, head: str, pool: Pool, rng: random.Random
) -> Iterator[Filler]:
    """For "Canal Road", "Kessler Avenue"."""
    group, others = lexicon.name_heads()[head]
    if frame.kind == "place" and group in ("organization", "authority", "realm"):
        group, others = lexicon.name_heads()["province" if group == "realm" else "hall"]
    common = gold is not None and any(token.text == head for token in gold)
    eponym = group in ("idea", "way", "measure", "prize", "law") or rng.random() < 0.5
    the = "" if group in word_class("class without article") else "the "
    for name in pool.names("", "surname" if eponym else "town", rng):
        noun = rng.choice(others)
        yield Filler(f"{the}{name} {noun.lower() if common else noun}", "name", strain=0.1)


def _name_head(gold: Span | None, asked: str) -> str | None:
    """The noun that says what a name stands for: its own, else the question's."""
    tokens = list(gold or ())
    end = next((n for n, t in enumerate(tokens) if n and t.text in ("of", "for", ",")), None)
    own = [token.lower_ for token in reversed(tokens[:end])]
    return next((noun for noun in (*own, asked) if noun in lexicon.name_heads()), None)


def _name_class(frame: Frame, gold: Span | None, text: str, head: str) -> str | None:
    """`compound` is a name that is built on a noun, as "the Harlow Institute" is."""
    asked = lexicon.class_asked_for(head)
    if lexicon.category(head) == "person" and (gold is None or _is_name(gold)):
        asked = "people" if gold is not None and gold.root.tag_ == "NNPS" else "person"
    own = _name_head(gold, "") if gold is not None and len(gold) > 1 else None
    if gold is None or not _is_name(gold):
        if gold is not None and gold[-1].text == own and any(t.is_title for t in gold if t.i):
            return "compound"
        if asked in ("work", "name") and text.istitle():
            return asked
        if gold is None:
            return {"person": "person", "place": "town"}.get(frame.kind, asked)
        named = frame.kind == "person" and not any(t.tag_ in ("NNS", "DT") for t in gold)
        return "person" if named else asked if asked in ("city", "country", "company") else None
    known, label = lexicon.name_class(text), _BY_LABEL.get(gold.root.ent_type_)
    known = "person" if known in ("man", "woman", "surname") else known
    if own and not known and (frame.kind != "person" or lexicon.name_heads()[own][0] in _BODIES):
        return "work" if asked == "work" else "compound"
    if frame.kind == "place":
        inner = (lexicon.name_class(token.text) for token in gold)
        return known if known in _PLACES else next((k for k in inner if k in _PLACES), "town")
    if frame.kind == "person":
        if known in ("country", "company"):
            return known
        if label == "nationality" or gold.root.tag_ == "NNPS":
            return "people"
        return "acronym" if text.isupper() else "person"
    first_name = lexicon.name_class(gold[0].text) in ("man", "woman") or len(gold) == 2
    found = known or asked or (label if label != "person" or first_name else None)
    if found == "nationality" and (gold.root.tag_ == "NNPS" or head == "language"):
        found = "language" if head == "language" else "people"
    if found is None and text.isupper():
        return "acronym"
    if found in (None, "organization") and " " in text and _name_head(gold, head):
        return "compound"
    return None if not found and head in lexicon.kinds() else found or "name"


def _is_name(gold: Span) -> bool:
    opens = gold[0].pos_ == "PROPN" and (len(gold) > 1 or not lemmas(gold[0].lower_))
    capitals = [t for t in gold if t.text[0].isupper() and (t.i or opens)]
    return 2 * len(capitals) > sum(t.is_alpha and not t.is_stop for t in gold)
