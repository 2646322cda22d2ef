"""`--dry-run`: the plan, and a time estimate from a short measurement. Nothing is written.

A run's time is taken to be that of its variants, its training steps and the tokens that it reads.
"""

import math
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import cycle, islice
from typing import Any

from advqa.adversaries.attack_sets import applicable
from advqa.core import Answer, Example, Policy, sample
from advqa.core.attack_set import can_abstain, interleaved, originals
from advqa.core.results import Result
from advqa.hardening.adapting.labelling import ADAPTED
from advqa.hardening.adapting.material import Material
from advqa.hardening.pipeline import Pipeline
from advqa.hardening.recipe import Recipe
from advqa.hardening.reward import reward_weights, without_twins
from advqa.hardening.screening import VARIANTS
from advqa.hardening.searching import factors, search_settings, why_no_search
from advqa.hardening.settings import HardeningSettings
from advqa.hardening.splits import DEV, DEV_CLEAN, TARGET_TEST, TRAIN, with_material
from advqa.reader import Reader
from advqa.search import planned_budget, planned_trials
from advqa.search.factors import families

QUESTIONS = 12
STEPS = 3


@dataclass(frozen=True, eq=False)
class Plan(Result):
    """What a run would do. `questions` is by set, and `seconds` by stage."""

    preset: str | None
    questions_to_write: int | None
    questions: dict[str, int]
    adversaries: list[str]
    method: str
    specialists: int | None
    trials: int
    steps: int
    seconds: dict[str, float]

    @property
    def estimated_minutes(self) -> float:
        return sum(self.seconds.values()) / 60

    def summary(self) -> dict[str, Any]:
        return asdict(self) | {"estimated_minutes": self.estimated_minutes}


def search_seconds(
    config: HardeningSettings, training: float, reward: float, specialists: int
) -> float:
    """From the seconds that it takes to train in full, and to read the reward's questions."""
    settings, short = search_settings(config), config.trial.share * training
    trials, budget = planned_trials(settings), planned_budget(settings)
    if config.trial.merge:  # The policies' trials train nothing, and blends read nothing.
        budget -= planned_budget(replace(settings, hyperparameter_trials=0))
        trials -= 0 if config.reward.function else settings.trials
    limit = 60 * (settings.time_budget_minutes or math.inf)
    first = reward + specialists * (short + reward)
    return max(first, min(first + budget * short + trials * reward, limit))


def plan(pipeline: Pipeline, *, search_only: bool, seeds: int = 1) -> Plan:
    """Translation, writing questions, blends, a proxy model, workers and downloads are left out."""
    config, splits = pipeline.config, pipeline.prepared or pipeline.splits
    if material := splits.material:
        splits = with_material(splits, _stand_ins(material), config.data, config.seed)
    sets = splits.sets
    recipe = Recipe(pipeline.base, sets[TRAIN], config, pipeline.teacher)
    attacks = applicable(config.attack.adversaries, recipe.abstains and can_abstain(sets[DEV]))
    few = sample(originals(recipe.examples), QUESTIONS, config.seed)
    with tempfile.TemporaryDirectory() as cache:
        bank = recipe.bank(few, cache)
        start_up = _seconds(lambda: bank.draw(Policy.uniform(recipe.adversaries)))
        per_variant = _seconds(lambda: bank.attack(recipe.adversaries, 2))
        per_variant /= len(few) * (2 * len(recipe.adversaries) - 1)
        mixed = interleaved(few, bank.draw(recipe.default).examples)
        growth = 1 + len(bank.attack(attacks, config.attack.variants).examples) / len(few)

    def tokens(examples: Sequence[Example]) -> float:
        """Counted on a sample, which keeps this quick on large sets."""
        spaced = examples[:: max(1, len(examples) // 200)]
        counted = sum(len(window) for e in spaced for window in recipe.cache.windows(e))
        return counted * len(examples) / max(1, len(spaced))

    def per_token(reader: Reader) -> float:
        """Past a teacher's cache, which may hold these."""
        windows = [window for example in few for window in reader.windower.cut(example)]
        return _seconds(lambda: list(Reader.logits(reader, windows))) / tokens(few)

    settings, ends = recipe.train_settings(), []
    brief = replace(settings, processes=1, engine="auto", eval_every=None, log_every=1)
    brief = replace(brief, steps=1 + STEPS)
    recipe.fit(mixed, brief, config.seed, log=lambda *_: ends.append(time.monotonic()))
    steps = settings.steps or 0
    training = steps * (ends[-1] - ends[0]) / STEPS  # The first step pays for set-up.
    reading = per_token(recipe.reader)
    teaching = per_token(recipe.teacher) if recipe.teacher else reading

    def answering(name: str) -> float:
        examples = sets.get(name, [])
        as_given = name in (DEV_CLEAN, TARGET_TEST) or examples != originals(examples)
        return reading * tokens(examples) * (1 if as_given else growth)

    clean = reading * tokens(originals(sets[DEV]))
    trials, specialists, searching = 0, 0, 0.0
    if not why_no_search(config, splits):
        attacked = reward_weights(config.reward, bool(splits.target))["robust"]
        reward = answering(DEV) if attacked else clean
        reward += reading * tokens(without_twins(splits.target))
        trials = planned_trials(search_settings(config))
        specialists = len(families(factors(recipe))) if config.trial.merge else 0
        searching = search_seconds(config, training, reward, specialists)
    held_out = sum(len(sets[name]) for name in [DEV, *splits.tests])
    mixtures = 1 + config.rivals + specialists * config.trial.share
    variants = mixtures * len(recipe.examples) * recipe.default.total + held_out * len(attacks)
    seconds = {"bank": start_up + variants * per_variant, "search": searching}
    if material:
        seconds["label"] = teaching * tokens(material.questions)
    if not search_only:
        models = len(pipeline.models) * seeds
        seconds["train"] = models * training
        if settings.distill:
            unread = [example for example in recipe.examples if example.domain != ADAPTED]
            seconds["train"] += teaching * tokens(unread)
        if config.mixture.screen:
            count = min(VARIANTS, len(config.mixture.screen) * len(recipe.examples))
            seconds["train"] += models * (clean + reading * tokens(mixed) / len(mixed) * count)
        if config.fits_keep:
            seconds["train"] += (1 + models) * answering(DEV_CLEAN)
        seconds["evaluate"] = (1 + models) * sum(map(answering, splits.tests))
        seconds["evaluate"] += clean + seeds * answering(DEV)
    questions = {name: len(originals(examples)) for name, examples in sets.items()}
    return Plan(
        config.preset,
        material.to_write if material else None,
        questions,
        recipe.adversaries,
        config.search.method,
        specialists or None,
        trials,
        steps,
        seconds,
    )


def _stand_ins(material: Material) -> list[Example]:
    """Rows of the number and size that labelling gives if it leaves none out."""
    asked = [(e.question, e.passage_texts[0], e.title) for e in material.questions]
    written = [("What does it say?", p.text, p.title) for p in material.documents]
    rows = enumerate([*asked, *islice(cycle(written), material.to_write)])
    return [
        Example(
            f"adapt:{n}",
            question,
            text,
            (Answer(word, text.index(word)),),
            title=title,
            domain=ADAPTED,
        )
        for n, (question, text, title) in rows
        for word in text.split()[:1]
    ]


def _seconds(action: Callable[[], object]) -> float:
    start = time.monotonic()
    action()
    return time.monotonic() - start
