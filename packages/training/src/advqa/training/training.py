"""The way in: examples and settings to a trained reader."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from advqa.core import Example
from advqa.core.errors import require
from advqa.core.identity import Identity
from advqa.core.progress import progress
from advqa.reader import Reader
from advqa.training.checking import check_trainable, needs_workers
from advqa.training.checkpoints import Checkpoints, data_identity, fingerprint
from advqa.training.data.cache import WindowCache
from advqa.training.data.plan import make_plan
from advqa.training.distributed.cluster import join
from advqa.training.loop import Callbacks, Task, TrainResult, run_task
from advqa.training.settings import TrainSettings
from advqa.training.workers.launching import run_in_workers

_log = logging.getLogger(__name__)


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
    """Train `reader.model` in place. Its weights change, and its calibration is dropped.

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
    cache.check_reader(reader)
    store = None
    if checkpoints is not None:
        inputs = {**(data or data_identity(examples)), "the use of a dev set": score is not None}
        identity = fingerprint(reader, settings, seed, teacher, inputs)
        store = Checkpoints(Path(checkpoints).absolute(), identity)
    plan = make_plan(examples, settings, seed, cache, teacher)
    if not any(item.anchored for item in plan.items):
        settings = replace(settings, anchor=0.0)  # Spares a copy of the model that nothing reads.
    task = Task(reader, plan, settings, seed, store)
    if reader.calibration:
        reader.calibration = None
        _log.warning("training drops the model's calibration: run `advqa calibrate` on the result")

    with progress("Training", len(plan.steps)) as advance:
        shown = 0

        def at_step(step: int) -> None:
            nonlocal shown
            advance(step - shown)
            shown = step

        callbacks = Callbacks(score, log, at_step)
        if needs_workers(settings):
            return run_in_workers(task, callbacks)
        return run_task(task, cluster, callbacks)
