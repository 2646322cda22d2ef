"""A question taken apart: its wh-phrase, and the plain clause around the gap that it left."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from spacy.tokens import Doc, Token

from advqa.adversaries.language.grammar import WH, article, capitalise, inflect, verb_lemma

Piece = int | str
"""A token of the question, by index, or new text."""
Role = Literal["subject", "object", "complement", "adjunct", "in place"]
Kind = Literal[
    "thing", "person", "time", "place", "reason", "manner", "count", "amount", "degree",
    "action", "event",
]  # fmt: skip

_UNCONTRACTED = {"ca": "can", "wo": "will", "n't": "not", "n’t": "not"}


@dataclass(slots=True)
class Frame:
    """ "In 1900, to which city did Ann move for work?" is, in its parts:

    lead "In 1900,", preposition "to", phrase "which city", before "Ann moved", after "for work".

    Attributes:
        wh: The index of the wh-word.
        head: The noun that says what is asked for.
        finite: The index of the auxiliary or verb that carries tense.
        verb: The index of the main verb, where the question is inverted and has one.
        subject: The subject's tokens, where the question is inverted.
        tenses: The Penn tag that a verb takes once do-support is gone.
        stranded: Whether `before` ends in a preposition that governs the gap.
    """

    doc: Doc
    wh: int
    phrase: range
    role: Role = "in place"
    kind: Kind = "thing"
    head: Token | None = None
    lead: list[int] = field(default_factory=list)
    preposition: list[int] = field(default_factory=list)
    before: list[int] = field(default_factory=list)
    after: list[int] = field(default_factory=list)
    finite: int | None = None
    verb: int | None = None
    subject: range = range(0)
    tenses: dict[int, str] = field(default_factory=dict)
    stranded: bool = False

    @property
    def past(self) -> bool:
        tensed = self.doc if self.finite is None else [self.doc[self.finite]]
        return any(t.tag_ in ("VBD", "VBN") or t.lower_ == "did" for t in tensed)

    @property
    def asks_how_to(self) -> bool:
        """ "How do I ...?", "Where can you ...?": the asker wants to do something."""
        asker = [self.doc[i].lower_ for i in self.subject] in (["i"], ["you"], ["we"])
        return asker and self.kind in ("manner", "place") and not self.past

    @property
    def end(self) -> int:
        """The index after the question's last word."""
        return last_word(self.doc)

    def write(
        self, pieces: Sequence[Piece], changes: Mapping[int, str] | None = None, mark: str = "."
    ) -> str:
        """The pieces as a sentence, with tense on the main verb and `changes` for tokens."""
        texts = dict(changes or {})
        for index, tag in self.tenses.items():
            word, blank, rest = texts.get(index, self.doc[index].lower_).partition(" ")
            is_base = self.doc[index].tag_ == "VB" or word in ("found", "lay", "saw", "fell")
            base = word if is_base else verb_lemma(word)
            texts[index] = ((word and inflect(base, tag)) or word) + blank + rest
        return write(self.doc, pieces, texts, mark)


def last_word(doc: Doc) -> int:
    end = len(doc)
    while end and not doc[end - 1].text.strip("?.!>/ \t\r\n"):
        end -= 1
    return end


def write(doc: Doc, pieces: Iterable[Piece], changes: Mapping[int, str], mark: str) -> str:
    """Neighbouring tokens keep their spacing; articles follow the words that were changed."""
    text, previous = "", None
    for piece in pieces:
        if isinstance(piece, str):
            word, joined = piece, piece.startswith((",", "'s"))
        else:
            word = changes.get(piece, _plain(doc[piece]))
            joined = previous == piece - 1 and not doc[piece - 1].whitespace_
            joined = (joined and word != "not") or word == ","
            if piece in changes and word and (old := re.search(r"\b([Aa])n? $", text + " ")):
                text = text[: old.start()] + article(word.split()[0])
        previous = piece
        if word:
            text += word if joined or not text else f" {word}"
    text = re.sub(r",(?: ?,)+", ",", " ".join(text.split())).strip(" ,")
    text = text.replace(" can not ", " cannot ")
    text = re.sub(r"(?i)\b(the|of|in|to) \1\b", r"\1", text)
    text = re.sub(r"\ba (?=([aeio][a-z]{3}))", lambda found: f"{article(found[1])} ", text)
    text = re.sub(r"\?(?=[\"”']$)", "", text)
    return capitalise(text if text.endswith(mark) else text + mark)


def _plain(token: Token) -> str:
    """A token as it is written wherever it may end up."""
    if token.lower_ in ("n't", "n’t") or (token.lower_ in _UNCONTRACTED and token.tag_ == "MD"):
        return _UNCONTRACTED[token.lower_]
    if token.lower_ in ("'s", "’s") and token.i == 1 and token.nbor(-1).lower_ in WH:
        return "is"
    if token.i == 0 and token.lower_ in WH:
        return token.lower_
    opens = token.i == 0 and token.is_title and token.text != "I"
    return token.lower_ if opens and not token.ent_type_ and token.pos_ != "PROPN" else token.text
