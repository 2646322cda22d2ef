"""The sentences of an example that adversaries parse and edit."""

import re
from collections.abc import Iterable

from advqa.adversaries.language.markup import MASK, layout, without_signs
from advqa.core import Example, Span
from advqa.core.edits import cut
from advqa.core.seeding import generator
from advqa.core.sentences import sentence_starts

MAX_PARSED_CHARS = 600
MAX_QUESTION_CHARS = 500
NEAR_CHARS = 1500

_WORD = re.compile(rf"[^\W_{MASK}]")


def sentences(context: str, whole: Iterable[Span] = ()) -> list[Span]:
    """The sentences without the blanks after them, joined where a span of `whole` crosses."""
    spans = list(whole)
    starts = [s for s in sentence_starts(context) if not any(w.start < s < w.end for w in spans)]
    starts = starts or [0]
    ends = [*starts[1:], len(context)]
    return [Span(s, s + len(context[s:e].rstrip())) for s, e in zip(starts, ends, strict=True)]


def running_text(example: Example, whole: Iterable[Span] = ()) -> dict[Span, list[Span]]:
    """The sentences that an adversary may edit, by block. None crosses markup or a passage's end.

    A link or a picture that stands alone is no sentence, and neither is a blank passage among
    several.
    """
    page, spans = layout(example.context, example.passages), list(whole)
    if not page.marked and len(page.blocks) == 1:
        return {page.blocks[0]: sentences(example.context, spans)}
    found = {}
    for block in page.blocks:
        at, text = block.start, page.masked[block.start : block.end]
        own = sentences(text, (Span(span.start - at, span.end - at) for span in spans))
        if worded := [
            Span(at + s.start, at + s.end) for s in own if _WORD.search(text, s.start, s.end)
        ]:
            found[block] = worded
    return found


def question_text(example: Example) -> str:
    """The question as it is parsed; one that is cut here is refused as too long."""
    return " ".join(example.question.split())[:MAX_QUESTION_CHARS]


def near_answer(example: Example) -> str:
    """Whole words of the passage, around the first gold span or else from its start."""
    centre = example.answers[0].start if example.answers else 0
    start, end = max(0, centre - NEAR_CHARS), centre + NEAR_CHARS
    text = example.context[start:end]
    text = text.partition(" ")[2] if start else text
    return text.rpartition(" ")[0] if end < len(example.context) else text


def answer_text(example: Example) -> tuple[int, str]:
    """Where the first gold span's sentence starts, and its text as it is parsed."""
    span = _answer_sentence(example)
    text = example.context[span.start : span.end]
    marked = layout(example.context, example.passages).marked
    return span.start, without_signs(text) if marked else text


def _answer_sentence(example: Example) -> Span:
    """Outside running text it is the answer's line; of an endless one, the part around it."""
    answer, context = example.answers[0].span, example.context
    found = (s for own in running_text(example, [answer]).values() for s in own)
    line = answer
    if layout(context, example.passages).marked:
        rest = context[answer.end : answer.end + MAX_PARSED_CHARS].partition("\n")[0]
        line = Span(context.rfind("\n", 0, answer.start) + 1, answer.end + len(rest))
    sentence = next(filter(answer.overlaps, found), line)
    if sentence.end - sentence.start <= MAX_PARSED_CHARS:
        return sentence
    start = max(sentence.start, context.rfind(" ", 0, max(0, answer.start - 200)) + 1)
    start = max(start, answer.start - 300)
    limit = min(sentence.end, start + MAX_PARSED_CHARS)
    end = limit if limit == sentence.end else context.rfind(" ", answer.start + 1, limit)
    return Span(start, end if end > start else limit)


def excerpt(example: Example, count: int, seed: int) -> Example:
    """The example on `count` sentences in a row, with its first answer in any one of them.

    Other gold spans stay if they lie inside. An example without a span, or with edits, stays whole.
    """
    if not example.answers or example.inserted or example.changed:
        return example
    answer = example.answers[0]
    spans = sentences(example.context, [answer.span])
    if len(spans) <= count:
        return example
    at = sum(span.start <= answer.start for span in spans[1:])
    rng = generator(seed, example.content_digest, "excerpt")
    first = rng.randint(max(0, at - count + 1), min(at, len(spans) - count))
    end = max(spans[first + count - 1].end, answer.end)
    return cut(example, min(spans[first].start, answer.start), end)
