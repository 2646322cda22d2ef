"""Brings what earlier releases left in a run folder to today's form. No other module knows of them.

| the run's record | written by | holds |
|---|---|---|
| none | 0.1, and a finished `train` of 0.2 | config.yaml alone, or for a stopped `train` nothing |
| format 1 | 0.2 | the settings, and the digests of the inputs |
| format 2 | today | also which settings the user chose |
"""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from advqa.adversaries import ADVERSARIES
from advqa.core.storage import read_stored, remove, write_text
from advqa.hardening.dotted import Flat
from advqa.hardening.folder import HARDENED, RIVALS, HardeningFolder

CHECKPOINT = "checkpoint.safetensors"
RETIRED = "as_released"
# An upgrade may change what these default to. The user is taken to have chosen all the others.
PRESET_SECTIONS = ("attack", "mixture", "train", "search", "trial", "reward")
PRESET_KEYS = {"preset", "model", "rivals", "defences", "data.keep_questions"}
PRESET_KEYS |= {f"data.{name}_limit" for name in ("train", "dev", "test", "target")}


def without_retired(tree: Mapping[str, Any]) -> dict[str, Any]:
    """A settings file, or a record's dotted keys, less the settings that no longer exist."""
    kept = {key: value for key, value in tree.items() if key != f"adversaries.{RETIRED}"}
    if isinstance(section := kept.get("adversaries"), dict):
        kept["adversaries"] = {key: value for key, value in section.items() if key != RETIRED}
    return kept


def is_unmarked_hardening(folder: Path) -> bool:
    is_run = (folder / "config.yaml").exists() and (folder / ".state").is_dir()
    return is_run and not any(folder.glob(".advqa-*"))


def upgraded_record(
    folder: Path, record: Mapping[str, Any], saved: Flat | None, asked: Flat
) -> dict[str, Any]:
    """The record in format 2. Nothing is written.

    Args:
        record: In format 1, or empty where the folder has none.
        saved: The settings in config.yaml, if it exists.
        asked: Today's settings, which stand in where a stopped `train` recorded none.
    """
    settings = without_retired(record.get("settings") or saved or {})
    if not settings:
        begun = _header(folder / ".state/checkpoints")["fingerprint"]
        settings = asked | {k: v for k, v in begun.items() if k in asked}
    settings = {"rivals": True, "defences": ["weights"]} | settings
    adversarial = {"grla", "adva"} & set(str(settings["train.objective"]).split("+"))
    if adversarial and "train.centroid_weight" not in settings:  # 0.1 had no centroids or probe.
        settings |= {"train.centroid_weight": 0.0, "train.probe": False}
    if "train.anchor" not in settings:  # To 0.1, "all adversaries" were the paper's six.
        for key in ("attack.adversaries", "mixture.adversaries"):
            settings[key] = settings[key] or list(ADVERSARIES)
    own = [
        key
        for key in settings
        if key not in PRESET_KEYS and key.split(".")[0] not in PRESET_SECTIONS
    ]
    return {"settings": settings, "chosen": own, "inputs": record.get("inputs") or _inputs(folder)}


def upgrade_state(path: Path, settings: Flat) -> None:
    """Give the journal and the checkpoint that a stopped hardening needs their present places.

    Earlier releases named them by digests. Specialists are a cache, and are trained again.
    """
    folder = HardeningFolder(path)
    remove(folder.state / "digests.json", *folder.state.glob("specialists/v1-*"))
    for journal in folder.state.glob("journal-*.jsonl"):
        _move_journal(journal, folder.state / "search/journal.jsonl", settings)
    names = (*RIVALS, HARDENED) if settings["rivals"] else (HARDENED,)
    found = [file.parent for file in folder.state.glob(f"checkpoints/{'?' * 16}/{CHECKPOINT}")]
    pending = [one for one in found if len(found) == 1 or not _header(one)["position"]["finished"]]
    unsaved = [name for name in names if not folder.model(name).exists()]
    if len(pending) == 1 and len(found) == len(names) - len(unsaved) + 1:
        pending[0].rename(pending[0].with_name(unsaved[0]))


def _move_journal(old: Path, new: Path, settings: Flat) -> None:
    """The run's record now guards the rewards, so the header keeps only the search's own keys."""
    header, *trials = map(json.loads, old.read_text("utf-8").split("\n")[:-1])
    header["identity"] = {k: v for k, v in header["identity"].items() if k.startswith("search.")}
    if "train.anchor" not in settings and settings["preset"] != "paper":
        # 0.1 tuned in the paper's ranges, so its trials have no point in today's.
        trials = [t | {"point": None} if t["round"] == "tune" else t for t in trials]
    write_text(new, "".join(json.dumps(line) + "\n" for line in [header, *trials]))
    old.unlink()


def _inputs(folder: Path) -> dict[str, str]:
    """From the files that held the digests before there was a record."""

    def stored(name: str) -> dict[str, Any]:
        return read_stored(folder / name, 1) if (folder / name).exists() else {}

    sets = stored("data/summary.json").get("sets", {}) if stored(".state/base.json") else {}
    inputs = {f"the {name} data": its["digest"] for name, its in sets.items()}
    inputs["the base model"] = stored(".state/base.json").get("weights")
    inputs["the data or the policy"] = stored("training.json").get("inputs")
    return {name: digest for name, digest in inputs.items() if digest}


def _header(checkpoint: Path) -> Mapping[str, Any]:
    from advqa.training.checkpoints import opened

    with opened(checkpoint / CHECKPOINT) as (_, header):
        return header
