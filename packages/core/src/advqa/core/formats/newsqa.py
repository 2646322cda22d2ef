"""NewsQA's combined JSON file."""

from collections.abc import Iterator, Mapping
from typing import Any

from advqa.core.formats.records import Record, text
from advqa.core.load_report import LoadReport


def story_records(story: Mapping[str, Any], where: str, report: LoadReport) -> Iterator[Record]:
    """The questions of one story, labelled by the crowd workers' consensus."""
    context, name = text(story["text"], "the story", where), str(story["storyId"])
    for number, question in enumerate(story["questions"], 1):
        place = f"{where}, question {number}"
        consensus = question.get("consensus") or {}
        record = Record(
            place,
            f"{name}:{number}",
            text(question["q"], "the question", place),
            context,
            [],
            impossible=bool(consensus.get("noAnswer")),
            part=story.get("type", ""),
            extra={"title": name},
        )
        if "s" in consensus:
            span = context[consensus["s"] : consensus["e"]]  # It takes in the blank that follows.
            record.answers = [(span.strip(), consensus["s"] + len(span) - len(span.lstrip()))]
        elif not record.impossible:
            report.note("marked a bad question or without consensus, left out", place)
            continue
        yield record
