"""A cache on disk that runs and processes share."""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

from advqa.core.errors import InputError

LOCK_WAIT_SECONDS = 120


class KeyValues:
    """One SQLite table. Each `put` is a transaction, so interrupted work keeps what it finished."""

    def __init__(self, path: Path, name: str) -> None:
        self._path = path.expanduser().absolute()
        self._name = name

    def get(self, keys: Iterable[str]) -> dict[str, bytes]:
        """The values of those keys that are present."""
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
            with closing(sqlite3.connect(self._path, LOCK_WAIT_SECONDS)) as database, database:
                database.execute("CREATE TABLE IF NOT EXISTS items (key TEXT PRIMARY KEY, value)")
                yield database
        except (sqlite3.Error, OSError) as error:
            raise InputError(
                f"cannot use the {self._name} {self._path} ({error}): delete it, or choose another "
                "folder"
            ) from error
