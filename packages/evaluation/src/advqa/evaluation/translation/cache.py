"""Translations and alignments on disk, as JSON values."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from advqa.core.key_values import KeyValues

FORMAT = 1  # Also covers how words are split: stored alignments have a row for each.


class Cache:
    def __init__(self, folder: Path) -> None:
        self._items = KeyValues(folder / f"translations-v{FORMAT}.sqlite", "translation cache")

    def get(self, keys: Iterable[str]) -> dict[str, Any]:
        return {key: json.loads(value) for key, value in self._items.get(keys).items()}

    def put(self, items: Mapping[str, Any]) -> None:
        encode = json.JSONEncoder(separators=(",", ":")).encode
        self._items.put({key: encode(value).encode() for key, value in items.items()})
