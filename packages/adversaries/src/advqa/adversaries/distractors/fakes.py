"""Fake answers of the gold answer's type and shape, from the sources that read best first."""

import random
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

from spacy.tokens import Span

from advqa.adversaries.distractors.fake_names import fake_names
from advqa.adversaries.distractors.renaming import names_like
from advqa.adversaries.distractors.statements import Filler, Shape
from advqa.adversaries.distractors.surroundings import EMPTY, Surroundings
from advqa.adversaries.language import lexicon
from advqa.adversaries.language.grammar import DETERMINERS, article, inflect, is_plural, words
from advqa.adversaries.language.numbers import another_measure, is_number
from advqa.adversaries.language.tables import shuffled, stock, table, word_class
from advqa.adversaries.language.vectors import Vectors
from advqa.adversaries.questions.analysis import SORTS
from advqa.adversaries.questions.frame import Frame

_DESCRIBING = words("look feel seem sound taste smell describe view see appear")
_NUMERIC = words("DATE TIME PERCENT MONEY QUANTITY CARDINAL ORDINAL")


@dataclass(frozen=True, slots=True)
class Faker:
    """For one question. `gold` is the answer in its sentence, and `text` as it was given."""

    frame: Frame
    gold: Span | None
    text: str
    around: Surroundings
    vectors: Vectors
    rng: random.Random

    def fakes(self) -> Iterator[Filler]:
        """Of the wh-phrase's type where there is no gold."""
        frame, gold, kind, everyday = self.frame, self.gold, self.frame.kind, self.around.everyday
        measured = gold is not None and kind != "person" and _is_measure(gold)
        if kind in ("action", "manner"):
            yield from self._predicates()
        elif kind == "reason":
            yield from self._listed("cause", "noun", 0.5)
        elif kind == "event":
            yield from self._listed("outcome" if everyday else "event", "noun", 0.7)
        elif kind in ("time", "count", "amount", "degree") or measured:
            yield from (Filler(text, "number", kind == "count") for text in self._numbers())
        else:
            located = any(token.ent_type_ in ("GPE", "LOC") for token in gold or ())
            if everyday and kind == "place" and not located:
                yield from self._listed("screen" if self.around.software else "spot", "noun", 0.3)
            label = f"NAME {self.text.partition(' ')[0].strip(',*')}"
            labels = shuffled(lexicon.everyday().get(label, ()) if everyday else (), self.rng)
            yield from self._paired(Filler(other, "name") for other in labels)
            yield from self._paired(fake_names(frame, gold, self.text, self._asked(), self.rng))
            yield from self._things()

    def _asked(self) -> str:
        """The noun that says what is asked for: "what kind of *rock*", "what is the *penalty*"."""
        frame, asked = self.frame, ""
        places = frame.phrase[1:] or (frame.before if frame.role == "complement" else ())
        for token in (frame.doc[i] for i in places):
            if token.tag_ in ("NN", "NNS"):
                asked = token.lemma_.lower()
            elif token.text == "of" and asked in SORTS | {"name", "example", "title", "one", ""}:
                asked = ""
            elif asked or token.tag_ in ("IN", "WDT", "VBD", "VBZ"):
                break
        return asked

    def _several(self) -> bool | None:
        """Whether the question asks for a plural, if it shows."""
        frame = self.frame
        if frame.head is not None and frame.head.lemma_ not in SORTS:
            return frame.head.tag_ == "NNS"
        if frame.role == "complement" and frame.finite is not None:
            return frame.doc[frame.finite].lower_ in ("are", "were")
        return None

    def _listed(self, kind: str, shape: Shape, strain: float) -> Iterator[Filler]:
        for text in shuffled(table("answers.txt")[kind], self.rng):
            plural = shape == "noun" and is_plural(text.partition(" of ")[0].split()[-1])
            yield Filler(text, shape, plural, strain)

    def _paired(self, fillers: Iterable[Filler]) -> Iterator[Filler]:
        """Two at a time where the question asks for several."""
        if not self._several():
            yield from fillers
            return
        for one, other in pairwise(fillers):
            both = one.text if one.plural else f"{one.text} and {other.text}"
            yield replace(one, text=both, plural=True)

    def _numbers(self) -> Iterator[str]:
        """Near the gold answer, or else near a year of the passage or a listed measure."""
        frame, text, patterns = self.frame, self.text, table("measures.txt")
        asked = [frame.doc[i].lemma_.lower() for i in frame.phrase]
        if "often" in asked:
            yield from shuffled(table("answers.txt")["frequency"], self.rng)
        usual = {"time": "year" if frame.past else "month", "count": "many", "thing": "many"}
        key = next((key for key in patterns if key in asked), usual.get(frame.kind, ""))
        years = re.findall(r"\b(?:1\d|20)\d\d\b", self.around.near) if key == "year" else []
        for pattern in (text, *years[:1], *patterns.get(key, ())):
            # "How many ships" supplies its own noun.
            with_unit = frame.kind != "count" or "illion" in pattern
            found = (another_measure(pattern, self.rng, with_unit) for _ in range(6))
            yield from filter(None, found)

    def _things(self) -> Iterator[Filler]:
        frame, gold, asked = self.frame, self.gold, self._asked()
        tokens = (gold.root, *gold) if gold is not None else ()
        noun = next((token for token in tokens if token.pos_ in ("NOUN", "PROPN")), None)
        wanted = lexicon.category(noun.lemma_) if noun is not None else None
        wanted = wanted or (None if asked in EMPTY else lexicon.category(asked))
        wanted = "person" if frame.kind == "person" else wanted
        if (plural := self._several()) is None:
            plural = noun is not None and noun.tag_ in ("NNS", "NNPS")
        members = shuffled(lexicon.kinds().get(asked, ()), self.rng)
        yield from self._paired(Filler(member, "noun", strain=0.2) for member in members)
        if frame.kind == "place":
            yield from self._listed("place", "noun", 0.4)
        elif gold is not None and len(gold) <= 3:
            yield from self._contrasting(gold)
        found = [*self._borrowed(wanted, plural), *self._coined(wanted, plural, asked)]
        if wanted == "person":
            found += self._listed("humans", "noun", 1.0)
        for filler in self._listed("things" if plural else "thing", "noun", 1.2):
            category = lexicon.category(filler.text.split()[-1].removesuffix("s"))
            found.append(replace(filler, strain=filler.strain + _mismatch(category, wanted)))
        yield from sorted(found, key=lambda filler: filler.strain)

    def _contrasting(self, gold: Span) -> Iterator[Filler]:
        """For "blue" another colour, for "copper" another metal."""
        word, determined = gold[-1], gold[0].tag_ in ("DT", "PRP$")
        key = f"{word.pos_} {word.lemma_.lower()}"
        others = lexicon.everyday().get(key, ()) if self.around.everyday else ()
        opener = gold[0].lower_ if determined else lost_article(gold)
        strain = 0.35 if len(gold) == 1 + determined else 0.7
        for other in shuffled(others or lexicon.contrasts().get(key, ()), self.rng):
            if (form := inflect(other, word.tag_)) and word.pos_ == "ADJ":
                yield Filler(form, "adjective", strain=strain)
            elif form and word.pos_ == "NOUN":
                the = article(form) if opener in ("a", "an") else "the" if opener else ""
                yield Filler(f"{the} {form}".strip(), "noun", word.tag_ == "NNS", strain)

    def _coined(self, wanted: str | None, plural: bool, asked: str) -> Iterator[Filler]:
        """A term for something abstract: "the Kessler effect"."""
        named = asked in ("name", "term", "phrase", "word") or " called" in self.frame.doc.text
        nouns = table("stock.txt").get(f"term for {wanted}")
        nouns = nouns or (stock("term for cognition") if named else None)
        if nouns and not self.around.everyday:
            for name in names_like("", "surname", self.rng):
                noun = self.rng.choice(nouns)
                text = f"{name} {inflect(noun, 'NNS')}" if plural else f"the {name} {noun}"
                yield Filler(text, "noun", plural, 0.5 if named else 0.8)

    def _borrowed(self, wanted: str | None, plural: bool) -> Iterator[Filler]:
        """The passage's other noun phrases, which are on its topic."""
        for phrase in self.around.phrases:
            strain = 0.4 + _mismatch(lexicon.category(phrase.head), wanted)
            strain += 0.35 if phrase.plural != plural else 0
            strain -= 0.3 * min(0.6, self.vectors.similarity(self.text, phrase.text))
            strain += 0.2 * self.rng.random()
            yield Filler(phrase.text, "noun", phrase.plural, strain, borrowed=True)

    def _predicates(self) -> Iterator[Filler]:
        frame = self.frame
        if self.around.everyday and "you" in frame.doc.text.split():
            yield from self._listed("step" if self.around.software else "manual step", "verb", 0.3)
        if frame.kind == "manner":
            if any(frame.doc[i].lemma_ in _DESCRIBING for i in frame.before):
                yield from self._listed("quality", "adjective", 0.6)
            yield from self._listed("means", "noun", 0.9)
        yield from self._listed("action", "verb", 0.9)


def lost_article(gold: Span) -> str:
    """The article that the answer has in its sentence, where the span leaves it out."""
    outside = (t for t in gold.root.lefts if t.i < gold.start and t.dep_ in ("det", "poss"))
    determiner = next(outside, None)
    if determiner is None or gold[0].lower_ in DETERMINERS:
        return ""
    return article(gold[0].text) if determiner.lower_ in ("a", "an") else "the"


def _is_measure(gold: Span) -> bool:
    titled = any(t.is_title and t.ent_type_ not in _NUMERIC for t in gold[1:])
    counted = any(is_number(t.text) for t in gold) and gold.root.ent_type_ in _NUMERIC
    counted = counted or bool(re.match(r"[-$£€]?\d[\d,.]*(?:%|\s|$)", gold.text))
    return counted and not titled and len(gold) < 7


def _mismatch(own: str | None, wanted: str | None) -> float:
    """How unlike the wanted category a phrase's own is. A technical term has none."""
    if own == wanted:
        return 0
    if own in ("time", "quantity") or ("person" in (own, wanted) and "group" not in (own, wanted)):
        return 2
    akin = any({own, wanted} <= set(row.split("|")) for row in word_class("akin categories"))
    return 0.25 if akin or own is None or wanted is None else 0.6
