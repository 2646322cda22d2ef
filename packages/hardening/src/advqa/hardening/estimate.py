"""`--dry-run`: the plan, and a time estimate from a short measurement. Nothing is written."""

import math
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import cycle, islice
from statistics import fmean
from typing import Any

from advqa.adversaries import Bank
from advqa.adversaries.attack_sets import applicable
from advqa.core import Answer, Example, Policy, sample
from advqa.core.attack_set import can_abstain, interleaved, originals
from advqa.core.results import Result
from advqa.hardening.adapting.labelling import ADAPTED
from advqa.hardening.adapting.material import Material
from advqa.hardening.blending import Blend, Recorder
from advqa.hardening.keeping import BLENDS
from advqa.hardening.pipeline import Pipeline
from advqa.hardening.recipe import Recipe
from advqa.hardening.reward import reward_weights, without_twins
from advqa.hardening.searching import families_of, search_settings, why_no_search
from advqa.hardening.settings import HardeningSettings
from advqa.hardening.splits import (
    DEV,
    DEV_CLEAN,
    TARGET_TEST,
    TRAIN,
    with_material,
)
from advqa.reader import Reader
from advqa.search import planned_budget, planned_trials

QUESTIONS = 12
STEPS = 3
SCORING = 2  # Scoring the answers of a blend takes about as long again as decoding them.


@dataclass(frozen=True)
class Costs:
    """Seconds to train in full, and to read the reward's data and the clean part of it.

    `blend` is the time to score a blend of logits, as a share of that to read them.
    """

    training: float
    reward: float
    clean: float
    blend: float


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


def search_seconds(config: HardeningSettings, costs: Costs, specialists: int) -> float:
    settings, short = search_settings(config), config.trial.share * costs.training
    trials, budget, before = planned_trials(settings), planned_budget(settings), costs.reward
    seconds = config.fits_keep * trials * BLENDS * costs.blend * costs.clean
    if config.trial.merge:
        before += specialists * (short + costs.reward)
        policies = replace(settings, hyperparameter_trials=0)
        blended, merged = 0 if config.reward.function else settings.trials, planned_trials(policies)
        seconds += (blended * costs.blend + merged - blended) * costs.reward
        trials, budget = trials - merged, budget - planned_budget(policies)
    seconds += budget * short + trials * (costs.reward + config.fits_keep * costs.clean)
    limit = 60 * (settings.time_budget_minutes or math.inf)
    return before + min(seconds, limit) if config.trial.merge else min(before + seconds, limit)


def plan(pipeline: Pipeline, *, search_only: bool, seeds: int = 1) -> Plan:
    """Translation, writing questions, a proxy model, workers and downloads are not estimated."""
    config, splits = pipeline.config, pipeline.prepared or pipeline.splits
    if material := splits.material:
        splits = with_material(splits, _stand_ins(material), config.data, config.seed)
    recipe = Recipe(pipeline.base, splits.sets[TRAIN], config, pipeline.teacher)
    few = sample(
        [e for e in originals(recipe.examples) if e.domain != ADAPTED], QUESTIONS, config.seed
    )
    few += [example for example in recipe.examples if example.domain == ADAPTED][:1]
    sets = splits.sets
    attacks = applicable(config.attack.adversaries, recipe.abstains and can_abstain(sets[DEV]))
    with tempfile.TemporaryDirectory() as cache:
        bank = recipe.bank(few, cache)
        start_up = _seconds(lambda: bank.draw(Policy.uniform(recipe.adversaries)))
        per_variant = _seconds(lambda: bank.attack(recipe.adversaries, 2))
        per_variant /= len(few) * (2 * len(recipe.adversaries) - 1)
        mixed = interleaved(few, bank.draw(recipe.default).examples)
        whole = Bank(few, config.adversaries, seed=config.seed, pool=recipe.examples, cache=cache)
        attacked = interleaved(few, whole.attack(attacks, config.attack.variants).examples)

    def lengths(examples: Sequence[Example]) -> list[int]:
        """Of the windows of a sample, which keeps this quick on large sets."""
        return [len(window) for e in _spaced(examples) for window in recipe.cache.windows(e)]

    def tokens(examples: Sequence[Example]) -> float:
        return sum(lengths(examples)) * len(examples) / max(1, len(_spaced(examples)))

    settings = recipe.train_settings()
    brief = replace(settings, processes=1, engine="auto", eval_every=None)
    ends: list[float] = []

    def step_ended(*_: object) -> None:
        ends.append(time.monotonic())

    # The clock starts after the first step, as that one pays for set-up.
    recipe.fit(mixed, replace(brief, steps=1 + STEPS, log_every=1), config.seed, log=step_ended)
    per_step = (ends[-1] - ends[0]) / STEPS
    per_step *= fmean(lengths(recipe.examples)) / fmean(lengths(few))
    timed = attacked[: 3 * QUESTIONS]
    recorder = Recorder(recipe.reader)
    per_token = _seconds(lambda: recorder.predict(timed)) / tokens(timed)
    blend = Blend(recipe.reader, recorder.reading)
    blending = SCORING * _seconds(lambda: blend.predict(timed)) / tokens(timed) / per_token
    teacher_per_token = per_token
    if teacher := recipe.teacher:  # Past its cache, which may hold these.
        windows = [window for example in few for window in teacher.windower.cut(example)]
        teacher_per_token = _seconds(lambda: list(Reader.logits(teacher, windows))) / tokens(few)

    def answering(name: str) -> float:
        examples = sets.get(name, [])
        as_given = name in (DEV_CLEAN, TARGET_TEST) or examples != originals(examples)
        return per_token * tokens(examples) * (1 if as_given else tokens(attacked) / tokens(few))

    steps, trials = settings.steps or 0, planned_trials(search_settings(config))
    weights = reward_weights(config.reward, bool(splits.target))
    clean = per_token * tokens(originals(sets[DEV]))
    reward = answering(DEV) if weights["robust"] else clean
    if weights["target"]:
        reward += per_token * tokens(without_twins(splits.target))
    specialists = len(families_of(recipe)) if config.trial.merge else 0
    costs = Costs(steps * per_step, reward, clean, blending)
    searching = search_seconds(config, costs, specialists)
    if why_no_search(config, splits):
        trials, specialists, searching = 0, 0, 0.0
    held_out = sum(len(sets[name]) for name in [DEV, *splits.tests])
    mixtures = 1 + config.rivals + specialists * config.trial.share
    variants = mixtures * len(recipe.examples) * recipe.default.total + held_out * len(attacks)
    seconds = {
        "bank": start_up + variants * per_variant,
        "search": searching,
    }
    if material:
        seconds["label"] = teacher_per_token * tokens(material.questions)
    if not search_only:
        unread = [example for example in recipe.examples if example.domain != ADAPTED]
        teaching = teacher_per_token * tokens(unread) if settings.distill else 0.0
        models = len(pipeline.models) * seeds
        keeping = (1 + models * (1 + BLENDS * blending)) * answering(DEV_CLEAN)
        seconds["train"] = models * steps * per_step + teaching
        seconds["train"] += config.fits_keep * keeping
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


def _spaced(examples: Sequence[Example]) -> Sequence[Example]:
    return examples[:: max(1, len(examples) // 200)]


def _seconds(action: Callable[[], object]) -> float:
    start = time.monotonic()
    action()
    return time.monotonic() - start
