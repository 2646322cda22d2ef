"""Running adversaries on chunks of examples, in this process or in workers."""

import multiprocessing
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass

from advqa.adversaries.adversary import Adversary
from advqa.adversaries.bank.store import encode
from advqa.adversaries.catalogue import check_adversaries, prefetch
from advqa.adversaries.kit import Kit
from advqa.core import Example

CHUNK = 128  # Items built between two writes to disk.
Built = list[tuple[str, bytes, bool]]
"""For each job its key, its outcome in stored form, and whether the bank may keep that."""


@dataclass(frozen=True, slots=True)
class Job:
    key: str
    example: Example
    adversary: str
    number: int


def build(jobs: Sequence[Job], adversaries: Sequence[Adversary], kit: Kit) -> Iterator[Built]:
    """Chunk by chunk. A passage's jobs stay together, so that its text is parsed once."""
    jobs = sorted(jobs, key=lambda job: job.example.context)
    local = {
        a.name for a in adversaries if a.local or kit.settings.workers == 1 or len(jobs) <= CHUNK
    }
    for chunk in _chunks([job for job in jobs if job.adversary in local]):
        yield _build(chunk, adversaries, kit)
    if not (chunks := _chunks([job for job in jobs if job.adversary not in local])):
        return
    adversaries = [adversary for adversary in adversaries if adversary.name not in local]
    prefetch(kit.settings, adversaries)
    executor = ProcessPoolExecutor(
        min(kit.settings.workers, len(chunks)),
        multiprocessing.get_context("spawn"),  # A fork can hang once torch has threads.
        _start_worker,
        ([a.name for a in adversaries], Kit(kit.settings, kit.seed)),
    )
    try:
        yield from executor.map(_build_in_worker, chunks)
    finally:
        executor.shutdown(cancel_futures=True)


def _chunks(jobs: Sequence[Job]) -> list[Sequence[Job]]:
    return [jobs[at : at + CHUNK] for at in range(0, len(jobs), CHUNK)]


def _build(jobs: Sequence[Job], adversaries: Sequence[Adversary], kit: Kit) -> Built:
    built = []
    for adversary in adversaries:
        own = [job for job in jobs if job.adversary == adversary.name]
        outcomes = adversary.attack([(job.example, job.number) for job in own], kit)
        for job, outcome in zip(own, outcomes, strict=True):
            built.append((job.key, encode(outcome), isinstance(outcome, adversary.stored)))
    return built


_worker: tuple[list[Adversary], Kit]


def _start_worker(names: list[str], kit: Kit) -> None:
    global _worker
    os.environ["OMP_NUM_THREADS"] = "1"  # The workers already share out the cores.
    _worker = check_adversaries(names), kit


def _build_in_worker(jobs: Sequence[Job]) -> Built:
    return _build(jobs, *_worker)
