"""One short training for each family, and the merge of them that stands for a policy."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file

from advqa.adversaries.titles import threat_title
from advqa.core import Example, Policy
from advqa.core.attack_set import originals
from advqa.core.errors import InputError
from advqa.core.identity import workspace
from advqa.core.seeding import digest
from advqa.core.storage import atomic, remove
from advqa.hardening.blending import Change, Reading, add_change, read, take_change
from advqa.hardening.recipe import Recipe
from advqa.hardening.reward import Measurement, Reward

log = logging.getLogger(__name__)
FORMAT = 1
SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class Specialist:
    """A model that trained on one family.

    Attributes:
        size: The windows that the family adds at a rate of 1, for each window of the originals.
        seen: The family's share of the windows that it trained on.
        weights: The file of its `Change`. All of them together could outgrow the memory.
    """

    family: str
    adversaries: tuple[str, ...]
    size: float
    seen: float
    weights: Path
    reading: Reading
    measurement: Measurement


@dataclass(frozen=True)
class Specialists:
    """With the base model's reading and measurement."""

    team: Sequence[Specialist]
    reading: Reading
    measurement: Measurement

    def coefficients(self, policy: Policy) -> list[float]:
        """How much of each specialist's change stands for a final training on the policy.

        It is the family's share of the windows, against the share that its specialist had. The
        merge is thus an average: a sum would add up the specialists' side effects, which a longer
        training does not.
        """
        rates = policy.rates
        added = np.array([s.size * sum(rates.get(a, 0) for a in s.adversaries) for s in self.team])
        shares = added / (1 + added.sum())
        return [float(share) / s.seen for share, s in zip(shares, self.team, strict=True)]

    def resemblance(self, reward: Reward) -> str:
        """Which threats the target is like, judged by the specialists that repair it."""
        before = self.measurement.parts.get("target")
        if not (before and self.team):
            return ""
        gains = [
            (reward.difference(before, s.measurement.parts["target"]), threat_title(s.family))
            for s in self.team
        ]
        gains.sort(key=lambda gain: -gain[0].value)
        clear = [g for g in gains if g[0].value > 0 and g[0].p < SIGNIFICANCE / len(gains)]
        named = ", ".join(f"“{title}” ({gain} F1)" for gain, title in clear or gains[:1])
        if clear:
            return f"The target resembles these threats, as training on each repairs it: {named}."
        return (
            "The target clearly resembles no threat, as training on none of them clearly repairs "
            f"it. The nearest is {named}."
        )

    def merge(self, recipe: Recipe, coefficients: Sequence[float]) -> None:
        """Make `recipe.reader` the merged model."""
        recipe.restore()
        for specialist, coefficient in zip(self.team, coefficients, strict=True):
            add_change(recipe.reader, _change(specialist.weights), coefficient)


def train_specialists(
    recipe: Recipe, families: Mapping[str, Mapping[str, float]], reward: Reward, folder: Path
) -> Specialists:
    """Train those that `folder` lacks.

    Each has the same originals, and its family at the default policy's total rate.
    """
    share, seed, rate = recipe.config.trial.share, recipe.config.seed, recipe.default.total
    base = read(recipe.restore(), reward)
    team: list[Specialist] = []

    def windows(examples: Sequence[Example]) -> int:
        return sum(len(recipe.cache.windows(example)) for example in examples if example.labelled)

    for family, members in families.items():
        policy = Policy.from_rates(members).scaled(rate)
        examples = recipe.mixture(policy, share, seed)
        added = windows(examples) / windows(originals(examples)) - 1
        if not added:
            log.warning("%s made no variant to train on, so the search cannot judge it", family)
            continue
        log.info("the specialist for %s (%d of %d)", family, len(team) + 1, len(families))
        path = _trained(recipe, examples, policy, folder / digest(family))
        add_change(recipe.restore(), _change(path), 1.0)
        sizes = added / rate, added / (1 + added)
        team.append(Specialist(family, tuple(members), *sizes, path, *read(recipe.reader, reward)))
    return Specialists(team, *base)


def _trained(recipe: Recipe, examples: Sequence[Example], policy: Policy, folder: Path) -> Path:
    """The file of the specialist for the policy."""
    settings = recipe.train_settings(recipe.config.trial.share)
    data = {"the policy": policy.rates, "the share": recipe.config.trial.share}
    path = workspace(folder, recipe.identity(train=settings, **data)) / f"v{FORMAT}.safetensors"
    if not path.exists():
        recipe.fit(examples, settings, recipe.config.seed, checkpoints=folder / "step", data=data)
        with atomic(path) as temporary:
            change = take_change(recipe)
            save_file({name: c.bfloat16().contiguous() for name, c in change.items()}, temporary)
        remove(folder / "step")
    return path


def _change(path: Path) -> Change:
    try:
        return load_file(path)
    except SafetensorError as error:
        raise InputError(f"{path} is damaged: delete it, and run again") from error
