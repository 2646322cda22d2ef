"""Label Studio's exports. JSON has a task with its annotations; JSON-MIN and CSV a row for each."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice
from typing import Any

from advqa.core.errors import InputError, require
from advqa.core.formats.annotations import annotated, marked
from advqa.core.formats.cells import structure
from advqa.core.formats.columns import NAMES, Columns, plain
from advqa.core.formats.fields import Row, as_text, blank, mapping, objects, text, whole_number
from advqa.core.formats.records import RawAnswer, Record
from advqa.core.formats.squad import row_record
from advqa.core.load_report import LoadReport

Results = Mapping[str, list[Row]]  # The values that one annotator gave, by the name of the tag.
_SHOWN = re.compile(r"(?is)(<!--.*?(?:-->|\Z)|</?[a-z!][^<>]*>)|&#?\w+;|\r\n|.")


def is_row(fields: Row) -> bool:
    return "annotation_id" in fields and "annotator" in fields


def task_records(task: Row, where: str, columns: Columns, report: LoadReport) -> Iterator[Record]:
    """A task that was skipped or never opened is unlabelled; one with no answer is unanswerable."""
    columns.saw(task["data"])
    record = row_record(columns.rename({"id": task.get("id"), **task["data"]}), where, report)
    views = objects(task.get("annotations") or task.get("completions") or (), "annotations", where)
    submitted = [view for view in views if not (view.get("was_cancelled") or view.get("skipped"))]
    if not submitted:
        yield annotated(record, None)
    # The newest first, as in the other two exports.
    for view in sorted(submitted, key=lambda view: as_text(view.get("created_at")), reverse=True):
        results = defaultdict(list)
        for item in objects(view.get("result") or (), "result", where):
            value = mapping(item.get("value", {}), "the value of a result", where)
            results[as_text(item.get("from_name")) or "answer"].append(value)
        columns.saw(results)
        yield annotated(record, _answers(results, record, columns, report))


def flat_record(row: Row, where: str, columns: Columns, report: LoadReport) -> Record:
    """Here the tags' values stand beside the task's data, and are known by their shape."""
    fields, tags = {plain(name): value for name, value in row.items()}, _answer_tags(columns)
    results = {name: _values(value, name in tags, where) for name, value in fields.items()}
    data = {name: value for name, value in fields.items() if not (results[name] or name in tags)}
    record = row_record(columns.rename(data), where, report)
    answers = _answers(results, record, columns, report)
    return annotated(record, None if blank(fields["annotation_id"]) and not answers else answers)


def _answer_tags(columns: Columns) -> tuple[str, ...]:
    return (plain(columns.named.get("answers", "answers")), *NAMES["answers"])


def _values(value: Any, is_answer: bool, where: str) -> list[Row]:
    """Undo the flat exports' shortening of a text area's one entry to its text."""
    if isinstance(value, str) and re.match(r"""\s*(\[\s*[{"']|\{\s*["'])""", value):
        with suppress(*(() if is_answer else (InputError,))):
            value = structure(value, "the answer", where)
    items = value if isinstance(value, list) else [value]
    if not is_answer:
        spans = (i for i in items if isinstance(i, Mapping) and "start" in i and "end" in i)
        return [span for span in spans if any(str(key).endswith("labels") for key in span)]
    return [i if isinstance(i, Mapping) else {"text": i} for i in items if not blank(i)]


def _answers(
    results: Results, task: Record, columns: Columns, report: LoadReport
) -> list[RawAnswer]:
    """The answer tag's spans, else any tag's, else what was typed into the answer tag."""
    given = {plain(name): values for name, values in results.items() if values}
    own = next((given[tag] for tag in _answer_tags(columns) if tag in given), [])
    spans = [value for value in own if "start" in value]
    if not spans:
        spans = [value for values in results.values() for value in values if "start" in value]
    if spans:
        # A text area for each region repeats the span, with a list of remarks as its text.
        return [_span(s, task, report) for s in spans if not isinstance(s.get("text"), list)]
    typed = [value.get("text") for value in own]
    entries = [e for entry in typed for e in (entry if isinstance(entry, list) else [entry])]
    return [(text(e, "a typed answer", task.where), None) for e in entries if not blank(e)]


def _span(value: Row, task: Record, report: LoadReport) -> RawAnswer:
    if "startOffset" not in value and "end" in value:
        return marked(task, value["start"], value["end"], value.get("text"), len, report)
    where = task.where
    if "startOffset" not in value:
        at = whole_number(value["start"], "the start of a span", where)
        return text(value.get("text"), "the text of a span", where), at
    require(
        value.get("text"),
        f'{where}: a span on HTML has no text: label it with saveTextResult="yes"',
    )
    stated = text(value["text"], "the text of a span", where)
    stated = stated if stated in task.context else stated.replace("\\n", "\n")
    offsets = mapping(value.get("globalOffsets") or {}, "globalOffsets", where)
    if "start" not in offsets:
        return stated, None
    # These count the characters that the page shows.
    start = whole_number(offsets["start"], "the start of globalOffsets", where)
    shown = (match.start() for match in _SHOWN.finditer(task.context) if not match[1])
    return stated, next(islice(shown, min(max(start, 0), len(task.context)), None), None)
