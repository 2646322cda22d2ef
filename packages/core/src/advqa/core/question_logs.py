"""Files of unlabelled questions, which unlike other data may come without passages."""

import logging
from dataclasses import replace
from typing import Any

from advqa.core import Example
from advqa.core.catalogue import load_data
from advqa.core.errors import require
from advqa.core.seeding import digest

log = logging.getLogger(__name__)
TABLES = (".jsonl", ".json", ".csv", ".tsv", ".parquet")


def is_table(location: str) -> bool:
    return location.lower().removesuffix(".gz").endswith(TABLES)


def read_questions(location: str, **how: Any) -> list[Example]:
    """The distinct questions, without labels. One that has no passage gets an empty context."""
    loaded = load_data(location, bare=True, **how)
    questions: dict[str, Example] = {}
    for example in loaded.examples:
        question = " ".join(example.question.split())
        id, where = digest(question, example.context), f"{question!r:.40}"
        if example.parent_id or id in questions:
            loaded.report.note("repeated question or attacked variant, left out", where)
            continue
        if example.labelled:
            loaded.report.note("label, ignored: the teacher labels these questions", where)
        questions[id] = replace(
            example, id=id, question=question, answers=(), accepted=(), labelled=False
        )
    for line in loaded.report.lines():
        log.warning("%s", line)
    require(questions, f"{location} has no questions")
    return list(questions.values())
