"""What several adversaries ask of a word in a parsed sentence."""

from collections.abc import Callable, Sequence

from spacy.tokens import Doc, Span, Token

from advqa.adversaries.language.grammar import article
from advqa.adversaries.language.tables import table
from advqa.core import Answer

Scores = Callable[[str, tuple[str, ...]], Sequence[float]]
"""A language model: the log-probability of each continuation of a text."""
BEFORE, AFTER = 12, 3  # The tokens around a phrase that the language model reads.


def answer_tokens(sentence: Doc, offset: int, answer: Answer) -> Span | None:
    """The answer's tokens in a sentence that starts at `offset` in the passage."""
    start, end = max(0, answer.start - offset), min(answer.end - offset, len(sentence.text))
    return sentence.char_span(start, end, alignment_mode="expand") or None


def text_at(doc: Doc, index: int) -> str:
    """The text of a token, which is empty past either end."""
    return doc[index].text if 0 <= index < len(doc) else ""


def has_child(token: Token, *relations: str) -> bool:
    return any(child.dep_ in relations for child in token.children)


def in_brackets(token: Token) -> bool:
    before = token.doc[: token.i].text
    return before.count("(") > before.count(")")


def in_quotation(token: Token) -> bool:
    before = token.doc[: token.i].text
    return bool(before.count('"') % 2) or before.count("“") > before.count("”")


def is_joined(phrase: Span) -> bool:
    """Whether a hyphen or a slash ties it to a word outside."""
    return any(text_at(phrase.doc, at) in ("-", "/") for at in (phrase.start - 1, phrase.end))


def is_bound(token: Token) -> bool:
    """Part of a hyphenated word or of a pair such as "of course", which a change would break."""
    doc, set_phrases = token.doc, table("answers.txt")["set phrase"]
    pairs = (doc[at : at + 2].text.lower() for at in (max(0, token.i - 1), token.i))
    return is_joined(doc[token.i : token.i + 1]) or any(pair in set_phrases for pair in pairs)


def fluent(phrase: Span, options: Sequence[str], scores: Scores, loss: float) -> dict[str, float]:
    """The options that are at most `loss` nats less likely in its place, with their scores."""
    if not options:
        return {}
    doc = phrase.doc
    indefinite = text_at(doc, phrase.start - 1).lower() in ("a", "an")
    left = doc[max(0, phrase.start - BEFORE) : phrase.start - indefinite].text
    right = doc[phrase.start : phrase.end + AFTER].text[len(phrase.text) :]
    texts = (f"{article(text)} {text}" if indefinite else text for text in (phrase.text, *options))
    own, *others = scores(left, tuple(f" {text}{right}" for text in texts))
    return {text: s for text, s in zip(options, others, strict=True) if s >= own - loss}
