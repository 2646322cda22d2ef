"""Translations and alignments on disk, shared by runs and processes."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from advqa.core.errors import InputError

FORMAT = 1  # Also covers how words are split: stored alignments have a row for each.
LOCK_WAIT_SECONDS = 60


class Cache:
    """JSON values by key, in SQLite. Each `put` is one transaction."""

    def __init__(self, folder: Path) -> None:
        self.path = folder.expanduser().absolute() / f"translations-v{FORMAT}.sqlite"

    def get(self, keys: Iterable[str]) -> dict[str, Any]:
        """The values of those keys that are present."""
        with self._open() as database:
            query = "SELECT key, value FROM items WHERE key = ?"
            rows = [row for key in keys for row in database.execute(query, (key,))]
            return {key: json.loads(value) for key, value in rows}

    def put(self, items: Mapping[str, Any]) -> None:
        rows = [(key, json.dumps(value, separators=(",", ":"))) for key, value in items.items()]
        with self._open() as database:
            database.executemany("INSERT OR REPLACE INTO items VALUES (?, ?)", rows)

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.path, LOCK_WAIT_SECONDS)) as database, database:
                database.execute("CREATE TABLE IF NOT EXISTS items (key TEXT PRIMARY KEY, value)")
                yield database
        except (OSError, sqlite3.Error, json.JSONDecodeError) as error:
            raise InputError(
                f"cannot use the translation cache {self.path} ({error}): delete it, or choose "
                "another folder"
            ) from error
