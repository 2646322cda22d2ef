"""Fake answers that are names."""

import random
import re
from collections.abc import Iterator

from spacy.tokens import Span

from advqa.adversaries.distractors.renaming import ADJECTIVES, PLACES, names_like, people_like
from advqa.adversaries.distractors.statements import Filler, Shape
from advqa.adversaries.language import lexicon
from advqa.adversaries.language.grammar import lemmas, words
from advqa.adversaries.language.tables import word_class
from advqa.adversaries.questions.frame import Frame

_BY_LABEL = {
    "GPE": "town", "LOC": "town", "NORP": "nationality", "LANGUAGE": "language",
    "WORK_OF_ART": "work",
}  # fmt: skip
_BODIES = words("organization authority firm school paper realm")


def fake_names(
    frame: Frame, gold: Span | None, text: str, asked: str, rng: random.Random
) -> Iterator[Filler]:
    """None unless the gold answer is a name or the noun `asked` for calls for one."""
    text = re.sub("^[Tt]he ", "", text.strip(" .\"'"))
    kind = _name_class(frame, gold, text, asked)
    if kind == "person":
        yield from (Filler(name, "name") for name in people_like(text, frame.doc.text, rng))
    elif kind == "compound" and gold is not None:  # For "Canal Road", "Kessler Avenue".
        head = _name_head(gold)
        group, nouns = lexicon.name_heads()[head]
        common = any(token.text == head for token in gold)
        the = "" if group in word_class("class without article") else "the "
        for name in names_like("", rng.choice(("surname", "surname", "town")), rng):
            noun = rng.choice(nouns)
            yield Filler(f"{the}{name} {noun.lower() if common else noun}", "name", strain=0.1)
    elif kind:
        shape: Shape = "adjective" if kind in ADJECTIVES else "name"
        the = "the " if kind == "river" else ""
        strain = 0.4 if kind in ("name", "acronym") else 0.0
        for name in names_like(text, kind, rng):
            yield Filler(the + name, shape, kind == "people", strain)


def _name_head(gold: Span) -> str:
    """The noun that says what a name stands for, if it has one: "road", "institute"."""
    own = re.split(" of | for |,", gold.text.lower())[0].split()
    return next((noun for noun in reversed(own) if noun in lexicon.name_heads()), "")


def _name_class(frame: Frame, gold: Span | None, text: str, noun: str) -> str | None:
    """`compound` is a name that is built on a noun, as "the Harlow Institute" is."""
    asked = "person" if lexicon.category(noun) == "person" else lexicon.class_asked_for(noun)
    if gold is None:
        return {"person": "person", "place": "town"}.get(frame.kind, asked)
    head = _name_head(gold) if len(gold) > 1 else ""
    if not _is_name(gold):
        if gold[-1].text == head and any(t.is_title for t in gold if t.i):
            return "compound"
        named = frame.kind == "person" and not any(t.tag_ in ("NNS", "DT") for t in gold)
        return "person" if named else asked if asked in ("city", "country", "company") else None
    known = lexicon.name_class(text)
    known = "person" if known in ("man", "woman", "surname") else known
    if head and not known and (frame.kind != "person" or lexicon.name_heads()[head][0] in _BODIES):
        return "work" if asked == "work" else "compound"
    if frame.kind == "place":
        kinds = (known, *(lexicon.name_class(token.text) for token in gold))
        return next((kind for kind in kinds if kind in PLACES), "town")
    label = _BY_LABEL.get(gold.root.ent_type_)
    if gold.root.tag_ == "NNPS" and (frame.kind == "person" or label == "nationality"):
        return "people"
    if text.isupper() and not (known or asked):
        return "acronym"
    if frame.kind == "person":
        return known if known in ("country", "company") else "person"
    if gold.root.ent_type_ == "PERSON" and (len(gold) == 2 or lexicon.name_class(gold[0].text)):
        label = "person"
    return known or asked or label or (None if noun in lexicon.kinds() else "name")


def _is_name(gold: Span) -> bool:
    opens = gold[0].pos_ == "PROPN" and (len(gold) > 1 or not lemmas(gold[0].lower_))
    capitals = [t for t in gold if t.text[0].isupper() and (t.i or opens)]
    return 2 * len(capitals) > sum(t.is_alpha and not t.is_stop for t in gold)
