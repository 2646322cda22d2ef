"""Fake answers of the gold answer's type and shape, from the sources that read best first."""

import random
import re
import string
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

from spacy.tokens import Span, Token

from advqa.adversaries.distractors.fake_names import fake_names
from advqa.adversaries.distractors.fake_numbers import fake_numbers, is_measure
from advqa.adversaries.distractors.pool import Pool, category_of, head_of, shuffled
from advqa.adversaries.distractors.statements import Filler, Shape
from advqa.adversaries.distractors.surroundings import EMPTY, Phrase, Surroundings
from advqa.adversaries.language import lexicon
from advqa.adversaries.language.grammar import (
    DETERMINERS,
    article,
    inflect,
    is_plural,
    lemmas,
    match_case,
    verb_lemma,
    words,
)
from advqa.adversaries.language.numbers import is_number
from advqa.adversaries.language.tables import stock, table, word_class
from advqa.adversaries.language.vectors import Vectors
from advqa.adversaries.questions.analysis import SORTS
from advqa.adversaries.questions.frame import Frame
from advqa.adversaries.skip import Skip

_DESCRIBING = words("be look feel seem sound taste smell describe view see appear")
_PERIODS = words("period era age epoch")
_ADDRESS = re.compile(r"[A-Za-z]+(?=@\w)|(?<=\.[a-z]{3}/)[a-z-]+")
_SCREEN = re.compile(r"(?i)\b(?:click|page|menu|tab|settings|account|sign in|log in|email)\b")


def answer_words(text: str) -> set[str]:
    """The tokens that SQuAD's F1 would compare."""
    bare = text.lower().translate(str.maketrans("", "", string.punctuation))
    return set(bare.split()) - {"a", "an", "the"}


def mentions(text: str, phrase: str) -> bool:
    """Whether lower-cased `text` holds `phrase` at the start of a word."""
    phrase = phrase.lower().removeprefix("the ")
    at = text.find(phrase)
    while at > 0 and text[at - 1].isalnum():
        at = text.find(phrase, at + 1)
    return at >= 0


def lost_article(gold: Span) -> str:
    """The article that the answer has in its sentence, where the span leaves it out."""
    outside = (t for t in gold.root.lefts if t.i < gold.start and t.dep_ in ("det", "poss"))
    determiner = next(outside, None)
    if determiner is None or gold[0].lower_ in DETERMINERS:
        return ""
    return article(gold[0].text) if determiner.lower_ in ("a", "an") else "the"


@dataclass(frozen=True, slots=True)
class Faker:
    """For one question. `gold` is the answer in its sentence, and `text` as it was given."""

    frame: Frame
    gold: Span | None
    text: str
    around: Surroundings
    pool: Pool
    vectors: Vectors
    rng: random.Random

    def fake(self, allowed: Callable[[Filler], bool]) -> Filler:
        """Of the wh-phrase's type where there is no gold."""
        if filler := next(filter(allowed, self._candidates()), None):
            return filler
        raise Skip("no fake answer of the right type")

    def _candidates(self) -> Iterator[Filler]:
        frame, gold, text, kind = self.frame, self.gold, self.text, self.frame.kind
        if address := next(filter(_ADDRESS.search, text.split()), None):
            others = shuffled(("accounts", "office", "service", "feedback"), self.rng)
            found = (_ADDRESS.sub(other, address.strip("`*<>"), 1) for other in others)
            verb = "email" if "@" in address else "visit"
            how = kind in ("manner", "action")
            yield from (Filler(f"{verb} {a}", "verb") if how else Filler(a, "name") for a in found)
        if kind in ("action", "reason", "manner"):
            yield from self._predicates()
            return
        if kind == "event":
            yield from self._listed("outcome" if self.around.everyday else "event", "noun", 0.7)
            return
        numeric = gold is not None and is_measure(gold)
        numeric = numeric or ("number of" in frame.doc.text and is_number(text.partition(" ")[0]))
        if kind == "time" and self._asked() in _PERIODS and not any(map(is_number, text.split())):
            yield from self._listed("period", "name", 0.3)
        if kind in ("time", "count", "amount", "degree") or (numeric and kind != "person"):
            for number in fake_numbers(frame, text, self.around.year, self.rng):
                yield Filler(number, "number", kind == "count")
            return
        if kind == "place" and self.around.everyday and (gold is None or not _is_place(gold)):
            for filler in self._listed("screen" if self._on_screen() else "spot", "noun", 0.3):
                link = "on" if filler.text.endswith(("page", "tab", "panel")) else "in"
                yield filler if frame.stranded else Filler(f"{link} {filler.text}", "noun")
        if self.around.everyday:
            labels = lexicon.everyday().get(f"NAME {text.partition(' ')[0].strip(',*')}", ())
            yield from self._paired(Filler(label, "name") for label in shuffled(labels, self.rng))
        yield from self._paired(fake_names(frame, gold, text, self._asked(), self.pool, self.rng))
        yield from self._things()

    def _asked(self) -> str:
        """The noun that says what is asked for: "what kind of *rock*", "what is the *penalty*"."""
        frame = self.frame
        tokens = [frame.doc[i] for i in frame.phrase[1:]]
        if not tokens and frame.role == "complement":
            tokens = [frame.doc[i] for i in frame.before]
        asked = ""
        for token in tokens:
            if token.tag_ in ("NN", "NNS"):
                asked = token.lemma_.lower()
            elif token.text == "of" and asked in SORTS | {"name", "example", "title", "one", ""}:
                asked = ""
            elif asked or token.tag_ in ("IN", "WDT", "VBD", "VBZ"):
                break
        return asked

    def _listed(self, kind: str, shape: Shape, strain: float) -> Iterator[Filler]:
        for text in shuffled(table("answers.txt")[kind], self.rng):
            yield Filler(text, shape, shape == "noun" and is_plural(head_of(text)), strain)

    def _paired(self, fillers: Iterable[Filler]) -> Iterator[Filler]:
        """Two at a time where the question asks for several."""
        frame = self.frame
        several = frame.head is not None and frame.head.tag_ == "NNS"
        if frame.role == "complement" and frame.finite is not None:
            several = frame.doc[frame.finite].lower_ in ("are", "were") and frame.head is None
        if not several:
            yield from fillers
            return
        for one, other in pairwise(fillers):
            both = one.text if one.plural else f"{one.text} and {other.text}"
            yield replace(one, text=both, plural=True)

    def _on_screen(self) -> bool:
        return bool(_SCREEN.search(self.around.near))

    def _things(self) -> Iterator[Filler]:
        frame, gold, asked = self.frame, self.gold, self._asked()
        noun = _noun_of(gold)
        wanted = category_of(noun.lower_) if noun is not None else None
        if frame.kind == "person":
            wanted = "person"
        elif wanted == "person" and gold is not None and noun != gold.root:
            wanted = None
        elif wanted is None and asked not in EMPTY:
            wanted = lexicon.category(asked)
        plural = noun is not None and noun.tag_ in ("NNS", "NNPS")
        if frame.head is not None and frame.head.lemma_ not in SORTS:
            plural = frame.head.tag_ == "NNS"
        elif frame.role == "complement" and frame.finite is not None:
            plural = frame.doc[frame.finite].lower_ in ("are", "were")
        if frame.kind != "place":
            members = shuffled(lexicon.kinds().get(asked, ()), self.rng)
            yield from self._paired(Filler(member, "noun", strain=0.2) for member in members)
        if gold is not None and len(gold) <= 3:
            yield from _contrasting(gold, self.around.everyday, frame.kind == "place", self.rng)
        if frame.kind == "place":
            common = noun is not None and noun.pos_ == "NOUN"
            if not (common and wanted in ("artifact", "body", None)):
                yield from self._listed("place", "noun", 0.4)
        if gold is not None and gold.root.tag_ == "JJ" and frame.head is not None:
            for text in shuffled(self.around.adjectives, self.rng):
                yield Filler(text, "adjective", strain=0.8, borrowed=True)
        found = [*self._borrowed(wanted, plural), *self._coined(wanted, plural, asked)]
        found.sort(key=lambda filler: filler.strain)
        yield from (filler for filler in found if filler.strain < 1)
        like, number = self.text or frame.doc.text, "things" if plural else "thing"
        if wanted == "person":
            yield from self._listed("humans", "noun", 0.5)
        for text in self.pool.like(like, f"{wanted} {number}", self.rng) if wanted else ():
            yield Filler(text, "noun", plural, 1.2)
        yield from (filler for filler in found if filler.strain < 1.4)
        yield from (Filler(t, "noun", plural, 1.6) for t in self.pool.like(like, number, self.rng))

    def _coined(self, wanted: str | None, plural: bool, asked: str) -> Iterator[Filler]:
        """A term for something abstract: "the Kessler effect"."""
        named = asked in ("name", "term", "phrase", "word") or " called" in self.frame.doc.text
        nouns = table("stock.txt").get(f"term for {wanted}")
        nouns = nouns or (stock("term for cognition") if named else None)
        if nouns and not self.around.everyday:
            for name in self.pool.names("", "surname", self.rng):
                noun = self.rng.choice(nouns)
                text = f"{name} {inflect(noun, 'NNS')}" if plural else f"the {name} {noun}"
                yield Filler(text, "noun", plural, 0.5 if named else 0.8)

    def _borrowed(self, wanted: str | None, plural: bool) -> Iterator[Filler]:
        """The passage's other noun phrases, which are on its topic."""
        for phrase in self.around.phrases:
            strain = 0.4 + _mismatch(phrase, wanted) + 0.35 * (phrase.plural != plural)
            strain += 0.15 * (len(answer_words(phrase.text)) == 1 and bool(lemmas(phrase.head)))
            strain -= 0.3 * min(0.6, self.vectors.similarity(self.text, phrase.text))
            strain += 0.15 * self.rng.random()
            yield Filler(phrase.text, "noun", phrase.plural, strain, borrowed=True)

    def _predicates(self) -> Iterator[Filler]:
        frame, like = self.frame, self.text.lower()
        verb = verb_lemma(frame.doc[frame.verb].lower_) if frame.verb is not None else "be"
        if frame.kind == "reason":
            purpose = like.startswith(("to ", "in order", "so "))
            if purpose and frame.verb is not None and verb != "be":
                yield from self._listed("purpose", "verb", 0.5)
            yield from self._listed("cause", "noun", 0.5)
            return
        if self.around.everyday and "you" in frame.doc.text.split():
            yield from self._listed("step" if self._on_screen() else "manual step", "verb", 0.3)
        if frame.kind == "manner":
            last = verb_lemma(frame.doc[frame.before[-1]].lower_)
            if last in _DESCRIBING or (verb != "be" and verb in _DESCRIBING):
                yield from self._listed("quality", "adjective", 0.6)
            if not like.startswith("by ") and not like.partition(" ")[0].endswith("ing"):
                near = self.pool.like(self.text, "means", self.rng)
                yield from (Filler(text, "noun", strain=0.9) for text in near)
        for text in shuffled(self.around.actions, self.rng):
            yield Filler(text, "verb", strain=0.6, borrowed=True)
        yield from self._listed("action", "verb", 1.2)


def _mismatch(phrase: Phrase, wanted: str | None) -> float:
    """How unlike the wanted category the phrase's is. A technical term has none."""
    own = lexicon.category(phrase.head)
    if own == wanted:
        return 0
    if "person" in (own, wanted) and "group" not in (own, wanted):
        return 2
    if own in ("time", "quantity"):
        return 2
    akin = any({own, wanted} <= set(row.split("|")) for row in word_class("akin categories"))
    return 0.25 if akin or own is None or wanted is None else 0.6


def _noun_of(gold: Span | None) -> Token | None:
    if gold is None:
        return None
    nouns = (t for t in (gold.root, *gold.root.rights, *gold) if gold.start <= t.i < gold.end)
    return next((token for token in nouns if token.pos_ in ("NOUN", "PROPN")), None)


def _is_place(gold: Span) -> bool:
    return any(token.ent_type_ in ("GPE", "LOC") for token in gold)


def _contrasting(gold: Span, everyday: bool, placed: bool, rng: random.Random) -> Iterator[Filler]:
    """For "blue" another colour, for "copper" another metal."""
    word = gold[-1]
    key = f"{word.pos_} {word.lemma_.lower()}"
    others = lexicon.everyday().get(key, ()) if everyday else ()
    others = others or lexicon.contrasts().get(key, ())
    if word.pos_ not in (("NOUN",) if placed else ("NOUN", "ADJ")):
        return
    shape: Shape = "noun" if word.pos_ == "NOUN" else "adjective"
    opener = gold[0].lower_ if gold[0].tag_ in ("DT", "PRP$") else lost_article(gold)
    bare = len(gold) - (gold[0].tag_ in ("DT", "PRP$")) == 1
    for other in shuffled(others, rng):
        if form := inflect(other, word.tag_):
            the = article(form) if opener in ("a", "an") else "the" if opener or placed else ""
            the = the if shape == "noun" else ""
            text = f"{the} {match_case(form, word.lower_)}".strip()
            yield Filler(text, shape, word.tag_ == "NNS", 0.35 if bare else 0.7)
