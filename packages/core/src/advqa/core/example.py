"""A question on a passage or on several, with its gold answers."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass, field
from typing import Any, Literal, NamedTuple

from advqa.core.errors import InputError, require
from advqa.core.limits import MAX_CONTEXT_CHARS, MAX_PASSAGES, MAX_QUESTION_CHARS
from advqa.core.seeding import digest
from advqa.core.words import whole_words

Label = Literal["answerable", "unanswerable", "unlabelled"]
SEPARATOR = "\n\n"  # Between the passages of one context.


@dataclass(frozen=True, slots=True, order=True)
class Span:
    """The code points `start` to `end` of a context, the end excluded."""

    start: int
    end: int

    def overlaps(self, other: "Span") -> bool:
        return self.start < other.end and other.start < self.end

    def contains(self, other: "Span") -> bool:
        return self.start <= other.start and other.end <= self.end


class Run(NamedTuple):
    """The `length` characters at `start` stood at `source` before the context was edited."""

    start: int
    source: int
    length: int


@dataclass(frozen=True, slots=True)
class Answer:
    """A gold answer and the code point at which it starts."""

    text: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def span(self) -> Span:
        return Span(self.start, self.end)


@dataclass(frozen=True, slots=True)
class Example:
    """One question. `context[a.start:a.end] == a.text` holds for every answer.

    Attributes:
        answers: Every gold span. Training uses the first.
        accepted: The strings that scoring accepts, where they are not the spans' own text (MRQA,
            TriviaQA). An example may have these and no span.
        labelled: False where nobody said what the answer is; that is not "no answer".
        passage_id: Shared by all questions on a passage and by their adversarial variants.
            Defaults to a digest of the context; with several passages, of the one that holds the
            first answer, or of all in any order.
        parent_id: The clean question that this one was made from.
        inserted: Text that an adversary added. A prediction there is never right.
        changed: Text that an adversary reworded.
        passages: The bounds of each passage in a context that joins several by a blank line. No
            answer crosses one. Empty for an ordinary context.
        origin: The runs of text that edits left alone, in order; None where none was recorded.
            It is no part of equality or of any digest.
        model_labelled: A model, not a person, gave the answer. It is no part of any digest.
    """

    id: str
    question: str
    context: str
    answers: tuple[Answer, ...] = ()
    accepted: tuple[str, ...] = ()
    labelled: bool = True
    title: str = ""
    domain: str = ""
    language: str = ""
    passage_id: str = ""
    parent_id: str | None = None
    adversary: str | None = None
    inserted: tuple[Span, ...] = ()
    changed: tuple[Span, ...] = ()
    passages: tuple[Span, ...] = ()
    origin: tuple[Run, ...] | None = field(default=None, compare=False, repr=False)
    model_labelled: bool = False

    def __post_init__(self) -> None:
        for name in ("answers", "accepted", "inserted", "changed", "passages"):
            object.__setattr__(self, name, tuple(getattr(self, name)))
        self._check_text("context", self.context, MAX_CONTEXT_CHARS)
        self._check_text("question", self.question, MAX_QUESTION_CHARS)
        for answer in self.answers:
            found = self.context[answer.start : answer.end]
            if not answer.text or answer.start < 0 or found != answer.text:
                raise self._error(
                    f"the context has {found!r} at {answer.start}, not the answer {answer.text!r}"
                )
        for span in self.inserted + self.changed:
            if not 0 <= span.start <= span.end <= len(self.context):
                raise self._error(f"the edit {span.start}:{span.end} lies outside the context")
        if not self.labelled and self.gold_texts:
            raise self._error("it is marked unlabelled and has answers")
        if self.passages:
            self._check_passages()
        if not self.passage_id:
            texts = self.passage_texts
            own = [texts[self.passage_at(self.answers[0].start)]] if self.answers else sorted(texts)
            object.__setattr__(self, "passage_id", digest(*own))

    @classmethod
    def from_passages(
        cls,
        id: str,
        question: str,
        passages: Sequence[str],
        answers: Sequence[str] | None = None,
        **metadata: Any,
    ) -> "Example":
        """A question on several passages: unlabelled without `answers`, unanswerable with none.

        The answers are what scoring accepts, whether or not a passage holds one. Their whole-word
        occurrences are the spans, first those of the passage that has most words of the question.
        """
        for name, texts in (("passages", passages), ("answers", answers or ())):
            listed = not isinstance(texts, str) and all(isinstance(text, str) for text in texts)
            require(listed, f"question {id!r}: its {name} must be a list of strings")
        require(len(passages), f"question {id!r}: its list of passages is empty")
        context, bounds = join_passages(passages)
        accepted = tuple(dict.fromkeys(answer for answer in answers or () if answer.strip()))
        spans = find_answers(question, context, bounds, accepted)
        labelled = answers is not None
        return cls(id, question, context, spans, accepted, labelled, passages=bounds, **metadata)

    @property
    def passage_texts(self) -> tuple[str, ...]:
        """Each passage. An ordinary context is the only one."""
        return tuple(self.context[p.start : p.end] for p in self.passages) or (self.context,)

    def passage_at(self, position: int) -> int:
        """The index of the passage in which, or after which, a place of the context lies."""
        return max(0, bisect_right(self.passages, position, key=lambda p: p.start) - 1)

    def context_span(self, passage: int | None, start: int, end: int) -> Span:
        """Where offsets within a passage lie in the context. With None they count there already."""
        if passage is None:
            return Span(start, end)
        bounds = self.passages or (Span(0, len(self.context)),)
        if not 0 <= passage < len(bounds):
            raise self._error(f"it has no passage {passage}; they count 0 to {len(bounds) - 1}")
        return Span(bounds[passage].start + start, bounds[passage].start + end)

    @property
    def gold_texts(self) -> tuple[str, ...]:
        """The strings that a prediction is scored against."""
        return self.accepted or tuple(answer.text for answer in self.answers)

    @property
    def label(self) -> Label:
        if not self.labelled:
            return "unlabelled"
        return "answerable" if self.answers or self.accepted else "unanswerable"

    @property
    def content_digest(self) -> str:
        """Identifies the question, context and label; not the id or other metadata."""
        spans = [astuple(answer) for answer in self.answers]
        bounds = [(passage.start, passage.end) for passage in self.passages]
        return digest(self.question, self.context, spans, self.accepted, self.labelled, *bounds)

    def _check_passages(self) -> None:
        if (count := len(self.passages)) > MAX_PASSAGES:
            raise self._error(f"it has {count:,} passages; the limit is {MAX_PASSAGES:,}")
        if join_passages(self.passage_texts) != (self.context, self.passages):
            raise self._error("its context is not its passages joined by a blank line")
        for answer in self.answers:
            if not self.passages[self.passage_at(answer.start)].contains(answer.span):
                raise self._error(f"the answer {answer.text!r} does not lie within one passage")

    def _check_text(self, name: str, text: str, limit: int) -> None:
        if len(text) > limit:
            raise self._error(f"its {name} has {len(text):,} characters; the limit is {limit:,}")
        try:
            text.encode()
        except UnicodeEncodeError as error:
            fault = f"half of a surrogate pair at character {error.start}"
            raise self._error(f"its {name} has {fault}: remove or complete it") from None

    def _error(self, problem: str) -> InputError:
        return InputError(f"question {self.id!r}: {problem}")


def join_passages(passages: Sequence[str]) -> tuple[str, tuple[Span, ...]]:
    """The context that holds these passages, and their bounds in it."""
    bounds, start = [], 0
    for passage in passages:
        bounds.append(Span(start, start + len(passage)))
        start += len(passage) + len(SEPARATOR)
    return SEPARATOR.join(passages), tuple(bounds)


def heading_end(passage: str) -> int:
    """The length of a first line such as `# Refunds > Timing`, which is no place for an answer."""
    heading = re.match(r"# .*\n\n(?=\S)", passage)
    return heading.end() if heading else 0


def find_answers(
    question: str, context: str, passages: Sequence[Span], texts: Sequence[str]
) -> tuple[Answer, ...]:
    """The occurrences of `texts`, the likeliest first, whatever the order of the passages."""
    asked, ranked = set(re.findall(r"\w+", question.lower())), []
    for bound in passages:
        passage = context[bound.start : bound.end]
        spans = whole_words(texts, passage)
        if found := [Answer(passage[start:end], bound.start + start) for start, end in spans]:
            found.sort(key=lambda answer: answer.text not in texts)
            shared = asked.intersection(re.findall(r"\w+", passage.lower()))
            ranked.append((-len(shared), passage, found))
    ranked.sort(key=lambda entry: entry[:2])
    return tuple(answer for *_, found in ranked for answer in found)


def data_digest(examples: Iterable[Example]) -> str:
    """Identifies a set of examples by ids and content, whatever their order or file format."""
    return digest(sorted((example.id, example.content_digest) for example in examples))
