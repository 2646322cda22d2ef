"""The few cases that end a command: those that a person would call a fair test of a model."""

import re
from collections.abc import Callable, Iterable

from advqa.adversaries.language.passages import sentences
from advqa.core import Example, Span
from advqa.evaluation.audits.cases import Case, shortened

COUNT = 3
MARGIN = 60  # Characters kept at each end of a long stretch before or after the answer.
_SMALL_WORDS = {"a", "an", "the", "of", "in", "on", "at", "to", "is", "was", "that"}


def fair_cases(cases: Iterable[Case], family: Callable[[str], str]) -> list[tuple[str, Case]]:
    """The fairest with their families: each on another passage, and of another family if possible.

    A case is left out where the question has no answer to show, or where the wrong answer shares
    a word with the right one, and so may pass for half right.
    """
    left = sorted(filter(_is_plainly_wrong, cases), key=_oddness)
    chosen: list[tuple[str, Case]] = []
    while left and len(chosen) < COUNT:
        taken = {name for name, _ in chosen}
        named = [(family(case.variant.adversary or "given"), case) for case in left]
        chosen.append(next((pair for pair in named if pair[0] not in taken), named[0]))
        passage = chosen[-1][1].original.passage_id
        left = [case for case in left if case.original.passage_id != passage]
    return chosen


def story(case: Case) -> list[tuple[str, str]]:
    """Labelled lines: the question, the sentence that answers it, and what the attack did."""
    original, variant = case.original, case.variant
    lines = [("Question", original.question)]
    if variant.question != original.question:
        lines.append(("Asked as", variant.question))
    if read_as := (case.hardened or case.fooled).read_as:
        lines.append(("Read as", read_as))
    source = _sentence(original, original.answers[0].span)
    lines.append(("Passage", source))
    if (now := _sentence(variant, variant.answers[0].span)) != source:
        lines.append(("Reworded", now))
    if decoy := _decoy(case):
        others = len(variant.inserted) - 1
        lines.append(("Added", f"{decoy} (and {others} more)" if others else decoy))
    return lines


def _is_plainly_wrong(case: Case) -> bool:
    variant = case.variant
    answered = bool(case.original.answers and variant.answers)
    return answered and not _words(case.fooled.text) & _words(*variant.gold_texts)


def _oddness(case: Case) -> tuple[bool, bool, bool, int, int]:
    """Lower is fairer.

    The right answer is exact; the wrong one looks like it, and comes from what was added; and the
    attack brings in few words that are neither the question's nor that answer's.
    """
    variant, wrong, decoy = case.variant, case.fooled.text, _decoy(case)
    right = (case.hardened or case.clean).text
    alike = wrong[:1].isupper() == right[:1].isupper()
    alike &= _words(wrong).isdisjoint(_words(variant.question))
    foreign = _words(decoy, variant.question) - _words(case.original.question, wrong)
    return (
        right not in variant.gold_texts,
        not (wrong and alike),
        bool(variant.inserted) and not case.from_inserted_text,
        max(len(foreign), 1),
        sum(len(text) for _, text in story(case)),
    )


def _decoy(case: Case) -> str:
    """The added sentence that the wrong answer is from, or else the first."""
    variant, wrong = case.variant, case.fooled
    if case.from_inserted_text and wrong.start is not None and wrong.end is not None:
        return _sentence(variant, variant.context_span(wrong.passage, wrong.start, wrong.end))
    added = (variant.context[span.start : span.end].strip() for span in variant.inserted)
    return shortened(next(added, ""), MARGIN)


def _sentence(example: Example, span: Span) -> str:
    whole = next((s for s in sentences(example.context, [span]) if s.contains(span)), span)
    before, after = example.context[whole.start : span.start], example.context[span.end : whole.end]
    inside = example.context[span.start : span.end]
    return shortened(before, MARGIN) + inside + shortened(after, MARGIN)


def _words(*texts: str) -> set[str]:
    return set(re.findall(r"\w+", " ".join(texts).casefold())) - _SMALL_WORDS
