"""Translations and alignments on disk, as JSON values."""

import json
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from advqa.core.errors import require
from advqa.core.key_values import KeyValues
from advqa.core.progress import progress

FORMAT = 1  # Also covers how words are split: stored alignments have a row for each.


class Cache:
    def __init__(self, folder: Path, batch_size: int) -> None:
        self._items = KeyValues(folder / f"translations-v{FORMAT}.sqlite", "translation cache")
        self._batch_size = batch_size

    def fill(
        self, task: str, keys: Mapping[str, str], compute: Callable[[list[str]], list[Any]]
    ) -> tuple[dict[str, Any], int]:
        """Each sentence's value, and how many were computed. Every batch is stored at once."""
        if not keys:
            return {}, 0
        stored = self._items.get(keys.values())
        missing = [sentence for sentence, key in keys.items() if key not in stored]
        with progress(task, len(missing)) as advance:
            for batch in _batches(missing, self._batch_size):
                results = [json.dumps(r, separators=(",", ":")).encode() for r in compute(batch)]
                require(
                    len(results) == len(batch),
                    f"the translator gave {len(results)} results for {len(batch)} sentences",
                )
                new = {keys[s]: result for s, result in zip(batch, results, strict=True)}
                self._items.put(new)
                stored |= new
                advance(len(batch))
        return {sentence: json.loads(stored[key]) for sentence, key in keys.items()}, len(missing)


def _batches(sentences: list[str], size: int) -> Iterator[list[str]]:
    """Longest first. A batch ends early where padding would take a third of a row."""
    batch: list[str] = []
    for sentence in sorted(sentences, key=lambda sentence: (-len(sentence), sentence)):
        if batch and (len(batch) == size or len(sentence) + 30 < (len(batch[0]) + 30) * 2 / 3):
            yield batch
            batch = []
        batch.append(sentence)
    if batch:
        yield batch
