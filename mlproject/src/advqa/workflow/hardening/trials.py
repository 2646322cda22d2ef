"""One search trial: a short training on a policy's mixture, then the reward."""

import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, TypeVar

from advqa.core import Example
from advqa.reader import Reader
from advqa.search import Candidate, Outcome
from advqa.workflow.hardening.recipe import Recipe
from advqa.workflow.hardening.reward import Measurement, Reward
from advqa.workflow.inputs.models import load_reader, load_teacher

R = TypeVar("R", bound=Reader)


@dataclass
class TrialObjective:
    """Pickles as data and model files, so a Ray worker needs no disk of ours."""

    recipe: Recipe
    dev: list[Example]
    target: list[Example]

    def __call__(self, candidate: Candidate) -> Outcome:
        base, share = self._base, self.recipe.config.trial.share * candidate.budget
        settings = replace(self.recipe.settings(share, **candidate.hyperparameters), processes=1)
        start = time.monotonic()
        examples = self.recipe.mixture(candidate.policy, share, candidate.seed)
        drawn = time.monotonic()
        self.recipe.fit(examples, settings, candidate.seed)
        trained = time.monotonic()
        measurement = self._reward.measure(self.recipe.reader)
        seconds = {
            "seconds/bank": drawn - start,
            "seconds/training": trained - drawn,
            "seconds/prediction": time.monotonic() - trained,
        }
        outcome = self._reward.outcome(measurement, base)
        return replace(outcome, metrics={**outcome.metrics, **seconds})

    @cached_property
    def _reward(self) -> Reward:
        return Reward(self.dev, self.target, self.recipe.config)

    @cached_property
    def _base(self) -> Measurement:
        return self._reward.measure(self.recipe.restore())

    def __getstate__(self) -> dict[str, Any]:
        recipe = self.recipe
        return {
            "data": (recipe.config, recipe.given, self.dev, self.target),
            "model": _packed(recipe.restore()),
            "teacher": recipe.teacher and _packed(recipe.teacher),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        config, train, self.dev, self.target = state["data"]
        self.recipe = Recipe(_unpacked(state["model"], partial(load_reader, config)), train, config)
        if state["teacher"]:
            self.recipe.teacher = _unpacked(state["teacher"], partial(load_teacher, config))


def _packed(reader: Reader) -> dict[str, bytes]:
    with tempfile.TemporaryDirectory() as folder:
        reader.save(folder)
        return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def _unpacked(files: dict[str, bytes], load: Callable[[str], R]) -> R:
    with tempfile.TemporaryDirectory() as folder:
        for name, content in files.items():
            Path(folder, name).write_bytes(content)
        return load(folder)
