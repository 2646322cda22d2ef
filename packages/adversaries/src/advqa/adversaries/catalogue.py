"""Which adversaries exist, and what identifies their output."""

import hashlib
import random
from collections.abc import Callable, Iterable
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path

from advqa.adversaries.settings import CONCEPTNET, AdversarySettings
from advqa.core import Example
from advqa.core.errors import InputError, require, unknown
from advqa.core.seeding import digest

PLUGIN_GROUP = "advqa.adversaries"
Plugin = Callable[[Example, random.Random], Example | str]

# Raise a version whenever that adversary's output changes: cached items are keyed by it.
VERSIONS = {
    "add-sent": 3,
    "add-k-sent": 3,
    "add-answer-position": 3,
    "invalidate-answer": 3,
    "perturb-answer": 2,
    "perturb-question": 2,
}
ADVERSARIES = tuple(VERSIONS)
# invalidate-answer removes the very sentence that perturb-answer would reword.
COMBINATIONS = tuple(
    f"{negative}+{positive}"
    for negative in ADVERSARIES[:4]
    for positive in ADVERSARIES[4:]
    if (negative, positive) != ("invalidate-answer", "perturb-answer")
)
BUILT_IN = ADVERSARIES + COMBINATIONS


def adversary_names() -> tuple[str, ...]:
    """The six adversaries, their combinations, and the plug-ins that are installed."""
    return BUILT_IN + tuple(sorted(_plugins()))


def check_adversaries(names: Iterable[str]) -> None:
    """Raise `InputError` for the first name that is no adversary."""
    require(not isinstance(names, str), f"expected a list of adversaries, not the text {names!r}")
    for name in names:
        if name not in BUILT_IN and name not in _plugins():
            raise unknown("adversary", name, adversary_names())


def attack_signature(names: Iterable[str], settings: AdversarySettings) -> str:
    """Versions and a digest of the settings in use, as in `add-sent:1|settings:1f0c93ab`."""
    chosen = sorted(set(names))
    check_adversaries(chosen)
    versions = ",".join(f"{name}:{_version(name)}" for name in chosen)
    return f"{versions}|settings:{digest([_settings_used(n, settings) for n in chosen])[:8]}"


def load_plugin(name: str) -> Plugin:
    point = _plugins()[name]
    try:
        plugin: Plugin = point.load()
    except (ImportError, AttributeError) as error:
        raise InputError(f"cannot load the adversary {name!r} ({point.value}): {error}") from error
    require(callable(plugin), f"the adversary {name!r} ({point.value}) must be a function")
    return plugin


def _plugins() -> dict[str, EntryPoint]:
    return {p.name: p for p in entry_points(group=PLUGIN_GROUP) if p.name not in BUILT_IN}


def _version(name: str) -> str:
    if name in BUILT_IN:
        return "+".join(str(VERSIONS[part]) for part in name.split("+"))
    distribution = _plugins()[name].dist
    return str(getattr(load_plugin(name), "version", distribution.version if distribution else 0))


def _settings_used(name: str, settings: AdversarySettings) -> dict[str, object]:
    """Only what can change this adversary's output; files count by content, not by name."""
    if name not in BUILT_IN:
        return {}
    used: dict[str, object] = {"pipeline": settings.pipeline, "vectors": _file(settings.vectors)}
    for part in name.split("+"):
        if part == "perturb-answer":
            used["language_model"] = settings.language_model
        elif part == "perturb-question":
            used["paraphraser"] = settings.paraphraser and (
                settings.paraphraser,
                settings.paraphraser_prompt,
            )
        else:
            fetched = settings.antonyms == CONCEPTNET
            used["antonyms"] = CONCEPTNET if fetched else _file(settings.antonyms)
            used["position"] = None if part == "invalidate-answer" else settings.position
            used["k"] = settings.k if part == "add-k-sent" else None
    return used


def _file(name: str | None) -> str | None:
    if name is None:
        return None
    try:
        with Path(name).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror}") from error
