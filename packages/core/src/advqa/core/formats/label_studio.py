"""Label Studio's full JSON export. Its JSON-MIN and CSV exports are flat rows."""

from collections.abc import Mapping
from typing import Any

from advqa.core.formats.records import RawAnswer, Record, texts
from advqa.core.formats.squad import row_record


def task_record(task: Mapping[str, Any], where: str) -> Record:
    """A task that was skipped or never opened is unlabelled; one with no span is unanswerable."""
    record = row_record({"id": task.get("id"), **task["data"]}, where)
    annotations = task.get("annotations") or task.get("completions") or ()
    submitted = [a for a in annotations if not a.get("was_cancelled")]
    if submitted:
        values = [item.get("value", {}) for a in submitted for item in a["result"]]
        record.answers = [a for value in values for a in _answers(value, record.context, where)]
        record.impossible = not record.answers
    return record


def _answers(value: Mapping[str, Any], context: str, where: str) -> list[RawAnswer]:
    if "start" not in value:  # Typed into a text area, or a choice.
        return [(text, None) for text in texts(value.get("text", ()), "text", where)]
    # The browser counts in UTF-16 units.
    units = context.encode("utf-16-le", "surrogatepass")
    before = units[: 2 * value["start"]].decode("utf-16-le", "surrogatepass")
    inside = units[2 * value["start"] : 2 * value["end"]].decode("utf-16-le", "surrogatepass")
    stated = value.get("text") or inside
    if inside in (stated, stated.replace("\\n", "\n")):
        return [(inside, len(before))]
    return [(stated, value["start"])]
