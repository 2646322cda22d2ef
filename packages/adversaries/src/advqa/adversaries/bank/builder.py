"""Running adversaries on chunks of examples, in this process or in workers."""

import multiprocessing
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache, partial

from advqa.adversaries.adversary import Adversary
from advqa.adversaries.bank.store import encode
from advqa.adversaries.catalogue import check_adversaries, prefetch
from advqa.adversaries.kit import Kit
from advqa.adversaries.settings import AdversarySettings
from advqa.core import Example

CHUNK = 128  # Items built between two writes to disk.
Built = list[tuple[str, bytes, bool]]
"""For each job its key, its outcome in stored form, and whether the bank may keep that."""
_kept_kit = cache(Kit)  # A worker loads its tools once.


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
    work = partial(_build_in_worker, [a.name for a in adversaries], kit.settings, kit.seed)
    spawn = multiprocessing.get_context("spawn")  # A fork can hang once torch has threads.
    with ProcessPoolExecutor(min(kit.settings.workers, len(chunks)), spawn) as executor:
        yield from executor.map(work, chunks)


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


def _build_in_worker(
    names: list[str], settings: AdversarySettings, seed: int, jobs: Sequence[Job]
) -> Built:
    os.environ["OMP_NUM_THREADS"] = "1"  # The workers already share out the cores.
    return _build(jobs, check_adversaries(names), _kept_kit(settings, seed))
