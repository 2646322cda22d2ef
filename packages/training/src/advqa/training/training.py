"""The way in: examples and settings to a trained reader."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import torch

from advqa.core import Example
from advqa.core.errors import InputError, require
from advqa.core.identity import Identity
from advqa.core.progress import progress
from advqa.reader import Reader
from advqa.training.checkpoints import Checkpoints, data_identity, fingerprint
from advqa.training.data.cache import WindowCache
from advqa.training.data.plan import Item, make_plan
from advqa.training.distributed.cluster import Cluster, join, under_launcher
from advqa.training.loop import Callbacks, Task, TrainResult, assemble, isolated, run_task
from advqa.training.model.anatomy import lowest_layers
from advqa.training.settings import TrainSettings
from advqa.training.workers import run_in_workers

_log = logging.getLogger(__name__)
_PROBES = [Example("probe", "Who?", text) for text in ("Ada did it.", "It was done by Ada.")]


def train(
    reader: Reader,
    examples: Sequence[Example],
    settings: TrainSettings,
    *,
    seed: int = 0,
    checkpoints: Path | None = None,
    score: Callable[[Reader], float] | None = None,
    log: Callable[[int, Mapping[str, float]], None] | None = None,
    cache: WindowCache | None = None,
    teacher: Reader | None = None,
    data: Identity | None = None,
) -> TrainResult:
    """Train `reader.model` in place. Its weights change, and it loses its calibration and screen.

    Under a launcher, every process makes this call with the same arguments.

    Args:
        checkpoints: A folder to save the run in and to resume it from. A finished run stays
            there, and is returned without training, until the folder is deleted.
        score: Higher is better; the weights that score best are kept. It is given `reader`,
            holding the weights as `settings.keep` would leave them. Under a launcher every
            process calls it, and the first one's value counts.
        log: Given a step and its metrics, in the main process only.
        cache: Saves tokenising and the teacher's passes in later calls.
        teacher: Gives the soft labels of `settings.distill` in place of the starting model. It
            may have another tokenizer.
        data: What the examples were made from, for the checkpoint to record in place of their
            digest. A run then resumes even where an upgrade words its variants otherwise.

    Raises:
        InputError: A model that cannot be trained so, no usable data, a checkpoint of another
            run, divergence or a full disk.
    """
    require(
        teacher is None or settings.distill,
        "a teacher was given, but train.distill is 0: set it to the teacher's share of the loss",
    )
    teacher = None if teacher is reader else teacher
    cluster = join(reader)
    check_trainable(reader, settings)
    cache = cache or WindowCache(reader)
    require(
        cache.reader.model is reader.model and cache.reader.windower is reader.windower,
        "the WindowCache was made for another reader: make one for each",
    )
    store = None
    if checkpoints is not None:
        inputs = {**(data or data_identity(examples)), "the use of a dev set": score is not None}
        identity = fingerprint(reader, settings, seed, teacher, inputs)
        store = Checkpoints(Path(checkpoints).absolute(), identity)
    if reader.defences.screen:
        reader.defences = replace(reader.defences, screen=None)
        _log.warning("training drops the model's screen: `advqa harden` fits a new one")
    plan = make_plan(examples, settings, seed, cache, teacher)
    if not any(item.anchored for item in plan.items):
        settings = replace(settings, anchor=0.0)  # Spares a copy of the model that nothing reads.
    task = Task(reader, plan, settings, seed, store)
    if reader.calibration:
        reader.calibration = None
        _log.warning("training drops the model's calibration: run `advqa calibrate` on the result")

    with progress("Training", len(plan.steps)) as advance:
        callbacks = Callbacks(score, log, advance)
        if _needs_workers(settings):
            return run_in_workers(task, callbacks)
        return run_task(task, cluster, callbacks)


def check_trainable(reader: Reader, settings: TrainSettings) -> None:
    """Raise an `InputError` if this reader cannot be trained so on this machine.

    It costs a copy of the model and the loss of two short windows, and changes nothing.
    """
    model, device = reader.model, reader.model.device
    family = model.config.model_type
    require(
        not settings.engine.startswith("zero") or find_spec("deepspeed"),
        "ZeRO needs DeepSpeed: run `pip install '.[deepspeed]'` in the checkout",
    )
    if _needs_workers(settings):
        count, kind, gpus = settings.processes, device.type, torch.cuda.device_count()
        require(kind in ("cpu", "cuda"), f"train.processes needs the CPU or CUDA, not {kind}")
        require(
            kind == "cpu" or count <= gpus,
            f"train.processes={count}, but this machine has {gpus} GPUs",
        )
    items = [Item(next(iter(reader.windower.cut(probe)))) for probe in _PROBES]
    try:
        with isolated(device):
            objective, batcher = assemble(reader, settings, 2, 0, Cluster(device))
            objective(batcher(items, 0)[0])
    except InputError:
        raise
    except Exception as error:  # Any family and a researcher's own code can be behind it.
        raise InputError(
            f"this {family} model cannot be trained with train.objective={settings.objective}, "
            f"as a first pass failed ({type(error).__name__}: {' '.join(str(error).split())}): "
            "choose another objective, or a family that docs/reader.md lists"
        ) from error
    if (frozen := settings.freeze_layers) and not lowest_layers(model, frozen):
        _log.warning(
            "%s layers share their weights, so train.freeze_layers=%d freezes the embeddings only",
            family,
            frozen,
        )


def _needs_workers(settings: TrainSettings) -> bool:
    return not under_launcher() and (settings.processes > 1 or settings.engine.startswith("zero"))
