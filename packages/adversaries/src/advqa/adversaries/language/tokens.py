"""What several adversaries ask of a word in a parsed sentence."""

from spacy.tokens import Doc, Span, Token

from advqa.adversaries.language.tables import table
from advqa.core import Answer


def answer_tokens(sentence: Doc, offset: int, answer: Answer) -> Span | None:
    """The answer's tokens in a sentence that starts at `offset` in the passage."""
    start, end = max(0, answer.start - offset), min(answer.end - offset, len(sentence.text))
    return sentence.char_span(start, end, alignment_mode="expand") or None


def text_at(doc: Doc, index: int) -> str:
    """The text of a token, which is empty past the end."""
    return doc[index : index + 1].text


def has_child(token: Token, *relations: str) -> bool:
    return any(child.dep_ in relations for child in token.children)


def in_brackets(token: Token) -> bool:
    before = token.doc[: token.i].text
    return before.count("(") > before.count(")")


def in_quotation(token: Token) -> bool:
    before = token.doc[: token.i].text
    return bool(before.count('"') % 2) or before.count("“") > before.count("”")


def in_set_phrase(token: Token) -> bool:
    """Whether it is half of a pair such as "of course", which a change would break."""
    pairs = (token.doc[at : at + 2].text.lower() for at in (max(0, token.i - 1), token.i))
    return any(pair in table("answers.txt")["set phrase"] for pair in pairs)
