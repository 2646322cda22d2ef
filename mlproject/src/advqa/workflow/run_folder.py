"""The folder that a command writes: who owns it, which run it holds, and how that resumes."""

import logging
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from advqa.adversaries import ADVERSARIES, ALL_ADVERSARIES
from advqa.core.errors import InputError, require
from advqa.core.storage import check_format, read_json, write_json
from advqa.workflow.config.identity import as_begun, changed_settings, with_own_adversaries
from advqa.workflow.config.layers import Flat, read_settings, save_config, to_flat
from advqa.workflow.config.schema import Config
from advqa.workflow.tracking.tracker import Tracker, tracked

log = logging.getLogger(__name__)
FORMAT = 1
Inputs = Mapping[str, str]
"""Digests of what a run reads, under the names a user knows, such as "the train data"."""


class RunFolder:
    """A command writes only to a new folder or to one that it made, one process at a time.

    Attributes:
        state: What resuming needs. It is no stage's output, so DVC leaves it alone.
        free: Settings that a resumed run may change, beside those that never decide a result.
    """

    def __init__(self, path: str | Path, command: str, free: tuple[str, ...] = ()) -> None:
        self.path, self.command, self.free = Path(path), command, free
        self.state = self.path / ".state"
        self.config_file = self.path / "config.yaml"

    def check(self) -> None:
        """Refuse a folder that is not this command's. Nothing is written."""
        require(not self.path.is_file(), f"{self.path} is a file: --out names a folder")
        require(
            all(path == self.state for path in self.path.glob("*")) or self._is_ours(),
            f"{self.path} holds other files, which {self.command} did not write: "
            "give --out a new folder",
        )

    def resume(self, config: Config, inputs: Inputs | None = None) -> Config:
        """The settings to go on with. A folder that holds another run is refused."""
        self.check()
        if not self._has_begun():
            return config
        settings, before = self._record()
        config, settings = with_own_adversaries(config, settings, self._built_in())
        config = as_begun(config, settings)
        changed = changed_settings(settings, config, self.free)
        same = f"`--config {self.config_file} --out {self.path}`"
        remedy = f", or go on with that run by giving {same} alone" if changed else ""
        changed = changed or [
            f"{name} has changed"
            for name, now in (inputs or {}).items()
            if before.get(name, now) != now
        ]
        require(
            not changed,
            f"{self.path} holds another run ({', '.join(changed[:3])}): "
            f"give --out a new folder{remedy}",
        )
        return config

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Hold the folder while the block writes it. The state goes once the block succeeds."""
        self.check()
        with self.locked():
            self.check()
            self._mark()
            yield
            self._finish()

    @contextmanager
    def running(self, config: Config, inputs: Inputs) -> Iterator[Tracker]:
        """Claim the folder for a run that can resume, always as the same MLflow run."""
        memory = self.state / f"{self.command}.json"
        with self.claimed():
            self.resume(config, inputs)
            if not self._has_begun():
                memory.unlink(missing_ok=True)
            # Settings that are younger than the run stay out of its record: see `as_begun`.
            known = self._record()[0] if self._has_begun() else {}
            settings = {k: v for k, v in to_flat(config).items() if k in known or not known}
            record = {"format": FORMAT, "settings": settings, "inputs": inputs}
            record["adversaries"] = self._built_in()
            write_json(self.state / "run.json", record)
            save_config(config, self.config_file)
            with tracked(config, self.command, self.path, memory) as tracker:
                yield tracker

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

    def remove(self, *names: str) -> None:
        for path in map(self.path.joinpath, names):
            if path.is_dir():
                shutil.rmtree(path)
            path.unlink(missing_ok=True)

    def _is_ours(self) -> bool:
        return (self.path / f".advqa-{self.command}").exists()

    def _mark(self) -> None:
        (self.path / f".advqa-{self.command}").touch()

    def _has_begun(self) -> bool:
        return self.config_file.exists()

    def _finish(self) -> None:
        shutil.rmtree(self.state, ignore_errors=True)

    def _built_in(self) -> Sequence[str]:
        """The built-in adversaries when the run began. The first release had the paper's six."""
        if not self._has_begun():
            return ALL_ADVERSARIES
        record = self._read_state("run.json", "the data and the model then go unchecked")
        if not record and "train.anchor" in self._record()[0]:
            return ALL_ADVERSARIES  # The record was deleted: the first release had no such setting.
        return tuple(record.get("adversaries", ADVERSARIES))

    def _record(self) -> tuple[Flat, Inputs]:
        """What the run began with. The first release kept its settings in config.yaml alone."""
        if record := self._read_state("run.json", "the data and the model then go unchecked"):
            return record["settings"], record["inputs"]
        settings = read_settings(self.config_file)
        whole = "tracking.upload_examples" in settings
        require(whole, f"{self.config_file} is cut short: restore it, or give --out a new folder")
        return settings, {}

    def _read_state(self, name: str, loss: str) -> dict[str, Any]:
        """Empty where the file is absent. `loss` says what deleting a damaged one costs."""
        if not (path := self.state / name).exists():
            return {}
        try:
            document = read_json(path)
        except InputError as error:
            raise InputError(f"{error}. Delete it and run again; {loss}") from None
        return dict(check_format(document, FORMAT, path))
