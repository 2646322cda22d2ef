"""Edits that put distractors into a passage's running text."""

import random
import re
from collections.abc import Sequence
from dataclasses import replace

from advqa.adversaries.language import lexicon
from advqa.adversaries.language.markup import is_inert, layout
from advqa.adversaries.language.numbers import respelled
from advqa.adversaries.language.passages import answer_text, running_text
from advqa.adversaries.settings import Position
from advqa.adversaries.skip import IN_MARKUP, NO_SPAN, Skip
from advqa.core import Edit, Example, Span, apply_edits

MOST = 0.75
_STILL_THERE = "the answer occurs elsewhere in the passage"
_FINISHED = re.compile(r"[.!?][\"'”’)\]]*\Z")


def insert(
    example: Example, texts: Sequence[str], position: Position, rng: random.Random
) -> list[Edit]:
    """Insertions at sentence boundaries, each at a place of its own while places last."""
    _require_inert(example, texts)
    starts, ends = _boundaries(example)
    if not starts:
        return [_own_paragraph(example, " ".join(texts))]
    # After an unfinished sentence, a distractor would run on from it.
    finished = [end for end in ends if _FINISHED.search(example.context[max(0, end - 5) : end])]
    places = sorted(starts + finished)
    if position == "start":
        places = starts[:1]
    elif position == "end":
        places = [max(starts + ends)]
    elif position == "before-answer" and example.answers:
        first = starts[0] if layout(example.context, example.passages).marked else 0
        places = [max((p for p in starts if p <= example.answers[0].start), default=first)]
    chosen = rng.sample(places, min(len(places), len(texts)))
    edits = []
    for number, text in enumerate(texts):
        at = chosen[number % len(chosen)]
        edits.append(Edit(at, at, f" {text}" if at in ends and at else f"{text} "))
    return edits


def _boundaries(example: Example) -> tuple[list[int], list[int]]:
    """Where sentences start, and where blocks end. None is inside a gold span."""
    golds = [answer.span for answer in example.answers]
    starts, ends = [], []
    for block, spans in running_text(example, [*golds, *example.inserted]).items():
        starts += [span.start for span in spans]
        ends.append(max([spans[-1].end, *(gold.end for gold in golds if block.contains(gold))]))

    def free(places: list[int]) -> list[int]:
        return [at for at in places if not any(gold.start < at < gold.end for gold in golds)]

    return free(starts), free(ends)


def _own_paragraph(example: Example, text: str) -> Edit:
    """After a passage that is all table, heading or code, unless it leaves a block open."""
    end = len(example.context)
    edit = Edit(end, end, f"\n\n{text}")
    if not any(block.end > end + 2 for block in running_text(apply_edits(example, [edit]))):
        raise Skip("the passage has no running text")
    return edit


def remove_answer(example: Example, text: str) -> Example:
    """Unanswerable: `text` replaces the first of the answer's sentences, and the others go."""
    _require_inert(example, [text])
    page, golds = layout(example.context, example.passages), [a.span for a in example.answers]
    edits: list[Edit] = []
    for block, spans in running_text(example, golds).items():
        for span in (s for s in spans if any(map(s.overlaps, golds))):
            rest = example.context[span.end : block.end].lstrip(" " if page.marked else None)
            end = block.end - len(rest) if edits else span.end
            edits.append(Edit(span.start, end, "" if edits else text))
    doomed = [Span(edit.start, edit.end) for edit in edits]
    if page.marked and not all(any(map(gold.overlaps, doomed)) for gold in golds):
        raise Skip(IN_MARKUP)
    if any(span.overlaps(tag) for span in doomed for tag in page.lone):
        raise Skip("the answer's sentence holds markup")
    if not edits:
        raise Skip(NO_SPAN)
    attacked = apply_edits(replace(example, answers=(), accepted=()), edits)
    _require_answer_gone(example, attacked.context, text)
    return attacked


def _require_inert(example: Example, texts: Sequence[str]) -> None:
    if layout(example.context, example.passages).marked and not all(map(is_inert, texts)):
        raise Skip("the distractor would add markup")


def _other_forms(answer: str) -> set[str]:
    """An alias, the initials, or a number written the other way."""
    initials = "".join(word[0] for word in answer.split() if word.istitle())
    forms = {*lexicon.aliases(answer), *re.findall(r"\d[\d,.]+\d", answer)}
    forms |= {respelled(answer.lower()) or "", initials if len(initials) > 1 else ""}
    return forms - {""}


def require_unasked(example: Example, rest: Example, asked: Sequence[str]) -> None:
    """Refuse where a sentence that stays holds most of the `asked` words: it may answer too."""
    stems = {word.casefold()[:5] for word in asked}
    gone = set(re.findall(r"\b\w{1,5}", answer_text(example)[1].casefold()))
    for spans in running_text(rest).values():
        for span in spans:
            own = set(re.findall(r"\b\w{1,5}", rest.context[span.start : span.end].casefold()))
            shared = len(stems & own)
            rivals = shared > len(stems) / 2 and shared >= len(stems & gone)
            if shared >= MOST * len(stems) or rivals:
                raise Skip("another sentence may answer the question")


def _require_answer_gone(example: Example, context: str, distractor: str) -> None:
    """Refuse a passage that holds a gold string, or has kept a telling part of one."""
    folded, asked = context.casefold(), example.question.casefold()
    kept = folded.replace(distractor.casefold(), "", 1)  # That may repeat the answer's unit.
    for gold in {*example.gold_texts, *(answer.text for answer in example.answers)}:
        core = re.sub(r"(?i)^(the|an?) ", "", gold.strip(" .,\"'"))
        forms = map(re.escape, _other_forms(core))
        if core.casefold() in folded or any(
            re.search(rf"(?<!\w){form}(?!\w)", context) for form in forms
        ):
            raise Skip(_STILL_THERE)
        telling = [w for w in re.findall(r"\w{4,}", core) if w.casefold() not in asked]
        left = [w for w in telling if re.search(rf"\b{re.escape(w.casefold()[:6])}", kept)]
        if left and (len(left) == len(telling) or any(not w.islower() for w in left)):
            raise Skip(_STILL_THERE)
