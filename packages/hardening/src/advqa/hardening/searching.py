"""Choosing the policy: when a search can run, and what scores its trials."""

import logging
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from advqa.adversaries.catalogue import find_adversary
from advqa.core import Example, Policy
from advqa.core.attack_set import originals
from advqa.core.example import data_digest
from advqa.core.identity import workspace
from advqa.core.progress import progress
from advqa.hardening.adapting.labelling import ADAPTED
from advqa.hardening.recipe import Recipe
from advqa.hardening.reward import Reward, reward_weights
from advqa.hardening.settings import HardeningSettings
from advqa.hardening.specialists import train_specialists
from advqa.hardening.splits import DEV, Splits
from advqa.hardening.trials import MergeObjective, TrialObjective
from advqa.search import Factor, SearchResult, SearchSettings, Trial, planned_trials, search
from advqa.search.factors import as_factors, families

log = logging.getLogger(__name__)
SPACE = ("method", "space", "max_rate", "initial_trials")
TUNED = ("learning_rate", "batch_size", "warmup", "weight_decay")


def why_no_search(config: HardeningSettings, splits: Splits) -> str:
    """Empty where a search can run. Labels from a teacher do not count toward `trial.min_dev`."""
    if not config.trains:
        return "The weights are not among the defences, so nothing is searched or trained."
    if config.trial.needs_target and not splits.target:
        return (
            "There is no --target to search for, so the default policy is kept. "
            "To search on dev, set trial.needs_target=false."
        )
    weights = reward_weights(config.reward, bool(splits.target))
    alone = config.reward.target_alone and weights["target"] == 1
    rewarding = originals([*(() if alone else splits.sets.get(DEV, ())), *splits.target])
    count = sum(example.domain != ADAPTED for example in rewarding)
    if count >= max(config.trial.min_dev, 1):
        return ""
    needed = f", and it takes {config.trial.min_dev} (trial.min_dev)" if count else ""
    return (
        "The labels are too few for a search, so it is skipped and the default policy is kept: "
        f"{'half of the target' if alone else 'dev'} has {count or 'no'} labelled questions to "
        f"choose on{needed}."
    )


def search_settings(config: HardeningSettings) -> SearchSettings:
    """A merge is the same with every seed, and too quick to be worth sending to a worker."""
    merging = replace(config.search, repeats=1, workers=1, ray_address=None)
    return merging if config.trial.merge else config.search


def trial_objective(
    recipe: Recipe, dev: list[Example], target: list[Example], state: Path
) -> TrialObjective:
    """What scores a policy. With `trial.merge`, this trains the specialists that `state` lacks."""
    if not recipe.config.trial.merge:
        return TrialObjective(recipe, dev, target)
    reward = Reward(dev, target, recipe.config.reward, recipe.config.translation)
    specialists = train_specialists(
        recipe, families(factors(recipe), recipe.default), reward, state / "specialists"
    )
    return MergeObjective(recipe, dev, target, specialists)


def factors(recipe: Recipe) -> list[Factor]:
    return as_factors(list(map(factor, recipe.adversaries)))


def search_mixture(
    recipe: Recipe,
    dev: list[Example],
    target: list[Example],
    state: Path,
    on_trial: Callable[[Trial], None] = lambda _: None,
) -> tuple[SearchResult, Path]:
    """The result, and its journal. The trials in `state` are kept unless they are stale."""
    config, trial = recipe.config, recipe.config.trial
    identity = recipe.identity(
        mixture=config.mixture,
        reward=config.reward,
        translation=config.translation,
        trials=[trial.share, trial.merge, config.fits_keep, data_digest(dev + target)],
        search=[getattr(config.search, name) for name in SPACE],
    )
    journal = workspace(state / "search", identity) / "journal.jsonl"
    present = {name: getattr(config.train, name) for name in TUNED}
    start = time.monotonic()
    objective, settings = trial_objective(recipe, dev, target, state), search_settings(config)
    if minutes := settings.time_budget_minutes:  # The specialists count against it.
        left = minutes - (time.monotonic() - start) / 60
        settings = replace(settings, time_budget_minutes=max(left, 1e-9))

    with progress("Searching", planned_trials(settings)) as advance:

        def finished(trial: Trial) -> None:
            result = f"reward {trial.outcome.reward:.1f}" if trial.outcome else trial.failure
            log.info("trial %d: %s (%s)", trial.number, result, describe(trial.policy))
            on_trial(trial)
            advance(1)

        result = search(
            objective,
            factors(recipe),
            settings,
            journal=journal,
            seed=config.seed,
            default=recipe.default,
            on_trial=finished,
            hyperparameters=None if config.preset == "paper" else present,
        )
    if isinstance(objective, MergeObjective):
        caveat = "The policies' scores are estimates, from merging a specialist for each family."
        sentences = [result.verdict, caveat, objective.specialists.resemblance(objective.reward)]
        result = replace(result, verdict=" ".join(filter(None, sentences)))
    return result, journal


def factor(name: str) -> Factor:
    """What the search may know of an adversary."""
    found = find_adversary(name)
    parts = tuple(map(factor, found.parts)) if found.parts[1:] else ()
    return Factor(name, found.traits.family, parts, found.traits.rewords)


def describe(policy: Policy) -> str:
    return (
        ", ".join(f"{name} {rate:.2f}" for name, rate in policy.rates.items()) or "no adversaries"
    )
