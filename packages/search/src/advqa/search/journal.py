"""The append-only record of a search: a header line, then one JSON line for each finished trial."""

import json
import logging
import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from advqa.core.errors import InputError, require
from advqa.core.identity import differences
from advqa.core.policy import Policy
from advqa.core.storage import check_format, write_text
from advqa.search.trial import Outcome, Point, Trial

logger = logging.getLogger(__name__)

FORMAT = 1


@dataclass(frozen=True, slots=True)
class Entry:
    """A trial, and what resuming needs beside it.

    Attributes:
        point: Where the candidate lies in its space, for telling the method again.
        elapsed: Seconds that the search had used when the trial ended, over all its runs.
    """

    point: Point | None
    elapsed: float
    trial: Trial


class Journal:
    """The entries of one search, by slot: a place in the plan, which is filled only once."""

    def __init__(self, path: Path, identity: Mapping[str, object]) -> None:
        self.path = path
        self.entries: dict[str, Entry] = {}
        if not path.exists() or not path.stat().st_size:
            write_text(path, json.dumps({"format": FORMAT, "identity": identity}) + "\n")
        content = path.read_bytes()
        *lines, torn = content.split(b"\n")
        self._check_header(lines[0] if lines else b"", identity)
        for number, line in enumerate(lines[1:], 2):
            self._read(line, number)
        if torn:
            logger.warning("%s ends in a half-written trial, which will run again", path)
            os.truncate(path, len(content) - len(torn))

    @property
    def trials(self) -> tuple[Trial, ...]:
        return tuple(sorted((e.trial for e in self.entries.values()), key=lambda t: t.number))

    def append(self, slot: str, entry: Entry) -> None:
        """Add an entry. It is on the disk when this returns."""
        record = asdict(entry.trial) | {"policy": entry.trial.policy.to_dict()}
        record |= {"slot": slot, "point": entry.point, "elapsed": entry.elapsed}
        with self.path.open("a", encoding="utf-8", newline="\n") as file:
            file.write(json.dumps(record) + "\n")
            file.flush()
            os.fsync(file.fileno())
        self.entries[slot] = entry

    def _check_header(self, line: bytes, identity: Mapping[str, object]) -> None:
        try:
            stored = dict(check_format(json.loads(line), FORMAT, self.path)["identity"])
        except InputError:
            raise
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(
                f"{self.path} is not a search journal, or its first line is damaged: "
                "name another file, or delete it to start again"
            ) from error
        absent = dict.fromkeys([*stored, *identity])  # To add or drop a key is a change too.
        changes = differences(absent | stored, {**absent, **identity})
        require(
            not changes,
            f"{self.path} belongs to another search ({'; '.join(changes)}): "
            "undo the change to resume, or delete the file to start again",
        )

    def _read(self, line: bytes, number: int) -> None:
        try:
            record: dict[str, Any] = dict(json.loads(line))
            slot, point, elapsed = (record.pop(name) for name in ("slot", "point", "elapsed"))
            record["policy"] = Policy.from_dict(record["policy"])
            record["outcome"] = record["outcome"] and Outcome(**record["outcome"])
            self.entries[slot] = Entry(point and tuple(point), elapsed, Trial(**record))
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(
                f"{self.path}, line {number}, is damaged: delete that line to run its trial again"
            ) from error


@contextmanager
def open_journal(path: Path, identity: Mapping[str, object]) -> Iterator[Journal]:
    """Start or resume a journal, and keep other searches out of it while the block runs."""
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(f"{path}.lock", blocking=False))
            journal = Journal(path, identity)
        except Timeout as error:
            raise InputError(f"another search is using {path}: wait, or use another") from error
        except OSError as error:
            raise InputError(f"cannot keep a journal at {path}: {error.strerror}") from error
        yield journal
