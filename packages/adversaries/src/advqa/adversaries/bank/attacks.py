"""Adversarial variants of a set of examples, made when first needed and kept on disk."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

from advqa.adversaries.adversary import Adversary, Outcome
from advqa.adversaries.bank.builder import Job, build
from advqa.adversaries.bank.store import decode, key_maker, open_store
from advqa.adversaries.bank.worst import Victim, worst_first
from advqa.adversaries.catalogue import Choice, check_adversaries
from advqa.adversaries.kit import Kit
from advqa.adversaries.language.english import is_english, mostly_english
from advqa.adversaries.settings import AdversarySettings
from advqa.core import Example, Policy
from advqa.core.edits import as_variant
from advqa.core.errors import InputError, require
from advqa.core.progress import progress
from advqa.core.storage import cache_dir

Item = tuple[int, str, int]
"""The example's place in the bank, the adversary, and the variant's number."""


@dataclass(frozen=True, slots=True)
class Attacks:
    """Every variant asked for is either in `examples` or counted in `skipped`.

    Attributes:
        examples: In the order of their parents.
        skipped: For each adversary asked for, how often each reason stopped it.
    """

    examples: list[Example]
    skipped: dict[str, Counter[str]]


class Bank:
    """The variants of `examples`. For one seed they depend on neither order nor worker count.

    Args:
        pool: The examples whose passages `add-passages` retrieves; by default `examples`.
        cache: The folder of the bank on disk; by default one in the user's cache.
    """

    def __init__(
        self,
        examples: Iterable[Example],
        settings: AdversarySettings | None = None,
        *,
        seed: int = 0,
        pool: Iterable[Example] | None = None,
        cache: str | Path | None = None,
    ) -> None:
        self._examples = list(examples)
        self._english = mostly_english(self._examples)
        pool = self._examples if pool is None else list(pool)
        self._kit = Kit(settings or AdversarySettings(), seed, pool)
        self._store = open_store(Path(cache) if cache else cache_dir("bank"))

    def attack(
        self,
        adversaries: Sequence[Choice],
        variants: int = 1,
        *,
        worst_of: int = 1,
        victim: Victim | None = None,
    ) -> Attacks:
        """Up to `variants` different variants of every example by every adversary.

        Args:
            adversaries: Names, or functions as docs/adversaries.md describes them.
            worst_of: Each variant is the one of so many candidates that hurts `victim` most.
            victim: Gives one number for each of a list of examples; the lowest is kept.
        """
        found = check_adversaries(adversaries)
        require(variants >= 1, f"variants must be at least 1, not {variants}")
        places = range(len(self._examples))
        items = [(i, a.name, n) for i in places for a in found for n in range(variants)]
        return self._collect(found, items, worst_of, victim)

    def draw(self, policy: Policy, *, worst_of: int = 1, victim: Victim | None = None) -> Attacks:
        """The variants that `policy` adds, each chosen as by `attack`. Nothing else is built."""
        items = [
            (place, name, number)
            for place, example in enumerate(self._examples)
            for name, number in policy.draw(self._kit.seed, example.id)
        ]
        return self._collect(check_adversaries(policy.rates), items, worst_of, victim)

    def _collect(
        self, adversaries: list[Adversary], items: list[Item], worst_of: int, victim: Victim | None
    ) -> Attacks:
        """The candidates of variant n are the ordinary variants from n * `worst_of` on."""
        require(worst_of >= 1, f"worst_of must be at least 1, not {worst_of}")
        require(worst_of == 1 or victim is not None, "worst_of needs a victim to choose by")
        wanted = [(i, name, n * worst_of + k) for i, name, n in items for k in range(worst_of)]
        outcomes = self._outcomes(adversaries, wanted)
        choices = [outcomes[at : at + worst_of] for at in range(0, len(outcomes), worst_of)]
        attacks = Attacks([], {adversary.name: Counter() for adversary in adversaries})
        rows = zip(items, choices, worst_first(choices, victim), strict=True)
        for (_, name), group in groupby(rows, key=lambda row: row[0][:2]):
            seen = set()
            for (_, _, number), (first, *_), ranked in group:
                if kept := next((e for e in ranked if (e.question, e.context) not in seen), None):
                    seen.add((kept.question, kept.context))
                    attacks.examples.append(as_variant(kept, name, number))
                else:
                    reason = "same as an earlier variant" if ranked else str(first)
                    attacks.skipped[name][reason] += 1
        return attacks

    def _outcomes(self, adversaries: list[Adversary], items: list[Item]) -> list[Outcome]:
        """Read from the store, or else built and stored."""
        if any("english" in a.traits.needs for a in adversaries) and not self._english:
            first = next(example.id for example in self._examples if not is_english(example))
            raise InputError(
                f"the adversaries write English only, and most questions are in another language "
                f"(first: {first!r}): attack English data, and reach others through Translate-Test"
            )
        makers = {a.name: key_maker(a, self._kit) for a in adversaries}
        keys = [makers[name](self._examples[place], number) for place, name, number in items]
        values = self._store.get(keys)
        # Examples that share a key may differ in origin, so what is stored must not depend on it.
        missing = {
            key: Job(key, replace(self._examples[place], origin=None), name, number)
            for key, (place, name, number) in zip(keys, items, strict=True)
            if key not in values
        }
        if missing:
            with progress("Attacking", len(missing)) as advance:
                for built in build(list(missing.values()), adversaries, self._kit):
                    self._store.put({key: value for key, value, lasting in built if lasting})
                    values |= {key: value for key, value, _ in built}
                    advance(len(built))
        outcomes = []
        for key, (place, name, number) in zip(keys, items, strict=True):
            found = decode(values[key], self._examples[place])
            outcomes.append(found if isinstance(found, str) else as_variant(found, name, number))
        return outcomes
