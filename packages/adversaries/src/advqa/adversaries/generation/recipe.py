"""What decides the questions that are written for a passage, and what is stored of each."""

from dataclasses import astuple, dataclass
from pathlib import Path

from advqa.core.seeding import digest

VERSION = 2  # Of the choice of answers and of the faults; raise it when either changes.
NO_QUESTION = "is no question"
Draft = tuple[str, str, int, str]
"""A question, its answer, where that starts, and its fault if it has one."""


@dataclass(frozen=True)
class Recipe:
    writer: str
    prompt: str
    per_passage: int
    pipeline: str
    seed: int

    def signature(self) -> str:
        """A writer in a folder is known by when its files were saved, so it need not be loaded."""
        saved = sorted((f.name, f.lstat().st_mtime_ns) for f in Path(self.writer).glob("*"))
        return digest(VERSION, astuple(self), saved)
