"""What the passage lends to a distractor, and what the distractor must not repeat of it."""

import re
import string
from dataclasses import dataclass
from functools import cached_property

from spacy.tokens import Doc, Span, Token

from advqa.adversaries.language import lexicon
from advqa.adversaries.language.grammar import article, lemmas
from advqa.adversaries.language.markup import layout, without_signs
from advqa.adversaries.language.parsing import Parser
from advqa.adversaries.language.passages import MAX_PARSED_CHARS, near_answer, running_text
from advqa.adversaries.language.tables import word_class
from advqa.adversaries.language.tokens import has_child, is_joined, text_at
from advqa.core import Example

SENTENCES = 4  # Parsed around the answer's, and only where a name or a number will not do.
EMPTY = word_class("empty word")
VAGUE = EMPTY | word_class("vague word")
_PERSONAL = re.compile(r"\b(?:[Yy]our?|[Mm]y|I (?:have|had|am|was|use|bought))\b")
_ASKS_FOR_HELP = re.compile(r"\b(?:do|can|should|must) I\b|^How to\b")
_SOFTWARE = re.compile(r"(?i)\b(?:app|click|select|page|menu|settings|account|install|sign in)\b")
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
        self.known = f"{example.context} {example.question}".lower()
        self.golds = {*example.gold_texts, *(answer.text for answer in example.answers)}
        self.gold_words = set[str]().union(*map(answer_words, self.golds))
        self.marked = layout(example.context, example.passages).marked
        self.near = near_answer(example)
        self.everyday = bool(_ASKS_FOR_HELP.search(example.question) or _PERSONAL.search(self.near))
        self.software = bool(_SOFTWARE.search(self.near))

    @cached_property
    def phrases(self) -> list[Phrase]:
        chunks = (chunk for doc in self._docs for chunk in doc.noun_chunks)
        return list(dict.fromkeys(filter(None, map(_phrase, chunks))))

    def nouns_like(self, noun: Token, any_kind: bool = False) -> list[str]:
        """Its nouns of that number and natural kind; for a technical term, its other terms."""
        category = lexicon.category(noun.lemma_)
        tokens = (t for doc in self._docs for t in doc if t.tag_ == noun.tag_ and t.is_lower)
        natural = category in word_class("natural category")
        alike = (
            token.text
            for token in tokens
            if any_kind
            or (lexicon.category(token.lemma_) == category and (natural or is_technical(token)))
            if token.lemma_ not in VAGUE and token.text[:5] not in noun.doc.text.lower()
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


def answer_words(text: str) -> set[str]:
    """The tokens that SQuAD's F1 would compare."""
    bare = text.lower().translate(str.maketrans("", "", string.punctuation))
    return set(bare.split()) - {"a", "an", "the"}


def mentions(text: str, phrase: str) -> bool:
    """Whether lower-cased `text` holds `phrase` at the start of a word, or a number whole."""
    phrase = phrase.lower().removeprefix("the ")
    end = r"(?!\d)" if phrase[-1:].isdigit() else ""
    return phrase in text and bool(re.search(rf"(?<!\w){re.escape(phrase)}{end}", text))


def is_technical(token: Token) -> bool:
    """A long word that neither dictionary knows."""
    known = lemmas(token.lower_) or lexicon.category(token.lemma_)
    return token.is_alpha and token.is_lower and len(token) > 5 and not known


def _phrase(chunk: Span) -> Phrase | None:
    """A common noun with up to three words that describe it, and a short of-phrase."""
    root, doc = chunk.root, chunk.doc
    start, end = root.i, root.i + 1
    describing = {t.i for t in chunk if t.tag_ in _MODIFIERS and t.lower_ not in VAGUE}
    while start > root.i - 3 and start - 1 in describing:
        start -= 1
    if of := text_at(doc, end) == "of":
        end = doc[end].right_edge.i + 1
    plain = all(t.tag_ in (*_MODIFIERS, "NNP") or t.text == "the" for t in doc[root.i + 2 : end])
    text = doc[start:end].text
    text = text.lower() if start == 0 and text[1:].islower() else text
    common = root.tag_ in ("NN", "NNS") and root.lemma_.lower() not in VAGUE and len(root) > 2
    whole = root == chunk[-1] and not is_joined(doc[start:end]) and end - root.i <= 5
    if not (common and whole and plain and re.fullmatch(r"[a-z][a-z -]+(?: of .+)?", text)):
        return None
    plural = root.tag_ == "NNS"
    if chunk[0].lower_ in ("a", "an") and not plural:
        text = f"{article(text.split()[0])} {text}"
    elif has_child(root, "det", "poss", "nummod") and (of or not plural):
        text = f"the {text}"
    return Phrase(text, root.lemma_.lower(), plural)
