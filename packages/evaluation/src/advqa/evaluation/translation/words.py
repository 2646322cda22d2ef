"""From a translator's subword tokens to words with character offsets."""

import html
import re
import unicodedata
from collections.abc import Sequence
from difflib import SequenceMatcher

import numpy as np
from numpy.typing import NDArray

from advqa.core import Span
from advqa.evaluation.matching import UNSPACED
from advqa.evaluation.translation.translator import Alignment

_MARKERS = re.compile(r"▁|</w>$|@@$")
_UNKNOWN = "\ufffd"


def split_words(text: str, offset: int = 0) -> list[Span]:
    """Runs of letters, digits and combining marks (also "1,000.5"), and each other symbol."""
    kinds = "".join(map(_kind, text))
    words = re.finditer(r"(?:[a0]|(?<=0)[.,](?=0))+|\S", kinds)
    return [Span(offset + word.start(), offset + word.end()) for word in words]


def _kind(char: str) -> str:
    category = unicodedata.category(char)
    if char.isspace() or category == "Cf":
        return " "
    if UNSPACED.match(char):
        return "#"  # A word by itself.
    return {"L": "a", "M": "a", "N": "0"}.get(category[0], char)


def locate_tokens(tokens: Sequence[str], text: str) -> list[Span]:
    """The characters of `text` that each SentencePiece or BPE token stands for.

    Marian, FSMT, M2M100 and fairseq give no offsets, and normalise, escape or lose characters, so
    the tokens' letters are lined up with the text. A token without letters gets an empty span.
    """
    pieces = [_MARKERS.sub("", token).replace("<unk>", _UNKNOWN) for token in tokens]
    owners = [index for index, piece in enumerate(pieces) for _ in piece]
    letters = list("".join(pieces))
    # BPE may cut Moses's escapes in pieces; their first character stands for all of them.
    for escape in reversed(list(re.finditer(r"&#?\w+;|@-@", "".join(letters)))):
        if escape[0] not in text and len(plain := html.unescape(escape[0]).strip("@")) == 1:
            letters[escape.start() : escape.end()] = plain
            del owners[escape.start() + 1 : escape.end()]
    places = [place for place, char in enumerate(text) if not char.isspace()]
    matcher = SequenceMatcher(
        None, [c.lower() for c in letters], [text[p].lower() for p in places], autojunk=False
    )
    found: list[list[int]] = [[] for _ in tokens]
    for _, first, last, start, end in matcher.get_opcodes():
        for step in range(last - first):  # Unequal stretches are shared out evenly.
            low = start + step * (end - start) // (last - first)
            high = start + (step + 1) * (end - start) // (last - first)
            found[owners[first + step]] += places[low : min(max(high, low + 1), end)]
    return [Span(own[0], own[-1] + 1) if own else Span(0, 0) for own in found]


def word_attention(alignment: Alignment, source: str, english: str) -> NDArray[np.float64]:
    """Shape (English words, source words), each row summing to 1.

    Subwords are merged, and tokens that stand for no text are dropped. A word that attends to
    nothing attends evenly, so that every English span has a place in the source.
    """
    rows = _membership(alignment.english, split_words(english))
    columns = _membership(alignment.source, split_words(source))
    merged = rows.T @ np.asarray(alignment.weights, dtype=np.float64) @ columns
    merged[merged.sum(axis=1) == 0] = 1
    return np.asarray(merged / merged.sum(axis=1, keepdims=True))


def _membership(tokens: Sequence[Span], words: Sequence[Span]) -> NDArray[np.float64]:
    """Shape (tokens, words): the share of a token's characters that lies in each word."""
    token = np.array([(span.start, span.end) for span in tokens]).reshape(-1, 1, 2)
    word = np.array([(span.start, span.end) for span in words]).reshape(1, -1, 2)
    shared = np.minimum(token[..., 1], word[..., 1]) - np.maximum(token[..., 0], word[..., 0])
    shared = shared.clip(min=0)
    return np.asarray(shared / shared.sum(axis=1, keepdims=True).clip(min=1))
