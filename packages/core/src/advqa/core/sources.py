"""Data as the user names it: files, folders of files, catalogue names, or examples in Python."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, count
from pathlib import Path
from typing import Any

import yaml

from advqa.core import Example, sample
from advqa.core.catalogue import CATALOGUE, load_data
from advqa.core.errors import InputError, require
from advqa.core.reading import split_part
from advqa.core.seeding import digest

log = logging.getLogger(__name__)
TABLES = (".jsonl", ".json", ".parquet", ".csv", ".tsv")
Data = str | Path | Sequence[str | Path] | Sequence[Example]


@dataclass(frozen=True)
class Source:
    """A data set, the short name it has in tables, and where it came from."""

    name: str
    location: str
    examples: list[Example]

    def scorer(self, asked: str) -> str:
        """The catalogue's MLQA sets have a scorer of their own."""
        mlqa = self.location in CATALOGUE and self.location.startswith("mlqa-")
        return "mlqa" if asked == "auto" and mlqa else asked


def read_sources(
    data: Data, *, limit: int | None = None, seed: int = 0, **how: Any
) -> list[Source]:
    """One source for each file, with distinct names. `how` is for `load_data`."""
    items = [data] if isinstance(data, str | Path) else list(data)
    if examples := [item for item in items if isinstance(item, Example)]:
        require(len(examples) == len(items), "give either examples or files, not a list of both")
        id, times = Counter(example.id for example in examples).most_common(1)[0]
        require(times == 1, f"{times} of the examples have the id {id!r}: give each its own")
        return [Source("examples", "the given examples", sample(examples, limit, seed))]
    for item in items:
        named = isinstance(item, str | Path)
        require(named, f"data is a file, a name or a list of Example; this list has {item!r:.60}")
    sources: dict[str, Source] = {}
    for location in data_files(map(str, items)):
        loaded = load_data(location, **how)
        loaded.report.warn()
        stem = _short_name(location)
        names = chain([stem], (f"{stem}-{number}" for number in count(2)))
        name = next(name for name in names if name not in sources)
        sources[name] = Source(name, location, sample(loaded.examples, limit, seed))
    return list(sources.values())


def read_one(data: Data, *, limit: int | None = None, seed: int = 0, **how: Any) -> Source:
    """One data set; the files of a folder are joined."""
    sources, named = read_sources(data, **how), isinstance(data, str | Path)
    require(sources, f"the folder {data} has no data files" if named else "there are no examples")
    examples = sample(sources[0].examples if len(sources) == 1 else joined(sources), limit, seed)
    if not named:
        return Source(sources[0].name, ", ".join(s.location for s in sources), examples)
    return Source(_short_name(str(data)), str(data), examples)


def read_questions(location: str, **how: Any) -> list[Example]:
    """A log's distinct questions, without labels. One with no passage gets an empty context."""
    loaded = load_data(location, bare=True, **how)
    questions: dict[str, Example] = {}
    for example in loaded.examples:
        question = " ".join(example.question.split())
        id, where = digest(question, example.context), f"{question!r:.40}"
        if example.parent_id or id in questions:
            loaded.report.note("repeated question or attacked variant, left out", where)
            continue
        if example.labelled:
            loaded.report.note("label, ignored: the teacher labels these questions", where)
        questions[id] = replace(
            example, id=id, question=question, answers=(), accepted=(), labelled=False
        )
    loaded.report.warn()
    require(questions, f"{location} has no questions")
    return list(questions.values())


def joined(sources: Sequence[Source]) -> list[Example]:
    """All examples. Each file is a domain unless its examples say otherwise."""
    examples: dict[str, Example] = {}
    for source in sources:
        prefix = f"{source.name}:" if any(e.id in examples for e in source.examples) else ""
        if prefix:
            log.warning("%s repeats ids of another file; its ids get %r", source.location, prefix)
        for e in source.examples:
            id, parent = prefix + e.id, e.parent_id and prefix + e.parent_id
            require(id not in examples, f"{source.location} repeats the id {id!r}: rename the file")
            examples[id] = replace(e, id=id, parent_id=parent, domain=e.domain or source.name)
    return list(examples.values())


def dvc_version(location: str) -> str | None:
    """The hash that `dvc add` recorded for the file, or for a folder above it."""
    path = split_part(location)[0].absolute()
    for tracked in (path, *path.parents[:-1]):
        if (pointer := tracked.with_name(f"{tracked.name}.dvc")).is_file():
            return str(yaml.safe_load(pointer.read_bytes())["outs"][0].get("md5"))
    return None


def check_not_input(out: Path, data: str) -> None:
    require(not out.is_dir(), f"{out} is a folder: --out names a file")
    source = split_part(data)[0]
    same = out.exists() and source.exists() and out.resolve().is_relative_to(source.resolve())
    require(not same, f"--out would overwrite the data in {data}: name another")


def data_files(locations: Iterable[str]) -> list[str]:
    """Folders stand for the files in them, less hidden ones and DVC's pointers."""
    return [file for location in locations for file in _files(location)]


def _files(location: str, within: tuple[Path, ...] = ()) -> list[str]:
    folder = Path(location).expanduser()
    if not folder.is_dir() or (folder / "qa").is_dir():  # TriviaQA's layout is one set.
        return [location]
    require(folder.resolve() not in within, f"{folder} links back to a folder above it: remove it")
    paths, within = sorted(folder.glob("[!.]*")), (*within, folder.resolve())
    for pointer in paths:
        pulled = pointer.suffix != ".dvc" or pointer.with_suffix("").exists()
        require(pulled, f"{pointer.with_suffix('')} is tracked by DVC but absent: run `dvc pull`")
    return [file for path in paths if path.suffix != ".dvc" for file in _files(str(path), within)]


def _short_name(location: str) -> str:
    path, part = split_part(location)
    name = path.absolute().name.removesuffix(".gz")
    for suffix in (*TABLES, ".tgz"):
        name = name.removesuffix(suffix)
    name = f"{name}-{part}" if part else name
    # The name becomes part of file names and MLflow's metric keys.
    return "".join(c if c.isalnum() or c in "_-" else "-" for c in name)[:80] or "data"


def check_replaceable(out: Path, data: str, same_kind: Callable[[Path], object]) -> None:
    """Refuse to write over the data, or over a file that is not of the `same_kind`."""
    check_not_input(out, data)
    with suppress(InputError, TypeError):
        if not (out.exists() and out.stat().st_size) or same_kind(out):
            return
    raise InputError(
        f"--out would replace {out}, which holds something else: name another, or delete it"
    )
