"""One search trial: a short training on a policy's mixture or a merge, then the reward."""

import tempfile
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from advqa.core import Example
from advqa.core.user_code import GIVEN
from advqa.hardening.blending import Blend
from advqa.hardening.keeping import Keeper
from advqa.hardening.recipe import Recipe, machine_settings
from advqa.hardening.reward import Measurement, Reward
from advqa.hardening.specialists import Specialists
from advqa.reader import Reader
from advqa.search import Candidate, Outcome
from advqa.training.logit_cache import CachedReader


@dataclass
class TrialObjective:
    """Pickles as data, model files and functions, so a Ray worker needs no disk of ours."""

    recipe: Recipe
    dev: list[Example]
    target: list[Example]

    def __call__(self, candidate: Candidate) -> Outcome:
        base, share = self._base, self.recipe.config.trial.share * candidate.budget
        settings = replace(
            self.recipe.train_settings(share, **candidate.hyperparameters), processes=1
        )
        examples = self.recipe.mixture(candidate.policy, share, candidate.seed)
        self.recipe.fit(examples, settings, candidate.seed)
        kept = self._keeper.shrink(self.recipe) if self._keeper else 1.0
        return self._outcome(self.reward.measure(self.recipe.reader), base, kept, {})

    @cached_property
    def reward(self) -> Reward:
        return Reward(
            self.dev, self.target, self.recipe.config.reward, self.recipe.config.translation
        )

    def _outcome(
        self, measurement: Measurement, base: Measurement, kept: float, metrics: dict[str, float]
    ) -> Outcome:
        outcome = self.reward.outcome(measurement, base)
        if self._keeper:  # The share kept holds the tolerance, so no constraint is left.
            metrics = {**metrics, "keep": kept * self.recipe.config.train.keep}
            outcome = replace(outcome, slack=None)
        return replace(outcome, metrics={**outcome.metrics, **metrics})

    @cached_property
    def _keeper(self) -> Keeper | None:
        reward, fits = self.recipe.config.reward, self.recipe.config.fits_keep
        return Keeper(self.dev, reward.tolerance, smooth=reward.smooth) if fits else None

    @cached_property
    def _base(self) -> Measurement:
        return self.reward.measure(self.recipe.restore())

    def __getstate__(self) -> dict[str, Any]:
        recipe = self.recipe
        return {
            "data": (recipe.config, recipe.given, self.dev, self.target),
            "code": {name: GIVEN[name] for name in GIVEN if name in repr(recipe.config)},
            "model": _packed(recipe.restore()),
            "teacher": recipe.teacher and _packed(recipe.teacher),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        GIVEN.update(state["code"])
        config, train, self.dev, self.target = state["data"]
        teacher = state["teacher"] and CachedReader(_unpacked(*state["teacher"]))
        self.recipe = Recipe(_unpacked(*state["model"]), train, config, teacher)


@dataclass
class MergeObjective(TrialObjective):
    """The first round blends the specialists' logits, and the finals merge their weights.

    Hyperparameters cannot be merged, so their rounds train.
    """

    specialists: Specialists

    def __call__(self, candidate: Candidate) -> Outcome:
        if candidate.round.startswith("tune"):
            return super().__call__(candidate)
        reader, base, team = self.recipe.reader, self.specialists.reading, self.specialists.team
        whole = self.specialists.coefficients(candidate.policy)
        others = [(c, specialist.reading) for c, specialist in zip(whole, team, strict=True)]
        kept = self._keeper.share(reader, base, others) if self._keeper else 1.0
        others = [(kept * c, reading) for c, reading in others]
        # A user's function may do anything with the reader, and so gets a true model.
        if candidate.round == "explore" and not self.recipe.config.reward.function:
            reader = Blend(reader, base, others)
        else:
            self.specialists.merge(self.recipe, [c for c, _ in others])
        used = {f"coefficient/{s.family}": c for s, (c, _) in zip(team, others, strict=True)}
        return self._outcome(self.reward.measure(reader), self._base, kept, used)

    @cached_property
    def _base(self) -> Measurement:
        return self.specialists.measurement


def _packed(reader: Reader) -> tuple[dict[str, bytes], dict[str, Any]]:
    with tempfile.TemporaryDirectory() as folder:
        reader.save(folder)
        files = (path for path in Path(folder).rglob("*") if path.is_file())
        contents = {str(path.relative_to(folder)): path.read_bytes() for path in files}
    return contents, machine_settings(reader)


def _unpacked(files: dict[str, bytes], settings: dict[str, Any]) -> Reader:
    with tempfile.TemporaryDirectory() as folder:
        for name, content in files.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_bytes(content)
        return Reader.load(folder, **settings)
