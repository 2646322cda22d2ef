"""A folder of text, Markdown and HTML documents, as passages that a reader takes in one window."""

import logging
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from advqa.core import limits
from advqa.core.errors import InputError, require
from advqa.core.formats.pages import FENCE, Block, Page, html_page, markdown_page, text_page
from advqa.core.load_report import LoadReport
from advqa.core.seeding import digest

log = logging.getLogger(__name__)
PAGES: dict[str, Callable[[str], Page]] = {
    ".txt": text_page,
    ".md": markdown_page,
    ".markdown": markdown_page,
    ".html": html_page,
    ".htm": html_page,
}
# In UTF-8, since a script that takes more bytes takes more tokens too. Some 230 tokens of English.
PASSAGE_BYTES = 1_000
_HEADING_BYTES = 200
_CODE_BYTES = 500
_CODE = re.compile(rf"^{FENCE}\n.*?\n{FENCE}$", re.MULTILINE | re.DOTALL)
# Where text may be cut, and what that costs, as a share of a passage's length off the ideal place.
_CUTS = {r"\n\n": 0.0, r"\n": 0.2, r"[.!?][\"'”’)]* |[。！？।]": 0.3, " ": 1.5}


@dataclass(frozen=True, slots=True)
class Passage:
    """A section of a document, or a part of a long one.

    Attributes:
        id: The `passage_id` that an example with this text as its context has.
        title: The document's, so that splits keep its passages together.
        text: Under a first line of `# Title > Section`, where the document has headings.
    """

    id: str
    title: str
    text: str


def read_documents(folder: str | Path) -> list[Passage]:
    """The passages of one file, or of all under a folder. What is left out is logged."""
    root, report = Path(folder).expanduser(), LoadReport(str(folder))
    require(root.exists(), f"there is no file or folder {root}")
    paths = list(_files(root, root, report))
    _check_sizes(paths, root)
    passages: dict[str, Passage] = {}
    for path in paths:
        name = _name(path, root)
        if not (page := _page(path, name, report)):
            continue
        found = list(_passages(page, name, report))
        if not found:
            report.note("file without text, left out", name)
        for body, passage in found:
            if passages.setdefault("".join(body.casefold().split()), passage) is not passage:
                report.note("repeated passage, left out", name)
    kinds, lines = ", ".join(PAGES), report.lines()
    require(passages, "; ".join([f"{root} has no text in a document ({kinds})", *lines]))
    for line in lines:
        log.warning("%s", line)
    return list(passages.values())


def _name(path: Path, root: Path) -> str:
    name = path.name if path == root else path.relative_to(root).as_posix()
    return name.encode(errors="replace").decode()


def _files(path: Path, root: Path, report: LoadReport) -> Iterator[Path]:
    name = _name(path, root)
    if path != root and (path.name.startswith(".") or path.name == "node_modules"):
        report.note("hidden file or folder, not read", name)
    elif not path.is_dir():
        if path.suffix.lower() not in PAGES:
            report.note("not text, Markdown or HTML, not read", name)
        elif path.is_file():
            yield path
        else:
            report.note("no regular file, not read", name)
    elif path != root and path.is_symlink():
        report.note("link to a folder, not followed", name)
    else:
        try:
            children = sorted(path.iterdir())
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from error
        for child in children:
            yield from _files(child, root, report)


def _check_sizes(paths: list[Path], root: Path) -> None:
    sizes = {path: path.stat().st_size for path in paths}
    each, together = limits.MAX_DOCUMENT_BYTES, limits.MAX_DOCUMENTS_BYTES
    for path, size in sizes.items():
        require(size <= each, f"{path} is over the limit of {each >> 20} MiB: split it")
    require(
        sum(sizes.values()) <= together,
        f"the documents in {root} are over the limit of {together >> 20} MiB: name a part of them",
    )


def _page(path: Path, name: str, report: LoadReport) -> Page | None:
    try:
        source = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError:
        source = "\0"
    if "\0" in source:
        report.note("not UTF-8 text, not read: save it as UTF-8", name)
        return None
    return PAGES[path.suffix.lower()](source.replace("\N{NO-BREAK SPACE}", " "))


def _passages(page: Page, name: str, report: LoadReport) -> Iterator[tuple[str, Passage]]:
    """Each passage, after its text without the heading."""
    first = next((block.text for block in page.blocks if block.level == 1), "")
    title = page.title or first or name.rpartition(".")[0]
    for headings, blocks in _sections(page):
        texts = []
        for text, _ in blocks:
            if text.startswith(FENCE) and _size(text) > _CODE_BYTES:
                report.note("long block of code, left out", name)
            else:
                texts.append(text)
        while _size(" > ".join(headings)) > _HEADING_BYTES:
            headings = headings[1:]
        top = f"# {' > '.join(headings)}\n\n" if headings else ""
        for body in _cut("\n\n".join(texts), PASSAGE_BYTES - _size(top)):
            if re.search(r"[^\W_]", body):
                yield body, Passage(digest(top + body), title, top + body)


def _sections(page: Page) -> Iterator[tuple[list[str], list[Block]]]:
    """The blocks under each heading, with the headings above them."""
    above = [Block(page.title)] if page.title else []
    blocks: list[Block] = []
    for block in page.blocks:
        if block.level and _size(block.text) <= _HEADING_BYTES:
            yield list(dict.fromkeys(heading.text for heading in above)), blocks
            above, blocks = [*(b for b in above if b.level < block.level), block], []
        else:
            blocks.append(block)
    yield list(dict.fromkeys(heading.text for heading in above)), blocks


def _cut(text: str, room: int) -> Iterator[str]:
    """Parts of about equal size, and at most `room` bytes. Code stays whole."""
    masked = _CODE.sub(lambda code: "x" * len(code[0]), text)
    start, left = 0, _size(text)
    while left > room:
        most = len(text[start : start + room].encode()[:room].decode(errors="ignore"))
        ideal = most * left / room / math.ceil(left / room)
        costs = [
            (cost + abs(cut.end() - ideal) / most, cut.end())
            for pattern, cost in _CUTS.items()
            for cut in re.finditer(pattern, masked[start : start + most])
            if masked[start : start + cut.start()].strip()
        ]
        part = text[start : start + min(costs, default=(0, most))[1]]
        start, left = start + len(part), left - _size(part)
        yield part.strip()
    yield text[start:].strip()


def _size(text: str) -> int:
    return len(text.encode())
