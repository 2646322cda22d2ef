"""From a name, or a function, to the adversary."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from functools import reduce
from importlib.metadata import EntryPoint, entry_points

from advqa.adversaries.adversary import Adversary, combine, conflict, signature
from advqa.adversaries.families import BUILT_IN
from advqa.adversaries.families.paper import PAPER
from advqa.adversaries.functions import Function, from_function
from advqa.adversaries.kit import Kit
from advqa.adversaries.settings import AdversarySettings
from advqa.core.errors import require, unknown
from advqa.core.user_code import load_named

PLUGIN_GROUP = "advqa.adversaries"
ADVERSARIES = tuple(adversary.name for adversary in PAPER)
"""The paper's six."""
ALL_ADVERSARIES = tuple(adversary.name for adversary in BUILT_IN)
Choice = str | Function | Adversary

_PAIRS = [
    combine(first, second)
    for first in PAPER
    for second in PAPER
    if not first.traits.rewords and not conflict(first, second)
]
_OURS = {adversary.name: adversary for adversary in (*BUILT_IN, *_PAIRS)}


def adversary_names() -> tuple[str, ...]:
    """The built-in adversaries, the paper's pairs of them, and the installed plug-ins."""
    return (*_OURS, *sorted(_plugins()))


def find_adversary(choice: Choice) -> Adversary:
    """A built-in, a plug-in, `module:function`, such names joined by `+`, or a function.

    Raises:
        InputError: There is no such adversary, or it cannot be loaded.
    """
    if isinstance(choice, Adversary):
        return choice
    if not isinstance(choice, str):
        require(callable(choice), f"an adversary is a name or a function, not {choice!r:.60}")
        named = choice if hasattr(choice, "__name__") else type(choice)
        return replace(from_function(choice, f"{named.__module__}:{named.__name__}"), local=True)
    if choice in _OURS:
        return _OURS[choice]
    if point := _plugins().get(choice):
        function = load_named(f"{point.module}:{point.attr or ''}", f"the adversary {choice!r}")
        return from_function(function, choice, point.dist.version if point.dist else "0")
    if "+" in choice and all(parts := choice.split("+")):
        # Noise comes last, wherever it is named: the others need the question as it was meant.
        ordered = sorted(map(find_adversary, parts), key=lambda part: part.garbles)
        return replace(reduce(combine, ordered), name=choice)
    if ":" in choice:
        return from_function(load_named(choice, f"the adversary {choice!r}"), choice)
    raise unknown("adversary", choice, adversary_names())


def check_adversaries(choices: Iterable[Choice]) -> list[Adversary]:
    """Each adversary once, in order, or `InputError` for the first choice that is none."""
    require(
        isinstance(choices, Iterable) and not isinstance(choices, str),
        f"expected a list of adversaries, not {choices!r} alone",
    )
    listed = list(choices)
    found = [find_adversary(c) for n, c in enumerate(listed) if c not in listed[:n]]
    for name, count in Counter(adversary.name for adversary in found).items():
        require(count == 1, f"two adversaries are called {name!r}: give each a name of its own")
    return found


def attack_signature(choices: Iterable[Choice], settings: AdversarySettings) -> str:
    """What identifies the output of these adversaries, whatever their order."""
    return signature(check_adversaries(choices), settings)


def prefetch(
    settings: AdversarySettings | None = None, adversaries: Iterable[Choice] = ADVERSARIES
) -> None:
    """Fetch every pipeline, table and model that these adversaries need, for use offline."""
    kit = Kit(settings or AdversarySettings(), seed=0)
    for tool in (tool for found in check_adversaries(adversaries) for tool in found.tools):
        kit[tool]


def _plugins() -> dict[str, EntryPoint]:
    return {p.name: p for p in entry_points(group=PLUGIN_GROUP) if p.name not in _OURS}
