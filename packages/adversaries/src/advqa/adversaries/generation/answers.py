"""What to ask for in a passage: names and numbers, but also things, reasons, ways and steps."""

import random
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import NamedTuple

from spacy.tokens import Doc, Token
from spacy.tokens import Span as Tokens

from advqa.adversaries.language.passages import running_text
from advqa.core import Answer, Example, Span

MAX_WORDS = 14
MAX_SENTENCE_CHARS = 400
_RUN_ON = re.compile(r"(?<=[a-z)][.!?])(?=[A-Z])|(?<=[.!?]\n)")
_NAMES = {"PERSON", "ORG", "PRODUCT", "GPE", "LOC", "FAC", "EVENT", "LAW"}
_NUMBERS = {
    "DATE": "When",
    "TIME": "When",
    "MONEY": "How much",
    "PERCENT": "How much",
    "QUANTITY": "How",
    "CARDINAL": "How many",
}
_DURATION = re.compile(r"\b(second|minute|hour|day|week|month|year)s\b(?! ago)")
_REASON = {"because", "since", "so", "to"}
_CONDITION = {"when", "if", "after", "before", "until", "once", "whenever", "while", "unless"}
_ROLES = {"dobj", "pobj", "attr", "nsubj", "nsubjpass"}
_VAGUE = {"thing", "one", "lot", "bit", "time", "way", "product", "item", "other", "kind", "fact"}


class Target(NamedTuple):
    """An answer, the words that a question for it begins with, and the text to ask about."""

    answer: Answer
    kind: str
    opening: str
    excerpt: str


def prose(text: str) -> list[Span]:
    """The sentences outside headings and code. People often leave out the blank after a stop."""
    found = []
    for block in running_text(Example("passage", "", text)).values():
        for span in block:
            cuts = [cut.start() for cut in _RUN_ON.finditer(text, span.start, span.end)]
            found += [Span(*pair) for pair in pairwise([span.start, *cuts, span.end])]
    return [span for span in found if 0 < span.end - span.start <= MAX_SENTENCE_CHARS]


def pick_targets(parsed: Mapping[int, Doc], most: int, rng: random.Random) -> list[Target]:
    """Answers that do not overlap, spread over the kinds and over the sentences.

    Args:
        parsed: A passage's sentences, by where they start.
    """
    candidates, before = [], ""
    for start, doc in parsed.items():
        # Any more text draws the writer away from the answer.
        leans = doc[0].pos_ == "PRON" and doc[0].lower_ in ("it", "they", "this", "these")
        text = f"{before} {doc.text}" if leans else doc.text
        excerpt, before = " ".join(text.split()), doc.text
        for phrase, kind, opening in _phrases(doc):
            if _worth_asking(words := _trimmed(phrase)):
                answer = Answer(words.text, start + words.start_char)
                candidates.append((start, Target(answer, kind, opening, excerpt)))
    rng.shuffle(candidates)
    picked: list[Target] = []
    used = Counter[str | int]()
    while candidates and len(picked) < most:
        start, target = min(candidates, key=lambda pair: used[pair[0]] + used[pair[1].kind])
        picked.append(target)
        used.update([start, target.kind])
        candidates = [pair for pair in candidates if _apart(pair[1].answer, target.answer)]
    return picked


def tells(word: Token) -> bool:
    """Whether a word has content."""
    if word.like_num:
        return word.lower_ != "one"
    return not (word.is_stop or word.is_punct or word.is_space or word.is_currency)


def _apart(one: Answer, other: Answer) -> bool:
    return not one.span.overlaps(other.span) and one.text.lower() != other.text.lower()


def _phrases(doc: Doc) -> Iterator[tuple[Tokens, str, str]]:
    """Each with its kind and the opening of its question, which is empty where any will do."""
    for entity in doc.ents:
        left, right = doc[max(0, entity.start - 1)], doc[min(entity.end, len(doc) - 1)]
        if entity.root.dep_ in ("compound", "amod") or "-" in (left.text, right.text):
            continue
        if entity.label_ in _NAMES and not left.like_num:
            yield entity, "name", ""
        elif entity.label_ in _NUMBERS:
            opening = "How" if _DURATION.search(entity.text) else _NUMBERS[entity.label_]
            yield doc[left.i if left.is_currency else entity.start : entity.end], "number", opening
    for word in doc:
        below = {child.dep_ for child in word.children}
        if _marks(word) & _REASON or (word.dep_, word.lower_) == ("prep", "because"):
            yield _subtree(word), "reason", "Why"
        elif _marks(word) & _CONDITION:
            yield _subtree(word), "condition", "When"
        elif word.lower_ == "by" and "pcomp" in below:
            yield _subtree(word), "way", "How"
        elif word.dep_ == "acomp" and not (below & {"xcomp", "ccomp"} or _denied(word)):
            yield _subtree(word), "quality", ""
        elif word.pos_ in ("NOUN", "PROPN") and word.dep_ in _ROLES:
            vague = word.lemma_.lower() in _VAGUE or word.head.lower_ == "of"
            if not (word.ent_type_ or vague or _denied(word)):
                yield _subtree(word), "thing", ""
        elif word.pos_ == "VERB" and any(_marks(child) & _CONDITION for child in word.lefts):
            yield _consequence(word), "step", "What"


def _denied(word: Token) -> bool:
    """Writers leave out the "not", and ask "What do I use?" of "I do not use liners"."""
    return any(child.dep_ == "neg" for child in word.head.children)


def _marks(word: Token) -> set[str]:
    """The words that tie an adverbial clause to its sentence."""
    ties = (child for child in word.lefts if child.dep_ in ("mark", "advmod", "aux"))
    return {tie.lower_ for tie in ties} if word.dep_ == "advcl" else set()


def _subtree(word: Token) -> Tokens:
    """Without the clauses that hang on its end."""
    asides = [
        below.left_edge.i
        for below in word.subtree
        if below.i > word.i
        if below.dep_ in ("advcl", "parataxis", "appos")
        or (below.dep_, below.head) == ("relcl", word)
    ]
    return word.doc[word.left_edge.i : min([word.right_edge.i + 1, *asides])]


def _consequence(verb: Token) -> Tokens:
    """The main clause after its condition, less a pronoun that it starts with."""
    start = max(child.right_edge.i + 1 for child in verb.lefts if child.dep_ == "advcl")
    plain = all(word.pos_ in ("PRON", "AUX", "PUNCT") for word in verb.doc[start : verb.i])
    return verb.doc[verb.i if plain else start : _subtree(verb).end]


def _trimmed(phrase: Tokens) -> Tokens:
    firm = [
        word.i
        for word in phrase
        if word.text == "%" or not (word.is_punct or word.is_space or word.dep_ in ("cc", "neg"))
    ]
    return phrase.doc[firm[0] : firm[-1] + 1] if firm else phrase[:0]


def _worth_asking(words: Tokens) -> bool:
    """It says something, and so does the rest of its sentence."""
    whole = words.text.count("(") == words.text.count(")") and "\n" not in words.text
    inside, around = sum(map(tells, words)), sum(map(tells, words.doc))
    return whole and len(words) <= MAX_WORDS and 0 < inside <= around - 2
