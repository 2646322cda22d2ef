"""`--dry-run`: the plan, and a time estimate from a short measurement. Nothing is written."""

import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import cycle, islice
from statistics import fmean
from typing import Any

from advqa.adversaries import Bank
from advqa.core import Answer, Example, Policy, sample
from advqa.reader import Reader
from advqa.search import planned_budget, planned_trials
from advqa.workflow.hardening.protocol import (
    DEV,
    TARGET_REWARD,
    TARGET_TEST,
    TRAIN,
    Splits,
    with_material,
)
from advqa.workflow.hardening.recipe import Recipe
from advqa.workflow.hardening.stages.search import why_no_search
from advqa.workflow.inputs.attack_sets import applicable, can_abstain, interleaved, originals
from advqa.workflow.inputs.labelling import ADAPTED
from advqa.workflow.inputs.material import Material

QUESTIONS = 12
STEPS = 3


def plan(recipe: Recipe, splits: Splits, *, search_only: bool, seeds: int = 1) -> dict[str, Any]:
    """Translation, writing questions, a proxy model, workers and downloads are not estimated."""
    config, material = recipe.config, splits.material
    few = sample(originals(recipe.examples), QUESTIONS, config.seed)
    if material:
        splits = with_material(splits, _stand_ins(material), config.data, config.seed)
        recipe.extend([example for example in splits.sets[TRAIN] if example.domain == ADAPTED])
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

    settings = recipe.settings()
    brief = replace(settings, processes=1, engine="auto", eval_every=None)
    ends: list[float] = []

    def step_ended(*_: object) -> None:
        ends.append(time.monotonic())

    # The clock starts after the first step, as that one pays for set-up.
    recipe.fit(mixed, replace(brief, steps=1 + STEPS, log_every=1), config.seed, log=step_ended)
    per_step = (ends[-1] - ends[0]) / STEPS
    per_step *= fmean(lengths(recipe.examples)) / fmean(lengths(few))
    timed = attacked[: 3 * QUESTIONS]
    per_token = _seconds(lambda: recipe.reader.predict(timed)) / tokens(timed)
    teacher_per_token = per_token
    if teacher := recipe.teacher:  # Past its cache, which may hold these.
        windows = [window for example in few for window in teacher.windower.cut(example)]
        teacher_per_token = _seconds(lambda: list(Reader.logits(teacher, windows))) / tokens(few)

    def answering(name: str) -> float:
        examples = sets.get(name, [])
        as_given = name in (TARGET_REWARD, TARGET_TEST) or examples != originals(examples)
        return per_token * tokens(examples) * (1 if as_given else tokens(attacked) / tokens(few))

    steps, trials = settings.steps or 0, planned_trials(config.search)
    trial_steps = planned_budget(config.search) * config.trial.share * steps
    searching = trial_steps * per_step + (trials + 1) * (answering(DEV) + answering(TARGET_REWARD))
    if why_no_search(config, splits):
        trials, searching = 0, 0.0
    held_out = sum(len(sets[name]) for name in [DEV, *splits.tests])
    variants = 2 * len(recipe.examples) * recipe.default.total + held_out * len(attacks)
    seconds = {
        "bank": start_up + variants * per_variant,
        "search": min(searching, 60 * (config.search.time_budget_minutes or searching)),
    }
    if material:
        seconds["label"] = teacher_per_token * tokens(material.questions)
    if not search_only:
        unread = [example for example in recipe.examples if example.domain != ADAPTED]
        teaching = teacher_per_token * tokens(unread) * bool(settings.distill)
        seconds["train"] = 3 * seeds * steps * per_step + teaching
        seconds["evaluate"] = (1 + 3 * seeds) * sum(map(answering, splits.tests))
        seconds["evaluate"] += (1 + seeds) * answering(DEV)
    return {
        "preset": config.preset,
        "model": config.model,
        "teacher": config.teacher,
        "questions_to_write": material.to_write if material else None,
        "questions": {name: len(originals(examples)) for name, examples in sets.items()},
        "adversaries": recipe.adversaries,
        "method": config.search.method,
        "trials": trials,
        "steps": steps,
        "seconds": seconds,
        "estimated_minutes": sum(seconds.values()) / 60,
    }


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
