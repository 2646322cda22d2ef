"""Whether a system's answers come from the passage that it is given."""

import re
from collections.abc import Iterable, Sequence
from itertools import chain

from advqa.core import Example
from advqa.core.predictions import Answerer, Prediction
from advqa.core.seeding import digest
from advqa.core.words import whole_words
from advqa.evaluation.rightness import is_abstention, is_right
from advqa.evaluation.systems.calls import Failed

MAX_CALLS = 24
MIN_TELLING = 5


def reads_context(
    predict: Answerer, questions: Sequence[Example], predictions: Iterable[Prediction]
) -> bool | None:
    """Change the fact behind some right answers, and say whether most answers then follow.

    An answer follows if it gives the new fact or abstains, and does not if it keeps the old fact.
    None means that too few did either. `predictions` are the answers to the unchanged questions.
    """
    said = {prediction.id: prediction.text for prediction in predictions}
    answerable = sorted((e for e in questions if e.answers), key=lambda e: digest(e.id))
    right = [e for e in answerable if is_right(said.get(e.id, ""), e.gold_texts)]
    probes = [(e, new) for e in right[:MAX_CALLS] if (new := _other_fact(e, answerable))]
    replies = predict([_with_fact(example, new) for example, new in probes])
    following = keeping = 0
    for (example, new), reply in zip(probes, replies, strict=True):
        kept = is_right(reply.text, example.gold_texts) and not is_right(reply.text, [new])
        keeping += kept
        if not isinstance(reply, Failed):
            following += is_abstention(reply.text) or is_right(reply.text, [new])
    return following > keeping if following + keeping >= MIN_TELLING else None


def _other_fact(example: Example, others: Sequence[Example]) -> str | None:
    """The answer with other digits, or else that of a question which begins alike."""
    old, asks = example.answers[0].text, example.question.casefold().split()[:1]
    shifted = re.sub(r"\d(?![\d.,]*\d)", lambda last: str((int(last[0]) + 3) % 9 + 1), old)
    alike = sorted(others, key=lambda other: other.question.casefold().split()[:1] != asks)
    facts = (shifted, *(other.answers[0].text for other in alike))
    fresh = (fact for fact in facts if fact not in example.context)
    return next((fact for fact in fresh if not is_right(fact, example.gold_texts)), None)


def _with_fact(example: Example, new: str) -> Example:
    passages = []
    for text in example.passage_texts:
        edges = [0, *chain(*whole_words({a.text for a in example.answers}, text)), len(text)]
        passages.append(new.join(text[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True)))
    if example.passages:
        return Example.from_passages(example.id, example.question, passages)
    return Example(example.id, example.question, passages[0], labelled=False)
