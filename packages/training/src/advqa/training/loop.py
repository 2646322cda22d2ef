"""The training loop. Every process runs it, on the same plan."""

import logging
import math
import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain
from statistics import fmean

import torch

from advqa.core.errors import InputError, require
from advqa.core.seeding import digest
from advqa.reader import Reader
from advqa.reader.hardware import any_length_attention, return_freed_memory, use_bf16
from advqa.training.checkpoints import Checkpoints, Position
from advqa.training.data.plan import Plan
from advqa.training.distributed.cluster import Cluster, under_launcher
from advqa.training.distributed.engines import MOMENTS, Engine, Tensors
from advqa.training.model.batches import Batch, Batcher
from advqa.training.model.objectives import Objective, seed_device
from advqa.training.model.packing import can_pack
from advqa.training.model.probe import probe
from advqa.training.model.student import make_student
from advqa.training.model.whitening import SAMPLE, as_plain, whiten
from advqa.training.settings import TrainSettings

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrainResult:
    """What a run did, its resumed parts included.

    Attributes:
        windows: Windows trained on, repeats counted.
        seconds: Time in the loop, with scoring.
        best_step: The step whose weights were kept; None without a score function.
        history: Records of `step` and the mean of each metric since the record before.
        left_out: Examples that were not trained on, by reason.
        engine: `single`, `ddp`, `zero1`, `zero2` or `zero3`.
        answer_in_no_passage: Examples with several passages that were trained on as having no
            answer, since none of the passages holds theirs.
    """

    steps: int
    windows: int
    seconds: float
    best_score: float | None
    best_step: int | None
    stopped_early: bool
    history: list[dict[str, float]]
    left_out: dict[str, int]
    domains: list[str]
    engine: str
    world_size: int
    answer_in_no_passage: int = 0


@dataclass(frozen=True)
class Task:
    """What a run is to do. It is the same in every process."""

    reader: Reader
    plan: Plan
    settings: TrainSettings
    seed: int
    checkpoints: Checkpoints | None


@dataclass(frozen=True)
class Callbacks:
    """`advance` is told how many more steps are done."""

    score: Callable[[Reader], float] | None
    log: Callable[[int, Mapping[str, float]], None] | None
    advance: Callable[[int], None]


def schedule(step: int, steps: int, warmup: float) -> float:
    """The share of the peak learning rate at a step counted from 0. No step gets nothing."""
    rising = round(warmup * steps)
    return (step + 1) / rising if step < rising else (steps - step) / (steps - rising)


def assemble(
    reader: Reader, settings: TrainSettings, domains: int, seed: int, cluster: Cluster
) -> tuple[Objective, Batcher]:
    """A copy of the model with its loss, and what makes its batches."""
    device = cluster.device
    # On a GPU, a kernel launch for each window would cost more than the padding does.
    packed = device.type == "cpu" and can_pack(reader.model.config)
    student = make_student(reader.model, settings, packed).to(device)
    seed_device(device, int(digest(seed, "discriminator"), 16))
    bf16 = use_bf16(reader.settings.precision, device, student.config)
    budget = settings.batch_tokens or (2048 if device.type == "cpu" else 16384)
    return Objective(student, settings, domains, bf16).to(device), Batcher(
        student.config, reader.windower, device, budget, packed, cluster.rank, cluster.size
    )


class Run:
    """One run. The reader's model gets weights only to be scored or probed, and at the end."""

    def __init__(self, task: Task, cluster: Cluster) -> None:
        reader, plan, settings = task.reader, task.plan, task.settings
        self.reader, self.plan, self.settings = reader, plan, settings
        self.seed, self.cluster, self.checkpoints = task.seed, cluster, task.checkpoints
        self.position, saved = task.checkpoints.load() if task.checkpoints else (Position(), {})
        require(
            len(set(cluster.gather(self.position.step))) == 1,
            "the processes see different checkpoints: use a folder that all machines share",
        )
        self.best: Tensors = saved.get("best", {})

        objective, self.batcher = assemble(reader, settings, len(plan.domains), task.seed, cluster)
        if settings.whiten:
            whiten(objective.model, _clean_sample(plan, self.batcher))
        first = objective.share_frozen(reader.model)
        self.start: Tensors = {}
        if settings.keep < 1:
            self.start = {k: x.to("cpu", copy=not settings.anchor) for k, x in first.items()}
        objective.load_state_dict(saved.get("weights", {}), strict=False)
        self.objective, self.engine = objective, _start_engine(objective, cluster)
        if saved:
            log.info("resuming after step %d of %d", self.position.step, len(plan.steps))
        if MOMENTS[0] in saved:
            self.engine.restore_moments(
                saved, self.position.step, self.batcher(plan.steps[0], 0)[0]
            )

    def finish(self, callbacks: Callbacks) -> TrainResult:
        """Take the remaining steps, and leave the chosen weights in the reader's model."""
        position, settings, steps = self.position, self.settings, len(self.plan.steps)
        eval_every = settings.eval_every or self.plan.steps_per_epoch
        saved_at = time.monotonic()
        began = saved_at - position.seconds
        callbacks.advance(position.step)
        while not position.finished:
            self._step()
            callbacks.advance(1)
            last = position.step == steps
            scores = {}
            if last or position.step % eval_every == 0:
                scores = self._measure(callbacks.score)
            position.finished = last or position.stale_scorings == settings.patience
            if position.finished or scores or position.step % settings.log_every == 0:
                self._record(scores, callbacks)
            if position.finished and not self.best:
                self.best = self._kept_weights()
            position.seconds = time.monotonic() - began
            due = position.finished or time.monotonic() - saved_at >= settings.checkpoint_seconds
            if self.checkpoints and self.cluster.gather(due)[0]:  # By the first one's clock.
                self._save(self.checkpoints)
                saved_at = time.monotonic()

        self.reader.model.load_state_dict(self.best, strict=False)
        return TrainResult(
            steps=position.step,
            windows=sum(map(len, self.plan.steps[: position.step])),
            seconds=position.seconds,
            best_score=position.best_score,
            best_step=position.best_step,
            stopped_early=position.step < steps,
            history=position.history,
            left_out=self.plan.left_out,
            domains=self.plan.domains,
            engine=self.engine.name,
            world_size=self.cluster.size,
            answer_in_no_passage=self.plan.answer_in_no_passage,
        )

    def _step(self) -> None:
        step, cluster = self.position.step, self.cluster
        # Seeded by the step, so a checkpoint needs no generator state.
        seed_device(cluster.device, int(digest(self.seed, "dropout", step, cluster.rank), 16))
        share = schedule(step, len(self.plan.steps), self.settings.warmup)
        batches = self.batcher(self.plan.steps[step], int(digest(self.seed, "step", step), 16))
        own = [{k: x.cpu() for k, x in one.items()} for one in self.engine.step(batches, share)]
        passes = list(chain.from_iterable(cluster.gather(own)))
        totals = {name: torch.stack([one[name] for one in passes]).sum(0) for name in passes[0]}
        self.objective.end_step(totals)
        self.position.step += 1
        metrics = {name: float(total) for name, total in totals.items()}
        if not math.isfinite(metrics["loss"]):
            raise self._diverged(f"the loss is {metrics['loss']}")
        rate = share * self.settings.learning_rate
        self.position.pending.append(metrics | {"learning_rate": rate})

    def _measure(self, score: Callable[[Reader], float] | None) -> dict[str, float]:
        """The probe's accuracies and the score, of the weights as they would be returned now."""
        if not score and not self.plan.probed:
            return {}
        weights = self._kept_weights()
        self.reader.model.load_state_dict(weights, strict=False)
        measured = {}
        if self.plan.probed:
            batches = replace(self.batcher, packed=False, rank=0, world_size=1)(self.plan.probed, 0)
            measured = probe(self.reader.model, batches, self.objective.bf16)
        return measured | ({"score": self._score(score, weights)} if score else {})

    def _score(self, score: Callable[[Reader], float], weights: Tensors) -> float:
        position = self.position
        value = self.cluster.gather(float(score(self.reader)))[0]
        require(math.isfinite(value), f"the dev score at step {position.step} is {value}")
        position.stale_scorings += 1
        if position.best_score is None or value > position.best_score:
            position.best_score, position.best_step = value, position.step
            position.stale_scorings, self.best = 0, weights
        return value

    def _record(self, scores: dict[str, float], callbacks: Callbacks) -> None:
        position = self.position
        means = {name: fmean(row[name] for row in position.pending) for name in position.pending[0]}
        position.history.append({"step": position.step, **means, **scores})
        position.pending = []
        if callbacks.log and self.cluster.rank == 0:
            callbacks.log(position.step, means | scores)

    def _weights(self) -> Tensors:
        weights = self.engine.state("weights")
        if not all(value.sum().isfinite() for value in weights.values()):
            raise self._diverged("the weights are no longer finite")
        return weights

    def _kept_weights(self) -> Tensors:
        """A copy of the model's trained weights as they would be returned now."""
        weights = self._weights().items()
        own = {key.removeprefix("model."): x for key, x in weights if key.startswith("model.")}
        return {
            name: self.start[name].lerp(value, self.settings.keep) if self.start else value.clone()
            for name, value in as_plain(self.objective.model, own).items()
        }

    def _save(self, checkpoints: Checkpoints) -> None:
        groups = {"best": self.best}
        if not self.position.finished:
            groups["weights"] = self._weights() | self.objective.memory()
            groups |= {part: self.engine.state(part) for part in MOMENTS}
        if self.cluster.rank == 0:
            checkpoints.save(self.position, groups)

    def _diverged(self, symptom: str) -> InputError:
        left = "; the last good checkpoint is untouched" if self.checkpoints else ""
        return InputError(
            f"training stopped at step {self.position.step}, as {symptom}: lower "
            f"train.learning_rate, or set reader.precision=fp32{left}"
        )


def _clean_sample(plan: Plan, batcher: Batcher) -> Batch:
    """The first windows, anchored ones before others, in one pass and the same in every process."""
    items = sorted(plan.items, key=lambda item: not item.anchored)[:SAMPLE]
    return replace(batcher, token_budget=2**62, rank=0, world_size=1)(items, 0)[0]


def _start_engine(objective: Objective, cluster: Cluster) -> Engine:
    name = objective.settings.engine if under_launcher() else "single"
    if name == "auto" and os.environ.get("ACCELERATE_USE_DEEPSPEED", "").lower() != "true":
        name = "ddp"
    if name in ("single", "ddp"):
        return Engine(name, objective, cluster)
    from advqa.training.distributed.zero import ZeroEngine

    return ZeroEngine(name, objective, cluster)


@contextmanager
def isolated(device: torch.device) -> Iterator[None]:
    """Torch's state for training. The caller's random generators are left as they were."""
    others = [] if device.type == "cpu" else [device]
    kind = device.type if others else "cuda"
    with (
        torch.random.fork_rng(others, device_type=kind),
        torch.enable_grad(),
        any_length_attention(device),
    ):
        yield


def run_task(task: Task, cluster: Cluster, callbacks: Callbacks) -> TrainResult:
    return_freed_memory()
    with isolated(cluster.device):
        result = Run(task, cluster).finish(callbacks)
    return_freed_memory()
    return result
