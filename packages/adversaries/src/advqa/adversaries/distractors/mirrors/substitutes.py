"""Other names, words and answers that fit the place of those in a sentence."""

import random
import re
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from spacy.tokens import Span, Token

from advqa.adversaries.distractors.pool import Pool, shuffled
from advqa.adversaries.distractors.renaming import Texts, proper_names, rename
from advqa.adversaries.distractors.surroundings import EMPTY, Surroundings, is_technical
from advqa.adversaries.language import lexicon
from advqa.adversaries.language.grammar import (
    article,
    inflect,
    lemmas,
    match_case,
    same_stem,
    words,
)
from advqa.adversaries.language.numbers import another, is_number
from advqa.adversaries.language.tables import Table, stock, table, word_class
from advqa.adversaries.language.tokens import has_child, in_set_phrase
from advqa.adversaries.language.vectors import Vectors

MAX_NEW_WORDS = 2  # In an answer. Each fits only by luck, and more would make nonsense of it.
MIN_SIMILARITY = 0.42
MAX_SURPRISE = 5.0  # In nats, beyond that of the word which is replaced.
BEFORE, AFTER = 12, 3  # The tokens around a word that the language model reads.
LIKENESS = 15.0  # The nats that a similarity of 1 is worth.
NEAREST = 24
TRIES = 8
_ADDRESS = re.compile(r"[A-Za-z][@_][A-Za-z]|^[/~.]+[A-Za-z]|^--[a-z]|[a-z]/[a-z]+/")
_OWN_PART = re.compile(r"[A-Za-z]+(?=@)|[A-Za-z]+(?=(?:\.\w+)?\W*$)")
_CONTENT = ("NOUN", "PROPN", "ADJ", "VERB", "NUM", "ADV")
_UNIQUE = words("first last only same other main next original whole entire")
# In a statement: a help page has "How do I…" in its headings.
_FIRST_PERSON = re.compile(r"\b(?:I|[Mm]y)\b[^.!?\n]*(?:[.!]|\Z)")
_OTHER = {"NN": ("another", "a different"), "NNS": ("other",)}


def vocabulary(answers: Iterable[str]) -> Table:
    """By part of speech, the lemmas of our tables and of the data's answers, which know its field.

    A word of the answers counts only where the dictionary leaves no doubt of its part of speech.
    """
    found = defaultdict(set)
    for key in lexicon.contrasts():
        found[key.split()[0]].add(key.split()[-1])
    found["NOUN"] |= set(table("wordnet/sisters.txt"))
    for word in {word for answer in answers for word in re.findall(r"\b[a-z]{4,}\b", answer)}:
        if len(known := lemmas(word)) == 1:
            ((pos, (lemma, *_)),) = known.items()
            found[pos].add(lemma)
    return {pos: tuple(sorted(members - EMPTY)) for pos, members in found.items()}


@dataclass(frozen=True, slots=True)
class Sources:
    """`scores` is the language model's, and `vocabulary` what `vocabulary()` gives."""

    pool: Pool
    vectors: Vectors
    scores: Callable[[str, Sequence[str]], list[float]]
    vocabulary: Table


class Substitutes:
    """For one copy. `is_new` tells what the passage lacks."""

    def __init__(
        self,
        sources: Sources,
        around: Surroundings,
        is_new: Callable[[str], bool],
        rng: random.Random,
    ) -> None:
        self._sources, self._around, self._is_new, self._rng = sources, around, is_new, rng
        self.everyday = around.everyday or around.marked
        self.help_page = self.everyday and not _FIRST_PERSON.search(around.near)
        self._used: set[str] = set()

    def names(self, span: Span, outside: Container[int] = ()) -> list[Span]:
        kept = {token.i for token in span if token.i not in outside}
        first = span.doc[0]
        # A command opens with a capital too: "Scan the code".
        if "VERB" in lemmas(first.lower_) and span.doc[1:2].text in ("the", "your", "a", "an"):
            kept.discard(0)
        return proper_names(span.doc, kept, self._around.text)

    def name(self, name: Span) -> Texts:
        """Two names never get the same new one."""

        def is_new(text: str) -> bool:
            return text not in self._used and self._is_new(text)

        texts = rename(name, self._sources.pool, self._around, is_new, self._rng)
        self._used.update(word for text in texts.values() for word in text.split())
        return texts

    def opposite(self, token: Token) -> str | None:
        """A number or a word that excludes this one, and is of the same field."""
        if is_number(token.text) and token.lower_ not in ("first", "may", "second"):
            return self._fresh(another(token.text, self._rng) for _ in range(TRIES))
        if not _is_free(token):
            return None
        lemma = token.lemma_.lower()
        if self.help_page and (others := lexicon.everyday().get(f"{token.pos_} {lemma}", ())):
            return next(self._forms(token, shuffled(others, self._rng)), None)
        others = lexicon.contrasts().get(f"{token.pos_} {lemma}", ())
        if token.pos_ == "NOUN":
            others = self._related(lemma, others, MIN_SIMILARITY + 0.08)
        elif token.pos_ == "ADJ":
            others = others or table("wordnet/antonyms.txt").get(f"ADJ {lemma}", ())
        return self._most_fluent(token, others)

    def determiner(self, noun: Token) -> Texts:
        """ "Another lid" for "the lid", where a list or the language model allows it."""
        first = noun.left_edge
        phrase = noun.doc[first.i : noun.i + 1]
        unique = any(t.tag_ in ("JJS", "RBS", "CD", "POS") or t.lower_ in _UNIQUE for t in phrase)
        if first.lower_ not in ("the", "this", "these") or first.head != noun or unique:
            return {}
        if listed := lexicon.qualifiers().get(noun.lemma_.lower()):
            word = self._rng.choice(listed)
            text = word if noun.tag_ == "NNS" else f"{article(word)} {word}"
            return {first.i: match_case(text, first.text)}
        options = _OTHER.get(noun.tag_, ())
        left = noun.doc[max(0, first.i - BEFORE) : first.i].text
        rest = noun.doc[first.i + 1 : noun.i + 1 + AFTER].text
        own, *scores = self._sources.scores(
            left, [f" {text} {rest}" for text in (first.lower_, *options)]
        )
        fitting = [t for t, s in zip(options, scores, strict=True) if s >= own - MAX_SURPRISE]
        return {first.i: match_case(self._rng.choice(fitting), first.text)} if fitting else {}

    def answer(self, gold: Span, asked: Callable[[Token], bool]) -> Texts:
        """Its numbers and names change, and else a word or two, its head first.

        Words that were `asked` change last: they are no part of what the answer tells.
        """
        named = {token.i for name in self.names(gold) for token in name}
        numbers = [t for t in gold if is_number(t.text) and t.i not in named and t.lower_ != "may"]
        texts = self._numbers(numbers)
        for name in self.names(gold):
            unit = "$" in name.text or (name.start - 1 in texts and len(name.text) < 4)
            texts |= {} if unit else self.name(name)
        for token in (t for t in gold if t.i not in texts and _ADDRESS.search(t.text)):
            other = self._fresh(shuffled(stock("part of an address"), self._rng)) or "other"
            texts[token.i] = _OWN_PART.sub(other, token.text, 1)
        content = [token for token in gold if token.pos_ in _CONTENT and not token.is_stop]
        if texts and (gold.root.i in texts or 3 * len(texts) >= len(content)):
            return texts
        left = [t for t in content if t.i not in texts and t.i not in named]
        left.sort(key=lambda t: (asked(t), t.pos_ in ("VERB", "ADV"), t != gold.root))
        listed = [token for token in left if token.conjuncts and token.pos_ != "VERB"]
        wanted = len(listed) or (1 if texts or len(content) < 4 else MAX_NEW_WORDS)
        for token in dict.fromkeys([*listed, *left]):
            if texts and (wanted < 1 or token.pos_ in ("VERB", "ADV")):
                break
            new = self.opposite(token) or self._neighbour(token)
            if new and new not in texts.values():
                texts[token.i], wanted = new, wanted - 1
        for token in left if self.everyday and not texts else ():
            if new := self._everyday_word(token):
                return {token.i: new}
        return texts

    def _neighbour(self, token: Token) -> str | None:
        """A word of the same field. It may mean much the same, which in an answer does no harm."""
        if token.pos_ not in ("NOUN", "ADJ") or not _is_free(token):
            return None
        lemma, vectors = token.lemma_.lower(), self._sources.vectors
        if token.pos_ == "NOUN" and is_technical(token):
            terms = [noun for noun in self._around.nouns_like(token) if noun not in token.doc.text]
            return next(iter(shuffled(terms, self._rng)), None)
        near = vectors.nearest(lemma, self._sources.vocabulary.get(token.pos_, ()), NEAREST)
        if token.pos_ == "NOUN":
            near = [*table("wordnet/sisters.txt").get(lemma, ()), *near]
            near = [noun for noun in near if lexicon.category(noun) == lexicon.category(lemma)]
        return self._most_fluent(token, self._related(lemma, dict.fromkeys(near)))

    def _everyday_word(self, token: Token) -> str | None:
        """The last resort, where no technical sense is at stake: a thing nearby, or a quality."""
        if token.tag_ == "JJ" and _is_free(token):
            return self._most_fluent(token, shuffled(table("answers.txt")["quality"], self._rng))
        if token.pos_ != "NOUN" or not _is_free(token):
            return None
        heads = dict.fromkeys(phrase.head for phrase in self._around.phrases)
        return self._most_fluent(token, [h for h in heads if h not in token.doc.text], nearby=True)

    def _related(
        self, lemma: str, others: Iterable[str], least: float = MIN_SIMILARITY
    ) -> tuple[str, ...]:
        """A small table of vectors gives a rare word that of another, so 1 tells nothing."""
        return tuple(o for o in others if least <= self._sources.vectors.similarity(lemma, o) < 1)

    def _numbers(self, tokens: list[Token]) -> Texts:
        """The ends of a range keep their order, where a few draws can see to that."""
        texts: Texts = {}
        for _ in range(TRIES):
            shift = -self._rng.randint(3, 24)
            drawn = {
                token.i: self._fresh(another(token.text, self._rng, shift) for _ in range(TRIES))
                for token in tokens
            }
            texts = {index: text for index, text in drawn.items() if text}
            if len(texts) == len(tokens) and _rises(texts.values()) == _rises(map(str, tokens)):
                break
        return texts

    def _forms(self, token: Token, others: Iterable[str], nearby: bool = False) -> Iterator[str]:
        decent = (other for other in others if other not in word_class("crude"))
        for form in filter(None, (inflect(other, token.tag_) for other in decent)):
            if not same_stem(form, token.text) and (nearby or self._is_new(form)):
                yield match_case(form, token.text)

    def _most_fluent(self, token: Token, others: Iterable[str], nearby: bool = False) -> str | None:
        """By the language model and the vectors, give or take a nat, so that variants differ."""
        if not (forms := list(self._forms(token, others, nearby))):
            return None
        doc = token.doc
        indefinite = token.i > 0 and token.nbor(-1).lower_ in ("a", "an")
        left = doc[max(0, token.i - BEFORE) : token.i - indefinite].text
        right = doc[token.i : token.i + 1 + AFTER].text[len(token) :]
        phrases = (f"{article(f)} {f}" if indefinite else f for f in (token.text, *forms))
        own, *scores = self._sources.scores(left, [f" {phrase}{right}" for phrase in phrases])
        fitting = {f: s for f, s in zip(forms, scores, strict=True) if s >= own - MAX_SURPRISE}
        for form in fitting:
            fitting[form] += (
                LIKENESS * self._sources.vectors.similarity(form, token.text) + self._rng.random()
            )
        return max(fitting, key=fitting.__getitem__, default=None)

    def _fresh(self, candidates: Iterable[str]) -> str | None:
        return next(filter(self._is_new, candidates), None)


def _is_free(token: Token) -> bool:
    """Whether another word can stand here: it is in no set phrase, and governs no small word."""
    hyphenated = "-" in token.doc[max(0, token.i - 1) : token.i + 2].text
    if not token.is_alpha or hyphenated or in_set_phrase(token):
        return False
    if token.i == 0 and token.tag_ == "NN" and token.dep_ != "nsubj":
        return False  # It may be a command: "Contact support".
    governs = has_child(token, "prt", "xcomp", "ccomp", "prep")
    return token.lemma_.lower() not in EMPTY and not (token.pos_ in ("VERB", "ADJ") and governs)


def _rises(texts: Iterable[str]) -> list[bool]:
    values = [int(digits) for text in texts for digits in re.findall(r"\d{1,15}", text)[:1]]
    return [first < second for first, second in pairwise(values)]
