"""Readers that keep their logits on disk, so that benchmarks resume and share their work."""

from pathlib import Path
from typing import Any

from advqa.reader import Reader
from advqa.training.logit_cache import CachedReader


def cached_reader(model: str | Path, **settings: Any) -> Reader:
    return CachedReader(Reader.load(model, **settings))
