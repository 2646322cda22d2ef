"""Questions that a reader answers as was intended. Both halves of the work are kept on disk."""

import json
import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from advqa.adversaries.generation.recipe import NO_QUESTION, Draft, Recipe
from advqa.adversaries.language.english import is_english
from advqa.core import Answer, Example
from advqa.core.documents import Passage
from advqa.core.key_values import KeyValues
from advqa.core.predictions import Prediction
from advqa.core.progress import progress
from advqa.core.seeding import digest
from advqa.core.storage import cache_dir
from advqa.core.words import whole_words

if TYPE_CHECKING:
    from advqa.adversaries.generation.writer import Writer

FORMAT = 1
CHUNK = 32  # Passages that are written for, checked and stored at a time.
AGREEMENT = 0.6  # The least F1 between the intended answer and the reader's.
REPEATED = "repeats another"
Check = Callable[[Sequence[Example]], Sequence[Prediction]]


@dataclass
class Generated:
    """Every question up to the last one wanted is either in `examples` or counted in `rejected`.

    Attributes:
        passages: How many were taken up.
        skipped: Those of them for which nothing was written, by reason.
    """

    examples: list[Example] = field(default_factory=list)
    rejected: Counter[str] = field(default_factory=Counter)
    passages: int = 0
    skipped: Counter[str] = field(default_factory=Counter)


@dataclass
class Generator:
    """`checker` names what is behind `check`, so that another reader's answers are not reused.

    `teaching` also keeps a faulty question, with the reader's answer, if the reader would rather
    answer it than decline. That is for a reader that can decline, and is stronger than its student.
    """

    recipe: Recipe
    check: Check
    checker: str
    device: str = "cpu"
    teaching: bool = False

    def __post_init__(self) -> None:
        self._signature = self.recipe.signature()
        self._store = KeyValues(cache_dir("generated") / f"questions-v{FORMAT}.sqlite", "cache")
        self._writer: Writer | None = None

    def generate(self, passages: Iterable[Passage], count: int | None = None) -> Generated:
        """Up to `count` questions, from passages in a seeded order. Fewer are the start of more."""
        unique = {passage.id: passage for passage in passages}
        left = sorted(unique.values(), key=lambda p: digest(self.recipe.seed, "generate", p.id))
        result, wanted = Generated(), math.inf if count is None else count
        with progress("Generating", count or len(left)) as advance:
            while left and len(result.examples) < wanted:
                before = len(result.examples)
                size = math.ceil(min(CHUNK, 2 * (wanted - before) / self.recipe.per_passage))
                chunk, left = left[:size], left[size:]
                self._add(chunk, result, wanted)
                advance(len(result.examples) - before if count else len(chunk))
        return result

    def _add(self, chunk: list[Passage], result: Generated, wanted: float) -> None:
        english = [p for p in chunk if is_english(Example(p.id, "", p.text))]
        keys = [digest(self._signature, passage.text) for passage in english]
        rows = self._cached(keys, english, self._write)
        asked = {p: _examples(p, own) for p, own in zip(english, rows, strict=True)}
        read = [e for own in asked.values() for e, fault in own if self._worth_reading(fault)]
        # The prefix passes over stored readings that lack `sure`; a new FORMAT would lose drafts.
        keys = [digest("reading", self.checker, e.question, e.context) for e in read]
        found = dict(zip(read, self._cached(keys, read, self._read), strict=True))
        for passage in chunk:
            if len(result.examples) >= wanted:
                return
            result.passages += 1
            if not asked.get(passage):
                result.skipped["nothing to ask for" if passage in asked else "not English"] += 1
            for draft, fault in asked.get(passage, ()):
                if len(result.examples) >= wanted:
                    return
                outcome = self._judged(draft, fault, *found[draft]) if draft in found else fault
                if isinstance(outcome, str):
                    result.rejected[outcome] += 1
                else:
                    result.examples.append(outcome)

    def _worth_reading(self, fault: str) -> bool:
        return not fault or (self.teaching and fault not in (NO_QUESTION, REPEATED))

    def _judged(
        self, draft: Example, fault: str, text: str, start: int | None, sure: bool
    ) -> Example | str:
        outcome = fault or _agreed(draft, text, start)
        if isinstance(outcome, str) and self.teaching and sure and text and start is not None:
            return replace(draft, answers=(Answer(text, start),))
        return outcome

    def _cached(
        self, keys: list[str], items: list[Any], make: Callable[[list[Any]], Iterable[object]]
    ) -> list[Any]:
        stored = self._store.get(keys)
        if missing := {k: item for k, item in zip(keys, items, strict=True) if k not in stored}:
            values = (json.dumps(value).encode() for value in make(list(missing.values())))
            made = dict(zip(missing, values, strict=True))
            self._store.put(made)
            stored |= made
        return [json.loads(stored[key]) for key in keys]

    def _write(self, passages: list[Passage]) -> list[list[Draft]]:
        # spaCy and the writer take seconds to load, and a cached run needs neither.
        from advqa.adversaries.generation.drafts import draft_questions
        from advqa.adversaries.generation.writer import Writer

        self._writer = self._writer or Writer(self.recipe.writer, self.device)
        return draft_questions([p.text for p in passages], self.recipe, self._writer)

    def _read(self, examples: list[Example]) -> list[tuple[str, int | None, bool]]:
        return [(p.text, p.start, (p.null_score or 0) < 0) for p in self.check(examples)]


def _examples(passage: Passage, rows: list[Draft]) -> list[tuple[Example, str]]:
    """Each stored draft as an example, with its fault if it has one."""
    outcomes = []
    seen: set[tuple[str, bool]] = set()
    for question, answer, start, fault in rows:
        example = Example(
            f"{passage.id}q{start}",
            question,
            passage.text,
            (Answer(answer, start),),
            title=passage.title,
            passage_id=passage.id,
            model_labelled=True,
        )
        wording = question.lower()
        repeated = seen & {(wording, False), (wording, bool(fault))}  # A sound one still counts.
        outcomes.append((example, REPEATED if repeated else fault))
        seen.add((wording, bool(fault)))
    return outcomes


def _agreed(example: Example, text: str, start: int | None) -> Example | str:
    """The reader's span comes first: it has seen the question, and the intended one has not."""
    if not text or start is None:
        return "the reader gives no answer"
    intended, found = example.answers[0], Answer(text, start)
    ours, theirs = _words(intended.text), _words(text)
    if ours == theirs and not found.span.overlaps(intended.span):
        return example
    shared = (ours & theirs).total() * found.span.overlaps(intended.span)
    if not shared or 2 * shared < AGREEMENT * (ours.total() + theirs.total()):
        return "the reader gives another answer"
    if whole_words([text], example.question):
        return "contains its answer"
    return replace(example, answers=tuple(dict.fromkeys([found, intended])))


def _words(text: str) -> Counter[str]:
    return Counter(re.findall(r"\b(?!(?:a|an|the)\b)\w+", text.lower()))
