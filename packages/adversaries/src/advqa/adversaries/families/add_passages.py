"""`add-passages`: what a retriever finds beside the right passage, or in its place."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING

from advqa.adversaries.adversary import Adversary, Draft, Traits
from advqa.adversaries.kit import Kit, Tool
from advqa.adversaries.skip import Skip
from advqa.core import Edit, Example, apply_edits
from advqa.core.example import SEPARATOR, join_passages
from advqa.core.limits import MAX_CONTEXT_CHARS, MAX_PASSAGES
from advqa.core.seeding import digest

if TYPE_CHECKING:
    from advqa.core.retrieval import Retriever

ADDED = 4
LEFT_OUT = 0.2  # Of answerable questions, where the data has unanswerable ones too.
MAX_COVERAGE = 0.6  # A passage with more of an unanswerable question might answer it.
SEARCHED = 200


def write(draft: Draft) -> None:
    example, rng = draft.example, draft.rng
    left_out = bool(draft.kit[ABSTAINS] and example.gold_texts) and rng.random() < LEFT_OUT
    wrong = _wrong_passages(example, draft.kit[RETRIEVER], left_out or not example.gold_texts)
    # Later variants draw from further down the ranking.
    best = list(islice(wrong, ADDED + left_out + draft.number))
    if not best:
        raise Skip("the data has no other passage without the answer")
    added = rng.sample(best, min(len(best), ADDED + left_out))
    own = () if left_out else example.passage_texts
    at = rng.randint(0, len(added)) if own else len(added)
    context, bounds = join_passages([*added[:at], *own, *added[at:]])
    if len(context) > MAX_CONTEXT_CHARS or len(bounds) > MAX_PASSAGES:
        raise Skip("the passages would be too long")
    end, joined = len(example.context), replace(example, passages=())
    if left_out:
        joined, edits = replace(joined, answers=(), accepted=()), [Edit(0, end, context)]
    else:
        edits = [Edit(0, 0, text + SEPARATOR) for text in added[:at]]
        edits += [Edit(end, end, SEPARATOR + text) for text in added[at:]]
    draft.example = replace(apply_edits(joined, edits), passages=bounds)


def _wrong_passages(example: Example, retriever: "Retriever", unanswerable: bool) -> Iterator[str]:
    """None holds a gold string, even inside a word, nor repeats the example's own text."""
    golds = {*example.gold_texts, *(answer.text for answer in example.answers)}
    cores = {re.sub("^(the|an?) ", "", _folded(gold).strip(" .,\"'")) for gold in golds}
    own = [text for text in map(_folded, example.passage_texts) if text]
    for passage in islice(retriever.search(example.question), SEARCHED):
        text = _folded(passage)
        if any(core in text for core in cores) or any(o in text or text in o for o in own):
            continue
        if not unanswerable or retriever.coverage(example.question, passage) <= MAX_COVERAGE:
            yield passage


def _folded(text: str) -> str:
    return " ".join(text.casefold().split())


def _passages(kit: Kit) -> list[str]:
    """Those of variants are near copies, and are left out."""
    found = {text for e in kit.pool if e.parent_id is None for text in e.passage_texts}
    return sorted(text for text in found if text.strip())


def _retriever(kit: Kit) -> "Retriever":
    from advqa.core.retrieval import Retriever  # Imports numpy.

    return Retriever(_passages(kit))


RETRIEVER = Tool(_retriever)
ABSTAINS = Tool(lambda kit: any(example.label == "unanswerable" for example in kit.pool))
POOL = Tool(lambda kit: digest(_passages(kit), kit[ABSTAINS]))
TRAITS = Traits("retrieval", ("passage",), needs=("label",))
ADVERSARY = Adversary("add-passages", "1", TRAITS, write, local=True, pooled=(POOL,))
