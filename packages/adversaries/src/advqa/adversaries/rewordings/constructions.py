"""The same question in other constructions."""

import random
from collections.abc import Iterator, Mapping

from advqa.adversaries.language.grammar import PREPOSITIONS, SUBORDINATORS
from advqa.adversaries.language.tables import stock
from advqa.adversaries.questions.frame import Frame, Piece

_ADMITTING = (
    ("I do not know", ". Can you tell me?"),
    ("I never found out", ", so could you tell me?"),
    ("I am not sure", ". Could you say?"),
    ("I have no idea", ", so can you tell me?"),
)


def constructions(frame: Frame, changes: Mapping[int, str], rng: random.Random) -> Iterator[str]:
    """Each only moves the question's own words, as `changes` has them, and adds function words."""
    for pieces in (*_in_place(frame), *_clefts(frame), *_embedded(frame, rng)):
        yield frame.write(pieces, changes, "?")


def admissions(frame: Frame) -> list[str]:
    """ "I do not know which city Ann moved to. Can you tell me?".

    The negation is the asker's and not the question's, which a reader that abstains may overlook.
    """
    doc, clause = frame.doc, _clause(frame)
    if frame.role == "in place":
        return []
    # In "Who was it hard to beat?", what follows the verb is not all subject.
    named = any(doc[i].tag_ in ("DT", "NNP") for i in frame.before[:1])
    if frame.role == "complement" and (len(clause) > 9 or not named):
        return []
    if frame.lead and doc[0].lower_ not in PREPOSITIONS | SUBORDINATORS:
        return []
    # Left in front, "In 1900," would say when the asker did not know.
    pieces: list[Piece] = [*frame.preposition, *frame.phrase, *clause, ",", *frame.lead]
    return [frame.write([opening, *pieces], mark=closing) for opening, closing in _ADMITTING]


def _clause(frame: Frame) -> list[Piece]:
    """The clause without its wh-phrase, in the order of a statement."""
    if frame.role == "complement" and frame.finite is not None:
        return [*frame.before, frame.finite]
    return [*frame.before, *frame.after]


def _in_place(frame: Frame) -> Iterator[list[Piece]]:
    """ "Ann moved to which city?"."""
    doc, phrase = frame.doc, list[Piece](frame.phrase)
    if frame.role == "complement":
        yield [*frame.lead, *_clause(frame), *phrase]
    elif frame.role in ("object", "adjunct") and frame.kind not in ("reason", "manner"):
        link: list[Piece] = [*frame.preposition]
        if frame.role == "adjunct" and frame.kind == "time" and frame.head is not None:
            by_noun = {"date": "on", "day": "on", "time": "at", "age": "at"}
            link = link or [by_noun.get(frame.head.lemma_, "in")]
        if doc[frame.wh].lower_ == "who" and frame.stranded:
            phrase = ["whom", *phrase[1:]]
        yield [*frame.lead, *frame.before, *link, *phrase, *frame.after]


def _clefts(frame: Frame) -> Iterator[list[Piece]]:
    """ "Which city was it that Ann moved to?", "What was the city that Ann moved to?"."""
    if frame.role not in ("subject", "object", "adjunct") or frame.kind in ("count", "degree"):
        return
    if frame.kind == "amount" or any(frame.doc[i].tag_ in ("NNS", "CC") for i in frame.phrase):
        return
    be = "was" if frame.past else "is"
    yield [*frame.lead, *frame.preposition, *frame.phrase, be, "it that", *_clause(frame)]
    head = frame.head
    if head is not None and frame.kind == "thing" and head.tag_ == "NN":
        relative: list[Piece] = [*frame.preposition, "which"] if frame.preposition else ["that"]
        yield [*frame.lead, frame.wh, be, "the", *frame.phrase[1:], *relative, *_clause(frame)]


def _embedded(frame: Frame, rng: random.Random) -> Iterator[list[Piece]]:
    """ "Do you know which city Ann moved to?"."""
    clause = _clause(frame)
    heavy = frame.role == "complement" and len(clause) > 9  # Its "is" would come too late.
    joined = frame.lead and frame.doc[frame.lead[-1]].text != ","
    if frame.role != "in place" and not heavy and not joined:
        request = rng.choice(stock("embedding"))
        yield [*frame.lead, request, *frame.preposition, *frame.phrase, *clause]
