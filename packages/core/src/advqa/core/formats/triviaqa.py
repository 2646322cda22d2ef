"""TriviaQA's native layout: questions under qa/, and their documents under evidence/."""

import re
import tarfile
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath
from typing import Any

from advqa.core.errors import require
from advqa.core.formats.fields import mapping, objects, text, texts
from advqa.core.formats.records import Record
from advqa.core.formats.source import check_size, open_bytes, parse_json
from advqa.core.load_report import LoadReport

Evidence = Callable[[str], bytes | None]


def evidence_beside(qa_file: Path) -> Evidence:
    folder = qa_file.resolve().parent.parent / "evidence"
    require(folder.is_dir(), f"this is TriviaQA, whose documents must be in {folder}")

    def read(name: str) -> bytes | None:
        require(".." not in PurePosixPath(name).parts, f"the document {name!r} leaves evidence/")
        return (folder / name).read_bytes() if (folder / name).is_file() else None

    return read


def folder_records(folder: Path, report: LoadReport) -> Iterator[Record]:
    files = sorted(folder.glob("qa/[!.]*.json"))
    require(files, "it is a folder without TriviaQA's qa/ and evidence/: name a file in it")
    for file in files:
        document = parse_json(file.read_bytes().decode("utf-8-sig"))
        yield from records(document, evidence_beside(file), file.stem, report)


def is_archive(path: Path) -> bool:
    with open_bytes(path) as stream:
        return stream.read(262)[257:] == b"ustar"


def archive_records(path: Path, report: LoadReport) -> Iterator[Record]:
    """Members are read into memory by name, and nothing is unpacked."""
    members: dict[str, bytes] = {}
    size = 0
    with tarfile.open(path) as archive:
        for member in archive:
            check_size(size := size + member.size)
            name = re.search(r"(?:^|/)((?:qa|evidence)/.+)", member.name)
            if name and member.isfile() and (stream := archive.extractfile(member)):
                members[name[1]] = stream.read()
    files = sorted(name for name in members if re.fullmatch(r"qa/[^.].*\.json", name))
    require(files, "it is an archive without TriviaQA's qa/ and evidence/: unpack it first")
    for file in files:
        document, part = parse_json(members[file].decode("utf-8-sig")), PurePosixPath(file).stem
        yield from records(document, lambda name: members.get(f"evidence/{name}"), part, report)


def records(document: Any, evidence: Evidence, part: str, report: LoadReport) -> Iterator[Record]:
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
                if (content := evidence(f"{folder}/{name}")) is None:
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
