"""Readers that keep their logits on disk, so that benchmarks resume and share their work."""

from pathlib import Path
from typing import Any

from advqa.reader import Reader
from advqa.training.remembering import RememberingReader


def remembering(model: str | Path, **settings: Any) -> Reader:
    return RememberingReader(Reader.load(model, precision="fp32", **settings))
