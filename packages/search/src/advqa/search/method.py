"""The ask-and-tell interface, and random search as its plainest case."""

import logging
from collections.abc import Sequence
from typing import Protocol

from advqa.core.seeding import generator
from advqa.search.settings import MethodName
from advqa.search.spaces import Levels, Point
from advqa.search.trial import Outcome, standing


class Method(Protocol):
    """Proposes points of the unit cube.

    Its state is a function of its seed and of what it was told, in order. Asking changes nothing.
    So a journal's trials, told again, restore it, and there is nothing else to save.
    """

    def ask(self, count: int) -> list[Point]:
        """The next points to try, side by side."""

    def tell(self, point: Point, outcome: Outcome | None) -> None:
        """Learn from a trial; None if it failed."""

    def ranking(self) -> list[int]:
        """The indices of the points told so far, the most promising first, without the failed."""


def by_standing(outcomes: Sequence[Outcome | None]) -> list[int]:
    """The indices of the outcomes, best first, without the failed."""
    keys = {index: standing(outcome) for index, outcome in enumerate(outcomes) if outcome}
    return sorted(keys, key=keys.__getitem__, reverse=True)


class RandomSearch:
    """Uniform points, ranked by what they scored."""

    def __init__(self, levels: Levels, seed: int) -> None:
        self._axes = len(levels)
        self._seed = seed
        self._outcomes: list[Outcome | None] = []

    def ask(self, count: int) -> list[Point]:
        told = len(self._outcomes)
        draws = (generator(self._seed, "point", told + index) for index in range(count))
        return [tuple(draw.random() for _ in range(self._axes)) for draw in draws]

    def tell(self, point: Point, outcome: Outcome | None) -> None:
        self._outcomes.append(outcome)

    def ranking(self) -> list[int]:
        return by_standing(self._outcomes)


def make_method(name: MethodName, levels: Levels, seed: int, initial: int) -> Method:
    """`bayes` uses its model once it has been told `initial` points."""
    # Ax and torch take seconds to import, so only the method in use is loaded.
    match name:
        case "random":
            return RandomSearch(levels, seed)
        case "bayes":
            # This module of Ax logs as it is imported, before Ax's level can be set.
            logging.getLogger("ax.storage.sqa_store.with_db_settings_base").disabled = True
            from advqa.search.bayes import BayesSearch

            return BayesSearch(levels, seed, initial)
        case "rl":
            from advqa.search.controller import ControllerSearch

            return ControllerSearch(levels, seed)
