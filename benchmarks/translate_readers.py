"""A reader that keeps its answers on disk, so that a long measurement can be resumed."""

from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path

from advqa.core.predictions import CandidateSpan, Prediction
from advqa.core.seeding import digest
from advqa.core.storage import read_json, write_json
from advqa.reader import Reader

CHUNK = 64


class ResumingReader:
    def __init__(self, name: str, folder: Path):
        self.name = name
        self.path = folder / f"answers-{digest(name)}.json"
        self.rows = read_json(self.path) if self.path.exists() else {}

    @cached_property
    def reader(self):
        return Reader.load(self.name, abstain="never")

    def predict(self, examples):
        todo = [example for example in examples if example.content_digest not in self.rows]
        for start in range(0, len(todo), CHUNK):
            chunk = todo[start : start + CHUNK]
            for example, prediction in zip(chunk, self.reader.predict(chunk), strict=True):
                self.rows[example.content_digest] = asdict(prediction)
            write_json(self.path, self.rows)
        return [self._stored(example) for example in examples]

    def _stored(self, example):
        row = self.rows[example.content_digest]
        candidates = tuple(CandidateSpan(**candidate) for candidate in row["candidates"])
        return replace(Prediction(**row), id=example.id, candidates=candidates)
