"""The bank on disk: one SQLite table from an item's key to what the adversary made."""

import json
import zlib
from collections.abc import Callable
from dataclasses import astuple, replace
from pathlib import Path

from advqa.adversaries.adversary import Adversary, Outcome, signature
from advqa.adversaries.kit import Kit
from advqa.core import Answer, Example, Span
from advqa.core.edits import compose
from advqa.core.example import Run
from advqa.core.key_values import KeyValues
from advqa.core.seeding import digest

FORMAT = 1
_EDITABLE = ("question", "context", "accepted", "answers", "inserted", "changed", "passages")


def open_store(folder: Path) -> KeyValues:
    return KeyValues(folder / f"bank-v{FORMAT}.sqlite", "bank")


def key_maker(adversary: Adversary, kit: Kit) -> Callable[[Example, int], str]:
    """Gives the key of an example's variant with a given number."""
    recipe = signature([adversary], kit.settings), kit.seed, [kit[t] for t in adversary.pooled]

    def key(example: Example, number: int) -> str:
        edited = [astuple(span) for span in example.inserted + example.changed]
        return digest(example.content_digest, example.language, edited, recipe, number)

    return key


def encode(outcome: Outcome) -> bytes:
    """What an adversary may change; ids and metadata come from the parent on reading."""
    record: object = outcome
    if isinstance(outcome, Example):
        record = {name: getattr(outcome, name) for name in (*_EDITABLE, "origin")}
    return zlib.compress(json.dumps(record, default=astuple).encode(), 1)


def decode(value: bytes, parent: Example) -> Outcome:
    """A stored origin counts in the parent's context, and is traced on through its origin."""
    record = json.loads(zlib.decompress(value))
    if isinstance(record, str):
        return record
    origin = parent.origin if record["context"] == parent.context else None
    if (runs := record.get("origin")) is not None:
        origin = compose((Run(*run) for run in runs), parent.origin)
    return replace(
        parent,
        question=record["question"],
        context=record["context"],
        accepted=tuple(record["accepted"]),
        answers=tuple(Answer(*answer) for answer in record["answers"]),
        inserted=tuple(Span(*span) for span in record["inserted"]),
        changed=tuple(Span(*span) for span in record["changed"]),
        passages=tuple(Span(*span) for span in record.get("passages", ())),
        origin=origin,
    )
