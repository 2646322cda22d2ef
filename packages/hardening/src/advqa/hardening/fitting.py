"""The final training of one model: the hardened one, or a rival."""

import logging
from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from advqa.core import Example, Policy
from advqa.core.attack_set import originals
from advqa.core.errors import InputError
from advqa.core.example import data_digest
from advqa.core.identity import workspace
from advqa.evaluation import calibrate_reader
from advqa.evaluation.null_threshold import tunable, tune_threshold
from advqa.hardening.adapting.labelling import ADAPTED
from advqa.hardening.folder import HARDENED, model_title
from advqa.hardening.keeping import Keeper
from advqa.hardening.recipe import Recipe
from advqa.hardening.reward import Reward
from advqa.hardening.searching import describe
from advqa.hardening.splits import Splits
from advqa.reader import Reader
from advqa.search import SearchResult
from advqa.training import TrainResult, TrainSettings

log = logging.getLogger(__name__)
OnStep = Callable[[str, int, Mapping[str, float]], None]
"""Given a model's name, a step of its training, and that step's metrics."""


@dataclass(frozen=True)
class Trained:
    """A model of its own, with the number of its examples and the share of its change it kept."""

    reader: Reader
    policy: Policy
    examples: int
    keep: float
    result: TrainResult | None

    def summary(self) -> dict[str, Any]:
        own = {"policy": self.policy.rates, "examples": self.examples, "keep": self.keep}
        return (asdict(self.result) if self.result else {"history": []}) | own


def train_model(
    name: str,
    recipe: Recipe,
    search: SearchResult,
    splits: Splits,
    dev: list[Example],
    checkpoints: Path,
    on_step: OnStep,
) -> Trained:
    """Train the model `name`, or resume it from `checkpoints`. `dev` has its attacks.

    All models get the same settings, steps, seed, teacher and checkpoint rule. The control gets
    none of the user's unlabelled material.
    """
    if not recipe.config.trains:
        _calibrate(reader := deepcopy(recipe.restore()), originals(dev))
        return Trained(reader, Policy(), 0, 0.0, None)
    config, settings = recipe.config, recipe.train_settings(**search.hyperparameters)
    policy = {"control": Policy(), "uniform": recipe.uniform, HARDENED: search.policy}[name]
    title = model_title(name)
    log.info("training the %s model: %d steps, %s", title, settings.steps, describe(policy))
    examples = recipe.mixture(policy)
    if name == "control" and any(example.domain == ADAPTED for example in examples):
        examples, settings = _without_material(examples, settings)
    reward = Reward(dev, splits.target, config.reward, config.translation)
    data = {"the policy": policy.rates}
    identity = recipe.identity(
        train=settings,
        reward=config.reward if settings.eval_every else None,
        dev=settings.eval_every and data_digest(dev + splits.target),
        **data,
    )
    result = recipe.fit(
        examples,
        settings,
        config.final_seed,
        checkpoints=workspace(checkpoints, identity),
        score=(lambda r: reward.value(reward.measure(r))) if settings.eval_every else None,
        log=lambda step, metrics: on_step(name, step, metrics),
        data=data,
    )
    keep = fit_keep(recipe, splits.clean_dev)
    if config.fits_keep:
        log.info("the %s model keeps %.0f%% of its change", title, 100 * keep)
        on_step(name, result.steps, {"keep": keep})
    reader = deepcopy(recipe.reader)
    if name != "control":
        recipe.screen(reader, originals(dev))
    if name == HARDENED:
        _calibrate(reader, originals(dev))
    elif tunable(reader, dev):
        tune_threshold(reader, originals(dev))
    return Trained(reader, policy, len(examples), keep, result)


def fit_keep(recipe: Recipe, clean_dev: list[Example]) -> float:
    """The share of its change that the trained `recipe.reader` is left with."""
    config = recipe.config
    if not config.fits_keep:
        return config.train.keep
    return config.train.keep * Keeper(clean_dev, config.reward.tolerance, smooth=False).shrink(
        recipe
    )


def _without_material(
    examples: list[Example], settings: TrainSettings
) -> tuple[list[Example], TrainSettings]:
    """For the control. Where one domain is left, so is no work for a discriminator."""
    examples = [example for example in examples if example.domain != ADAPTED]
    if settings.has_discriminator and len({example.domain for example in examples}) == 1:
        others = sorted(settings.objectives - {"grla", "adva"})
        settings = replace(settings, objective="+".join(others) or "plain")
    return examples, settings


def _calibrate(reader: Reader, clean: list[Example]) -> None:
    """On clean questions, so that the probabilities describe the user's and not our attacks."""
    predictions = tune_threshold(reader, clean)
    try:
        calibrate_reader(reader, clean, predictions)
    except InputError as error:
        log.warning("the hardened model is not calibrated on dev: %s", error)
