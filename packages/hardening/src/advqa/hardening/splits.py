"""Train, dev, test and target sets that share no passage."""

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from advqa.core import Example, bundled_sample, sample, split, write_examples
from advqa.core.attack_set import originals
from advqa.core.errors import InputError, require
from advqa.core.example import data_digest
from advqa.core.reading import load
from advqa.core.sources import Data, Source, dvc_version, joined, read_sources
from advqa.core.splits import sample_evenly, without_overlap
from advqa.core.storage import read_stored, refusing_damage, write_json
from advqa.hardening.adapting.material import Material, Note, read_material
from advqa.hardening.settings import DataSettings

SAMPLE_NOTE = "These numbers come from a small bundled sample: they only show the steps."
FORMAT = 1
TRAIN, DEV, TARGET_REWARD, TARGET_TEST = "train", "dev", "target-reward", "target-test"
DEV_CLEAN = "dev-clean"
HELD_OUT_SHARES = {"test": 0.25, DEV: 0.15}
MATERIAL_SHARES = {"test": 0.2, DEV: 0.1}
FEW_LABELS = 200  # Beside material to adapt to, fewer than this are worth more as a test.


@dataclass
class Splits:
    """Examples by set name; test sets are named `test`, or `test-FILE` if there are several.

    Attributes:
        origins: For each set, the files it came from with their DVC versions.
        notes: What a reader of the results should know about the data.
        material: What the teacher is yet to label. Until then, dev and test may be missing.
    """

    sets: dict[str, list[Example]] = field(default_factory=dict)
    origins: dict[str, dict[str, str | None]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    material: Material | None = None

    @property
    def tests(self) -> list[str]:
        return [name for name in self.sets if name.startswith("test") or name == TARGET_TEST]

    @property
    def target(self) -> list[Example]:
        """The half of the target that joins the reward, if there is one."""
        return self.sets.get(TARGET_REWARD, [])

    @property
    def clean_dev(self) -> list[Example]:
        """The questions that choose the share of a model's change to keep, if any."""
        return self.sets.get(DEV_CLEAN, [])

    def lines(self) -> list[str]:
        return [
            f"{name}: {s['questions']:,} questions from {', '.join(s['origins'])} ({s['digest']})"
            for name, s in self.summary()["sets"].items()
        ]

    def summary(self) -> dict[str, Any]:
        sets = {
            name: {
                "questions": len(originals(examples)),
                "passages": len({example.passage_id for example in examples}),
                "digest": data_digest(examples),
                "origins": self.origins[name],
            }
            for name, examples in self.sets.items()
        }
        for name, examples in self.sets.items():
            if count := sum(example.model_labelled for example in originals(examples)):
                sets[name]["model_labelled"] = count
        return {"format": FORMAT, "sets": sets, "notes": self.notes}

    def digests(self) -> dict[str, str | None]:
        sets = {f"the {name} data": data_digest(rows) for name, rows in self.sets.items()}
        material = self.material.digest if self.material else None
        target = data_digest(self.target) if self.target else None
        return {**sets, "the material to adapt to": material, "the target": target}

    def save(self, folder: Path) -> None:
        for name, examples in self.sets.items():
            write_examples(examples, folder / f"{name}.jsonl")
        write_json(folder / "summary.json", self.summary())

    @classmethod
    def load(cls, folder: Path) -> "Splits":
        summary = read_stored(folder / "summary.json", FORMAT)
        splits = cls(notes=summary["notes"])
        for name, stored in summary["sets"].items():
            splits.sets[name] = read_intact(folder / f"{name}.jsonl", stored["digest"], folder)
            splits.origins[name] = stored["origins"]
        return splits

    def add(self, name: str, examples: list[Example], locations: Iterable[str]) -> None:
        self.sets[name] = examples
        self.origins[name] = {location: dvc_version(location) for location in locations}

    def add_apart(
        self, name: str, examples: list[Example], sources: list[Source], but: str = ""
    ) -> None:
        """Less what overlaps the sets so far, `but` one."""
        held_out = [e for other, part in self.sets.items() if other != but for e in part]
        kept = apart(examples, name, held_out, self.notes.append)
        self.add(name, kept, (source.location for source in sources))

    def missing(self, shares: Mapping[str, float]) -> dict[str, float]:
        """The shares of test and dev, where no data gives that set."""
        present = {"test": set(self.tests) - {TARGET_TEST}, DEV: DEV in self.sets}
        return {name: share for name, share in shares.items() if not present[name]}

    def cut(
        self,
        rows: list[Example],
        locations: Collection[str],
        shares: Mapping[str, float],
        seed: int,
    ) -> list[Example]:
        """Make a set of each share of the rows, and return the rest."""
        if not shares:
            return rows
        try:
            rest, *parts = split(rows, [1 - sum(shares.values()), *shares.values()], seed)
        except InputError as error:
            raise InputError(
                f"too little of {', '.join(locations)} is left to cut {' and '.join(shares)} "
                f"from: {error}"
            ) from None
        for name, part in zip(shares, parts, strict=True):
            self.add(name, part, locations)
        return rest

    def sampled(self, data: DataSettings, seed: int) -> "Splits":
        """Train, dev, the test set that decides and the others, those held out at their limits."""
        limits = {DEV: data.dev_limit, TARGET_REWARD: data.target_limit or data.dev_limit}
        if data.keep_questions and DEV in self.sets and DEV_CLEAN not in self.sets:
            # From all of dev, before its sample is taken. These questions are never attacked.
            clean = originals([example for example in self.sets[DEV] if example.labelled])
            self.add(DEV_CLEAN, sample(clean, data.keep_questions, seed), self.origins[DEV])
        sets = {TRAIN: self.sets[TRAIN]}
        for name in (DEV, *(name for name in self.tests if name != TARGET_TEST), *self.sets):
            if name in self.sets and name not in sets:
                limit = None if name == DEV_CLEAN else limits.get(name, data.test_limit)
                sets[name] = sample(_labelled(self.sets[name], name, self.notes), limit, seed)
        return replace(self, sets=sets)


def read_intact(path: Path, digest: str | None, remade: Path) -> list[Example]:
    """Examples that a run stored. `remade` is what to delete where they are damaged."""
    with refusing_damage(remade):
        examples = load(path).examples
        require(digest in (None, data_digest(examples)), f"{path} is not as it was written")
    return examples


def prepare(data: DataSettings, seed: int, *, testing: bool = True, **given: Data | None) -> Splits:
    """Read the files, cut the missing sets from train, remove overlap, and take the samples.

    Args:
        testing: False where the test sets are only kept apart, and get no scores.
        given: By role, data that stands in for that of the settings.
    """
    for role, stand_in in given.items():
        require(stand_in is None or stand_in, f"the {role} data is an empty list")
    train, dev, tests, target = (
        read_sources(given.get(role) or getattr(data, role), **data.reading)
        for role in (TRAIN, DEV, "test", "target")
    )
    for source in train + dev + target:
        require(
            not any("-high-conf-turk" in example.id for example in source.examples),
            f"{source.location} is Jia & Liang's adversarial set, which is for --test only",
        )
    splits = Splits()
    notes = splits.notes
    labels = sum(example.labelled for source in train for example in originals(source.examples))
    if data.adapt and not tests and 0 < labels < FEW_LABELS:
        train, tests = [], train
        notes.append(
            f"The {labels} labelled questions are too few for a search or to train on, so they "
            "are spent on testing."
        )
    only_material = bool(data.adapt and not train)
    if only_material:
        notes.append("With no labels to train on, the bundled sample stands in for them.")
    elif not train:
        require(not (dev or tests), "--dev and --test need --train, the data to harden on")
        notes.append(SAMPLE_NOTE)
    elif cut := [name for name, its in ((DEV, dev), ("test", tests or not testing)) if not its]:
        notes.append(
            f"{_are(cut)} cut from the training data. If the base model was trained on that data, "
            f"its clean F1 there is too high; give --{' and --'.join(cut)} that it has never seen."
        )
    train = train or [Source("sample", "the bundled sample", bundled_sample())]

    for source in tests:
        name = "test" if len(tests) == 1 else f"test-{source.name}"
        splits.add(name, source.examples, [source.location])
    if target:
        rewarding, tested = split(_labelled(joined(target), "target", notes), (1, 1), seed)
        splits.add(TARGET_TEST, tested, (source.location for source in target))
        splits.add_apart(TARGET_REWARD, rewarding, target, but=TARGET_TEST)
    if dev:
        splits.add_apart(DEV, joined(dev), dev, but=TARGET_REWARD)
    splits.add_apart(TRAIN, _unattacked(joined(train), notes), train)
    rows = splits.sets.pop(TRAIN)
    labelled = _labelled(rows, TRAIN, [])
    if not only_material and (shares := splits.missing(HELD_OUT_SHARES)):
        rest = splits.cut(labelled, splits.origins[TRAIN], shares, seed)
        unlabelled = [example for example in rows if not example.labelled]
        rows = rest + without_overlap(unlabelled, [e for name in shares for e in splits.sets[name]])
    if data.adapt:
        held_out = [example for part in splits.sets.values() for example in part]
        limit = data.adapt_limit or data.train_limit
        limit = limit and math.ceil(limit / (1 - sum(splits.missing(MATERIAL_SHARES).values())))
        splits.material = read_material(data, held_out, limit, seed, notes.append)
    splits.sets[TRAIN] = sample_evenly(rows, data.train_limit, seed)
    return splits.sampled(data, seed)


def with_material(splits: Splits, rows: list[Example], data: DataSettings, seed: int) -> Splits:
    """The sets once the material is labelled as `rows`: train gains it, less the missing sets."""
    whole = Splits(dict(splits.sets), dict(splits.origins), list(splits.notes))
    if shares := splits.missing(MATERIAL_SHARES):
        whole.notes.append(
            f"{_are(list(shares))} cut from --adapt and model-labelled, so F1 there is agreement "
            "with the teacher, not correctness."
        )
    rows = whole.cut(rows, data.adapt, shares, seed)
    whole.add(TRAIN, [*splits.sets[TRAIN], *rows], [*splits.origins[TRAIN], *data.adapt])
    whole.notes.append(
        f"The hardened model also trains on {len(rows):,} model-labelled questions from --adapt. "
        "Of its rivals, if any, the control has the same teacher and steps without them: control - "
        "base is what the teacher bought, and hardened - control what your material and the "
        "attacks did."
    )
    return whole.sampled(data, seed)


def _unattacked(examples: list[Example], notes: list[str]) -> list[Example]:
    kept = originals(examples)
    require(kept, "the train data has only attacked variants: give their originals")
    if len(kept) < len(examples):
        notes.append(
            f"{len(examples) - len(kept):,} attacked variants in the train data are left out, so "
            "that the control sees none; `advqa train` takes such data as it is."
        )
    return kept


def apart(examples: list[Example], name: str, held_out: list[Example], note: Note) -> list[Example]:
    """Leave out what overlaps the held-out data."""
    kept = without_overlap(examples, held_out)
    require(
        kept or not examples,
        f"all {name} data shares passages or articles with held-out data: give others",
    )
    if len(kept) < len(examples):
        note(
            f"{len(examples) - len(kept):,} of {len(examples):,} {name} questions share a passage "
            "or an article with held-out data, and are left out."
        )
    return kept


def _labelled(examples: list[Example], name: str, notes: list[str]) -> list[Example]:
    kept = [example for example in examples if example.labelled]
    require(originals(kept), f"the {name} data has no labelled original questions")
    if len(kept) < len(examples):
        notes.append(f"{len(examples) - len(kept):,} unlabelled {name} questions are left out.")
    return kept


def _are(names: list[str]) -> str:
    return f"{' and '.join(names).capitalize()} {'are' if names[1:] else 'is'}"
