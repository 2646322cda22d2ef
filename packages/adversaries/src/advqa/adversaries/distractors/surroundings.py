"""What the passage lends to a distractor, so that it reads as if it belonged there."""

import re
from dataclasses import dataclass
from functools import cached_property

from spacy.tokens import Doc, Span, Token

from advqa.adversaries.language import lexicon
from advqa.adversaries.language.grammar import article, lemmas, words
from advqa.adversaries.language.markup import layout, without_signs
from advqa.adversaries.language.parsing import Parser
from advqa.adversaries.language.passages import MAX_PARSED_CHARS, running_text
from advqa.adversaries.language.tables import word_class
from advqa.core import Example

SENTENCES = 4  # Parsed around the answer's, and only where a name or a number will not do.
EMPTY = word_class("empty word")
_VAGUE = EMPTY | word_class("vague word")
_LIGHT_VERBS = words("be have do make take give get include say mean become call see consider")
_PERSONAL = re.compile(r"\b(?:[Yy]our?|[Mm]y|I (?:have|had|am|was|use|bought))\b")
_ASKS_FOR_HELP = re.compile(r"\b(?:do|can|should|must) I\b|^How to\b")
_MODIFIERS = ("JJ", "NN", "NNS", "VBN", "VBG", "HYPH")


@dataclass(frozen=True, slots=True)
class Phrase:
    """A noun phrase that can stand in another sentence. `head` is the lemma of its noun."""

    text: str
    head: str
    plural: bool


class Surroundings:
    """`everyday` text says "you" or "I", as a help page, a manual or a review does."""

    def __init__(self, example: Example, parser: Parser) -> None:
        self._example, self._parse = example, parser
        self.text = example.context
        self.marked = layout(example.context, example.passages).marked
        at = example.answers[0].start if example.answers else 0
        self.near = example.context[max(0, at - 1500) : at + 1500]
        self.everyday = bool(_ASKS_FOR_HELP.search(example.question) or _PERSONAL.search(self.near))

    @cached_property
    def year(self) -> str | None:
        found = re.search(r"\b(?:1\d|20)\d\d\b", self.near)
        return found[0] if found else None

    @cached_property
    def phrases(self) -> list[Phrase]:
        chunks = (chunk for doc in self._docs for chunk in doc.noun_chunks)
        return list(dict.fromkeys(filter(None, map(_phrase, chunks))))

    @cached_property
    def adjectives(self) -> list[str]:
        """Those that sort things, such as "coastal"."""
        tokens = (token for doc in self._docs for token in doc)
        return list(dict.fromkeys(t.text for t in tokens if t.is_lower and classifies(t)))

    @cached_property
    def actions(self) -> list[str]:
        """Verbs in their base form, each with its object."""
        found = []
        for chunk in (c for doc in self._docs for c in doc.noun_chunks if c.root.dep_ == "dobj"):
            verb = chunk.root.head
            plain = verb.i == chunk.start - 1 and verb.is_lower and verb.lemma_ not in _LIGHT_VERBS
            needs_more = any(t.dep_ in ("xcomp", "ccomp", "prt", "oprd") for t in verb.rights)
            if plain and not needs_more and (phrase := _phrase(chunk)):
                found.append(f"{verb.lemma_} {phrase.text}")
        return found

    def nouns_like(self, noun: Token) -> list[str]:
        """Its nouns of that number and natural kind; for a technical term, its other terms."""
        category = lexicon.category(noun.lemma_)
        tokens = (t for doc in self._docs for t in doc if t.tag_ == noun.tag_ and t.is_lower)
        alike = (
            token.text
            for token in tokens
            if token.lemma_ not in _VAGUE
            and lexicon.category(token.lemma_) == category
            and (category in word_class("natural category") or is_technical(token))
        )
        return list(dict.fromkeys(alike))

    @cached_property
    def _docs(self) -> list[Doc]:
        """Never the answer's own sentence, which may say the answer twice."""
        example = self._example
        golds = [*(answer.span for answer in example.answers), *example.inserted]
        at = golds[0].start if golds else 0
        spans = (span for spans in running_text(example, golds).values() for span in spans)
        others = [
            span
            for span in spans
            if span.end - span.start <= MAX_PARSED_CHARS and not any(map(span.overlaps, golds))
        ]
        others.sort(key=lambda span: abs(span.start + span.end - 2 * at))
        texts = [example.context[span.start : span.end] for span in others[:SENTENCES]]
        texts = [" ".join((without_signs(t) if self.marked else t).split()) for t in texts]
        self._parse.prepare(texts)
        return [self._parse(text) for text in texts]


def classifies(token: Token) -> bool:
    sorts = token.text.endswith(("al", "ic", "ar", "ary", "ive")) and token.lower_ not in _VAGUE
    return sorts and token.dep_ == "amod"


def is_technical(token: Token) -> bool:
    """A long word that neither dictionary knows."""
    known = lemmas(token.lower_) or lexicon.category(token.lemma_)
    return token.is_alpha and token.is_lower and len(token) > 5 and not known


def _phrase(chunk: Span) -> Phrase | None:
    root, doc = chunk.root, chunk.doc
    if root.tag_ not in ("NN", "NNS") or root.lemma_.lower() in _VAGUE or root.i != chunk.end - 1:
        return None
    start = root.i
    while start > chunk.start and _describes(doc[start - 1]) and root.i - start < 3:
        start -= 1
    if doc[start].text == "-" or (start and doc[start - 1].text in ("-", "/")):
        return None
    if doc[root.i + 1 : root.i + 2].text in ("-", "/") or len(root) < 3:
        return None
    text = doc[start : root.i + 1].text
    text = text.lower() if start == 0 and text[1:].islower() else text
    if not re.fullmatch(r"[a-z -]+", text):
        return None
    if of := next((t for t in root.rights if t.text == "of" and t.i == root.i + 1), None):
        whole = doc[of.i : of.right_edge.i + 1]
        plain = all(t.tag_ in (*_MODIFIERS, "NNP") or t.text == "the" for t in whole[1:])
        if len(whole) > 4 or not plain:
            return None
        text += f" {whole.text}"
    opener, plural = chunk[0], root.tag_ == "NNS"
    if opener.lower_ in ("a", "an") and not plural:
        text = f"{article(text.split()[0])} {text}"
    elif any(t.dep_ in ("det", "poss", "nummod") for t in root.lefts) and (of or not plural):
        text = f"the {text}"
    return Phrase(text, root.lemma_.lower(), plural)


def _describes(token: Token) -> bool:
    return token.tag_ in _MODIFIERS and token.lower_ not in _VAGUE
