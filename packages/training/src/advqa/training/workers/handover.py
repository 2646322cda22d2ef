"""A task on disk, for workers to take up.

The reader is saved as a model. All the rest is pickled whole, so that no field can be left behind.
Only our own workers read the pickle, from a temporary folder that no other user can write to.
"""

import pickle
from dataclasses import asdict, replace
from pathlib import Path

from safetensors.torch import load_model, save_model

from advqa.reader import Reader
from advqa.training.loop import Task


def write_task(folder: Path, task: Task, scored: bool) -> None:
    reader = task.reader
    reader.save(folder / "model")
    settings = replace(reader.settings, device=reader.model.device.type)
    frozen = [name for name, p in reader.model.named_parameters() if not p.requires_grad]
    rest = {name: value for name, value in vars(task).items() if name != "reader"}
    with (folder / "task.pickle").open("wb") as file:
        pickle.dump((settings, frozen, rest, scored), file)


def read_task(folder: Path) -> tuple[Task, bool]:
    """The task, and whether the caller scores it."""
    with (folder / "task.pickle").open("rb") as file:
        settings, frozen, rest, scored = pickle.load(file)
    reader = Reader.load(folder / "model", **asdict(settings))
    for name in frozen:
        reader.model.get_parameter(name).requires_grad_(False)
    return Task(reader, **rest), scored


def save_weights(reader: Reader, folder: Path) -> None:
    # A new file, as the other process may still have the old one mapped.
    (folder / "weights.safetensors").unlink(missing_ok=True)
    save_model(reader.model, str(folder / "weights.safetensors"))


def load_weights(reader: Reader, folder: Path) -> None:
    load_model(reader.model, folder / "weights.safetensors")
