"""A file of a user's own variants, as one adversary.

The file is data: whatever its rows call their adversary, they get the file's name.
"""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from advqa.adversaries.bank.attacks import Attacks
from advqa.core import Example
from advqa.core.edits import as_variant
from advqa.core.errors import require
from advqa.core.formats.columns import Columns, has_passages, standard_names
from advqa.core.formats.fields import as_text, blank
from advqa.core.formats.tables import file_rows
from advqa.core.load_report import LoadReport
from advqa.core.reading import read_examples
from advqa.core.storage import refusals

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
    for named, variant in _rewordings(path, known, how) or _whole_rows(path, known, how):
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


def _rewordings(path: Path, known: Mapping[str, Example], how: dict[str, Any]) -> list[Row]:
    """The rows of a file that gives new questions and no contexts. Any other file has none."""
    by_text = defaultdict(list)
    for example in known.values():
        by_text[" ".join(example.question.split())].append(example)
    rows: list[Row] = []
    columns, report = Columns(how.get("columns"), bare=True), LoadReport(str(path))
    with refusals(path):
        for where, row in file_rows(path, columns, report):
            fields = standard_names(columns.rename(row)) if isinstance(row, dict) else {}
            question = fields.get("question")
            bare = blank(fields.get("context")) and not has_passages(fields)
            if not rows and not (bare and "question" in fields):
                return []
            require(
                bare and isinstance(question, str) and question.strip(),
                f"{where} must have a question and no context, like the first row",
            )
            names = (as_text(fields.get(key)).strip() for key in ("parent_id", "original", "id"))
            named = next(filter(None, names), "")
            require(named, f"{where} has no parent_id, nor the question's text as original")
            parents = [known[named]] if named in known else by_text[" ".join(named.split())]
            variants = [replace(parent, question=str(question).strip()) for parent in parents]
            rows += [(named, variant) for variant in variants] or [(named, None)]
    for line in report.lines():
        log.warning("%s", line)
    return rows
