"""Questions that a reader answers as was intended. Both halves of the work are kept on disk."""

import json
import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from advqa.adversaries.generation.recipe import Draft, Recipe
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


class Generator:
    """`checker` names what is behind `check`, so that another reader's answers are not reused."""

    def __init__(self, recipe: Recipe, check: Check, checker: str, device: str = "cpu") -> None:
        self._recipe, self._check, self._checker, self._device = recipe, check, checker, device
        self._signature = recipe.signature()
        self._store = KeyValues(cache_dir("generated") / f"questions-v{FORMAT}.sqlite", "cache")
        self._writer: Writer | None = None

    def generate(self, passages: Iterable[Passage], count: int | None = None) -> Generated:
        """Up to `count` questions, from passages in a seeded order. Fewer are the start of more."""
        unique = {passage.id: passage for passage in passages}
        left = sorted(unique.values(), key=lambda p: digest(self._recipe.seed, "generate", p.id))
        result, wanted = Generated(), math.inf if count is None else count
        with progress("Generating", count or len(left)) as advance:
            while left and len(result.examples) < wanted:
                before = len(result.examples)
                size = math.ceil(min(CHUNK, 2 * (wanted - before) / self._recipe.per_passage))
                chunk, left = left[:size], left[size:]
                self._add(chunk, result, wanted)
                advance(len(result.examples) - before if count else len(chunk))
        return result

    def _add(self, chunk: list[Passage], result: Generated, wanted: float) -> None:
        english = [p for p in chunk if is_english(Example(p.id, "", p.text))]
        keys = [digest(self._signature, passage.text) for passage in english]
        rows = self._cached(keys, english, self._write)
        asked = {p: _examples(p, own) for p, own in zip(english, rows, strict=True)}
        sound = [e for own in asked.values() for e in own if isinstance(e, Example)]
        keys = [digest(self._checker, example.question, example.context) for example in sound]
        found = dict(zip(sound, self._cached(keys, sound, self._read), strict=True))
        for passage in chunk:
            if len(result.examples) >= wanted:
                return
            result.passages += 1
            if not asked.get(passage):
                result.skipped["nothing to ask for" if passage in asked else "not English"] += 1
            for draft in asked.get(passage, ()):
                if len(result.examples) >= wanted:
                    return
                outcome = draft if isinstance(draft, str) else _agreed(draft, *found[draft])
                if isinstance(outcome, str):
                    result.rejected[outcome] += 1
                else:
                    result.examples.append(outcome)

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

        self._writer = self._writer or Writer(self._recipe.writer, self._device)
        return draft_questions([p.text for p in passages], self._recipe, self._writer)

    def _read(self, examples: list[Example]) -> list[tuple[str, int | None]]:
        return [(found.text, found.start) for found in self._check(examples)]


def _examples(passage: Passage, rows: list[list[Any]]) -> list[Example | str]:
    """Each stored draft as an example, or as its fault."""
    outcomes: list[Example | str] = []
    seen = set()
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
        outcomes.append(fault or ("repeats another" if question.lower() in seen else example))
        if not fault:
            seen.add(question.lower())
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
