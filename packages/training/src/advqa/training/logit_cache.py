"""A cache of a reader's logits on disk, so that no window is read twice by the same weights."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from advqa.core.key_values import KeyValues
from advqa.core.seeding import digest
from advqa.core.storage import cache_dir
from advqa.reader import Reader
from advqa.reader.backends import Logits
from advqa.reader.windows import Window
from advqa.training.checkpoints import reader_digest

FORMAT = 1
CHUNK = 32  # Windows read between two writes.


class CachedReader(Reader):
    """Answers as `reader` does, whose weights it shares. They must not change afterwards.

    Attributes:
        digest: Identifies the weights, with their screen.
    """

    def __init__(self, reader: Reader) -> None:
        vars(self).update(vars(reader))
        self.digest = reader_digest(reader)
        if screen := reader.defences.screen:
            self.digest = digest(self.digest, screen.weights, screen.bias)
        name = f"v{FORMAT}-{self.digest}-{self.settings.precision}.sqlite"
        self._store = KeyValues(cache_dir("logits") / name, "cache of logits")

    def logits(self, windows: Sequence[Window]) -> Iterator[tuple[int, Logits]]:
        keys = [digest(w.input_ids.tolist(), w.token_type_ids.tolist()) for w in windows]
        known = self._store.get(keys)
        yield from ((row, _decoded(known[key])) for row, key in enumerate(keys) if key in known)
        unread = [row for row, key in enumerate(keys) if key not in known]
        reading = super().logits([windows[row] for row in unread])
        while chunk := {unread[at]: pair for at, pair in islice(reading, CHUNK)}:
            self._store.put(
                {keys[row]: pair.astype("<f4").tobytes() for row, pair in chunk.items()}
            )
            # Read back, so that processes which race for a window all go on with the same numbers.
            stored = self._store.get(keys[row] for row in chunk)
            yield from ((row, _decoded(stored[keys[row]])) for row in chunk)


def _decoded(value: bytes) -> Logits:
    return np.frombuffer(value, "<f4").reshape(2, -1).astype(np.float32)
