"""Rows with several passages: ours, DPR's, HotpotQA's and RAGAS's."""

import re
from collections.abc import Mapping
from itertools import zip_longest
from typing import Any

from advqa.core.formats.cells import structure
from advqa.core.formats.columns import DPR_TRAINING, has_passages
from advqa.core.formats.fields import Row, blank, listed, text, texts
from advqa.core.load_report import LoadReport

_TEXT_KEYS = ("text", "content", "page_content", "passage_text", "sentences")
_PRINTED_LIST = re.compile(r"""\s*(\[\s*(['"{]|\]\s*$)|\{\s*['"])""")


def titled_passages(fields: Row, where: str, report: LoadReport) -> list[tuple[str, str]] | None:
    """The (text, title) of each passage; None for a row with an ordinary context."""
    context = fields.get("context")
    named = [n for n in ("passages", *DPR_TRAINING) if not blank(fields.get(n))]
    if isinstance(context, list | dict) or (
        context is fields.get("contexts") and _printed(context)
    ):
        named = named or ["context"]
    elif not blank(context) or not has_passages(fields):
        if named:
            reason = "both a context and passages: the context is read, unless --column names them"
            report.note(reason, where)
        return None
    elif not named and "context" in fields:
        return None
    if "passages" in named:
        named = ["passages"]
    if any(isinstance(fields[name], str) and not _printed(fields[name]) for name in named):
        report.note("plain text in place of a list of passages, read as one", where)
    passages = [passage for name in named for passage in _passages(fields[name], name, where)]
    if not passages:
        report.note("no passage was retrieved, read as one empty passage", where)
    return passages or [("", "")]


def _printed(value: Any) -> bool:
    return isinstance(value, str) and bool(_PRINTED_LIST.match(value))


def _passages(value: Any, name: str, where: str) -> list[tuple[str, str]]:
    if isinstance(value, str):
        value = structure(value, name, where) if _printed(value) else [value]
    if isinstance(value, Mapping):  # Hugging Face stores them by column.
        bodies = listed(_body(value), f"the text of {name}", where)
        titles = listed(value.get("title") or (), f"the title of {name}", where)
        value = [{"text": body, "title": title} for body, title in zip_longest(bodies, titles)]
    passages = []
    for number, item in enumerate(listed(value, name, where), 1):
        body, title = (_body(item), item.get("title")) if isinstance(item, Mapping) else (item, "")
        if isinstance(body, list) and len(body) == 2 and isinstance(body[1], list):
            title, body = body
        if isinstance(body, list):  # HotpotQA's sentences, which begin with their blank.
            body = "".join(texts(body, name, where))
        place = f"of item {number} of {name}"
        passages.append(
            (text(body, f"the text {place}", where), text(title or "", f"the title {place}", where))
        )
    return passages


def _body(item: Row) -> Any:
    return next((item[key] for key in _TEXT_KEYS if key in item), None)
