"""Carrying a teacher's answer distribution from a clean passage onto the student's windows."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from advqa.core import Example
from advqa.core.edits import original_places
from advqa.reader.windows import Window
from advqa.training.data.teacher import (
    Distribution,
    Floats,
    Places,
    Query,
    Teacher,
    same_edges,
    token_edges,
)

log = logging.getLogger(__name__)
LEAST_MASS = 0.5  # Where less than this survives the mapping, the gold label is used alone.


def soft_labels(
    used: Sequence[tuple[Example, Window]],
    examples: Sequence[Example],
    teacher: Teacher,
    tokenizer: Any,
) -> list[Floats | None]:
    """For each window, start and end distributions on its positions, (2, length), or None.

    Among several passages only the answer's window is taught: a reader that has never seen a
    wrong passage is sure of some span there too.
    """
    clean = {(e.domain, e.id): e for e in examples if e.parent_id is None}
    taught: dict[Example, list[int]] = defaultdict(list)
    for row, (example, window) in enumerate(used):
        if example.labelled and (window.answer or not example.passages):
            taught[example].append(row)

    queries: dict[int, Query] = {}
    alike = teacher.splits_like(tokenizer)
    for example, rows in taught.items():
        parent = clean.get((example.domain, example.parent_id)) if example.parent_id else example
        if parent is None or (places := _places(example, parent)) is None:
            continue
        for row in rows:
            window = used[row][1]
            queries[row] = Query(parent, places[token_edges(window)], bool(window.answer))

    labels: list[Floats | None] = [None] * len(used)
    rows = sorted(queries)
    for row, found in zip(rows, teacher([queries[row] for row in rows]), strict=True):
        if found:
            labels[row] = _carry(found, used[row][1], queries[row].characters, alike)
    if alone := sum(labels[row] is None for rows in taught.values() for row in rows):
        log.info(
            "%d of %d windows train on the gold label alone: their parent is absent, has "
            "another label or cannot be aligned",
            alone,
            len(used),
        )
    return labels


def _places(example: Example, parent: Example) -> Places | None:
    """Each character's place in the parent, then a -1 for index -1. None if the labels differ."""
    if example.label != parent.label or (places := original_places(example, parent)) is None:
        return None
    gold = [(answer.text, places[answer.start]) for answer in example.answers[:1]]
    same = gold == [(answer.text, answer.start) for answer in parent.answers[:1]]
    return np.array([*places, -1]) if same else None


def _carry(taught: Distribution, window: Window, edges: Places, alike: bool) -> Floats | None:
    """With one vocabulary, tokens pair off. With two, a token gets all that falls within it."""
    carried = np.zeros((2, len(window)), dtype=np.float32)
    context = carried[:, window.context]
    if alike:
        tokens = same_edges(edges, taught.characters)
        context[:] = np.take_along_axis(taught.probabilities, tokens, 1) * (tokens >= 0)
    else:
        spans = [(i, range(a, b + 1)) for i, (a, b) in enumerate(edges.T.tolist()) if a >= 0]
        for side, order in enumerate((spans[::-1], spans)):
            owners = {place: token for token, span in order for place in span}
            for column, place in enumerate(taught.characters[side].tolist()):
                if place in owners:
                    context[side, owners[place]] += taught.probabilities[side, column]
    carried[:, window.null_index] = taught.probabilities[:, -1]
    mass = carried.sum(1, keepdims=True)
    return carried / mass if mass.min() >= LEAST_MASS else None
