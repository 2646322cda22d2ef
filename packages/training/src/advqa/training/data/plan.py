"""From examples to the windows of every step. A plan is the same in every process."""

import logging
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, count, islice

from advqa.core import Example, Span
from advqa.core.errors import require
from advqa.core.seeding import digest
from advqa.core.sentences import sentence_starts
from advqa.reader import Reader
from advqa.reader.windows import Window, Windower
from advqa.training.data.cache import WindowCache
from advqa.training.data.distillation import soft_labels
from advqa.training.data.held_out import hold_out
from advqa.training.data.teacher import Floats
from advqa.training.settings import TrainSettings

log = logging.getLogger(__name__)


_REASONS = {
    "unlabelled": "they are unlabelled, and only the objectives grla and adva use such text",
    "no_span": "their answers have no place in the passage",
    "answer_fits_no_window": "no window holds all of the answer (see reader.overlap)",
}


@dataclass(frozen=True, slots=True)
class Item:
    """A window to train on.

    Attributes:
        teacher: A start and an end distribution, (2, length).
        withheld: No discriminator may see it.
    """

    window: Window
    domain: int = 0
    labelled: bool = True
    teacher: Floats | None = None
    anchored: bool = False
    withheld: bool = False


@dataclass(frozen=True)
class Plan:
    """`steps` holds the items of each optimizer step, and `probed` those that the probe reads."""

    items: list[Item]
    steps: list[list[Item]]
    steps_per_epoch: int
    domains: list[str]
    left_out: dict[str, int]
    answer_in_no_passage: int
    probed: list[Item]


@dataclass(frozen=True, slots=True)
class _Source:
    """A usable example, and how many of its windows without the answer an epoch takes."""

    example: Example
    windows: tuple[Window, ...]
    answering: list[int]
    empty: list[int]
    quota: int

    @property
    def size(self) -> int:
        return len(self.answering) + self.quota


def make_plan(
    examples: Sequence[Example],
    settings: TrainSettings,
    seed: int,
    cache: WindowCache,
    teacher: Reader | None = None,
) -> Plan:
    """The order depends on the seed and on parent ids, not on the order of `examples`."""
    sources, left_out = _usable(examples, settings, cache)
    unfound = _count_unfound([source.example for source in sources])
    sizes: Counter[str] = Counter()
    for source in sources:
        sizes[source.example.domain] += source.size
    domains = sorted(sizes)
    require(
        len(domains) > 1 or not settings.has_discriminator,
        f"the objective {settings.objective} needs two or more domains, and the data has one: "
        "give several files, or set `domain` on the examples",
    )
    wanted = settings.oversample * max(sizes.values())
    copies = {domain: max(1, math.ceil(wanted / size)) for domain, size in sizes.items()}
    epoch_size = sum(copies[domain] * size for domain, size in sizes.items())
    batch = settings.batch_size
    total = settings.steps * batch if settings.steps else math.ceil(settings.epochs * epoch_size)

    epochs = (_epoch(sources, copies, seed, number) for number in count())
    indices: dict[tuple[int, int], int] = {}
    order = [
        indices.setdefault(place, len(indices))
        for place in islice(chain.from_iterable(epochs), total)
    ]
    used = [(sources[row].example, sources[row].windows[number]) for row, number in indices]
    # Another teacher is there to move the model, on clean questions too.
    anchors = bool(settings.anchor) and teacher is None
    held = hold_out(examples) if settings.has_probe else []
    passages = {example.passage_id for part in held for example in part}
    probed = [Item(cache.windows(e)[0], number) for number, part in enumerate(held) for e in part]
    teachers: Sequence[Floats | None] = [None] * len(used)
    if settings.distill:
        teachers = soft_labels(used, examples, cache.teacher(teacher), cache.reader.tokenizer)
    items = [
        Item(
            window,
            domains.index(example.domain),
            example.labelled,
            taught,
            anchored=anchors and example.labelled and not example.parent_id,
            withheld=example.passage_id in passages,
        )
        for (example, window), taught in zip(used, teachers, strict=True)
    ]
    added = _answerless([e for e, _ in used], cache.reader.windower) if anchors else {}
    parts = [order[first : first + batch] for first in range(0, total, batch)]
    if settings.has_discriminator and settings.centroid_weight:
        _warn_of_unmixed([{items[index].domain for index in part} for part in parts])
    steps = [[items[i] for i in part] + [added[i] for i in part if i in added] for part in parts]
    items += added.values()
    return Plan(items, steps, math.ceil(epoch_size / batch), domains, left_out, unfound, probed)


def _answerless(examples: Sequence[Example], windower: Windower) -> dict[int, Item]:
    """By index, for every third example: its question on its passage less the answer's sentence.

    Nearly all other windows hold their answer, from which a model learns that every window does.
    The anchor only keeps their scores from rising, so one that has an answer does little harm.
    """
    answered = {e: index for index, e in enumerate(examples) if e.answers}
    items = {}
    for example, index in islice(answered.items(), 0, None, 3):
        answer, text = example.answers[0], example.context
        starts = sentence_starts(text)
        first = max((start for start in starts if start <= answer.start), default=0)
        after = min((start for start in starts if start >= answer.end), default=len(text))
        if rest := (text[:first] + text[after:]).strip():
            window = next(windower.cut(Example(example.id, example.question, rest)))
            items[index] = Item(window, labelled=False, anchored=True, withheld=True)
    return items


def _warn_of_unmixed(steps: Sequence[set[int]]) -> None:
    if (alone := sum(len(domains) < 2 for domains in steps)) > len(steps) / 2:
        log.warning(
            "%d of %d steps hold one domain alone, and bring no domains together: raise "
            "train.oversample or train.batch_size",
            alone,
            len(steps),
        )


def _usable(
    examples: Sequence[Example], settings: TrainSettings, cache: WindowCache
) -> tuple[list[_Source], dict[str, int]]:
    sources, doubtful = [], 0
    left_out: dict[str, list[str]] = defaultdict(list)
    for example in examples:
        if not example.labelled and not settings.has_discriminator:
            left_out["unlabelled"].append(example.id)
            continue
        if example.accepted and not example.answers and not example.passages:
            left_out["no_span"].append(example.id)
            continue
        windows = cache.windows(example)
        answering = [number for number, window in enumerate(windows) if window.answer]
        if example.answers and not answering:
            left_out["answer_fits_no_window"].append(example.id)
            continue
        empty = [number for number, window in enumerate(windows) if not window.answer]
        if example.passages:
            wrong = [number for number in empty if not _holds_a_gold(windows[number], example)]
            doubtful, empty = doubtful + len(empty) - len(wrong), wrong
        quota = len(empty)
        if settings.max_empty_windows is not None:
            quota = min(quota, max(settings.max_empty_windows, 0 if answering else 1))
        sources.append(_Source(example, windows, answering, empty, quota))

    notes = [
        f"{len(ids)} of {len(examples)} examples (such as {ids[0]!r}) are left out: {_REASONS[why]}"
        for why, ids in left_out.items()
    ]
    require(
        any(source.example.labelled for source in sources),
        "; ".join(["there is no labelled example to train on", *notes]),
    )
    for note in notes:
        log.warning("%s", note)
    if doubtful:
        log.info("%d windows are left out: they repeat an answer given in another one", doubtful)
    return sources, {why: len(ids) for why, ids in left_out.items()}


def _holds_a_gold(window: Window, example: Example) -> bool:
    """A second passage with the answer's text may be right or wrong, so it is taught neither."""
    if not len(window.offsets):
        return False
    held = Span(int(window.offsets[0, 0]), int(window.offsets[-1, 1]))
    return any(held.contains(answer.span) for answer in example.answers)


def _count_unfound(examples: Sequence[Example]) -> int:
    """The questions whose answer is in none of their passages. All those passages are wrong."""
    unfound = [example.id for example in examples if example.accepted and not example.answers]
    if unfound:
        what = f"{len(unfound)} of {len(examples)} questions (such as {unfound[0]!r})"
        require(
            any(example.answers for example in examples),
            f"no passage holds the answer of {what}, so the model would learn only to decline: "
            "give answers as the passages word them",
        )
        log.warning('no passage holds the answer of %s: they are trained as "no answer"', what)
    return len(unfound)


def _epoch(
    sources: Sequence[_Source], copies: dict[str, int], seed: int, epoch: int
) -> Iterator[tuple[int, int]]:
    """(source, window number) pairs. A variant follows its parent; long passages are spread."""
    ranked = []
    for row, source in enumerate(sources):
        example = source.example
        family = example.parent_id or example.id
        for copy in range(copies[example.domain]):
            ranks = [digest(seed, epoch, copy, family, n) for n in range(len(source.windows))]
            # Read backwards, so that the windows drawn are not also the first of the epoch.
            drawn = [n for _, n in sorted((ranks[n][::-1], n) for n in source.empty)]
            ranked += [
                (ranks[number], example.id != family, example.id, row, number)
                for number in source.answering + drawn[: source.quota]
            ]
    return ((row, number) for *_, row, number in sorted(ranked))
