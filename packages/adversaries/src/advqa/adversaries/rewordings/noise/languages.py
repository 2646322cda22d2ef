"""The few words of each language that the question adversaries must know."""

import re
from dataclasses import dataclass
from functools import cache, lru_cache

from advqa.adversaries.language.english import is_english
from advqa.adversaries.language.tables import table
from advqa.core import Example

_SAMPLE = 600
_MIN_HITS = 3


@dataclass(frozen=True, slots=True)
class Language:
    """An unknown language has no code and no words. Their table explains each list."""

    code: str = ""
    small: frozenset[str] = frozenset()
    vital: frozenset[str] = frozenset()
    wh: frozenset[str] = frozenset()
    starts: tuple[str, ...] = ()
    cues: tuple[str, ...] = ()
    bare: tuple[str, ...] = ()
    greetings: tuple[str, ...] = ()
    thanks: tuple[str, ...] = ()
    keys: tuple[str, ...] = ()

    def is_content(self, word: str) -> bool:
        return word not in self.small and word not in self.vital and word not in self.wh


@cache
def known_languages() -> dict[str, Language]:
    rows, known = table("noise/languages.txt"), {}
    for code in dict.fromkeys(key.split()[0] for key in rows):
        small, vital, wh = (frozenset(rows[f"{code} {name}"]) for name in ("small", "vital", "wh"))
        lists = ("starts", "cues", "bare", "greetings", "thanks", "keys")
        known[code] = Language(code, small, vital, wh, *(rows[f"{code} {name}"] for name in lists))
    return known


def language_of(example: Example) -> Language:
    """The example's own, or else the one whose small words are a good part of its text."""
    known = known_languages()
    if is_english(example):
        return known["en"]
    if example.language:
        return known.get(re.split("[-_]", example.language.lower())[0], Language())
    return _guess(example.question[:_SAMPLE], example.context[:_SAMPLE])


@lru_cache(maxsize=64)
def _guess(question: str, passage: str) -> Language:
    """The question must ask in it too: related languages share most small words."""
    asked, found = (set(re.findall(r"\w+", text.lower())) for text in (question, passage))
    fitting = [known for known in known_languages().values() if asked & known.wh]
    best = max(fitting, key=lambda known: len((asked | found) & known.small), default=Language())
    return best if len((asked | found) & best.small) >= _MIN_HITS else Language()
