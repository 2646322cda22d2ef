"""Repairing an English question before it is read, without changing what it asks."""

from collections.abc import Callable

from advqa.core import Example
from advqa.reader.repair.corrections import WH, corrected
from advqa.reader.repair.spelling import respelled
from advqa.reader.wording import words

_ASKING = frozenset(WH.split("|"))
_ENGLISH = _ASKING | {"the", "and", "with", "that"}


def repairs(question: str, example: Example, is_common: Callable[[str], bool]) -> list[str]:
    """The question without what its speaker took back, and then any respelling of that."""
    asked, passage = words(question), words(example.context)
    english = sum(word in _ENGLISH for word in asked + passage) / max(1, len(asked + passage))
    if example.language[:2] not in ("", "en") or (english < 0.03 and _ASKING.isdisjoint(asked)):
        return [question]
    question = corrected(question, set(passage))
    return list(dict.fromkeys([question, respelled(question, example.context, is_common)]))
