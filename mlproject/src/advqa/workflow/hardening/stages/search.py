"""The search stage."""

import logging
from dataclasses import replace
from pathlib import Path

from advqa.adversaries.catalogue import attack_signature, find_adversary
from advqa.core import Example, Policy
from advqa.core.example import data_digest
from advqa.core.progress import progress
from advqa.core.seeding import digest
from advqa.search import Factor, SearchResult, SearchSettings, Trial, planned_trials, search
from advqa.search.factors import as_factors, families
from advqa.workflow.config.identity import deciding
from advqa.workflow.config.schema import Config
from advqa.workflow.hardening.protocol import DEV, Splits
from advqa.workflow.hardening.recipe import Recipe
from advqa.workflow.hardening.reward import Reward, reward_weights
from advqa.workflow.hardening.specialists import train_specialists
from advqa.workflow.hardening.trials import MergeObjective, TrialObjective
from advqa.workflow.inputs.attack_sets import originals
from advqa.workflow.inputs.labelling import ADAPTED
from advqa.workflow.inputs.models import load_reader
from advqa.workflow.tracking.tracker import Tracker

log = logging.getLogger(__name__)
VARIANTS = ("mixture.sentences", "mixture.worst_of")
TRIALS = ("trial.share", "trial.merge", "data.keep_questions")
SECTIONS = ("reader.", "train.", "reward.", "translation.", *TRIALS, *VARIANTS)
TUNED = ("learning_rate", "batch_size", "warmup", "weight_decay")


def why_no_search(config: Config, splits: Splits) -> str:
    """Empty where there is something to search for, and labels enough. A teacher's do not count."""
    if config.trial.needs_target and not splits.target:
        return (
            "There is no --target to search for, so the default policy is kept. "
            "To search on dev, set trial.needs_target=false."
        )
    weights = reward_weights(config, bool(splits.target))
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


def search_settings(config: Config) -> SearchSettings:
    """A merge is the same with every seed, so its finals run once."""
    return replace(config.search, repeats=1) if config.trial.merge else config.search


def trial_objective(
    recipe: Recipe, dev: list[Example], target: list[Example], state: Path
) -> TrialObjective:
    """What scores a policy. With `trial.merge`, this trains the specialists that `state` lacks."""
    if not recipe.config.trial.merge:
        return TrialObjective(recipe, dev, target)
    if recipe.config.search.time_budget_minutes:
        log.warning("the time budget begins after the specialists; trial.share sets their length")
    reward = Reward(dev, target, recipe.config)
    specialists = train_specialists(recipe, families_of(recipe), reward, state / "specialists")
    return MergeObjective(recipe, dev, target, specialists)


def families_of(recipe: Recipe) -> dict[str, dict[str, float]]:
    return families(as_factors(list(map(factor, recipe.adversaries))), recipe.default)


def search_mixture(
    recipe: Recipe, dev: list[Example], target: list[Example], journals: Path, tracker: Tracker
) -> tuple[SearchResult, Path]:
    """The result, and its journal. DVC reruns the stage with other settings: each has its own."""
    config, adversaries, default = recipe.config, recipe.adversaries, recipe.default
    if config.trial.model:
        teacher = recipe.teacher
        recipe = Recipe(load_reader(config, config.trial.model), recipe.given, config)
        recipe.teacher = teacher
    identity = {key: str(value) for key, value in deciding(config, *SECTIONS).items()} | {
        "model": " taught by ".join([recipe.weights_digest, *recipe.teacher_digests]),
        "adversaries": attack_signature(adversaries, config.adversaries),
        "train data": data_digest(recipe.given),
        "reward data": data_digest(dev + target),
    }
    space = [config.search.method, config.search.space, config.search.max_rate, config.seed]
    key = digest(identity, space, config.search.initial_trials, default.rates)
    journal = journals / f"journal-{key}.jsonl"
    present = {name: getattr(config.train, name) for name in TUNED}
    objective, settings = trial_objective(recipe, dev, target, journals), search_settings(config)

    with progress("Searching", planned_trials(settings)) as advance:

        def on_trial(trial: Trial) -> None:
            result = f"reward {trial.outcome.reward:.1f}" if trial.outcome else trial.failure
            log.info("trial %d: %s (%s)", trial.number, result, describe(trial.policy))
            tracker.trial(trial, adversaries)
            advance(1)

        result = search(
            objective,
            list(map(factor, adversaries)),
            settings,
            journal=journal,
            seed=config.seed,
            default=default,
            identity=identity,
            on_trial=on_trial,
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
