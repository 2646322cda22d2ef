"""Respelling the mistyped words of an English question from its passage."""

import re
from collections.abc import Callable, Iterator
from string import ascii_lowercase

from advqa.reader.repair.corrections import AUXILIARY, NEGATION, WH

_VOWELS = set("aeiouy")
# The group is a word that is no name, and no part of a code, an address or a quotation.
_PLAIN_WORD = re.compile(r'"[^"]*"|“[^”]*”|`[^`]*`|(?<!\S)([a-z]{4,24})(?=[?.,!]*(?!\S))')
_OPENING = re.compile(rf"[A-Za-z]{{3,6}}(?= (?:{AUXILIARY}|many|much)\b)")


def respelled(question: str, passage: str, is_common: Callable[[str], bool]) -> str:
    """Replace each unknown word that is one slip from just one word of the passage.

    Nothing is made into a name: only words that the passage has in lower case count.
    """
    vocabulary = set(re.findall(r"\w+", passage))

    def is_known(word: str) -> bool:
        forms = (word.lower(), word.title())
        return any(form in vocabulary or is_common(form) for form in forms)

    def mended(match: re.Match[str]) -> str:
        word = match[1]
        if not word or is_known(word) or re.fullmatch(NEGATION, word):
            return match[0]
        near = [w for w in vocabulary.intersection(_slips(word)) if _typo(word, w, is_common(w))]
        return near[0] if len(near) == 1 else word

    opening = _OPENING.match(question)
    if opening and not is_known(opening[0]) and not re.search(rf"\b({WH})\b", question.lower()):
        meant = set(WH.split("|")).intersection(_slips(opening[0].lower()))
        if len(meant) == 1:
            question = meant.pop().title() + question[opening.end() :]
    return _PLAIN_WORD.sub(mended, question)


def _slips(word: str) -> Iterator[str]:
    """What the word may have been before a letter was added, swapped, dropped or mistyped."""
    for at in range(len(word) + 1):
        head, tail = word[:at], word[at:]
        yield head + tail[1:]
        yield head + tail[1:2] + tail[:1] + tail[2:]
        for letter in ascii_lowercase:
            yield head + letter + tail
            yield head + letter + tail[1:]


def _typo(typed: str, meant: str, common: bool) -> bool:
    """Whether a slip is of a kind that seldom gives another real word."""
    if len(meant) < (5 if common else 9):
        return False
    if sorted(typed) == sorted(meant):
        return True
    if len(typed) != len(meant):  # Not "ethane" for "methane", or "atypical" for "typical".
        return (typed[0], typed[-1]) == (meant[0], meant[-1])
    changed = next({a, b} for a, b in zip(typed, meant, strict=True) if a != b)
    # Not "alkene" for "alkane", "cytosine" for "cytokine", or "otter" for "other".
    return common and len(typed) > 6 and typed[-1] == meant[-1] and not changed <= _VOWELS
