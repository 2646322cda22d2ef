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
from advqa.adversaries.language.english import is_english, require_english
from advqa.adversaries.settings import AdversarySettings
from advqa.core import Example, Policy
from advqa.core.edits import as_variant
from advqa.core.errors import require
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
        pool: The examples whose answers serve as fake answers and names; by default `examples`.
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
        self._english = [is_english(example) for example in self._examples]
        pool = self._examples if pool is None else list(pool)
        self._kit = Kit(settings or AdversarySettings(), seed, pool)
        self._store = open_store(Path(cache) if cache else cache_dir("bank"))
        self._made: dict[Item, Outcome] = {}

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
        named = {name for name in adversaries if isinstance(name, str)}
        return self._collect(found, items, named, worst_of, victim)

    def draw(self, policy: Policy, *, worst_of: int = 1, victim: Victim | None = None) -> Attacks:
        """The variants that `policy` adds, each chosen as by `attack`. Nothing else is built."""
        items = [
            (place, name, number)
            for place, example in enumerate(self._examples)
            for name, number in policy.draw(self._kit.seed, example.id)
        ]
        found = check_adversaries(policy.rates)
        return self._collect(found, items, set(policy.rates), worst_of, victim)

    def _collect(
        self,
        adversaries: list[Adversary],
        items: list[Item],
        named: set[str],
        worst_of: int,
        victim: Victim | None,
    ) -> Attacks:
        """The candidates of variant n are the ordinary variants from n * `worst_of` on."""
        require(worst_of >= 1, f"worst_of must be at least 1, not {worst_of}")
        require(worst_of == 1 or victim is not None, "worst_of needs a victim to choose by")
        wanted = [(i, name, n * worst_of + k) for i, name, n in items for k in range(worst_of)]
        outcomes = self._outcomes(adversaries, wanted, named)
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

    def _outcomes(
        self, found: list[Adversary], items: list[Item], named: set[str]
    ) -> list[Outcome]:
        """What was passed as an object runs in this process, and is not remembered by its name."""
        if any("english" in adversary.traits.needs for adversary in found):
            require_english(self._examples, self._english)
        new = [item for item in items if item[1] in named and item not in self._made]
        self._made |= self._make(found, new, self._kit.settings.workers)
        passed = self._make(found, [item for item in items if item[1] not in named], 1)
        return [(self._made if item[1] in named else passed)[item] for item in items]

    def _make(self, found: list[Adversary], items: list[Item], workers: int) -> dict[Item, Outcome]:
        names = {name for _, name, _ in items}
        adversaries = {a.name: a for a in found if a.name in names}
        makers = {name: key_maker(a, self._kit) for name, a in adversaries.items()}
        made: dict[Item, Outcome] = {}
        keys: dict[Item, str] = {}
        for item in items:
            place, name, number = item
            if reason := adversaries[name].refusal(self._examples[place]):
                made[item] = reason
            else:
                keys[item] = makers[name](self._examples[place], number)
        values = self._store.get(keys.values()) if keys else {}
        missing: dict[str, list[Item]] = {}
        for item, key in keys.items():
            outcome = decode(values[key], self._examples[item[0]]) if key in values else None
            if outcome is not None and isinstance(outcome, adversaries[item[1]].stored):
                made[item] = outcome
            else:
                missing.setdefault(key, []).append(item)
        made |= self._build(missing, adversaries, workers) if missing else {}
        return {
            item: outcome if isinstance(outcome, str) else as_variant(outcome, *item[1:])
            for item, outcome in made.items()
        }

    def _build(
        self, missing: dict[str, list[Item]], adversaries: dict[str, Adversary], workers: int
    ) -> dict[Item, Outcome]:
        # Examples that share a key may differ in origin, so what is stored must not depend on it.
        jobs = [
            Job(key, replace(self._examples[place], origin=None), name, number)
            for key, [(place, name, number), *_] in missing.items()
        ]
        made: dict[Item, Outcome] = {}
        with progress("Attacking", len(jobs)) as advance:
            for built in build(jobs, list(adversaries.values()), self._kit, workers):
                lasting = {}
                for key, value in built.items():
                    for item in missing[key]:
                        made[item] = decode(value, self._examples[item[0]])
                        if isinstance(made[item], adversaries[item[1]].stored):
                            lasting[key] = value
                self._store.put(lasting)
                advance(len(built))
        return made
