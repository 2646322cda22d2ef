"""`advqa data`: check, convert, fetch and list."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from advqa.core import catalogue, write_examples
from advqa.core.example import data_digest
from advqa.core.reading import load
from advqa.core.sources import check_replaceable, data_files, read_one
from advqa.core.writing import check_writable_name
from advqa.workflow.cli import options as o
from advqa.workflow.cli.output import emit, pairs
from advqa.workflow.reports.table import Table

if TYPE_CHECKING:
    from advqa.workflow.config.schema import Config

app = typer.Typer(help="Check, convert and fetch data.", no_args_is_help=True)


@app.command()
@o.configured("strict", "column", "documents")
def check(config: "Config", data: o.Data, as_json: o.Json = False) -> None:
    """Read data, and count what was repaired, assumed or left out."""
    results, lines = {}, []
    for location in data_files(data):
        loaded = catalogue.load_data(location, **config.data.reading)
        labels = Counter(example.label for example in loaded.examples)
        results[location] = {
            "data": location,
            "questions": len(loaded.examples),
            **{label: labels[label] for label in ("answerable", "unanswerable", "unlabelled")},
            "passages": len({example.passage_id for example in loaded.examples}),
            "longest_context": max(len(example.context) for example in loaded.examples),
            "digest": data_digest(loaded.examples),
            "findings": asdict(loaded.report)["findings"],
        }
        lines += [*pairs(results[location]), *(loaded.report.lines() or ["Nothing to repair."]), ""]
    emit(as_json, next(iter(results.values())) if len(results) == 1 else results, *lines[:-1])


@app.command()
@o.configured(*o.READING)
def convert(
    config: "Config",
    data: o.OneData,
    out: o.OutFile,
    limit: o.Limit = None,
    as_json: o.Json = False,
) -> None:
    """Write any supported file as flat .jsonl or nested SQuAD .json."""
    check_writable_name(out)
    examples = read_one(data[0], limit=limit, seed=config.seed, **config.data.reading).examples
    kept = {(e.question, labelled) for e in examples for labelled in (e.labelled, False)}

    def loses_nothing(path: Path) -> bool:
        return all((e.question, e.labelled) in kept for e in load(path).examples)

    check_replaceable(out, data[0], loses_nothing)
    write_examples(examples, out)
    result = {"questions": len(examples), "out": str(out)}
    emit(as_json, result, f"Wrote {len(examples):,} questions to {out}")


@app.command()
def fetch(
    names: Annotated[list[str], Argument(help="Names from `advqa data list`.")],
    mirror: Annotated[
        str | None, Option(help="A folder or address to fetch from; also $ADVQA_MIRROR.")
    ] = None,
    as_json: o.Json = False,
) -> None:
    """Download public data sets into the cache."""
    paths = {name: str(catalogue.fetch(name, mirror)) for name in names}
    emit(as_json, paths, *paths.values())


@app.command("list")
def list_(as_json: o.Json = False) -> None:
    """The public data sets that --data accepts by name."""
    sets = catalogue.CATALOGUE
    rows = [[name, entry.file, entry.credit] for name, entry in sets.items()]
    table = Table("", ["name", "file in a mirror", "by"], rows)
    emit(as_json, {name: vars(entry) for name, entry in sets.items()}, table)
