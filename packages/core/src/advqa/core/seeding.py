"""Digests and random generators that depend on content, never on order or process."""

import hashlib
import json
import random
from pathlib import Path


def digest(*parts: object) -> str:
    """Sixteen hex digits that identify JSON-serialisable values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def generator(seed: int, *keys: object) -> random.Random:
    """The generator of one item: the same seed and keys give the same draws anywhere."""
    return random.Random(digest(seed, *keys))
