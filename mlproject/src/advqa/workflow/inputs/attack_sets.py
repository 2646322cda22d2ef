"""Frozen attack sets, and policies by name."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from advqa.adversaries import (
    ALL_ADVERSARIES,
    Attacks,
    Bank,
    named_policy,
    policy_names,
)
from advqa.adversaries.bank.worst import Victim
from advqa.adversaries.catalogue import Choice, attack_signature, check_adversaries, find_adversary
from advqa.adversaries.language.english import is_english
from advqa.adversaries.variant_files import file_attacks
from advqa.core import Answer, Example, Policy, Span
from advqa.core.errors import require
from advqa.core.example import data_digest, find_answers
from advqa.evaluation import confidence_summary
from advqa.reader import Prediction, Reader
from advqa.workflow.config.schema import Config, is_variant_file

log = logging.getLogger(__name__)
FAIR_COVERAGE = 0.8


@dataclass(frozen=True)
class AttackSet:
    """Originals, each followed by its variants. `skipped` and `families` are by adversary."""

    examples: list[Example]
    signature: str = ""
    skipped: dict[str, dict[str, int]] = field(default_factory=dict)
    families: dict[str, str] = field(default_factory=dict)


def originals(examples: Iterable[Example]) -> list[Example]:
    return [example for example in examples if example.parent_id is None]


def can_abstain(examples: Iterable[Example]) -> bool:
    return any(example.label == "unanswerable" for example in examples)


def changes_label(adversary: Choice) -> bool:
    return find_adversary(adversary).traits.changes_label


def family_by_name(adversary: str) -> str:
    """For a name that data supplied, and which must therefore never be imported."""
    first = adversary.partition("+")[0]
    return find_adversary(first).traits.family if first in ALL_ADVERSARIES else first


def applicable(
    choices: Sequence[Any], abstains: bool, examples: Sequence[Example] = ()
) -> list[Any]:
    """The chosen adversaries less files, or else all that know the language of `examples`.

    Those that take the answer away are left out for who cannot abstain.
    """
    named = [choice for choice in choices if not is_variant_file(choice)]
    if not choices:
        unusable = english_only(examples)
        named = [name for name in ALL_ADVERSARIES if name not in unusable]
    found = [choice for choice in named if abstains or not changes_label(choice)]
    for choice in (choice for choice in named if choices and choice not in found):
        name = find_adversary(choice).name
        log.warning("%s is left out: it needs a model and data that can abstain", name)
    require(found or len(named) < len(choices), "no adversary is left to use")
    return found


def english_only(examples: Sequence[Example]) -> list[str]:
    """The built-ins that cannot attack these examples, as most are in another language."""
    if 2 * sum(map(is_english, examples)) >= len(examples):
        return []
    return [name for name in ALL_ADVERSARIES if "english" in find_adversary(name).traits.needs]


class Attacker:
    """Adversaries and files of variants, checked against the examples before any work is done.

    Data that brings its own variants, as AddSent does, keeps those and gets no others.

    Args:
        choices: Names, functions and files, in place of `config.attack.adversaries`.
        whole: The data of which `examples` is a sample.
    """

    def __init__(
        self,
        examples: Sequence[Example],
        config: Config,
        choices: Sequence[Choice | Path] | None = None,
        whole: Sequence[Example] = (),
    ) -> None:
        listed = isinstance(choices, list | tuple) and choices
        require(choices is None or listed, "adversaries= takes a list of names, functions or files")
        self._examples, self._config, self._whole = examples, config, whole or examples
        self._choices: list[Any] = list(choices or config.attack.adversaries)
        self._replayed = {example.parent_id for example in examples if example.parent_id}
        self.files = list(dict.fromkeys(Path(str(c)) for c in self._choices if is_variant_file(c)))
        named = check_adversaries([c for c in self._choices if not is_variant_file(c)])
        names = [adversary.name for adversary in named] + [path.name for path in self.files]
        require(len(set(names)) == len(names), "two files of variants have one name: rename one")
        files, how = () if self._replayed else self.files, config.data.reading
        self._given = [file_attacks(path, examples, self._whole, **how) for path in files]

    def attack(
        self, abstains: bool, answers: Iterable[Prediction] = (), victim: Victim | None = None
    ) -> AttackSet:
        """The examples with their variants.

        Args:
            answers: Stand in for the labels that questions lack, so that adversaries know what to
                spare. The variants stay unlabelled.
            victim: Of an adversary's variants of a question, keep only the one that hurts it most.
        """
        examples, config = self._examples, self._config
        if self._replayed:
            attacked, questions = len(self._replayed), len(originals(examples))
            log.log(
                logging.WARNING if self._choices or attacked < questions else logging.INFO,
                "the data has its own variants of %d of its %d questions, so it gets no others",
                *(attacked, questions),
            )
            return AttackSet(list(examples))
        choices = applicable(self._choices, abstains, examples)
        if not self._choices and (unused := english_only(examples)):
            log.warning("the data is not in English, which leaves out %s", ", ".join(unused))
        parts = [*self._built(choices, abstains, answers, victim), *self._given]
        families = {a.name: a.traits.family for a in check_adversaries(choices)}
        families |= {path.name: path.name for path in self.files}
        order = {name: place for place, name in enumerate(families)}
        variants = [variant for part in parts for variant in part.examples]
        variants.sort(key=lambda variant: order[str(variant.adversary)])
        skipped = {name: counts for part in parts for name, counts in skip_counts(part).items()}
        signatures = [attack_signature(choices, config.adversaries)] if choices else []
        signatures += [
            f"{path.name}:{data_digest(given.examples)[:8]}"
            for path, given in zip(self.files, self._given, strict=True)
        ]
        skipped = {name: skipped[name] for name in families}
        return AttackSet(interleaved(examples, variants), "|".join(signatures), skipped, families)

    def _built(
        self,
        choices: list[Choice],
        abstains: bool,
        answers: Iterable[Prediction],
        victim: Victim | None,
    ) -> Iterator[Attacks]:
        config, said = self._config, {answer.id: answer for answer in answers}
        examples = [_as_answered(example, said.get(example.id)) for example in self._examples]
        bare = {example.id for example in self._examples if not example.labelled}
        # What needs no English parses nothing, and so can afford to draw on all of the data. With
        # an unanswerable question in its pool, `add-passages` may leave out the right passage.
        light = [c for c in choices if "english" not in find_adversary(c).traits.needs]
        wide = [e for e in originals(self._whole) if abstains or e.label != "unanswerable"]
        count = config.attack.variants
        for own, pool in (([c for c in choices if c not in light], examples), (light, wide)):
            if not own:
                continue
            bank = Bank(examples, config.adversaries, seed=config.seed, pool=pool)
            if victim:
                made = bank.attack(own, worst_of=count, victim=victim)
            else:
                made = bank.attack(own, count)
            rows = [_unlabelled(e) if e.parent_id in bare else e for e in made.examples]
            yield Attacks(rows, made.skipped)


def attack_set(examples: Sequence[Example], config: Config, abstains: bool) -> AttackSet:
    return Attacker(examples, config).attack(abstains)


def _as_answered(example: Example, answer: Prediction | None) -> Example:
    if example.labelled or not (answer and answer.text):
        return example
    if answer.start is None or answer.end is None:
        passages = example.passages or (Span(0, len(example.context)),)
        spans = find_answers(example.question, example.context, passages, [answer.text])
    else:
        place = example.context_span(answer.passage, answer.start, answer.end)
        spans = (Answer(answer.text, place.start),)
    return replace(example, answers=spans, accepted=(answer.text,), labelled=True)


def _unlabelled(example: Example) -> Example:
    return replace(example, answers=(), accepted=(), labelled=False)


def augmented(examples: Sequence[Example], policy: Policy, config: Config) -> AttackSet:
    """The examples, and the variants that the policy adds to the originals among them."""
    attacks = Bank(originals(examples), config.adversaries, seed=config.seed).draw(policy)
    skipped = skip_counts(attacks)
    report_skipped(skipped)
    signature = attack_signature(policy.rates, config.adversaries)
    return AttackSet(interleaved(examples, attacks.examples), signature, skipped)


def skip_counts(attacks: Attacks) -> dict[str, dict[str, int]]:
    return {name: dict(reasons.most_common()) for name, reasons in attacks.skipped.items()}


def interleaved(examples: Iterable[Example], variants: Iterable[Example]) -> list[Example]:
    children = defaultdict(list)
    for variant in variants:
        children[variant.parent_id].append(variant)
    return [row for example in examples for row in (example, *children[example.id])]


def report_skipped(skipped: dict[str, dict[str, int]]) -> None:
    for name, reasons in skipped.items():
        if reasons:
            counts = ", ".join(f"{reason} ({count})" for reason, count in reasons.items())
            log.info("%s skipped %d: %s", name, sum(reasons.values()), counts)


def coverage_caveat(summary: Mapping[str, Any], skipped: Iterable[str]) -> str:
    """What the headline must add where many questions count as clean for want of an attack.

    Rewordings and retrieved passages reach nearly any question, and must not hide that the
    sentences which are written to mislead did not.
    """
    traits = {name: find_adversary(name).traits for name in ALL_ADVERSARIES}
    mild = {name for name, its in traits.items() if its.rewords or its.changes_label}
    mild |= {name for name, its in traits.items() if "english" not in its.needs}
    reached = dict.fromkeys(skipped, 0.0)
    reached |= {name: effect["coverage"] for name, effect in summary["adversaries"].items()}
    hard = [share for name, share in reached.items() if not mild.issuperset(name.split("+"))]
    if summary["coverage"] < FAIR_COVERAGE:
        share, attacked = summary["coverage"], summary["attacked_f1"]
        own = f"; on the attacked ones alone it is {attacked:.1f}" if share else ""
        return (
            f"Only {share:.0%} of the questions could be attacked. The others count as clean, so "
            f"robust F1 is too high{own}."
        )
    if max(hard, default=1) < FAIR_COVERAGE and set(reached) & mild:
        return (
            f"No misleading sentence reached more than {max(hard):.0%} of the questions. The "
            "others met only milder attacks, so robust F1 is too high."
        )
    return ""


def confidence_by_kind(
    examples: Sequence[Example],
    predictions: Sequence[Prediction],
    reader: Reader | None,
    **how: Any,
) -> dict[str, Any]:
    """A `confidence_summary` of the clean rows and of the attacked ones, where there are any."""
    kinds = {"clean": originals(examples), "under attack": [e for e in examples if e.parent_id]}
    return {
        kind: confidence_summary(rows, predictions, reader, **how)
        for kind, rows in kinds.items()
        if rows
    }


def load_policy(name: str) -> Policy:
    """A policy file, or one of the paper's policies."""
    if name in policy_names():
        return named_policy(name)
    require(
        Path(name).exists(),
        f"the policy {name} is no file, and none of {', '.join(policy_names())}",
    )
    policy = Policy.load(name)
    check_adversaries([entry.adversary for entry in policy.entries])
    return policy
