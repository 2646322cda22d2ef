"""Changing a question or a sentence into a near one, about something else.

A distractor is valid only if its change makes it speak of another thing. A new name for the
subject does that alone; a new adjective in a side remark does not. So each possible change has a
weight, and changes are taken until the weights reach `DECISIVE`.

Each also has a strain: how likely its source is to give nonsense. Another name nearly always reads
well, and a sister term from WordNet seldom does. The least strained go first.
"""

import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from spacy.tokens import Span, Token

from advqa.adversaries.distractors.renaming import Texts, coined, rename
from advqa.adversaries.distractors.surroundings import (
    EMPTY,
    Surroundings,
    answer_words,
    is_technical,
    mentions,
)
from advqa.adversaries.language import lexicon
from advqa.adversaries.language.grammar import WH, article, inflect, match_case, same_stem, words
from advqa.adversaries.language.numbers import another, is_number
from advqa.adversaries.language.tables import Table, shuffled, table, word_class
from advqa.adversaries.language.tokens import has_child, in_brackets, is_bound, text_at

DECISIVE, HALF = 1.0, 0.5
CHANCE = 0.3  # Changes whose strains differ by less take turns.
EXTREMES = words("first last best worst most least")
_ASIDES = words("besides unlike like including despite except aside apart according addition")
_ASIDE_PAIRS = ("other than", "along with", "such as")
_COUNTABLE = words("artifact animal plant communication event person possession")
_IDENTIFYING = words("of for between to")


@dataclass(frozen=True, slots=True)
class Change:
    texts: Texts
    weight: float
    strain: float


@dataclass(slots=True)
class Substitutes:
    """For one distractor. `written` holds, in lower case, what it and earlier ones have used."""

    around: Surroundings
    rng: random.Random
    antonyms: Table = field(default_factory=dict)
    written: str = ""

    def is_new(self, text: str) -> bool:
        seen = mentions(self.around.known, text) or mentions(self.written, text)
        return not seen and not self.around.gold_words & answer_words(text)

    def choose(self, options: Iterable[Change], at_least: int = 1) -> Change | None:
        """The least strained changes that are decisive together, as one."""
        useful = [change for change in options if change.weight and change.texts]
        useful.sort(key=lambda c: c.strain + 0.8 * (1 - c.weight) + CHANCE * self.rng.random())
        taken: list[Change] = []
        texts: Texts = {}
        for change in useful:
            repeated = any(text and text in texts.values() for text in change.texts.values())
            if texts.keys().isdisjoint(change.texts) and not repeated:
                texts |= change.texts
                taken.append(change)
                if sum(c.weight for c in taken) >= DECISIVE and len(taken) >= at_least:
                    return Change(texts, DECISIVE, sum(c.strain for c in taken))
        return None

    def name(self, name: Span, weight: float = DECISIVE) -> Change:
        return Change(rename(name, self.around, self.is_new, self.rng), weight, 0.1)

    def number(self, token: Token, shift: int | None = None) -> Texts:
        found = (another(token.text, self.rng, shift) for _ in range(8))
        return next(({token.i: text} for text in found if self.is_new(text)), {})

    def word(self, token: Token, weight: float) -> Iterator[Change]:
        """Another number, another thing of the kind, or a word that excludes this one."""
        if is_numeral(token):
            yield Change(self.number(token), weight, 0.2 if token.ent_type_ == "DATE" else 0.5)
            return
        yield from self._qualified(token, weight)
        if token.pos_ == "NOUN" and is_technical(token) and token.text in self.around.near:
            yield self.replaced(token, [coined(token.text, self.rng).lower()], weight, 0.6, "NN")
        for others, strain in self.opposites(token):
            tag = "JJ" if token.lower_ in EXTREMES else token.tag_
            if (change := self.replaced(token, others, weight, strain, tag)).texts:
                yield change
                return

    def replaced(
        self, token: Token, lemmas: Sequence[str], weight: float, strain: float, tag: str
    ) -> Change:
        """Wherever the word occurs, by one of the lemmas. It has no texts if none is new."""
        form = next(self.forms(token, shuffled(lemmas, self.rng), tag), None)
        again = (t for t in token.doc if t.lower_ == token.lower_ and t.pos_ == token.pos_)
        texts = {t.i: match_case(form, t.text) if t.i else form for t in again if form}
        # Two nouns in a row are often one term, of which neither half can change.
        joined = token.dep_ == "compound" or has_child(token, "compound")
        return Change(texts, weight, strain + 0.4 if joined else strain)

    def forms(self, token: Token, lemmas: Iterable[str], tag: str) -> Iterator[str]:
        """The lemmas that are new to the passage, inflected."""
        decent = (lemma for lemma in lemmas if lemma not in word_class("crude"))
        for form in filter(None, (inflect(lemma, tag) for lemma in decent)):
            if not same_stem(form, token.text) and (len(form) < 4 or self.is_new(form)):
                yield form

    def opposites(self, token: Token) -> Iterator[tuple[Sequence[str], float]]:
        """Lemmas that exclude a noun, an adjective or a particle, by source, with its strain."""
        pos, word = token.pos_.replace("PROPN", "NOUN"), token.lower_
        key, contrasts = f"{pos} {token.lemma_.lower()}", lexicon.contrasts()
        before = text_at(token.doc, token.i - 1).lower()
        if word in EXTREMES:
            if word in ("best", "worst", "least") or before in ("the", "'s", "his", "her", "its"):
                yield contrasts[f"ADJ {word}"], 0.3
            return
        if pos == "ADP" and before not in ("turn", "switch", "sign", "log", "opt"):
            return
        nominal = token.dep_ in ("dobj", "nsubj", "pobj")
        if pos == "VERB" or (pos == "ADJ" and (nominal or has_child(token, "prep", "xcomp"))):
            return
        if self.around.everyday:
            yield lexicon.everyday().get(key, ()), 0.3
        if key in contrasts and pos != "ADP":
            yield contrasts[key], 0.35 if pos == "ADJ" else 0.7
        elif pos == "NOUN" or token.dep_ in ("amod", "acomp"):
            yield table("wordnet/antonyms.txt").get(key, ()), 0.75 if pos == "ADJ" else 1
            yield self.antonyms.get(key, ()), 0.7

    def _qualified(self, token: Token, weight: float) -> Iterator[Change]:
        """ "the city", which only the passage identifies, becomes "a neighboring city"."""
        first, lemma, plural = token.left_edge, token.lemma_.lower(), token.tag_ == "NNS"
        if token.tag_ not in ("NN", "NNS") or first.lower_ not in ("the", "this", "these"):
            return
        described = any(t.tag_ not in ("NN", "HYPH") for t in token.doc[first.i + 1 : token.i])
        described |= has_child(token, "relcl", "acl", "appos")
        described |= any(t.text in _IDENTIFYING for t in token.rights)
        if described or first.head != token or lemma in word_class("unique thing"):
            return
        if listed := lexicon.qualifiers().get(lemma):
            word = self.rng.choice(listed)
            text, strain = word if plural else f"{article(word)} {word}", 0.4
        elif lexicon.category(lemma) in _COUNTABLE or (plural and is_technical(token)):
            text, strain = "other" if plural else self.rng.choice(("another", "a different")), 0.6
        else:
            return
        if self.is_new(f"{text.split()[-1]} {token.text}"):
            yield Change({first.i: text}, weight, strain)


def is_numeral(token: Token) -> bool:
    return is_number(token.text) and token.lower_ not in ("first", "second", "may")


def is_free(token: Token) -> bool:
    """Whether a word has content, and can change without breaking a set phrase."""
    return token.lemma_.lower() not in EMPTY and (token.text[0].isdigit() or not is_bound(token))


def weight_of(phrase: Span) -> float:
    """How surely a change to these words of a question changes what the question is about."""
    doc, token = phrase.doc, phrase.root
    if in_brackets(token) or _in_aside(phrase[0]):
        return 0
    if token.pos_ == "NOUN" and text_at(doc, token.i + 1).istitle():
        return 0  # The name in "the book Emma" says which thing is meant.
    chain = [token, *token.ancestors]
    # "What happens if ...?" is about nothing but its condition.
    happens = chain[-1].lemma_ in ("happen", "occur", "do")
    loose = ("appos", "conj") if happens else ("appos", "advcl", "conj")
    if has_child(token, "conj") or any(t.dep_ in loose for t in chain[:3]):
        return HALF  # Of a list, or of a side remark, the rest still fits the question.
    if modified_noun(token).pos_ == "PROPN" and token.pos_ != "PROPN":
        return HALF  # "the young Mozart" is still Mozart.
    return DECISIVE


def modified_noun(token: Token) -> Token:
    """The noun at the head of the word's phrase."""
    chain = (token, *token.ancestors)
    return next(t for t in chain if t.dep_ not in ("compound", "amod", "nummod", "nmod"))


def _in_aside(token: Token) -> bool:
    """A remark that opens the question runs up to the wh-word, any other up to a comma."""
    before = token.doc[: token.i]
    opens = not any(t.lower_ in WH for t in before)
    for earlier in reversed(list(before)):
        pair = token.doc[earlier.i : earlier.i + 2].text.lower()
        if earlier.lower_ in _ASIDES or pair in _ASIDE_PAIRS:
            return True
        ends = earlier.text == "," or earlier.lower_ in WH or earlier.pos_ in ("VERB", "AUX")
        if ends and not opens:
            break
    return False
