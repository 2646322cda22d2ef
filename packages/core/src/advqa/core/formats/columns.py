"""Which column of a flat row is which: by the usual names, or as the user says."""

import re
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from functools import lru_cache
from typing import Any

from advqa.core.errors import InputError, require, unknown
from advqa.core.formats.fields import Row
from advqa.core.load_report import LoadReport

# Where a row has two names of a field, the earlier counts: beside one of these, `answer` is what a
# system said.
_GOLDS = ("ground_truth", "ground_truths", "reference_answer", "expected_answer", "expected_output")
NAMES = {
    "id": ("id", "qid", "question_id"),
    "question": ("question", "questions", "query", "question_text", "user_input"),
    "context": ("context", "contexts", "passage", "paragraph", "document", "text"),
    "passages": ("passages", "ctxs", "retrieved_contexts", "reference_contexts"),
    "answers": (*_GOLDS, "answers", "answer", "answer_text", "answers_text"),
    "answer_start": ("answer_start", "answers_answer_start", "start", "offset"),
}
DPR_TRAINING = ("positive_ctxs", "hard_negative_ctxs", "negative_ctxs")
FIELDS = (
    *("question", "context", "passages", "answer", "answer_start", "is_impossible"),
    *("id", "title", "domain", "language", "parent_id"),
)
# What a column that the user names takes the place of.
_RIVALS = {
    "context": NAMES["context"] + NAMES["passages"],
    "passages": NAMES["context"] + NAMES["passages"],
    "answers": NAMES["answers"],
}


@lru_cache(maxsize=1024)
def plain(name: str) -> str:
    return re.sub(r"[\s._-]+", "_", name.strip().lower())


def standard_names(row: Row) -> dict[str, Any]:
    """The row under our field names, whatever their case and whichever usual synonym it uses."""
    fields = {plain(name): value for name, value in row.items()}
    for name, synonyms in NAMES.items():
        if present := [synonym for synonym in synonyms if synonym in fields]:
            fields[name] = fields[present[0]]
    if "reference" in fields and fields.keys() & {"passages", "contexts", "user_input"}:
        fields.setdefault("answers", fields["reference"])  # Outside RAGAS, it is a citation.
    return fields


def has_passages(fields: Row) -> bool:
    return any(name in fields for name in ("passages", *DPR_TRAINING))


def absent(field: str, headers: Iterable[str]) -> InputError:
    """The refusal of a file in which a field that it needs cannot be told."""
    found = ", ".join(repr(header) for header in headers if header.strip())
    remedy = {"context": ", or give --documents", "question": ', or head a list with "question"'}
    return InputError(
        f"no {field} column among {found:.400}: say which it is with --column {field}=HEADER"
        + remedy.get(field, "")
    )


class Columns:
    """The user's `{field: header}` for one file, and the headers that its rows have shown.

    Attributes:
        bare: A row needs no passage.
    """

    def __init__(self, named: Mapping[str, str] | None = None, *, bare: bool = False) -> None:
        self.bare = bare
        self.named: dict[str, str] = {}
        self._seen: dict[str, None] = {}
        for given, header in (named or {}).items():
            field = "answer" if plain(str(given)) == "answers" else plain(str(given))
            if field not in FIELDS:
                raise unknown("field in --column", str(given), FIELDS)
            named_well = isinstance(header, str) and header.strip()
            require(named_well, f"--column {given} needs a header: write {given}=HEADER")
            self.named["answers" if field == "answer" else field] = header
        both = {"context", "passages"} <= self.named.keys()
        require(not both, "--column takes context or passages, not both")

    def rename(self, row: Row) -> Row:
        """The row with the named columns under their fields' names."""
        if not self.named:
            return row
        fields = {plain(name): value for name, value in row.items()}
        found = {f: fields[plain(h)] for f, h in self.named.items() if plain(h) in fields}
        replaced = {plain(self.named[field]) for field in found}
        replaced.update(name for field in found for name in _RIVALS.get(field, (field,)))
        return {name: value for name, value in row.items() if plain(name) not in replaced} | found

    def lacking(self, fields: Row) -> str | None:
        """The field, if any, without which these are not the fields of a question."""
        if "question" not in fields:
            return "question"
        return None if self.bare or "context" in fields or has_passages(fields) else "context"

    def saw(self, headers: Iterable[str]) -> None:
        if self.named:
            self._seen.update(dict.fromkeys(headers))

    def check(self, labelled: bool, report: LoadReport) -> None:
        """Refuse a named header that is misspelt, or whose answers another column would give.

        One mapping serves all files of a run, so a file that has none of several is read as usual.
        """
        seen = set(map(plain, self._seen))
        missing = {f: header for f, header in self.named.items() if plain(header) not in seen}
        for field, header in missing.items() if seen else ():
            meant = get_close_matches(plain(header), seen) or (field == "answers" and labelled)
            if meant and not 1 < len(missing) == len(self.named):
                raise unknown("header in --column", header, self._seen)
            report.note("a header that --column names is not in this file", header)
