"""The same question in other constructions."""

import random
from collections.abc import Iterator, Mapping

from advqa.adversaries.language.grammar import (
    AUXILIARIES,
    BE,
    FINITE,
    NOMINAL,
    NOUNS,
    PREPOSITIONS,
    SUBORDINATORS,
    WH,
    form_of_be,
    inflect,
    verb_lemma,
    words,
)
from advqa.adversaries.language.tables import stock, word_class
from advqa.adversaries.questions.frame import Frame, Piece, write

_ADMITTING = (
    ("I do not know", ". Can you tell me?"),
    ("I never found out", ", so could you tell me?"),
    ("I am not sure", ". Could you say?"),
    ("I have no idea", ", so can you tell me?"),
)
_MOVABLE = words("in during after before according since at")
_STRANDABLE = words("in to with from on for at")
_PASSIVE = word_class("verb with a passive")


def constructions(frame: Frame, changes: Mapping[int, str], rng: random.Random) -> Iterator[str]:
    """Each only moves the question's own words, as `changes` has them, and adds function words."""
    doc = frame.doc
    if doc[frame.wh].lower_ not in WH:
        yield frame.write(["can you", *range(frame.end)], changes, "?")
        return
    for pieces in (*_in_place(frame), *_clefts(frame), *_embedded(frame, rng), *_voice(frame)):
        yield frame.write(pieces, changes, "?")
    for pieces in (*_moved_phrase(frame), *_moved_preposition(frame), *_fronted(frame)):
        yield write(doc, pieces, changes, "?")


def admissions(frame: Frame) -> list[str]:
    """ "I do not know which city Ann moved to. Can you tell me?".

    The negation is the asker's and not the question's, which a reader that abstains may overlook.
    """
    doc, clause = frame.doc, _clause(frame)
    if doc[frame.wh].lower_ not in WH or frame.role == "in place":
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
    elif frame.role == "adjunct" and frame.kind == "reason" and not frame.preposition:
        yield [*frame.lead, *frame.before, "for what reason", *frame.after]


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
    if frame.role == "in place":
        return
    clause = _clause(frame)
    if frame.role == "complement" and len(clause) > 9:
        if len(frame.phrase) == 1 and frame.doc[frame.before[0]].lower_ in ("the", "a", "an"):
            request = "can you give" if "name" in frame.doc.text else "can you name"
            yield [*frame.lead, request, *frame.before]
        return
    if frame.lead and frame.doc[frame.lead[-1]].text != ",":
        return
    yield [*frame.lead, rng.choice(stock("embedding")), *frame.preposition, *frame.phrase, *clause]


def _voice(frame: Frame) -> Iterator[list[Piece]]:
    """ "Who built the mill?" becomes "The mill was built by whom?"."""
    doc = frame.doc
    if frame.role != "subject" or frame.finite is None or frame.after[0] != frame.finite:
        return
    verb, rest = doc[frame.finite], [doc[i] for i in frame.after[1:]]
    lemma = verb_lemma(verb.lower_)
    ends = (n for n, t in enumerate(rest) if t.tag_ not in NOMINAL and t.text != "of")
    length = next(ends, len(rest))
    thing, tail = rest[:length], rest[length:]
    if lemma not in _PASSIVE or not thing or thing[-1].tag_ not in NOUNS | {"CD"}:
        return
    if any(t.tag_ in ("PRP", "PRP$") for t in thing) or (tail and tail[0].text not in _MOVABLE):
        return
    if tail and not tail[-1].ent_type_:
        return
    noun = next((t.nbor(-1) for t in thing if t.text == "of"), thing[-1])
    be = form_of_be(frame.past, noun.tag_ in ("NNS", "NNPS"))
    agent: list[Piece] = ["whom"] if doc[frame.wh].lower_ == "who" else [*frame.phrase]
    subject, after = [t.i for t in thing], [t.i for t in tail]
    participle = inflect(lemma, "VBN") or verb.text
    yield [*frame.lead, *subject, be, participle, *after, "by", *agent]
    yield [*frame.lead, "by", *agent, be, *subject, participle, *after]


def _moved_phrase(frame: Frame) -> Iterator[list[Piece]]:
    """A phrase that sets the time or the source goes from one end to the other."""
    doc, end = frame.doc, frame.end
    if frame.lead:
        simple = not any(doc[i].tag_ in FINITE for i in frame.lead)
        if doc[0].lower_ in _MOVABLE and simple:
            yield [*range(len(frame.lead), end), ",", *frame.lead]
        return
    for token in doc[max(frame.phrase.stop, (frame.verb or frame.finite or 0) + 1) : end - 1]:
        rest = doc[token.i + 1 : end]
        dated = all(t.ent_type_ == "DATE" or t.tag_ == "DT" for t in rest)
        if token.text in _MOVABLE and (dated or token.text in ("according", "during")):
            verbs = sum(t.pos_ == "VERB" for t in doc[:end] if t != token)
            if verbs <= 1 and rest[-1].lower_ not in PREPOSITIONS and frame.role != "complement":
                yield [*range(token.i, end), ",", *range(token.i)]
            return


def _moved_preposition(frame: Frame) -> Iterator[list[Piece]]:
    """ "Which city did Ann move to?" and "To which city did Ann move?"."""
    doc, end = frame.doc, frame.end
    if frame.role == "object" and frame.stranded and frame.kind != "action":
        last = doc[frame.before[-1]]
        if last.text in ("in", "to", "with", "from", "on", "by", "at") and last.dep_ != "prt":
            wh: Piece = "whom" if doc[frame.wh].lower_ == "who" else frame.wh
            rest = [i for i in range(frame.wh + 1, end) if i != last.i]
            yield [*frame.lead, last.i, wh, *rest]
    elif (
        frame.verb == end - 1 and " ".join(doc[i].lower_ for i in frame.preposition) in _STRANDABLE
    ):
        yield [*frame.lead, *range(frame.wh, end), *frame.preposition]


def _fronted(frame: Frame) -> Iterator[list[Piece]]:
    """ "The town lies on which river?" becomes "Which river does the town lie on?"."""
    doc = frame.doc
    if frame.role != "in place" or any(doc[i].text in (",", "and") for i in frame.before):
        return
    verbs = [doc[i] for i in frame.before if doc[i].tag_ in FINITE]
    if len(verbs) != 1 or verbs[0].i == 0 or doc[0].lower_ in PREPOSITIONS | WH:
        return
    verb, last = verbs[0], doc[frame.before[-1]]
    if not (frame.stranded or last.pos_ in ("VERB", "AUX")):
        return
    if frame.after and doc[frame.after[0]].text not in _MOVABLE:
        return
    subject, rest = frame.before[: verb.i], [*frame.before[verb.i + 1 :], *frame.after]
    if verb.lower_ in BE or (verb.lower_ in AUXILIARIES and verb.dep_.startswith("aux")):
        yield [*frame.phrase, verb.i, *subject, *rest]
    else:
        do = {"VBD": "did", "VBZ": "does"}.get(verb.tag_, "do")
        yield [*frame.phrase, do, *subject, verb.lemma_, *rest]
