"""Public data sets by name."""

import hashlib
import os
import shutil
import tomllib
import zipfile
from dataclasses import dataclass, replace
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.request import urlopen

from advqa.core.edits import as_variant
from advqa.core.errors import InputError, require, unknown
from advqa.core.progress import status
from advqa.core.reading import SAMPLE as SAMPLE_FILE
from advqa.core.reading import Loaded, load, split_part
from advqa.core.splits import split
from advqa.core.storage import atomic, cache_dir, read_json

SAMPLE = "sample"
_ARTICLES = "squad1-dev"  # The set that `alternate` and `wording` refer to.
_PARTS: dict[str, Any] = {
    "tune": {"half": 0},
    "test": {"half": 1},
    "odd": {"alternate": 0},
    "even": {"alternate": 1},
}
_LOST = "#VALUE!"  # A spreadsheet's error, which Disfl-QA has in place of some questions.


@dataclass(frozen=True)
class DataSet:
    """Where a set is published.

    Attributes:
        file: Its path in the cache and in a mirror.
        member: Its path inside `file`, if that is a zip archive. The checksum is then its own.
        half: 0 or 1 for one of two fixed halves, cut by article.
        alternate: 0 or 1 for every second article of SQuAD 1.1 dev in alphabetical order, from the
            first or from the second. Unlike `half`, this cuts all sets on those articles alike.
        wording: Where the file only rewords questions of SQuAD 1.1 dev, the name of their variants.
    """

    url: str
    file: str
    credit: str
    sha256: str | None = None
    md5: str | None = None
    language: str = "en"
    member: str | None = None
    half: int | None = None
    alternate: int | None = None
    wording: str | None = None


def _catalogue() -> dict[str, DataSet]:
    sets = {SAMPLE: DataSet("", "", "a language model; bundled with advqa")}
    listing = SAMPLE_FILE.with_name("catalogue.toml").read_text(encoding="utf-8")
    for name, fields in tomllib.loads(listing).items():
        for part in fields.pop("parts", ()):
            sets[f"{name.removesuffix('-dev')}-{part}"] = DataSet(**fields, **_PARTS[part])
        sets[name] = DataSet(**fields)
    return dict(sorted(sets.items()))


CATALOGUE = _catalogue()


def fetch(name: str, mirror: str | None = None) -> Path:
    """The cached file of a set, from its publisher or from `mirror` (or `$ADVQA_MIRROR`).

    A mirror is a folder or an address that holds each set's `file`.
    """
    if name not in CATALOGUE:
        raise unknown("data set", name, CATALOGUE)
    if name == SAMPLE:
        return SAMPLE_FILE
    entry, folder = CATALOGUE[name], cache_dir("data")
    if entry.alternate is not None or entry.wording:
        fetch(_ARTICLES, mirror)
    path = folder / (entry.member or entry.file)
    if path.exists():
        return path
    url = entry.url
    if mirror := mirror or os.environ.get("ADVQA_MIRROR"):
        base = mirror if "://" in mirror else Path(mirror).expanduser().resolve().as_uri()
        url = f"{base.rstrip('/')}/{entry.file}"
    try:
        with status(f"Fetching {name}"), atomic(path) as temporary:
            if not (archive := folder / entry.file).exists():  # Several sets share one.
                target = atomic(archive if entry.member else temporary)
                with urlopen(url, timeout=60) as response, target as part, part.open("wb") as file:
                    shutil.copyfileobj(response, file)
            if entry.member:
                temporary.write_bytes(zipfile.Path(archive, entry.member).read_bytes())
            if expected := entry.sha256 or entry.md5:
                found = hashlib.new("sha256" if entry.sha256 else "md5", temporary.read_bytes())
                require(found.hexdigest() == expected, f"its checksum is not {expected}")
            (_wordings if entry.wording else load)(temporary)
    except (OSError, HTTPException, ValueError, zipfile.BadZipFile, KeyError) as error:
        (folder / entry.file).unlink(missing_ok=True)
        remedy = f"try again, or name a folder that holds {entry.file} in ADVQA_MIRROR"
        raise InputError(f"cannot fetch {name} from {url}: {error}; {remedy}") from error
    return path


def load_data(source: str | Path, **how: Any) -> Loaded:
    """Read a file, or a set of the catalogue where no file has that name. `how` is for `load`."""
    name = str(source)
    if split_part(name)[0].exists():
        return load(name, **how)
    if name not in CATALOGUE:
        raise InputError(f"{name} is no file, and no name that `advqa data list` shows")
    entry = CATALOGUE[name]
    loaded = load(fetch(_ARTICLES if entry.wording else name), strict=how.get("strict", False))
    loaded.report.source = name
    if name == SAMPLE:
        loaded.report.findings.clear()  # Its empty answers are meant as they are read.
    examples = loaded.examples
    if entry.wording:
        wordings, examples = _wordings(fetch(name)), []
        for example in loaded.examples:
            question = wordings.get(example.id, "")
            if question not in ("", _LOST, example.question.strip()):
                variant = as_variant(replace(example, question=question), entry.wording)
                examples += [example, variant]
    if entry.half is not None:
        examples = split(examples, (1, 1), seed=0)[entry.half]
    if entry.alternate is not None:
        titles = sorted({example.title for example in load(fetch(_ARTICLES)).examples})
        chosen = set(titles[entry.alternate :: 2])
        examples = [example for example in examples if example.title in chosen]
    return Loaded([replace(e, language=entry.language) for e in examples], loaded.report)


def _wordings(path: Path) -> dict[str, str]:
    """SQuAD's questions in other words, by id, from a file in SQuAD's form or in Disfl-QA's."""
    document = read_json(path)
    try:
        if "data" in document:
            return {example.id: example.question.strip() for example in load(path).examples}
        return {id: row["disfluent"].strip() for id, row in document.items()}
    except (AttributeError, KeyError, TypeError) as error:
        raise InputError(f"{path} is neither in SQuAD's form nor in Disfl-QA's") from error
