"""A user's own function as an adversary: passed in Python, named, or installed as a plug-in."""

import inspect
import random
import traceback
from collections.abc import Callable
from contextlib import suppress

from advqa.adversaries.adversary import Adversary, Draft, Outcome, Traits
from advqa.adversaries.skip import Skip
from advqa.core import Example
from advqa.core.errors import InputError, require
from advqa.core.seeding import digest
from advqa.core.user_code import GIVEN, name_of

Function = Callable[[Example, random.Random], Outcome]


def from_function(function: Function, name: str, version: str | None = None) -> Adversary:
    """The function's own `traits` and `version` count where it has them.

    Without a version nothing tells when its output changes, so nothing is stored. Its reasons never
    are: one may be a failure that will pass, such as a model that would not load.
    """
    try:
        with suppress(ValueError):  # Compiled functions may have no signature.
            inspect.signature(function).bind("example", "rng")
    except TypeError as error:
        raise InputError(
            f"the adversary {name!r} must be a function of two arguments, (example, rng)"
        ) from error
    traits = getattr(function, "traits", Traits(name, ("passage", "question")))
    require(
        isinstance(traits, Traits), f"the traits of {name!r} must be an advqa.adversaries.Traits"
    )
    version = getattr(function, "version", version)

    def write(draft: Draft) -> None:
        try:
            outcome = function(draft.example, draft.rng)
        except (Skip, InputError):
            raise
        except Exception as error:  # The user's code may raise anything.
            place = traceback.extract_tb(error.__traceback__)[-1]
            raise InputError(
                f"the adversary {name!r} raised {error!r} for question {draft.clean.id!r} "
                f"({place.filename}, line {place.lineno})"
            ) from error
        require(
            isinstance(outcome, Example | str),
            f"the adversary {name!r} returned {type(outcome).__name__} for question "
            f"{draft.clean.id!r}: return an Example, or a reason as text",
        )
        if isinstance(outcome, str):
            raise Skip(outcome)
        require(
            outcome.context == draft.example.context or not draft.edits,
            f"{name!r} changes the passage, so it must come first in {draft.adversary!r}",
        )
        draft.example = outcome

    stored = () if version is None else (Example,)
    version = _code_digest(function) if version is None else version
    return Adversary(name, str(version), traits, write, stored=stored, local=name in GIVEN)


def _code_digest(function: Function) -> str:
    """So that a run is not resumed across an edit. A notebook's function is named by its code."""
    name = name_of(function, "an adversary")
    with suppress(OSError, TypeError):
        name = name if name in GIVEN else inspect.getsource(inspect.getmodule(function) or function)
    return digest(name)[:8]
