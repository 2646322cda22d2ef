"""Made-up names."""

import random
import re

from advqa.adversaries.language.tables import stock


def coined(word: str, rng: random.Random) -> str:
    """A word with the same ending, which tells a people from a product without our knowing which.

    It keeps too little of the old one to be read as a misspelling.
    """
    endings = [m.start() for m in re.finditer("[aeiouy]+", word) if m.start() > 0]
    at = next((at for at in endings if len(word) - at <= max(4, min(5, len(word) // 2))), None)
    ending = rng.choice(("en", "is", "on")) if at is None else word[at:].lower()
    return rng.choice([onset for onset in stock("first syllable") if onset[0] != word[0]]) + ending
