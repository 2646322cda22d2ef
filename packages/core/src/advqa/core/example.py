"""A question on a passage, with its gold answers."""

from collections.abc import Iterable
from dataclasses import astuple, dataclass
from typing import Literal

from advqa.core.errors import InputError
from advqa.core.limits import MAX_CONTEXT_CHARS, MAX_QUESTION_CHARS
from advqa.core.seeding import digest

Label = Literal["answerable", "unanswerable", "unlabelled"]


@dataclass(frozen=True, slots=True, order=True)
class Span:
    """The code points `start` to `end` of a context, the end excluded."""

    start: int
    end: int

    def overlaps(self, other: "Span") -> bool:
        return self.start < other.end and other.start < self.end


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
            Defaults to a digest of the context.
        parent_id: The clean question that this one was made from.
        inserted: Text that an adversary added. A prediction there is never right.
        changed: Text that an adversary reworded.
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

    def __post_init__(self) -> None:
        for name in ("answers", "accepted", "inserted", "changed"):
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
        if not self.passage_id:
            object.__setattr__(self, "passage_id", digest(self.context))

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
        return digest(self.question, self.context, spans, self.accepted, self.labelled)

    def _check_text(self, name: str, text: str, limit: int) -> None:
        if len(text) > limit:
            raise self._error(f"its {name} has {len(text):,} characters; the limit is {limit:,}")
        try:
            text.encode()
        except UnicodeEncodeError as error:
            raise self._error(
                f"its {name} has half of a surrogate pair at character {error.start}: "
                "remove or complete it"
            ) from None

    def _error(self, problem: str) -> InputError:
        return InputError(f"question {self.id!r}: {problem}")


def data_digest(examples: Iterable[Example]) -> str:
    """Identifies a set of examples by ids and content, whatever their order or file format."""
    return digest(sorted((example.id, example.content_digest) for example in examples))
