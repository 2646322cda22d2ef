"""The train stage: the control, uniform and searched models."""

import logging
import shutil
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from advqa.core import Example, Policy
from advqa.core.errors import InputError
from advqa.core.example import data_digest
from advqa.core.seeding import digest
from advqa.evaluation import calibrate_reader
from advqa.reader import Reader
from advqa.search import SearchResult
from advqa.training.checkpoints import resumed
from advqa.training.settings import TrainSettings, deciding
from advqa.workflow.config import identity
from advqa.workflow.hardening.keeping import Keeper
from advqa.workflow.hardening.recipe import Recipe
from advqa.workflow.hardening.reward import Reward
from advqa.workflow.hardening.stages.search import describe
from advqa.workflow.inputs.attack_sets import originals
from advqa.workflow.inputs.labelling import ADAPTED
from advqa.workflow.inputs.null_threshold import tunable, tune_threshold
from advqa.workflow.tracking.tracker import Tracker

log = logging.getLogger(__name__)


def train_models(
    recipe: Recipe,
    search: SearchResult,
    dev: list[Example],
    target: list[Example],
    checkpoints: Path,
    tracker: Tracker,
    clean_dev: list[Example],
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each model's name and record, while `recipe.reader` is that model.

    All three get the same settings, steps, seed and checkpoint rule, and the same teacher. The
    control gets none of the user's unlabelled material. Where the settings ask for it, one rule
    chooses on `clean_dev` how much of its change each keeps.
    """
    config, common = recipe.config, recipe.settings(**search.hyperparameters)
    reward = Reward(dev, target, config)
    rule = {k.removeprefix("reward."): v for k, v in identity.deciding(config, "reward.").items()}
    selection = common.eval_every and [data_digest(dev), rule]
    rivals = {"control": Policy(), "uniform": recipe.uniform} if config.rivals else {}
    for name, policy in (rivals | {"searched": search.policy}).items():
        log.info("training the %s model: %d steps, %s", name, common.steps, describe(policy))
        examples, settings = recipe.mixture(policy), common
        if name == "control" and any(example.domain == ADAPTED for example in examples):
            examples, settings = without_material(examples, common)
        # Named by content, so a rerun finds the finished weights of a model that did not change.
        run = [recipe.weights_digest, data_digest(examples), deciding(settings), config.final_seed]
        key = digest(run, selection, recipe.restore().settings.saved(), *recipe.teacher_digests)
        # A stage of the first release may have left another recipe's model under the same key.
        if resumed(settings, checkpoints / key) is not settings:
            shutil.rmtree(checkpoints / key)
        result = recipe.fit(
            examples,
            settings,
            config.final_seed,
            checkpoints=checkpoints / key,
            score=(lambda r: reward.value(reward.measure(r))) if settings.eval_every else None,
            log=curves(tracker, name),
        )
        keep = fit_keep(recipe, clean_dev)
        if config.fits_keep:
            log.info("the %s model keeps %.0f%% of its change", name, 100 * keep)
            curves(tracker, name)(result.steps, {"keep": keep})
        if name == "searched":
            _calibrate(recipe.reader, originals(dev))
        elif tunable(recipe.reader, dev):
            tune_threshold(recipe.reader, originals(dev))
        record = {"policy": policy.rates, "examples": len(examples), "key": key, "keep": keep}
        yield name, asdict(result) | record


def fit_keep(recipe: Recipe, clean_dev: list[Example]) -> float:
    """The share of its change that the trained `recipe.reader` is left with."""
    config = recipe.config
    if not config.fits_keep:
        return config.train.keep
    return config.train.keep * Keeper(clean_dev, config, smooth=False).shrink(recipe)


def without_material(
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


def curves(tracker: Tracker, model: str) -> Callable[[int, Mapping[str, float]], None]:
    """The searched model's curves have the keys that `advqa train` uses."""
    prefix = "train/" if model == "searched" else f"train/{model}/"
    return lambda step, values: tracker.metrics({prefix + k: v for k, v in values.items()}, step)
