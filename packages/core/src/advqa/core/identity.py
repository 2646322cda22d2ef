"""What identifies a run. Run folders, journals and checkpoints all record and compare it here."""

import json
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

from advqa.core.storage import read_stored, write_json

FORMAT = 1
Identity = Mapping[str, Any]
"""Settings by their dotted keys, and digests of inputs under names such as "the train data"."""


def identify(settings: Mapping[str, Any], inputs: Identity | None = None) -> dict[str, Any]:
    """All that decides a result, as JSON values.

    A settings dataclass is unfolded, less the fields that it lists in `OPERATIONAL`: those change
    how the work is done and not its result.
    """
    return dict(json.loads(json.dumps({**dict(_deciding(settings)), **(inputs or {})})))


def differences(stored: Identity, now: Identity) -> list[str]:
    """A phrase for each entry that has changed. One that only one side records is not compared."""
    return [
        f"{key} has changed" if " " in key else f"{key} was {stored[key]!r} and is now {value!r}"
        for key, value in now.items()
        if stored.get(key, value) != value
    ]


def workspace(folder: Path, identity: Identity) -> Path:
    """A folder for resumable work, emptied first if it holds work of another identity."""
    record = folder / "identity.json"
    if record.exists() and differences(read_stored(record, FORMAT)["identity"], identity):
        shutil.rmtree(folder)
    write_json(record, {"format": FORMAT, "identity": identity})
    return folder


def _deciding(settings: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for key, value in settings.items():
        if is_dataclass(value):
            operational = getattr(value, "OPERATIONAL", ())
            names = [f.name for f in fields(value) if f.name not in operational]
            yield from _deciding({f"{key}.{name}": getattr(value, name) for name in names})
        else:
            yield key, value
