"""TriviaQA's native layout: questions under qa/, and their documents under evidence/."""

import re
import tarfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from advqa.core.errors import require
from advqa.core.formats.fields import mapping, objects, text, texts
from advqa.core.formats.records import Record
from advqa.core.formats.source import check_size, open_bytes, parse_json
from advqa.core.load_report import LoadReport

Read = Callable[[str], bytes | None]  # A file by its name within the set.


def is_set(path: Path) -> bool:
    """Whether it is a folder or a tar archive, which no other format is."""
    if path.is_dir():
        return True
    with open_bytes(path) as stream:
        return stream.read(262)[257:] == b"ustar"


def set_records(path: Path, report: LoadReport) -> Iterator[Record]:
    members = {} if path.is_dir() else _members(path)
    read = members.get if members else partial(read_below, path)
    names = members or (f"qa/{file.name}" for file in path.glob("qa/*"))
    files = sorted(name for name in names if re.fullmatch(r"qa/[^.].*\.json", name))
    require(files, "it is a folder or an archive without TriviaQA's qa/: name a file in it")
    for name in files:
        document = parse_json((read(name) or b"").decode("utf-8-sig"))
        yield from records(document, read, PurePosixPath(name).stem, report)


def read_below(folder: Path, name: str) -> bytes | None:
    require((folder / "evidence").is_dir(), f"TriviaQA's documents must be in {folder}/evidence")
    require(".." not in PurePosixPath(name).parts, f"the document {name!r} leaves evidence/")
    return (folder / name).read_bytes() if (folder / name).is_file() else None


def _members(path: Path) -> dict[str, bytes]:
    """They are read into memory by name, and nothing is unpacked."""
    members, size = {}, 0
    with tarfile.open(path) as archive:
        for member in archive:
            check_size(size := size + member.size)
            name = re.search(r"(?:^|/)((?:qa|evidence)/.+)", member.name)
            if name and member.isfile() and (stream := archive.extractfile(member)):
                members[name[1]] = stream.read()
    return members


def records(document: Any, read: Read, part: str, report: LoadReport) -> Iterator[Record]:
    """The units of the official evaluation.

    In the web set that is a question with one document; in the Wikipedia set, with all of them.
    """
    place = part or "the top-level object"
    questions = objects(mapping(document, "the file", place).get("Data"), "Data", place)
    for number, question in enumerate(questions, 1):
        where = f"{place}, question {number}"
        id, pages = text(question.get("QuestionId"), "QuestionId", where), {}
        asked = text(question.get("Question"), "Question", where)
        for key, folder in (("EntityPages", "wikipedia"), ("SearchResults", "web")):
            for page in objects(question.get(key) or (), key, where):
                name = text(page.get("Filename"), "Filename", where)
                if (content := read(f"evidence/{folder}/{name}")) is None:
                    report.note("evidence file missing, left out", name, repair=True)
                else:
                    pages[f"{id}--{name}"] = content.decode("utf-8-sig")
        if not pages:
            report.note("question without evidence, left out", id, repair=True)
        elif document.get("Domain") == "Wikipedia":
            pages = {id: "\n\n".join(pages.values())}
        for key, context in pages.items():
            record = Record(key, key, asked, context, None, part=part)
            if answer := mapping(question.get("Answer") or {}, "Answer", where):
                aliases = [text(answer.get("Value"), "Value", where)]
                for name in ("Aliases", "HumanAnswers"):
                    aliases += texts(answer.get(name) or (), name, where)
                record.accepted = tuple(dict.fromkeys(alias for alias in aliases if alias.strip()))
                choices = "|".join(map(re.escape, sorted(record.accepted, key=len, reverse=True)))
                found = re.finditer(rf"(?<!\w)(?:{choices})(?!\w)", context, re.IGNORECASE)
                record.answers = [(match[0], match.start()) for match in found]
            yield record
