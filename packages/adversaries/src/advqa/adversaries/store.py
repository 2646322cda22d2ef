"""The bank on disk: one SQLite table from an item's key to what the adversary made."""

import json
import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import astuple, replace
from pathlib import Path

from advqa.core import Answer, Example, Span
from advqa.core.errors import InputError

FORMAT = 1
Outcome = Example | str
"""An attacked example, or the reason why there is none."""


class Store:
    """Each `put` is one transaction, so an interrupted build keeps what it has finished."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / f"bank-v{FORMAT}.sqlite"

    def get(self, keys: Iterable[str]) -> dict[str, bytes]:
        with self._open() as database:
            query = "SELECT key, value FROM items WHERE key = ?"
            return dict(row for key in keys for row in database.execute(query, (key,)))

    def put(self, items: Mapping[str, bytes]) -> None:
        with self._open() as database:
            database.executemany("INSERT OR IGNORE INTO items VALUES (?, ?)", items.items())

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self._path, timeout=120)) as database, database:
                database.execute("CREATE TABLE IF NOT EXISTS items (key TEXT PRIMARY KEY, value)")
                yield database
        except (sqlite3.DatabaseError, OSError) as error:
            raise InputError(
                f"cannot use the bank {self._path} ({error}): delete it, or choose another folder"
            ) from error


def encode(outcome: Outcome) -> bytes:
    """What an adversary may change; ids and metadata come from the parent on reading."""
    record: object = outcome
    if isinstance(outcome, Example):
        record = {
            "question": outcome.question,
            "context": outcome.context,
            "accepted": outcome.accepted,
            "answers": [astuple(answer) for answer in outcome.answers],
            "inserted": [astuple(span) for span in outcome.inserted],
            "changed": [astuple(span) for span in outcome.changed],
        }
    return zlib.compress(json.dumps(record).encode(), 1)


def decode(value: bytes, parent: Example) -> Outcome:
    record = json.loads(zlib.decompress(value))
    if isinstance(record, str):
        return record
    return replace(
        parent,
        question=record["question"],
        context=record["context"],
        accepted=tuple(record["accepted"]),
        answers=tuple(Answer(*answer) for answer in record["answers"]),
        inserted=tuple(Span(*span) for span in record["inserted"]),
        changed=tuple(Span(*span) for span in record["changed"]),
    )
