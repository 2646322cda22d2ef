"""`mirror-sent`: the answer's own sentence again, about another product, year or plan."""

import re

from advqa.adversaries.adversary import Adversary, Draft, Traits
from advqa.adversaries.distractors.insertion import insert
from advqa.adversaries.language import passages
from advqa.adversaries.language.markup import layout
from advqa.adversaries.skip import IN_MARKUP, NO_SPAN, Skip
from advqa.adversaries.tools import LANGUAGE_MODEL, PARSER, VECTORS
from advqa.core import Edit, Example

TRIES = 6
_UNSPACED_STOP = re.compile(r"(?<!\S)[a-z'\d]+\)?[.!?]+(?=[A-Z](?:[a-z' ]|[A-Z]{2}\w*[!:,]))")
_BULLET = re.compile(r"[ \t]*[-*+•][ \t]+")
_REFERS_BACK = re.compile(r"\s*(?:He|She|It|They|His|Her|Its|Their|This|These|That|Those|Then)\b")


def write(draft: Draft) -> None:
    from advqa.adversaries.distractors.mirror import Mirror  # These import spaCy.
    from advqa.adversaries.distractors.substitutes import Substitutes
    from advqa.adversaries.distractors.surroundings import Surroundings
    from advqa.adversaries.language.tokens import answer_tokens

    example, kit, (offset, text) = draft.example, draft.kit, _sentence(draft.example)
    if len(text) > passages.MAX_PARSED_CHARS - 50:
        raise Skip("the answer's sentence is too long")
    answer = example.answers[0].span
    running = any(block.overlaps(answer) for block in passages.running_text(example))
    lead = _line_lead(example, offset, offset + len(text))
    if lead is None and not running:
        raise Skip(IN_MARKUP)
    parse, vectors, scores = kit[PARSER], kit[VECTORS], kit[LANGUAGE_MODEL].scores
    if not (gold := answer_tokens(parse(text), offset, example.answers[0])):
        raise Skip(NO_SPAN)
    new = Substitutes(Surroundings(example, parse), draft.rng)
    mirror = Mirror(gold, parse(passages.question_text(example)), new, vectors, scores)
    copy = mirror.copy(example.context[offset : offset + len(text)])
    if lead is not None:
        at = offset - len(lead)
        newline = "\r\n" if "\r\n" in example.context else "\n"
        after = offset + len(example.context[offset : offset + len(text)].rstrip())
        edits = [Edit(at, at, lead + copy + newline), Edit(after, after, newline + lead + copy)]
        draft.edits.append(draft.rng.choice(edits))
        return
    copy = " ".join(copy.split()).rstrip(":;,")
    copy += "" if re.search(r"[.!?][\"'”’)]*(?:\[[^\]]*\])*$", copy) else "."
    # A "he" or an "it" just after the copy would seem to mean the copy's subject.
    for _ in range(TRIES):
        edits = insert(example, [copy], kit.settings.position, draft.rng)
        if not _REFERS_BACK.match(example.context, edits[0].start):
            break
    else:
        edits = insert(example, [copy], "end", draft.rng)
    draft.edits += edits


def _sentence(example: Example) -> tuple[int, str]:
    """The answer's, and where it starts. In hasty text the next one may follow without a blank."""
    (offset, text), answer = passages.answer_text(example), example.answers[0]
    cuts = [offset + match.end() for match in _UNSPACED_STOP.finditer(text)]
    start = max((cut for cut in cuts if cut <= answer.start), default=offset)
    end = min((cut for cut in cuts if cut >= answer.end), default=offset + len(text))
    return start, text[start - offset : end - offset]


def _line_lead(example: Example, start: int, end: int) -> str | None:
    """Where the sentence is a whole bullet or a row of a table's body, what stands before it."""
    context = example.context
    if not layout(context, example.passages).marked or "\n" in context[start:end]:
        return None
    own = example.passage_at(start)
    first = example.passages[own].start if example.passages else 0
    last = example.passages[own].end if example.passages else len(context)
    above, _, lead = context[first:start].rpartition("\n")
    rest, _, below = context[end:last].partition("\n")
    if rest.strip():
        return None
    if _BULLET.fullmatch(lead):
        return lead if re.match(r"\s*\n|\s*\Z|[ \t]*[-*+•] ", below) else None
    in_body = re.search(r"(?m)^[ |:]*-[- |:]*\|[- |:]*\r?(?:\n.*\|.*)*\Z", above[-20_000:])
    return lead if not lead and context[start] == "|" and in_body else None


TRAITS = Traits("mirror-sent", ("passage",), needs=("english", "label", "span"))
TOOLS = (PARSER, VECTORS, LANGUAGE_MODEL)
ADVERSARY = Adversary("mirror-sent", "5", TRAITS, write, TOOLS, ("position",))
