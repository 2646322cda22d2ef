"""The search stage."""

import logging
from pathlib import Path

from advqa.adversaries.catalogue import attack_signature, find_adversary
from advqa.core import Example, Policy
from advqa.core.example import data_digest
from advqa.core.progress import progress
from advqa.core.seeding import digest
from advqa.search import Factor, SearchResult, Trial, planned_trials, search
from advqa.workflow.config.identity import deciding
from advqa.workflow.config.schema import Config
from advqa.workflow.hardening.protocol import DEV, Splits
from advqa.workflow.hardening.recipe import Recipe
from advqa.workflow.hardening.trials import TrialObjective
from advqa.workflow.inputs.attack_sets import originals
from advqa.workflow.inputs.labelling import ADAPTED
from advqa.workflow.inputs.models import load_reader
from advqa.workflow.tracking.tracker import Tracker

log = logging.getLogger(__name__)
VARIANTS = ("mixture.sentences", "mixture.worst_of")
SECTIONS = ("reader.", "train.", "trial.share", "reward.", "translation.", *VARIANTS)
TUNED = ("learning_rate", "batch_size", "warmup", "weight_decay")


def why_no_search(config: Config, splits: Splits) -> str:
    """Empty where the reward has labels enough to choose on. The teacher's do not count."""
    rewarding = originals([*splits.sets.get(DEV, ()), *splits.target])
    count = sum(example.domain != ADAPTED for example in rewarding)
    if count >= max(config.trial.min_dev, 1):
        return ""
    needed = f", and it takes {config.trial.min_dev} (trial.min_dev)" if count else ""
    return (
        "The labels are too few for a search, so it is skipped and the default policy is kept: "
        f"dev has {count or 'no'} labelled questions to choose on{needed}."
    )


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

    with progress("Searching", planned_trials(config.search)) as advance:

        def on_trial(trial: Trial) -> None:
            result = f"reward {trial.outcome.reward:.1f}" if trial.outcome else trial.failure
            log.info("trial %d: %s (%s)", trial.number, result, describe(trial.policy))
            tracker.trial(trial, adversaries)
            advance(1)

        return search(
            TrialObjective(recipe, dev, target),
            list(map(factor, adversaries)),
            config.search,
            journal=journal,
            seed=config.seed,
            default=default,
            identity=identity,
            on_trial=on_trial,
            hyperparameters=None if config.preset == "paper" else present,
        ), journal


def factor(name: str) -> Factor:
    """What the search may know of an adversary."""
    found = find_adversary(name)
    parts = tuple(map(factor, found.parts)) if found.parts[1:] else ()
    return Factor(name, found.traits.family, parts, found.traits.rewords)


def describe(policy: Policy) -> str:
    return (
        ", ".join(f"{name} {rate:.2f}" for name, rate in policy.rates.items()) or "no adversaries"
    )
