"""Writing examples as flat JSON Lines or nested SQuAD. Both keep every field."""

import gzip
import json
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

from advqa.core.errors import require
from advqa.core.example import Example
from advqa.core.formats.squad import FORMAT
from advqa.core.storage import atomic


def check_writable_name(path: Path) -> None:
    require(
        path.name.removesuffix(".gz").endswith((".jsonl", ".json")),
        f"cannot write examples to {path}: end the name in .jsonl or .json, and .gz to compress",
    )


def write_examples(examples: Iterable[Example], path: str | Path) -> None:
    """A name ending in `.json` gets nested SQuAD, `.jsonl` flat rows; `.gz` may follow."""
    path = Path(path)
    check_writable_name(path)
    nested = path.name.removesuffix(".gz").endswith(".json")
    documents: Iterable[object] = [_nested(list(examples))] if nested else map(to_row, examples)
    lines = (json.dumps(document, ensure_ascii=False).encode() + b"\n" for document in documents)
    with atomic(path) as temporary, temporary.open("wb") as file:
        if path.suffix == ".gz":
            # No name or time in the header, so that equal data has an equal checksum.
            with gzip.GzipFile("", "wb", 6, file, mtime=0) as zipped:
                zipped.writelines(lines)
        else:
            file.writelines(lines)


def to_row(example: Example) -> dict[str, Any]:
    spans = {
        "text": [answer.text for answer in example.answers],
        "answer_start": [answer.start for answer in example.answers],
    }
    labels: dict[str, Any] = {"answers": spans}
    if example.passages:
        origin = None if example.origin is None else list(map(list, example.origin))
        labels = {"answers": list(example.gold_texts), "spans": spans, "origin": origin}
    return {
        "id": example.id,
        "title": example.title,
        **_text(example),
        "question": example.question,
        **labels,
        "accepted": list(example.accepted),
        "label": example.label,
        "domain": example.domain,
        "language": example.language,
        "passage_id": example.passage_id,
        "parent_id": example.parent_id,
        "adversary": example.adversary,
        "inserted": [[span.start, span.end] for span in example.inserted],
        "changed": [[span.start, span.end] for span in example.changed],
        **({"model_labelled": True} if example.model_labelled else {}),
        "format": FORMAT,
    }


def _text(example: Example) -> dict[str, Any]:
    if example.passages:
        return {"passages": list(example.passage_texts)}
    return {"context": example.context}


def _nested(examples: list[Example]) -> dict[str, Any]:
    """Only neighbours are grouped, which keeps the order."""
    articles = [
        {"title": title, "paragraphs": list(_paragraphs(group))}
        for title, group in groupby(examples, key=lambda example: example.title)
    ]
    abstains = any(example.label == "unanswerable" for example in examples)
    return {"version": "v2.0" if abstains else "1.1", "data": articles}


def _paragraphs(examples: Iterable[Example]) -> Iterator[dict[str, Any]]:
    for text, group in groupby(examples, key=_text):
        questions = []
        for example in group:
            row = {k: v for k, v in to_row(example).items() if k not in ("title", *text)}
            if not example.passages:
                answers = example.answers
                row["answers"] = [{"text": a.text, "answer_start": a.start} for a in answers]
            row["is_impossible"] = example.label == "unanswerable"
            questions.append(row)
        yield {**text, "qas": questions}
