"""Telling English from other languages, without a model."""

import re
from collections.abc import Sequence
from functools import lru_cache

from advqa.adversaries.language.tables import word_class
from advqa.core import Example

_SAMPLE = 600


def is_english(example: Example) -> bool:
    """By the example's own language where it has one, else by its script and function words."""
    if example.language:
        return re.split("[-_]", example.language.lower())[0] in ("en", "eng", "english")
    return not _foreign(example.question) and not _foreign(example.context[:_SAMPLE])


def mostly_english(examples: Sequence[Example]) -> bool:
    return 2 * sum(map(is_english, examples)) >= len(examples)


@lru_cache(maxsize=64)  # Each adversary asks in turn.
def _foreign(text: str) -> bool:
    text = text.lower()
    letters = [letter for letter in text if letter.isalpha()] if not text.isascii() else []
    if 2 * sum(letter > "\u024f" for letter in letters) > len(letters):
        return True
    found = re.findall(r"\w+", text)
    english = sum(word in word_class("English") for word in found)
    return sum(word in word_class("foreign") for word in found) > 1 + 2 * english
