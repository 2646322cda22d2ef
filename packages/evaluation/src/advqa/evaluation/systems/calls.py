"""One call to a system: what is sent, what counts as a reply, and how it can fail."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, replace

from advqa.core import Example
from advqa.core.predictions import Prediction
from advqa.evaluation.rightness import is_abstention

Context = str | list[str]


class CallFailed(Exception):
    """A call that gave no answer.

    Attributes:
        reason: It is counted and stored, so it quotes neither the data nor the system.
        detail: The system's own words, for the terminal alone.
        passing: Another try may succeed.
        wait: The seconds that the system asked to be left alone.
    """

    def __init__(
        self, reason: str, detail: str = "", passing: bool = True, wait: float = 0
    ) -> None:
        super().__init__(f"{reason} ({detail[:200]})" if detail else reason)
        self.reason, self.passing, self.wait = reason, passing, wait


@dataclass(frozen=True, slots=True)
class Failed(Prediction):
    """Stands where a call gave no answer. It is never scored, least of all as "no answer"."""

    reason: str = ""


@dataclass(frozen=True)
class Endpoint:
    """Something to call.

    Attributes:
        name: Safe to show and to store.
        identity: A resumed audit uses stored answers only where this is the same.
        call: Returns a reply that `read_reply` takes, or raises `CallFailed`.
        concurrency: The calls at a time that are safe to assume.
        pause: Seconds before the first retry; each later one waits twice as long.
    """

    name: str
    identity: str
    call: Callable[[str, Context], object]
    concurrency: int = 4
    pause: float = 0.5


def read_reply(reply: object, example: Example) -> Prediction:
    """Offsets count only where the answer's text is there."""
    if isinstance(reply, Prediction):
        reply = asdict(reply) | {"answer": reply.text}
    given = reply if isinstance(reply, Mapping) else {"answer": reply}
    text = given.get("answer")
    if not isinstance(text, str) or text.encode(errors="replace").decode() != text:
        found = type(text).__name__ if "answer" in given else 'an object without "answer"'
        raise CallFailed("the answer is not text", f'it is {found}; no answer is ""', passing=False)
    quoted = text.strip() and text in example.context
    answer = Prediction(example.id, "" if is_abstention(text) and not quoted else text)
    if isinstance(confidence := given.get("confidence"), int | float) and 0 <= confidence <= 1:
        answer = replace(answer, confidence=float(confidence))
    passage = given.get("passage") if example.passages else 0
    start, end, texts = given.get("start"), given.get("end"), example.passage_texts
    if answer.text and type(passage) is int and type(start) is int and type(end) is int:
        within = 0 <= passage < len(texts) and 0 <= start == end - len(text)
        if within and texts[passage][start:end] == text:
            index = passage if example.passages else None
            return replace(answer, start=start, end=end, passage=index)
    return answer
