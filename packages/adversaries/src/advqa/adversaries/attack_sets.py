"""Making attack sets, from adversaries or from a policy."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from advqa.adversaries.bank.attacks import Attacks, Bank
from advqa.adversaries.bank.worst import Victim
from advqa.adversaries.catalogue import (
    ALL_ADVERSARIES,
    Choice,
    attack_signature,
    check_adversaries,
    find_adversary,
)
from advqa.adversaries.families import BUILT_IN
from advqa.adversaries.language.english import mostly_english
from advqa.adversaries.policies import named_policy, policy_names
from advqa.adversaries.settings import AdversarySettings
from advqa.adversaries.variant_files import file_attacks
from advqa.core import Answer, Example, Policy, Span
from advqa.core.attack_set import AttackSet, adversary_of, interleaved, originals
from advqa.core.errors import require
from advqa.core.example import data_digest, find_answers
from advqa.core.predictions import Prediction
from advqa.core.user_code import name_of

log = logging.getLogger(__name__)
_DATA_SUFFIXES = (".jsonl", ".json", ".csv", ".tsv", ".parquet")


def is_variant_file(adversary: object) -> bool:
    text = adversary.lower().removesuffix(".gz") if isinstance(adversary, str) else ""
    return text.endswith(_DATA_SUFFIXES) or isinstance(adversary, Path)


@dataclass(frozen=True)
class AttackSettings:
    """The frozen attack set behind robust F1."""

    adversaries: tuple[str, ...] = ()
    """Names, and files of variants; by default all built-ins that apply."""
    variants: int = 1
    """Variants for each question and adversary; the worst one counts."""

    def __post_init__(self) -> None:
        names = (name_of(a, "an adversary") if callable(a) else a for a in self.adversaries)
        object.__setattr__(self, "adversaries", tuple(names))
        check_adversaries([name for name in self.adversaries if not is_variant_file(name)])
        require(1 <= self.variants <= 100, f"attack.variants must be 1 to 100, not {self.variants}")


def changes_label(adversary: Choice) -> bool:
    return find_adversary(adversary).traits.changes_label


def family_by_name(adversary: str) -> str:
    """For a name that data supplied, and which must therefore never be imported."""
    first = adversary.partition("+")[0]
    return find_adversary(first).traits.family if first in ALL_ADVERSARIES else first


def with_families(attacks: AttackSet) -> AttackSet:
    """Gives each adversary that has no family the one that its name tells."""
    named = {name: family_by_name(name) for name in set(map(adversary_of, attacks.variants))}
    return replace(attacks, families={**named, **attacks.families})


def applicable(
    choices: Sequence[Any], abstains: bool, examples: Sequence[Example] = ()
) -> list[Any]:
    """The chosen adversaries less files, or else all that know the language of `examples`.

    Those that take the answer away are left out unless the model `abstains`.
    """
    if not choices:
        english = mostly_english(examples)
        known = [a for a in BUILT_IN if english or "english" not in a.traits.needs]
        if unused := [a.name for a in BUILT_IN if a not in known]:
            log.warning("the data is not in English, which leaves out %s", ", ".join(unused))
        return [a.name for a in known if abstains or not a.traits.changes_label]
    left_out = [c for c in choices if not (abstains or is_variant_file(c)) and changes_label(c)]
    for name in (find_adversary(choice).name for choice in left_out):
        log.warning("%s is left out: it needs a model and data that can abstain", name)
    require(len(left_out) < len(choices), "no adversary is left to use")
    return [c for c in choices if c not in left_out and not is_variant_file(c)]


class Attacker:
    """Adversaries and files of variants, checked against the examples before any work is done.

    Data that brings its own variants, as AddSent does, keeps those and gets no others.

    Args:
        choices: Names, functions and files, in place of `attack.adversaries`.
        whole: The data of which `examples` is a sample.
        reading: How files of variants are read, as `read_examples` takes it.
    """

    def __init__(
        self,
        examples: Sequence[Example],
        attack: AttackSettings,
        settings: AdversarySettings,
        seed: int,
        *,
        choices: Sequence[Choice | Path] | None = None,
        whole: Sequence[Example] = (),
        **reading: Any,
    ) -> None:
        listed = isinstance(choices, list | tuple) and choices
        require(choices is None or listed, "adversaries= takes a list of names, functions or files")
        self._examples, self._whole = examples, whole or examples
        self._settings, self._seed, self._variants = settings, seed, attack.variants
        self._choices: list[Any] = list(choices or attack.adversaries)
        self._replayed = {example.parent_id for example in examples if example.parent_id}
        self.files = list(dict.fromkeys(Path(str(c)) for c in self._choices if is_variant_file(c)))
        named = check_adversaries([c for c in self._choices if not is_variant_file(c)])
        names = [adversary.name for adversary in named] + [path.name for path in self.files]
        require(len(set(names)) == len(names), "two files of variants have one name: rename one")
        files = () if self._replayed else self.files
        reading.pop("documents", None)  # A variant without a passage takes its question's.
        self._given = [file_attacks(path, examples, self._whole, **reading) for path in files]

    def attack(
        self, abstains: bool, answers: Iterable[Prediction] = (), victim: Victim | None = None
    ) -> AttackSet:
        """The examples with their variants.

        Args:
            answers: Stand in for the labels that questions lack, so that adversaries know what to
                spare. The variants stay unlabelled.
            victim: Of an adversary's variants of a question, keep only the one that hurts it most.
        """
        examples = self._examples
        if self._replayed:
            attacked, questions = len(self._replayed), len(originals(examples))
            log.log(
                logging.WARNING if self._choices or attacked < questions else logging.INFO,
                "the data has its own variants of %d of its %d questions, so it gets no others",
                *(attacked, questions),
            )
            return with_families(AttackSet(list(examples)))
        choices = applicable(self._choices, abstains, examples)
        said = {answer.id: answer for answer in answers}
        answered = [_as_answered(example, said.get(example.id)) for example in examples]
        # With an unanswerable question in its pool, `add-passages` may leave out the right passage.
        pool = [e for e in originals(self._whole) if abstains or e.label != "unanswerable"]
        bank = Bank(answered, self._settings, seed=self._seed, pool=pool)
        if victim:
            made = bank.attack(choices, worst_of=self._variants, victim=victim)
        else:
            made = bank.attack(choices, self._variants)
        bare = {example.id for example in examples if not example.labelled}
        variants = [
            replace(e, answers=(), accepted=(), labelled=False) if e.parent_id in bare else e
            for e in made.examples
        ]
        variants += [variant for given in self._given for variant in given.examples]
        skipped = _by_count(made, *self._given)
        families = {a.name: a.traits.family for a in check_adversaries(choices)}
        families |= {path.name: path.name for path in self.files}
        signatures = [attack_signature(choices, self._settings)] if choices else []
        signatures += [
            f"{path.name}:{data_digest(given.examples)[:8]}"
            for path, given in zip(self.files, self._given, strict=True)
        ]
        return AttackSet(interleaved(examples, variants), "|".join(signatures), skipped, families)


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


def augmented(
    examples: Sequence[Example], policy: Policy, settings: AdversarySettings, seed: int
) -> AttackSet:
    """The examples, and the variants that the policy adds to the originals among them."""
    attacks = Bank(originals(examples), settings, seed=seed).draw(policy)
    report_skipped(skipped := _by_count(attacks))
    signature = attack_signature(policy.rates, settings)
    return AttackSet(interleaved(examples, attacks.examples), signature, skipped)


def _by_count(*parts: Attacks) -> dict[str, dict[str, int]]:
    return {name: dict(why.most_common()) for part in parts for name, why in part.skipped.items()}


def report_skipped(skipped: Mapping[str, Mapping[str, int]]) -> None:
    for name, reasons in skipped.items():
        if reasons:
            counts = ", ".join(f"{reason} ({count})" for reason, count in reasons.items())
            log.info("%s skipped %d: %s", name, sum(reasons.values()), counts)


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
