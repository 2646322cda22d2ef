"""The one type of adversary, whether built in, combined, or a user's own."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from advqa.adversaries.kit import Kit, Tool
from advqa.adversaries.language.english import is_english
from advqa.adversaries.language.passages import answer_text, question_text
from advqa.adversaries.resources import identity
from advqa.adversaries.settings import AdversarySettings
from advqa.adversaries.skip import NO_SPAN, Skip
from advqa.adversaries.tools import PARSER
from advqa.core import Edit, Example, apply_edits
from advqa.core.errors import require
from advqa.core.seeding import digest, generator

Outcome = Example | str
"""An attacked example, or the reason why there is none."""


@dataclass(frozen=True, slots=True)
class Traits:
    """What a caller may know of an adversary without knowing its name.

    Attributes:
        family: A search gives the members of a family one share.
        rewords: It says the same in other words and adds nothing, so it can follow another.
        changes_label: It takes the answer away, so it needs a model that can abstain.
        needs: It skips an example that is not `english`, or has no `label` or no answer `span`.
    """

    family: str
    edits: tuple[Literal["passage", "question"], ...]
    rewords: bool = False
    changes_label: bool = False
    needs: tuple[Literal["english", "label", "span"], ...] = ("english", "label")


@dataclass(slots=True)
class Draft:
    """The `number`th variant of `clean` in the making.

    An adversary replaces `example`, or adds to `edits`, which count in that example's offsets and
    are applied together at the end. `rng` is this variant's own.
    """

    clean: Example
    adversary: str
    number: int
    kit: Kit
    example: Example = field(init=False)
    edits: list[Edit] = field(default_factory=list)
    rng: random.Random = field(init=False)

    def __post_init__(self) -> None:
        self.example, self.rng = self.clean, self.generator(self.adversary, self.number)

    def generator(self, *keys: object) -> random.Random:
        """For draws that several variants of the example must share."""
        return generator(self.kit.seed, self.clean.content_digest, *keys)


@dataclass(frozen=True, slots=True)
class Adversary:
    """A way to attack.

    Attributes:
        version: Raise it whenever the output changes: stored variants are keyed by it.
        write: Raises `Skip` where no valid attack exists. Any other error stops the batch, so that
            a failure that may pass is never stored.
        tools: Those that `write` takes from the kit.
        settings: The names of the settings that `write` itself reads.
        stored: The kinds of outcome that the bank may keep on disk.
        parts: The names that a combination runs, in order. Any other has only its own.
        garbles: It leaves the question unfit to be parsed, so in a combination it runs last.
        local: It runs in the calling process: a worker could not find it, or lacks the pool.
        pooled: Tools that give a digest of what it draws from the pool, for the bank's key.
    """

    name: str
    version: str
    traits: Traits
    write: Callable[[Draft], None]
    tools: tuple[Tool[Any], ...] = ()
    settings: tuple[str, ...] = ()
    stored: tuple[type, ...] = (Example, str)
    parts: tuple[str, ...] = ()
    garbles: bool = False
    local: bool = False
    pooled: tuple[Tool[str], ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "parts", self.parts or (self.name,))

    def refusal(self, example: Example) -> str | None:
        """Why the example is not for this adversary, where that is plain without any tool."""
        if "label" in self.traits.needs and not example.labelled:
            return "unlabelled"
        if "english" in self.traits.needs and not is_english(example):
            return "not English"
        return None

    def attack(self, batch: Sequence[tuple[Example, int]], kit: Kit) -> list[Outcome]:
        """For each example and variant number, an outcome that the rest of the batch leaves be."""
        examples = [example for example, _ in batch if not self.refusal(example)]
        if examples and PARSER in self.tools:  # Parsing is quicker in one batch.
            sentences = [answer_text(example)[1] for example in examples if example.answers]
            kit[PARSER].prepare([*map(question_text, examples), *sentences])
        return [
            self.refusal(example) or self._finish(Draft(example, self.name, number, kit))
            for example, number in batch
        ]

    def work_on(self, draft: Draft) -> None:
        """Do this adversary's share of a variant. In a combination, each part checks its need."""
        if len(self.parts) == 1 and "span" in self.traits.needs and not draft.example.answers:
            raise Skip(NO_SPAN)
        self.write(draft)

    def _finish(self, draft: Draft) -> Outcome:
        try:
            self.work_on(draft)
        except Skip as skip:
            return str(skip)
        attacked = apply_edits(draft.example, draft.edits) if draft.edits else draft.example
        return "nothing changed" if attacked == draft.clean else attacked


def signature(adversaries: Sequence[Adversary], settings: AdversarySettings) -> str:
    """Versions and a digest of the settings in use, as in `add-sent:1|settings:1f0c93ab`."""
    chosen = sorted(adversaries, key=lambda adversary: adversary.name)
    read = [(*a.settings, *(name for tool in a.tools for name in tool.settings)) for a in chosen]
    used = [{name: identity(settings, name) for name in names} for names in read]
    versions = (f"{a.name}:{a.version}" for a in chosen)
    return f"{','.join(versions)}|settings:{digest(used)[:8]}"


def conflict(first: Adversary, second: Adversary) -> str | None:
    """Why `second` cannot follow `first` in a combination, if it cannot."""
    if not second.traits.rewords:
        return f"only a rewording can follow another adversary, and {second.name} is none"
    if second.name in first.parts:
        return f"it names {second.name} twice"
    if first.traits.changes_label and "span" in second.traits.needs:
        return f"{first.name} takes away the answer that {second.name} needs"
    return None


def combine(first: Adversary, second: Adversary) -> Adversary:
    """The adversary `first+second`, which belongs to the family of `first`."""
    name, problem = f"{first.name}+{second.name}", conflict(first, second)
    require(not problem, f"cannot use the combination {name!r}: {problem}")
    one, other = first.traits, second.traits
    traits = replace(
        one,
        edits=tuple(dict.fromkeys(one.edits + other.edits)),
        needs=tuple(dict.fromkeys(one.needs + other.needs)),
    )

    def write(draft: Draft) -> None:
        first.work_on(draft)
        second.work_on(draft)

    return Adversary(
        name,
        f"{first.version}+{second.version}",
        traits,
        write,
        tuple(dict.fromkeys(first.tools + second.tools)),
        first.settings + second.settings,
        tuple(kind for kind in first.stored if kind in second.stored),
        first.parts + second.parts,
        first.garbles or second.garbles,
        first.local or second.local,
        first.pooled + second.pooled,
    )
