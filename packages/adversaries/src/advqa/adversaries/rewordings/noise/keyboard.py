"""Slips of the fingers, in the proportions of NoiseQA's typists (Ravichander et al. 2021)."""

import random
from collections.abc import Sequence

from advqa.adversaries.language.tables import table

KINDS = {"drop": 40, "neighbour": 17, "extra": 14, "swap": 12, "double": 6, "shift": 6, "split": 5}
_AROUND = ((0, -1), (0, 1), (-1, 0), (-1, 1), (1, -1), (1, 0))  # Rows down, and keys to the right.
MISSPELT = 0.5  # Of the words that have a common misspelling.


def slip(word: str, rows: Sequence[str], rng: random.Random) -> str:
    """One slip in a word of three letters or more. It may give the word back."""
    kind = rng.choices(list(KINDS), list(KINDS.values()))[0]
    at = rng.randrange(len(word) < 6, len(word))  # A short word is lost with its first letter.
    head, letter, tail = word[:at], word[at], word[at + 1 :]
    near = rng.choice(neighbours(letter.lower(), rows) or [letter])
    return {
        "drop": head + tail,
        "neighbour": head + (near.upper() if letter.isupper() else near) + tail,
        "extra": head + letter + near + tail,
        "swap": head + tail[:1] + letter + tail[1:],
        "double": head + letter + letter.lower() + tail,
        "shift": word[:2].upper() + word[2:] if word.istitle() else word,
        "split": f"{head} {letter}{tail}" if head and tail else word,
    }[kind]


def misspelling(word: str, rng: random.Random) -> str | None:
    """A common one, for some of the English words that have any."""
    known = table("noise/misspellings.txt").get(word.lower())
    if not known or rng.random() > MISSPELT:
        return None
    wrong = rng.choice(known)
    return wrong.capitalize() if word[0].isupper() else wrong


def neighbours(letter: str, rows: Sequence[str]) -> list[str]:
    """Each row of keys lies half a key to the right of the one above."""
    for y, row in enumerate(rows):
        if (x := row.find(letter)) >= 0:
            places = [(y + down, x + right) for down, right in _AROUND]
            return [rows[j][i] for j, i in places if 0 <= j < len(rows) and 0 <= i < len(rows[j])]
    return []
