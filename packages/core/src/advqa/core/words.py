"""Finding answers that come as strings without offsets."""

import re
from collections.abc import Iterable
from functools import lru_cache
from unicodedata import normalize

# Thai, Lao, Khmer, kana and Han have no blanks between words, and Korean none before a particle.
_LETTER = "[^\\W\u0e00-\u0eff\u1780-\u17ff\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af]"
_INSIDE = re.compile(rf"(?<={_LETTER}){_LETTER}|(?<=\d)[.,]\d|(?<=\d[.,])\d")
_VARIANTS = {"ffi": "ffi|ﬃ|fﬁ", "ffl": "ffl|ﬄ|fﬂ", "ff": "ff|ﬀ", "fi": "fi|ﬁ", "fl": "fl|ﬂ"}
_VARIANTS |= dict.fromkeys("'’", "'|’") | dict.fromkeys('"“”', '"|“|”')


@lru_cache(maxsize=1024)
def spellings(answer: str) -> re.Pattern[str]:
    """Matches the answer in any case, spacing, and form of accents, quotes and ligatures."""
    forms = []
    for form in dict.fromkeys([answer, normalize("NFC", answer), normalize("NFD", answer)]):
        pattern = r"\s+".join(
            r"\s*".join(map(re.escape, run.split()))
            for run in re.split(r"(?<=\w)\s+(?=\w)", form.strip())
        )
        forms.append(re.sub("|".join(_VARIANTS), lambda m: f"(?:{_VARIANTS[m[0]]})", pattern))
    return re.compile("|".join(forms), re.IGNORECASE)


def cuts_word(text: str, place: int) -> bool:
    """Whether a place lies inside a word or a number."""
    return bool(_INSIDE.match(text, place))


def whole_words(answers: Iterable[str], text: str) -> list[tuple[int, int]]:
    """The (start, end) of each occurrence, in any spelling, that cuts no word or number.

    Of occurrences that overlap, the earliest and then the longest is kept.
    """
    found = set()
    for answer in filter(str.strip, answers):
        pattern, at = spellings(answer), 0
        while match := pattern.search(text, at):
            at = match.start() + 1
            if not any(cuts_word(text, edge) for edge in match.span()):
                found.add(match.span())
                at = match.end()
    kept: list[tuple[int, int]] = []
    for start, end in sorted(found, key=lambda span: (span[0], -span[1])):
        if not kept or kept[-1][1] <= start:
            kept.append((start, end))
    return kept
