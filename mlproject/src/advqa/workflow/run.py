"""A run: the folder that a command writes, its lock, and the record of what it was begun with."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from advqa.core.errors import InputError, require
from advqa.core.identity import Identity, differences, identify
from advqa.core.storage import read_stored, refusing_damage, remove, write_json
from advqa.reader import ReaderSettings
from advqa.workflow import migration
from advqa.workflow.config.layers import chosen, load_config, read_settings, save_config, to_flat
from advqa.workflow.config.schema import Config
from advqa.workflow.tracking.tracker import Tracker, tracked

log = logging.getLogger(__name__)
FORMAT = 2
CONFIG, LOG = "config.yaml", "advqa.log"


@dataclass(frozen=True)
class Run:
    """A command writes only to a new folder or to one of its `kind`, one process at a time.

    Attributes:
        free: Settings that a resumed run may change, beside those that never decide a result.
    """

    path: Path
    kind: str
    free: tuple[str, ...] = ()

    @property
    def state(self) -> Path:
        return self.path / ".state"

    def check(self) -> None:
        """Refuse a folder that is not of this kind. Nothing is written."""
        require(not self.path.is_file(), f"{self.path} is a file: --out names a folder")
        require(
            all(path == self.state for path in self.path.glob("*"))
            or (self.path / f".advqa-{self.kind}").exists()
            or (self.kind == "harden" and migration.is_unmarked_hardening(self.path)),
            f"{self.path} holds other files, which {self.kind} did not write: "
            "give --out a new folder",
        )

    def resume(self, config: Config, inputs: Identity | None = None) -> Config:
        """The settings to go on with. A folder that holds another run is refused.

        What the user left to a preset or a default, both then and now, keeps its stored value.
        """
        self.check()
        if not (record := self._record(config)):
            return config
        stored, asked = to_flat(Config()) | record["settings"], chosen(config)
        own = {*asked, *record["chosen"], *(key for key in stored if key.startswith("tracking."))}
        if "search.trials" in asked:
            own.add("trial.min_dev")  # It follows from that.
        settings = {key: value for key, value in stored.items() if key not in own}
        settings |= {key: value for key, value in to_flat(config).items() if key in own}
        resumed = load_config(None, settings)
        changed = differences(self._identity(load_config(None, stored)), self._identity(resumed))
        same = f"`--config {self.path / CONFIG} --out {self.path}`"
        remedy = f", or go on with that run by giving {same} alone" if changed else ""
        changed = changed or differences(record["inputs"], identify({}, inputs))
        require(
            not changed,
            f"{self.path} holds another run ({'; '.join(changed[:3])}): "
            f"give --out a new folder{remedy}",
        )
        return replace(resumed, given=frozenset(own))

    @contextmanager
    def running(self, command: str, config: Config, inputs: Identity) -> Iterator[Tracker]:
        """Claim the folder for a run that can resume, always as the same MLflow run."""
        memory = self.state / f"{command}.json"
        with self.claimed():
            self.resume(config, inputs)
            if not (record := self._record(config)):
                remove(memory)
            elif record.get("format") != FORMAT and self.kind == "harden":
                migration.upgrade_state(self.path, record["settings"])
            own = record["chosen"] if record else sorted(chosen(config))
            record = {"settings": to_flat(config), "chosen": own, "inputs": inputs}
            write_json(self.state / "run.json", {"format": FORMAT, **record})
            save_config(config, self.path / CONFIG)
            with tracked(config, command, self.path, memory) as tracker:
                yield tracker
            remove(self.state / "checkpoints")

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Hold the folder while the block runs."""
        self.check()
        with self.locked():
            self.check()
            (self.path / f".advqa-{self.kind}").touch()
            yield
            if not (self.state / "run.json").exists():
                remove(self.state)

    @contextmanager
    def locked(self) -> Iterator[None]:
        lock = FileLock(self.state / "lock", blocking=False)
        try:
            lock.acquire()
        except Timeout:
            raise InputError(f"another process is working in {self.path}") from None
        try:
            yield
        finally:
            lock.release()

    def announce(self, title: str, number: int, total: int) -> None:
        """Say that a stage begins. From then on the command line keeps its log in the folder."""
        log.info("[%d/%d] %s", number, total, title, extra={"stage_of": self.path})

    def _identity(self, config: Config) -> Identity:
        settings = {k: v for k, v in vars(config).items() if k not in ("tracking", "given")}
        overrides = settings.pop("reader")
        names = {f.name for f in fields(ReaderSettings)} - {"device", "batch_tokens"}
        settings |= {f"reader.{name}": overrides.get(name) for name in sorted(names)}
        return {key: value for key, value in identify(settings).items() if key not in self.free}

    def _record(self, config: Config) -> dict[str, Any]:
        """Empty while the run has no work to lose, so that another may take its place."""
        work = {path.name for path in self.path.glob("[!.]*")} - {CONFIG, LOG}
        if not (work or any(self.state.glob("checkpoints/*.safetensors"))):
            return {}
        with refusing_damage(file := self.state / "run.json"):
            record = read_stored(file, FORMAT) if file.exists() else {}
        if record.get("format") == FORMAT:
            return record
        saved = None
        if not record and (work or (self.path / CONFIG).exists()):
            saved = read_settings(self.path / CONFIG)
            whole = "tracking.upload_examples" in saved
            require(
                whole, f"{self.path / CONFIG} is cut short: restore it, or give --out a new folder"
            )
        return migration.upgraded_record(self.path, record, saved, to_flat(config))
