"""How much of a change in the weights the clean tolerance allows."""

from bisect import bisect_left
from collections.abc import Sequence

from advqa.core import Example
from advqa.hardening.blending import Blend, Reading, add_change, read, take_change
from advqa.hardening.recipe import Recipe
from advqa.hardening.reward import Reward
from advqa.hardening.settings import RewardSettings
from advqa.reader import Reader

STEPS = 100


class Keeper:
    """Finds the largest share at which clean F1 holds the tolerance with a margin.

    Without one, new questions would break the tolerance half of the time. The margin is a standard
    error, but at most half of the tolerance, or few questions would leave nothing of the change.
    """

    def __init__(self, dev: list[Example], tolerance: float | None, *, smooth: bool) -> None:
        self._tolerance = tolerance or 0.0
        settings = RewardSettings(robust=0, clean=1, tolerance=self._tolerance, smooth=smooth)
        self._reward = Reward(dev, [], settings)

    def share(
        self, reader: Reader, base: Reading, others: Sequence[tuple[float, Reading]]
    ) -> float:
        """By which to multiply the coefficients of a `Blend`, from 0 to 1."""
        before = self._reward.measure(Blend(reader, base))

        def breaks(step: int) -> bool:
            blend = Blend(reader, base, [(c * step / STEPS, own) for c, own in others])
            outcome = self._reward.outcome(self._reward.measure(blend), before)
            return (outcome.slack or 0.0) < min(outcome.slack_error, self._tolerance / 2)

        return bisect_left(range(1, STEPS), True, key=breaks) / STEPS if breaks(STEPS) else 1.0

    def shrink(self, recipe: Recipe) -> float:
        """Leave that share of its training in `recipe.reader`, and return it."""
        trained, _ = read(recipe.reader, self._reward)
        change = take_change(recipe)
        base, _ = read(recipe.reader, self._reward)
        share = self.share(recipe.reader, base, [(1.0, trained)])
        add_change(recipe.reader, change, share)
        return share
