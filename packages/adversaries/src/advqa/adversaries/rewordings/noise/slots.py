"""The names, numbers and nouns of a text, found without a parse: what a speaker may mix up."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby

from advqa.adversaries.language import grammar
from advqa.adversaries.language.lexicon import contrasts, name_class
from advqa.adversaries.language.tables import stock
from advqa.adversaries.rewordings.noise.languages import Language
from advqa.adversaries.rewordings.noise.wording import Word

_BEFORE_NOUN = grammar.words("the a an of my your its their his her our many")
_NO_NOUN = ("ed", "ly", "est", "'s")
_MAX_NAME = 4


@dataclass(frozen=True, slots=True)
class Slot:
    """Words `start` to `end`. Slots of one `kind` can stand for each other, best in one `shape`."""

    start: int
    end: int
    text: str
    kind: str
    shape: object


def slots(words: Sequence[Word], language: Language) -> Iterator[Slot]:
    kinds = [_kind(words, at, language) for at in range(len(words))]
    # Punctuation ends a run, so each word is told how much has come before it.
    breaks = [bool(at and (words[at - 1].after or words[at].before)) for at in range(len(words))]
    clauses = list(accumulate(map(int, breaks)))
    for (kind, _), group in groupby(range(len(words)), lambda at: (kinds[at], clauses[at])):
        run = list(group)
        start, end = run[0], run[-1] + 1
        if kind == "word" and language.code == "en" and start and not breaks[start]:
            if words[start - 1].key not in _BEFORE_NOUN:
                continue
            # In a longer run, the verb cannot be told from the nouns.
            end, kind = (end if len(run) <= 2 else start + 1), "noun"
            end -= end - start > 1 and words[end - 1].key.endswith(_NO_NOUN)
        text = " ".join(word.text for word in words[start:end])
        if kind == "name" and len(run) <= _MAX_NAME:
            the = start > 0 and words[start - 1].key == "the"
            yield Slot(start, end, text, kind, name_class(text) or the)
        elif kind == "number" and len(run) == 1:
            yield Slot(start, end, text, kind, re.sub(r"\d", "0", text))
        elif kind == "noun" and not text.endswith(_NO_NOUN) and not _describes(text):
            yield Slot(start, end, text, kind, text.endswith("s"))


def opposites(word: str) -> tuple[str, ...]:
    """Other English words of its kind: "last" for "first", "month" for "year"."""
    listed = (row for text in stock("mix-ups") if word in (row := set(text.split("|"))))
    return tuple(sorted(next(listed, {word}) - {word})) or contrasts().get(f"ADJ {word}", ())


def _describes(text: str) -> bool:
    forms = (text, text.removesuffix("er"), text.removesuffix("r"))
    return text in ("own", "same") or any(f"ADJ {form}" in contrasts() for form in forms)


def _kind(words: Sequence[Word], at: int, language: Language) -> str | None:
    word = words[at]
    if re.fullmatch(r"\d[\d,.]*(?:s|st|nd|rd|th|%)?", word.text):
        return "number"
    if not word.is_plain or not language.is_content(word.key):
        return None
    if word.text.islower():
        return "word"
    opens = at == 0 or "\n" in words[at - 1].space or not words[at - 1].text[-1:].isalnum()
    opens = opens or bool(set(words[at - 1].after) & set(".?!:"))
    follows = at + 1 < len(words) and not word.after and words[at + 1].text[:1].isupper()
    return "name" if word.text[0].isupper() and (follows or not opens) else None
