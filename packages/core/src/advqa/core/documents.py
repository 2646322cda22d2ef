"""A folder of text, Markdown and HTML documents, as passages that a reader takes in one window."""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from advqa.core import limits
from advqa.core.errors import require
from advqa.core.formats.pages import FENCE, Block, Page, html_page, markdown_page, text_page
from advqa.core.formats.source import NOT_TEXT
from advqa.core.load_report import LoadReport
from advqa.core.seeding import digest
from advqa.core.sentences import sentence_starts
from advqa.core.storage import refusals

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
_CUTS = {r"\n\n": 0.0, r"\n": 0.2, " ": 1.5}
_SENTENCE_CUT = 0.3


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
    """The distinct passages of one file, or of all under a folder. What is left out is logged."""
    root, report = Path(folder).expanduser(), LoadReport(str(folder))
    require(root.exists(), f"there is no file or folder {root}")
    with refusals(root):
        files = dict(_files(root, root.name if root.is_file() else "", report))
    require(
        sum(path.stat().st_size for path in files) <= limits.MAX_DOCUMENTS_BYTES,
        f"{root} is over the limit of {limits.MAX_DOCUMENTS_BYTES >> 20} MiB: name a part of it",
    )
    passages: dict[str, Passage] = {}
    for path, name in files.items():
        with refusals(path):
            source = path.read_text(encoding="utf-8-sig").replace("\N{NO-BREAK SPACE}", " ")
            require("\0" not in source, NOT_TEXT)
            page = PAGES[path.suffix.lower()](source)
        if not page.blocks:
            report.note("file without text, left out", name)
        passages |= {p.id: p for p in _passages(page, name) if p.id not in passages}
    kinds, lines = ", ".join(PAGES), report.lines()
    require(passages, "; ".join([f"{root} has no text in a document ({kinds})", *lines]))
    report.warn()
    return list(passages.values())


def _files(path: Path, name: str, report: LoadReport) -> Iterator[tuple[Path, str]]:
    """Each document, with its name under the folder that the user gave."""
    if path.is_dir() and not (name and path.is_symlink()):
        for child in sorted(path.iterdir()):
            below = f"{name}/{child.name}".lstrip("/").encode(errors="replace").decode()
            if child.name.startswith(".") or child.name == "node_modules":
                report.note("hidden file or folder, not read", below)
            else:
                yield from _files(child, below, report)
    elif path.is_file() and path.suffix.lower() in PAGES:
        most = limits.MAX_DOCUMENT_BYTES
        require(path.stat().st_size <= most, f"{name} is over the limit of {most >> 20} MiB")
        yield path, name
    else:
        report.note("no file of text, Markdown or HTML, not read", name)


def _passages(page: Page, name: str) -> Iterator[Passage]:
    first = next((block.text for block in page.blocks if block.level == 1), "")
    title = page.title or first or name.rpartition(".")[0]
    for headings, texts in _sections(page):
        top = f"# {' > '.join(headings)}\n\n" if headings else ""
        for body in _cut("\n\n".join(texts), PASSAGE_BYTES - _size(top)):
            if re.search(r"[^\W_]", body):
                yield Passage(digest(top + body), title, top + body)


def _sections(page: Page) -> Iterator[tuple[list[str], list[str]]]:
    """The text under each heading, after the headings above it.

    A heading is text if nothing stands under it, or if there is no room for it in the first line.
    """
    above = [Block(page.title[: _HEADING_BYTES // 2])] if page.title else []
    texts: list[str] = []
    for block, following in pairwise([*page.blocks, Block("", 1)]):
        path = [*(heading for heading in above if heading.level < block.level), block]
        if not block.level or _size("".join(heading.text for heading in path)) > _HEADING_BYTES:
            if block.text.startswith(FENCE) and _size(block.text) > _CODE_BYTES:
                code = _cut(block.text.strip("`"), _CODE_BYTES)
                texts += [f"{FENCE}\n{part}\n{FENCE}" for part in code]
            else:
                texts.append(block.text)
            continue
        yield list(dict.fromkeys(heading.text for heading in above)), texts
        above, texts = (
            (path[:-1], [block.text]) if 0 < following.level <= block.level else (path, [])
        )
    yield list(dict.fromkeys(heading.text for heading in above)), texts


def _cut(text: str, room: int) -> Iterator[str]:
    """Parts of about equal size, and at most `room` bytes. Code stays whole."""
    masked = _CODE.sub(lambda code: "x" * len(code[0]), text)
    start, left = 0, _size(text)
    while left > room:
        most = len(text[start : start + room].encode()[:room].decode(errors="ignore"))
        ideal = most * left / room / math.ceil(left / room)
        window = masked[start : start + most]
        cuts = [(_SENTENCE_CUT, at) for at in sentence_starts(window)]
        cuts += [(cost, m.end()) for mark, cost in _CUTS.items() for m in re.finditer(mark, window)]
        costs = [(cost + abs(at - ideal) / most, at) for cost, at in cuts if window[:at].strip()]
        part = text[start : start + min(costs, default=(0, most))[1]]
        start, left = start + len(part), left - _size(part)
        yield part.strip()
    yield text[start:].strip()


def _size(text: str) -> int:
    return len(text.encode())
