"""Attacked variants in files that, like AddSent, do not name the parent."""

import re
from collections.abc import Sequence
from dataclasses import replace

from advqa.core.example import Example
from advqa.core.load_report import LoadReport


def with_parents(examples: Sequence[Example], report: LoadReport) -> list[Example]:
    """Link `parent-suffix` to `parent`, where that is in the file and the content agrees."""
    known = {example.id: example for example in examples}
    for example in sorted(examples, key=lambda example: len(example.id)):
        for hyphen in re.finditer("(?<!-)-(?!-)", "" if example.parent_id else example.id):
            parent = known.get(example.id[: hyphen.start()])
            if parent and _varies(example, parent):
                reason = "id extends another with the same answer, read as its attacked variant"
                report.note(reason, example.id)
                known[example.id] = replace(
                    example, parent_id=parent.parent_id or parent.id, passage_id=parent.passage_id
                )
                break
    return list(known.values())


def _varies(example: Example, parent: Example) -> bool:
    """An attack keeps the answer, and the question or the passage. With no answer, both."""
    same_question = example.question.split() == parent.question.split()
    same_passage = bool(parent.context) and parent.context.strip() in example.context
    if not parent.gold_texts:
        return example.label == parent.label and same_question and same_passage
    same_answer = not set(example.gold_texts).isdisjoint(parent.gold_texts)
    return same_answer and (same_question or same_passage)
