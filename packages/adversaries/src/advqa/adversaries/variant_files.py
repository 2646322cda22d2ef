"""A file of a user's own variants, as one adversary.

The file is data: whatever its rows call their adversary, they get the file's name.
"""

import csv
import io
import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

from advqa.adversaries.bank.attacks import Attacks
from advqa.core import Example
from advqa.core.edits import as_variant
from advqa.core.errors import InputError, require
from advqa.core.formats.columns import standard_names
from advqa.core.formats.fields import as_text
from advqa.core.formats.rows import lacking
from advqa.core.formats.source import json_values, open_bytes
from advqa.core.formats.tables import DELIMITERS
from advqa.core.reading import read_examples

log = logging.getLogger(__name__)
Row = tuple[str, Example | None]
"""How a row names its question, and the variant under that question's id, if there is one."""


def file_attacks(
    path: Path, originals: Sequence[Example], whole: Sequence[Example], **how: Any
) -> Attacks:
    """Every row of the file that varies one of `originals`.

    Args:
        whole: The data before it was sampled. Rows of the questions left out go with them.
        how: For `read_examples`.
    """
    require(path.is_file(), f"there is no file of variants {path}")
    known = {example.id: example for example in whole if example.parent_id is None}
    made: dict[str, list[Example]] = {example.id: [] for example in originals}
    skipped, strays = Counter[str](), []
    for named, variant in _rewordings(path, known) or _whole_rows(path, known, how):
        if variant is None:
            strays.append(named)
        elif (siblings := made.get(variant.id)) is None:
            continue
        elif _text(variant) == _text(known[variant.id]):
            skipped["nothing changed"] += 1
        elif _text(variant) in map(_text, siblings):
            skipped["same as an earlier variant"] += 1
        else:
            siblings.append(as_variant(variant, path.name, len(siblings)))
    if strays:
        log.warning("%d rows of %s match no question (such as %r)", len(strays), path, strays[0])
    skipped["the row matches no question"] = len(strays)
    skipped["the file has no variant of the question"] = sum(not rows for rows in made.values())
    return Attacks([variant for rows in made.values() for variant in rows], {path.name: +skipped})


def _text(example: Example) -> tuple[str, str]:
    return example.question, example.context


def _whole_rows(path: Path, known: Mapping[str, Example], how: dict[str, Any]) -> Iterator[Row]:
    """A row names its question by `parent_id`, or else by an id that is or extends that one's."""
    for row in read_examples(path, **how):
        stems = [row.id[: mark.start()] for mark in re.finditer("[-#]", row.id)]
        ids = [row.parent_id] if row.parent_id else [row.id, *reversed(stems)]
        parent = next((known[id] for id in ids if id in known), None)
        yield ids[0], parent and _under(parent, row)


def _under(parent: Example, row: Example) -> Example:
    """A row without a label has its parent's, and that of an unlabelled parent has none."""
    if not (row.labelled and parent.labelled):
        same = (row.context, row.passages) == (parent.context, parent.passages)
        spans, accepted = (parent.answers, parent.accepted) if same else ((), parent.gold_texts)
        row = replace(row, answers=spans, accepted=accepted, labelled=parent.labelled)
    inherited = {name: getattr(parent, name) for name in ("id", "title", "domain", "passage_id")}
    by_model = row.model_labelled or parent.model_labelled
    return replace(row, parent_id=None, model_labelled=by_model, **inherited)


def _rewordings(path: Path, known: Mapping[str, Example]) -> list[Row]:
    """The rows of a file that gives new questions and no contexts. Any other file has none."""
    by_text = defaultdict(list)
    for example in known.values():
        by_text[example.question.strip()].append(example)
    rows: list[Row] = []
    try:
        with io.TextIOWrapper(open_bytes(path), encoding="utf-8-sig", newline="") as stream:
            for where, row in _flat_rows(stream):
                fields = standard_names(row) if isinstance(row, dict) else {}
                if not rows and lacking(fields) != "context":
                    return []
                question = fields.get("question")
                id, text = (as_text(fields.get(key)).strip() for key in ("parent_id", "original"))
                named = id or text or as_text(fields.get("id"))
                rows.append((named, None))
                require(
                    lacking(fields) == "context" and isinstance(question, str) and question.strip(),
                    f"{where} must have a question and no context, like the first row",
                )
                require(named, f"{where} has no parent_id, nor the question's text as original")
                if parents := [known[named]] if named in known else by_text[named]:
                    rows[-1:] = [(named, replace(p, question=str(question))) for p in parents]
    except (ValueError, OSError, EOFError, csv.Error) as error:
        if rows:  # Without any, it is for `read_examples` to say what is wrong.
            raise InputError(f"{path}: {error}") from error
    return rows


def _flat_rows(stream: IO[str]) -> Iterator[tuple[str, Any]]:
    first = stream.readline(4096)
    stream.seek(0)
    if first.lstrip().startswith(("{", "[")):
        for where, value in json_values(stream):
            if isinstance(value, list):
                yield from ((f"record {number}", row) for number, row in enumerate(value, 1))
            else:
                yield where or "the top-level object", value
        return
    table = csv.DictReader(stream, restkey="|", delimiter=max(DELIMITERS, key=first.count))
    for row in table:
        require(not any(row.pop("|", ())), f"line {table.line_num} has more cells than the header")
        if any(row.values()):
            yield f"line {table.line_num}", row
