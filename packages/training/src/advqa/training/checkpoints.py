"""One safetensors file that holds all of a run's state, replaced whole or not at all."""

import hashlib
import json
import os
import shutil
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file

from advqa.core import Example
from advqa.core.errors import InputError, require
from advqa.core.identity import Identity, differences, identify
from advqa.core.seeding import digest
from advqa.core.storage import check_format
from advqa.reader import Reader
from advqa.training.distributed.engines import Tensors
from advqa.training.settings import TrainSettings

FORMAT = 1
FILE_NAME = "checkpoint.safetensors"
_WINDOWS = ("max_length", "overlap", "max_question_tokens")


@dataclass
class Position:
    """How far a run has come. `pending` holds the metrics of steps not yet in `history`."""

    step: int = 0
    seconds: float = 0.0
    best_score: float | None = None
    best_step: int | None = None
    stale_scorings: int = 0
    finished: bool = False
    history: list[dict[str, float]] = field(default_factory=list)
    pending: list[dict[str, float]] = field(default_factory=list)


def weights_digest(weights: Mapping[str, torch.Tensor]) -> str:
    total = hashlib.sha256()
    for name in sorted(weights):
        total.update(weights[name].detach().float().cpu().contiguous().numpy().data)
    return total.hexdigest()[:16]


def fingerprint(
    reader: Reader, settings: TrainSettings, seed: int, teacher: Reader | None, inputs: Identity
) -> dict[str, Any]:
    """What must not change between a training and its resumption."""
    windows = {f"reader.{name}": getattr(reader.settings, name) for name in _WINDOWS}
    return identify(
        {"train": replace(settings, probe=settings.has_probe), **windows},
        {
            "the seed": seed,
            "the starting model": f"weights with digest {reader_digest(reader)}",
            "the teacher": teacher and _identity(teacher),
            **inputs,
        },
    )


def data_identity(examples: Sequence[Example]) -> Identity:
    rows = sorted((e.id, e.content_digest, e.domain, e.parent_id or "") for e in examples)
    return {"the training data": f"{len(rows)} examples with digest {digest(rows)}"}


def reader_digest(reader: Reader) -> str:
    """Identifies the weights, in any back end."""
    if reader.backend.name == "torch":
        return weights_digest(dict(reader.model.named_parameters()))
    with TemporaryDirectory() as folder:
        reader.backend.save(Path(folder))
        files = sorted(Path(folder).iterdir())
        return digest([hashlib.sha256(file.read_bytes()).hexdigest() for file in files])


@contextmanager
def opened(path: Path) -> Iterator[tuple[Any, Mapping[str, Any]]]:
    """The file and its header."""
    try:
        with safe_open(path, "pt") as file:
            header = json.loads((file.metadata() or {}).get("advqa", "null"))
            yield file, check_format(header, FORMAT, path)
    except InputError:
        raise
    except (SafetensorError, OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"the checkpoint {path} is damaged or unreadable: delete it to start anew, which "
            "repeats this model's training from its first step"
        ) from error


def _identity(teacher: Reader) -> str:
    windows = [getattr(teacher.settings, name) for name in _WINDOWS]
    return f"weights and windows with digest {digest(reader_digest(teacher), windows)}"


@dataclass(frozen=True)
class Checkpoints:
    folder: Path
    fingerprint: dict[str, Any]

    def load(self) -> tuple[Position, dict[str, Tensors]]:
        """The saved position and groups of tensors, or the start where nothing is saved."""
        path = self.folder / FILE_NAME
        if not path.exists():
            return Position(), {}
        groups: dict[str, Tensors] = defaultdict(dict)
        with opened(path) as (file, header):
            changes = differences(header["fingerprint"], self.fingerprint)
            require(
                not changes,
                f"the checkpoint in {self.folder} is from another run ({'; '.join(changes)}): "
                "change that back to resume, or delete the folder to start anew",
            )
            for key in file.keys():  # noqa: SIM118
                group, name = key.split("/", 1)
                groups[group][name] = file.get_tensor(key).clone()
            return Position(**header["position"]), dict(groups)

    def save(self, position: Position, groups: Mapping[str, Tensors]) -> None:
        header = {"format": FORMAT, "fingerprint": self.fingerprint, "position": asdict(position)}
        tensors: dict[str, torch.Tensor] = {
            f"{group}/{name}": value.contiguous()
            for group, members in groups.items()
            for name, value in members.items()
        }
        # A folder of its own, so that whatever a killed write left there goes with the next one.
        partial = self.folder / ".partial"
        try:
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir(parents=True)
            save_file(tensors, partial / FILE_NAME, {"advqa": json.dumps(header)})
            with (partial / FILE_NAME).open("r+b") as file:
                os.fsync(file.fileno())
            (partial / FILE_NAME).replace(self.folder / FILE_NAME)
        except (SafetensorError, OSError) as error:
            raise InputError(
                f"cannot write the checkpoint of step {position.step} in {self.folder} ({error}): "
                "make room and run again, which resumes from the last good checkpoint"
            ) from error
        finally:
            shutil.rmtree(partial, ignore_errors=True)
