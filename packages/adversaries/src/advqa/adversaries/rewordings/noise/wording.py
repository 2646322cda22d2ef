"""A question as words that can be changed one at a time, while the rest stays as it was typed."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

from advqa.adversaries.language.markup import fixed_pieces
from advqa.adversaries.rewordings.noise.languages import language_of
from advqa.adversaries.skip import Skip
from advqa.core import Example

MAX_WORDS = 200
_TECHNICAL = re.compile(r"\w[_\\@=]\w|^[/~]\S|^--?[A-Za-z]|\w/\w+/|\w\.[a-z]{2,4}\b|\w\(\)|\w[+#]")
_NO_EDGE = "%&#@/\\-_"  # Punctuation that belongs to its word.


@dataclass(slots=True, eq=False)
class Word:
    """`before + text + after + space` is what was typed.

    Attributes:
        literal: Code, an address, a file name or a flag, which stays as it is.
        cue: Part of a speaker's "no wait", without which the question would ask two things.
    """

    before: str
    text: str
    after: str
    space: str
    literal: bool = False
    cue: bool = False

    @property
    def key(self) -> str:
        return lower(self.text).replace("’", "'")

    @property
    def is_plain(self) -> bool:
        """Letters, perhaps with an apostrophe or a hyphen, that may be changed."""
        letters = (c in "'’-" or unicodedata.category(c)[0] in "LM" for c in self.text)
        return bool(self.text) and all(letters) and not self.literal and not self.cue

    def __str__(self) -> str:
        return self.before + self.text + self.after + self.space


class Wording:
    """A question in the language of `clean`. Change its `words`, then take the `variant`."""

    def __init__(self, example: Example, clean: Example) -> None:
        self.example, self.language = example, language_of(clean)
        self.words = split(example.question)
        if not any(word.text for word in self.words):
            raise Skip("the question has no words")
        if len(self.words) > MAX_WORDS:
            raise Skip("the question is too long")
        keys = [word.key for word in self.words]
        for cue in (phrase.split() for phrase in self.language.cues):
            for at in (at for at in range(1, len(keys)) if keys[at : at + len(cue)] == cue):
                for word in self.words[at : at + len(cue)]:
                    word.cue = True

    @cached_property
    def passage_words(self) -> frozenset[str]:
        return frozenset(re.findall(r"\w+", lower(self.example.context)))

    def is_name(self, word: Word) -> bool:
        """By its capital, so not at the start of a sentence, nor where all words have one."""
        at = self.words.index(word)
        opens = at == 0 or bool(set(self.words[at - 1].after) & set(".?!:"))
        cased = any(other.text.islower() for other in self.words)
        capital = word.text[:1].isupper() and word.key.partition("'")[0] != "i"
        return cased and capital and (not opens or (word.text.isupper() and len(word.text) > 1))

    def lower_case(self, words: Iterable[Word]) -> None:
        """The "US" and the "WHO" keep their capitals: they would read as other words."""
        known = self.language.is_content
        chosen = [w for w in words if not w.literal and (known(w.key) or not self.is_name(w))]
        for word in chosen:
            word.text = lower(word.text)

    def variant(self, question: str | None = None) -> Example:
        question = join(self.words) if question is None else question
        if question.split() == self.example.question.split():
            raise Skip("nothing changed")
        return replace(self.example, question=question)


def lower(text: str) -> str:
    return text.replace("İ", "i").lower()


def join(words: Iterable[Word]) -> str:
    return "".join(map(str, words)).strip()


def split(text: str) -> list[Word]:
    masked = text
    for piece in fixed_pieces(text):
        masked = masked.replace(piece, "\0" * len(piece))
    words = []
    for match in re.finditer(r"(\S+)(\s*)", masked):
        start, end = first, last = match.span(1)
        while start < end and _is_edge(masked[end - 1]):
            end -= 1
        while start < end and _is_edge(masked[start]) and masked[start] != ".":
            start += 1
        literal = "\0" in match[1] or bool(_TECHNICAL.search(match[1]))
        words.append(Word(text[first:start], text[start:end], text[end:last], match[2], literal))
    return words


def _is_edge(character: str) -> bool:
    return unicodedata.category(character)[0] == "P" and character not in _NO_EDGE
