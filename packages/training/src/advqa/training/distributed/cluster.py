"""The processes that a launcher started together. Importing this needs no torch."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

from advqa.core import Example
from advqa.reader import Prediction, Reader

if TYPE_CHECKING:
    import torch

T = TypeVar("T")


@dataclass(frozen=True)
class Cluster:
    """This process's place. All processes must call the methods together."""

    device: "torch.device"
    rank: int = 0
    size: int = 1

    def gather(self, value: T) -> list[T]:
        """Every process's value, by rank."""
        import torch

        values = [value] * self.size
        if self.size > 1:
            torch.distributed.all_gather_object(values, value)
        return values


def under_launcher() -> bool:
    return int(os.environ.get("LOCAL_RANK", -1)) >= 0


def is_main_process() -> bool:
    """True in the one process that should log and write results, and outside any launcher."""
    return not under_launcher() or int(os.environ.get("RANK", 0)) == 0


def join(reader: Reader) -> Cluster:
    """Meet the launcher's other processes, if any, and move the model to this one's device."""
    if not under_launcher():
        return Cluster(reader.model.device)
    import torch
    from accelerate import PartialState

    on_cpu = reader.backend.name != "torch" or reader.model.device.type != "cuda"
    if on_cpu:
        os.environ.setdefault("DS_ACCELERATOR", "cpu")
    # Without `cpu`, each CPU process would take itself for the only one.
    state = PartialState(cpu=on_cpu)
    device = torch.device("cpu") if on_cpu else state.device
    if reader.backend.name == "torch":
        reader.model.to(device)
    return Cluster(device, state.process_index, state.num_processes)


def predict_sharded(reader: Reader, examples: Sequence[Example]) -> list[Prediction]:
    """`reader.predict`, shared among a launcher's processes; each gets all answers, in order."""
    if not under_launcher():
        return reader.predict(examples)
    cluster = join(reader)
    shards = cluster.gather(reader.predict(examples[cluster.rank :: cluster.size]))
    return [shards[row % cluster.size][row // cluster.size] for row in range(len(examples))]
