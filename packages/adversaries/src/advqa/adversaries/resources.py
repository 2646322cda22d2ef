"""Fetching what the adversaries need from outside: a spaCy pipeline, ConceptNet, files."""

import gzip
import logging
import shutil
import subprocess
import sys
import tempfile
from http.client import HTTPException
from importlib.util import find_spec
from pathlib import Path
from urllib.request import urlopen

from advqa.adversaries.settings import CONCEPTNET, AdversarySettings
from advqa.core.errors import InputError, require
from advqa.core.seeding import file_digest
from advqa.core.storage import cache_dir, write_text

log = logging.getLogger(__name__)

PIPELINES = ("en_core_web_sm", "en_core_web_md", "en_core_web_lg")
PIPELINE_VERSION = "3.8.0"
CONCEPTNET_URL = (
    "https://s3.amazonaws.com/conceptnet/downloads/2019/edges/conceptnet-assertions-5.7.0.csv.gz"
)


def identity(settings: AdversarySettings, name: str) -> object:
    """A setting as it counts in a signature: a file by its content, not by its name."""
    value = getattr(settings, name)
    if name not in ("antonyms", "vectors") or value in (None, CONCEPTNET):
        return value
    require(Path(value).is_file(), f"cannot read the {name} in {value}: there is no such file")
    return file_digest(Path(value))


def find_pipeline(name: str) -> str:
    """What to give `spacy.load`: a folder or an installed package, else our own fetched copy."""
    if Path(name).is_dir() or (name.isidentifier() and find_spec(name)):
        return name
    require(
        name in PIPELINES,
        f"the spaCy pipeline {name!r} is neither a folder nor installed: "
        f"install it, or choose from {', '.join(PIPELINES)}",
    )
    from filelock import FileLock  # Slow to import, and every command imports this module.

    folder = cache_dir("spacy") / f"{name}-{PIPELINE_VERSION}"
    with FileLock(f"{folder}.lock"):
        if not folder.is_dir():
            _fetch_pipeline(name, folder)
    return str(folder)


def fetch_conceptnet(url: str = CONCEPTNET_URL) -> Path:
    """Write ConceptNet's English one-word antonyms (CC BY-SA 4.0) as a table, unless it exists.

    The whole dump is read as it arrives, and not kept.
    """
    table = cache_dir("lexical") / "conceptnet-5.7-antonyms.tsv"
    if table.exists():
        return table
    pairs = set()
    try:
        with (
            urlopen(url, timeout=60) as response,
            gzip.open(response, "rt", encoding="utf-8") as dump,
        ):
            for line in dump:
                if line.startswith("/a/[/r/Antonym/"):
                    ends = [node.split("/") for node in line.split("\t")[2:4]]
                    if all(end[2] == "en" and end[3].isalpha() for end in ends):
                        pairs.add(f"{ends[0][3]}\t{ends[1][3]}\n")
    except (OSError, HTTPException, EOFError, IndexError, ValueError) as error:
        raise InputError(f"cannot fetch a ConceptNet dump from {url}: {error}") from error
    require(pairs, f"{url} holds no English antonyms: expected ConceptNet's assertions")
    write_text(table, "".join(sorted(pairs)))
    return table


def _fetch_pipeline(name: str, folder: Path) -> None:
    """spaCy's pipelines are not on PyPI. They are on conda-forge, and at spaCy's own address."""
    log.warning("fetching the spaCy pipeline %s into %s (once)", name, folder)
    if shutil.which("micromamba"):
        command = ["micromamba", "create", f"spacy-model-{name}={PIPELINE_VERSION}", "--yes"]
        command += ["--override-channels", "--channel", "conda-forge", "--no-deps", "--prefix"]
    else:
        command = [sys.executable, "-m", "spacy", "download", folder.name]
        command += ["--direct", "--no-deps", "--target"]
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        done = subprocess.run(
            [*command, f"{scratch}/new"], capture_output=True, text=True, check=False
        )
        found = sorted(Path(scratch).rglob(f"{folder.name}/config.cfg"))
        if done.returncode or not found:
            said = (done.stderr.strip() or done.stdout.strip() or "no output").splitlines()[-1]
            raise InputError(
                f"cannot fetch the spaCy pipeline {name} ({said[:200]}): install it with "
                f"`python -m spacy download {name}`, or set `pipeline` to a folder that holds it"
            )
        found[0].parent.rename(folder)
