"""What each stage of `harden` does. To import this is to import torch."""

import logging
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from advqa.core.storage import write_json
from advqa.hardening import HardenResult
from advqa.hardening.folder import BASE, HARDENED, METRICS, HardeningFolder
from advqa.hardening.pipeline import Pipeline
from advqa.hardening.splits import DEV, Splits
from advqa.reader import Reader
from advqa.search import Trial
from advqa.workflow.config.schema import Config
from advqa.workflow.hardening.publishing import curves, headline, publish, write_model_card
from advqa.workflow.models import load_reader, load_teacher
from advqa.workflow.registry.card import CARD
from advqa.workflow.registry.evidence import read_champions
from advqa.workflow.reports.pages import subject, write_hardening, write_summary
from advqa.workflow.tracking.tracker import Tracker

log = logging.getLogger(__name__)


@dataclass
class Stages:
    """Each stage makes what it needs and the folder lacks."""

    config: Config
    pipeline: Pipeline
    tracker: Tracker = field(default_factory=Tracker)

    @classmethod
    def load(
        cls, config: Config, out: Path, splits: Splits | None, reader: Reader | None = None
    ) -> "Stages":
        """With the models that the settings name. A `reader` stays as it is."""
        base = deepcopy(reader) or load_reader(config)
        proxy = load_reader(config, config.trial.model) if config.trial.model else None
        folder, teacher = HardeningFolder(out), load_teacher(config)
        return cls(config, Pipeline(config.hardening, folder, splits, base, teacher, proxy))

    def __post_init__(self) -> None:
        self.folder = self.pipeline.folder
        self.pipeline.on_trial, self.pipeline.on_step = self._on_trial, self._on_step

    @cached_property
    def result(self) -> HardenResult:
        self.train()
        return self.pipeline.result(read_champions(self.config.tracking, self.tracker))

    def data(self) -> None:
        self.pipeline.save_splits()

    def bank(self) -> None:
        for name in [DEV, *self.pipeline.splits.tests]:
            self.pipeline.attacks(name)

    def baseline(self) -> None:
        log.debug("the base model's null threshold is %g", self.pipeline.base_threshold)
        for name in self.pipeline.splits.tests:
            self.pipeline.audit(BASE, name)

    def search(self) -> None:
        log.debug("%s", self.pipeline.search.verdict)

    def train(self) -> None:
        self.pipeline.train()
        if not ((model := self.folder.model(HARDENED)) / CARD).exists():
            write_model_card(model, self.config, self.pipeline.splits, self.pipeline.search.policy)

    def evaluate(self) -> None:
        write_json(self.folder.path / "scores.json", headline(self.result))
        write_json(self.folder.path / METRICS, dict(self.result))

    def report(self) -> None:
        write_hardening(self.folder.path, self.result, subject(self.config, self.tracker.run_id))

    def register(self) -> None:
        for output, earlier in ((METRICS, self.evaluate), ("report.html", self.report)):
            if not self.folder.has(output):
                earlier()
        tracking, tracker, version = self.config.tracking, self.tracker, None
        # The card takes its verdict from this, and under DVC only this stage reads the registry.
        write_summary(self.folder.path, self.result, subject(self.config, tracker.run_id))
        if tracking.enabled:
            version = publish(self.folder, self.result, self.config, tracker)
        if not tracker.failure:
            record = {"run_id": tracker.run_id or None, "name": version and tracking.name}
            self.folder.write("registration.json", record | {"version": version})

    def _on_trial(self, trial: Trial) -> None:
        self.tracker.trial(trial, self.pipeline.recipe.adversaries)

    def _on_step(self, model: str, step: int, values: Mapping[str, float]) -> None:
        curves(self.tracker, model, step, values)
