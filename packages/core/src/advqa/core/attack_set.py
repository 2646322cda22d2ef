"""Questions together with their attacked variants."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from advqa.core.example import Example

CLEAN, WORST = "(clean)", "(worst)"
"""Beside the families: the questions as given, and each under the worst of all attacks."""


@dataclass(frozen=True)
class AttackSet:
    """Originals, each followed by its frozen variants.

    Attributes:
        signature: The adversaries with their versions and settings.
        skipped: By adversary, how many questions got no variant for each reason.
        families: By adversary. One that is not listed is a family of its own.
    """

    examples: list[Example]
    signature: str = ""
    skipped: Mapping[str, Mapping[str, int]] = field(default_factory=dict)
    families: Mapping[str, str] = field(default_factory=dict)

    @property
    def variants(self) -> list[Example]:
        return [example for example in self.examples if example.parent_id]

    def family(self, adversary: str) -> str:
        return self.families.get(adversary, adversary)

    def members(self) -> dict[str, list[str]]:
        """Each family's adversaries that made a variant."""
        members: dict[str, list[str]] = {}
        for name in dict.fromkeys(map(adversary_of, self.variants)):
            members.setdefault(self.family(name), []).append(name)
        return members


def adversary_of(variant: Example) -> str:
    return variant.adversary or "given"


def originals(examples: Iterable[Example]) -> list[Example]:
    return [example for example in examples if example.parent_id is None]


def labelled_rows(examples: Sequence[Example]) -> list[Example]:
    """The labelled originals, with their labelled variants."""
    ids = {example.id for example in originals(examples) if example.labelled}
    return [e for e in examples if e.labelled and (e.parent_id or e.id) in ids]


def can_abstain(examples: Iterable[Example]) -> bool:
    return any(example.label == "unanswerable" for example in examples)


def interleaved(examples: Iterable[Example], variants: Iterable[Example]) -> list[Example]:
    children = defaultdict(list)
    for variant in variants:
        children[variant.parent_id].append(variant)
    return [row for example in examples for row in (example, *children[example.id])]
