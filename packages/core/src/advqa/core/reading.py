"""Reading examples from any supported file, recognised by its content."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from advqa.core.errors import InputError, require
from advqa.core.example import Example
from advqa.core.formats import label_studio, newsqa, rows, squad, triviaqa
from advqa.core.formats.annotations import join_annotations
from advqa.core.formats.columns import Columns
from advqa.core.formats.fields import wrong
from advqa.core.formats.records import Record, build_examples, select_part
from advqa.core.formats.tables import SheetRow, file_rows
from advqa.core.load_report import LoadReport
from advqa.core.storage import refusals

SAMPLE = Path(__file__).parent / "bundled" / "sample.jsonl"


@dataclass(frozen=True)
class Loaded:
    examples: list[Example]
    report: LoadReport


def read_examples(
    path: str | Path,
    *,
    strict: bool = False,
    columns: Mapping[str, str] | None = None,
    documents: str | Path | None = None,
) -> list[Example]:
    """Read a file, and log what was repaired, assumed or left out.

    `path#dev` reads one split of a file that has several. With `strict`, a repair is an error.
    `columns` says which column of flat rows is which, as `{"question": "Frage"}` does.
    Questions without a passage get theirs from `documents`, a file or a folder.
    """
    loaded = load(path, strict=strict, columns=columns, documents=documents)
    loaded.report.warn()
    return loaded.examples


def bundled_sample() -> list[Example]:
    """300 model-labelled questions on 60 fictional passages, in three domains."""
    return load(SAMPLE).examples


def split_part(name: str | Path) -> tuple[Path, str]:
    """The file and the split that `file#split` names."""
    file, mark, part = str(name).rpartition("#")
    if mark and file and not Path(name).exists():
        return Path(file).expanduser(), part
    return Path(name).expanduser(), ""


def load(
    name: str | Path,
    *,
    strict: bool = False,
    columns: Mapping[str, str] | None = None,
    documents: str | Path | None = None,
    bare: bool = False,
) -> Loaded:
    """Like `read_examples`, but returns the report instead of logging it.

    With `bare`, a question needs no passage, and the file may be a list of one question a line.
    """
    (path, part), bare = split_part(name), bare or bool(documents)
    report, named = LoadReport(str(name), strict), Columns(columns, bare=bare)
    with refusals(path):
        records = select_part(list(_records(path, named, report)), part, report)
        examples = build_examples(join_annotations(records, report), report)
        require(examples, "it has no questions")
        named.check(any(example.gold_texts for example in examples), report)
        if records[0].sheet and not bare:
            _check_some_answer_found(examples)
    if documents and not all(example.context for example in examples):
        from advqa.core.library import Library  # Parsers that a training image need not have.

        library = Library(documents)
        examples = [e if e.context else library.with_passages(e, report) for e in examples]
    return Loaded(examples, report)


def _records(path: Path, columns: Columns, report: LoadReport) -> Iterator[Record]:
    if triviaqa.is_set(path):
        yield from triviaqa.set_records(path, report)
        return
    for where, row in file_rows(path, columns, report):
        if not isinstance(row, dict):
            raise wrong(row, "the entry", where, "an object with a question and a context")
        if isinstance(row, SheetRow):
            yield rows.sheet_record(row, where, columns, report)
        elif "paragraphs" in row:
            yield from squad.article_records(row, where, report)
        elif "qas" in row:
            yield from squad.paragraph_records(row, where, report)
        elif "storyId" in row:
            yield from newsqa.story_records(row, where, report)
        elif "Data" in row:
            read = partial(triviaqa.read_below, path.resolve().parent.parent)
            yield from triviaqa.records(row, read, "", report)
        elif isinstance(row.get("data"), dict):
            yield from label_studio.task_records(row, where, columns, report)
        elif row.keys() != {"header"}:  # MRQA's first line.
            yield rows.flat_record(row, where, columns, report)


def _check_some_answer_found(examples: list[Example]) -> None:
    """A sheet whose answers are all missing from their contexts has another column there."""
    answerable = [example for example in examples if example.gold_texts]
    if answerable and not any(example.answers or example.passages for example in answerable):
        first = answerable[0]
        raise InputError(
            f"no answer is in its context (such as {first.gold_texts[0][:40]!r} in "
            f"{first.context[:60]!r}): the context must be the passage's own text, and the answer "
            "a part of it; --column context=HEADER and --column answer=HEADER name other columns"
        )
