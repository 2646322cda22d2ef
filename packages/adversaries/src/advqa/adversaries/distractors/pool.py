"""Names and phrases by class: the data's own answers where it has enough, else built-in ones."""

import random
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from advqa.adversaries.language import lexicon
from advqa.adversaries.language.grammar import (
    AUXILIARIES,
    DETERMINERS,
    PREPOSITIONS,
    WH,
    is_plural,
    lemmas,
    words,
)
from advqa.adversaries.language.numbers import is_number
from advqa.adversaries.language.tables import table, word_class
from advqa.adversaries.language.vectors import Vectors

NEAREST = 12
ENOUGH = 12  # A class with fewer answers in the data is filled up from the built-in lists.
_MADE_UP = {"region": "town", "island": "town", "lake": "town", "mountain": "town"}
_SMALL_WORDS = AUXILIARIES | WH | PREPOSITIONS | DETERMINERS | word_class("never in a noun phrase")
_MASS = tuple(words("ism ity ing ness tion sion ics ence ance ogy ment ure sis"))


class Pool:
    """It takes a dictionary and no parse, so it is cheap."""

    def __init__(self, answers: Iterable[str], vectors: Vectors) -> None:
        self._vectors = vectors
        found = defaultdict(list)
        for answer in answers:
            if text := _noun_phrase(" ".join(answer.split()).strip(".,")):
                head = head_of(text)
                number = "things" if is_plural(head) else "thing"
                found[number].append(text)
                found[f"{category_of(head)} {number}"].append(text)
        self._built_in = lexicon.names() | table("answers.txt")
        for kind, members in self._built_in.items():
            if len(found[kind]) < ENOUGH:
                found[kind] += members
        self._classes = {kind: tuple(dict.fromkeys(texts)) for kind, texts in found.items()}

    def like(self, text: str, kind: str, rng: random.Random) -> Iterator[str]:
        """Members of a class in random order, those nearest to `text` first.

        A class of noun phrases may be narrowed to a category, as in `artifact things`.
        """
        yield from shuffled(self._vectors.nearest(text, self._classes.get(kind, ()), NEAREST), rng)
        yield from shuffled(self._built_in.get(kind, ()), rng)

    def names(self, name: str, kind: str, rng: random.Random) -> Iterator[str]:
        """Its neighbours first. A place that we cannot locate gets a made-up name."""
        near = lexicon.neighbours(name, kind)
        yield from shuffled(near, rng)
        if not near and name and kind in ("city", "river"):
            kind = "town"
        yield from shuffled(self._built_in.get(_MADE_UP.get(kind, kind), ()), rng)

    def people(self, like: str, rng: random.Random, question: str = "") -> Iterator[str]:
        """Full names, of the sex that the first name of `like` or the question's pronoun tells."""
        sex = lexicon.name_class(like.partition(" ")[0])
        if pronoun := re.search(r"\b(he|his|him)\b|\b(?:she|her)\b", question):
            sex = "man" if pronoun[1] else "woman"
        sex = sex if sex in ("man", "woman") else rng.choice(("man", "man", "woman"))
        for surname in self.names("", "surname", rng):
            yield f"{rng.choice(self._built_in[sex])} {surname}"


def shuffled(members: Sequence[str], rng: random.Random) -> list[str]:
    """A few of them: more are never needed."""
    return rng.sample(members, min(len(members), NEAREST))


def head_of(phrase: str) -> str:
    return phrase.partition(" of ")[0].split()[-1]


def category_of(noun: str) -> str | None:
    return lexicon.category(lemmas(noun).get("NOUN", (noun,))[0])


def _noun_phrase(text: str) -> str | None:
    """A clean answer's wording for use elsewhere; None for any other."""
    text = re.sub(r"^(The|An?) ", lambda match: match[0].lower(), text)
    parts = text.split()
    if not re.fullmatch(r"[a-z]+(?: [a-z]+){0,4}", text) or not _is_noun_phrase(parts):
        return None
    head = head_of(text)
    mass = head.endswith(_MASS) or category_of(head) in ("substance", "food")
    bare = parts[0] not in DETERMINERS and (not mass or "of" in parts)
    return f"the {text}" if bare and not is_plural(head) else text


def _is_noun_phrase(parts: list[str]) -> bool:
    links = {"a", "an", "the", "of"}
    if (set(parts) - links) & _SMALL_WORDS or any(map(is_number, parts)):
        return False
    if parts[0] == "of" or parts[-1] in links:
        return False
    for before, word in zip(["the", *parts], parts, strict=False):
        if word in ("a", "an", "the") and before not in ("of", "the"):
            return False
        if set(lemmas(word)) == {"VERB"} and not word.endswith(("ed", "ing")):
            return False
        if word.endswith(("ed", "ly")) and word != parts[0] and before not in DETERMINERS:
            return False
    opener, last = lemmas(parts[0]), lemmas(parts[-1])
    if "VERB" in opener and (len(parts) > 1 or parts[0].endswith("ing")) and "ADJ" not in opener:
        return False
    return "NOUN" in last and "ADJ" not in last
