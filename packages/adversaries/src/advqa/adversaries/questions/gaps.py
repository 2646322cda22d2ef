"""Where in the clause a fronted wh-phrase came from."""

from spacy.tokens import Doc, Token

from advqa.adversaries.language.grammar import (
    AUXILIARIES,
    FINITE,
    NOMINAL,
    NOUNS,
    PREPOSITIONS,
    RELATIVES,
    SUBORDINATORS,
    is_base_verb,
    verb_lemma,
    words,
)
from advqa.adversaries.language.tables import word_class
from advqa.adversaries.questions.frame import Frame
from advqa.adversaries.skip import Skip

NO_GAP = "no place for the answer"
_TWO_OBJECTS = word_class("verb with two objects")
_CONTROL = words("want try plan decide begin start hope attempt intend agree refuse tend seem like")
_PARTICLES = words("up out down off away back forth")
_PAIRS = word_class("double preposition")
_LATER_ADJUNCTS = words("in on during after before for until since")
_TIME_WORDS = words("last next every each today yesterday")


def place_gap(frame: Frame, opening: list[int], middle: int, adverbial: bool) -> None:
    """Split the clause at the gap. `opening` is the subject and auxiliary; the rest follows."""
    doc, end = frame.doc, frame.end
    gap = stranded(doc, middle, end)
    if frame.verb is None and any(t.tag_ in FINITE for t in doc[middle:gap]):
        gap = None  # The preposition belongs to a clause inside the subject.
    if gap is not None and frame.preposition:  # "To whom did she write to?"
        if doc[gap - 1].lower_ == doc[frame.preposition[-1]].lower_:
            frame.preposition = []
        else:
            gap = None
    if gap is not None and (frame.kind in ("reason", "manner") or _is_when(frame)):
        gap = None
    if gap is not None:
        frame.role, frame.stranded = "object", True
    elif adverbial or frame.kind == "time":
        frame.role, gap = "adjunct", _adjunct_gap(frame, middle)
    else:
        frame.role = "object"
        gap = middle if frame.verb is None else _object_gap(doc, frame.verb, end)
        gap = end if doc[end - 1].text == "worth" else gap
    frame.before = [*opening, *range(middle, gap)]
    frame.after = list(range(gap, end))


def has_gap(frame: Frame, start: int, participle: int | None) -> bool:
    """Whether what follows `be` is a clause that lacks something, not just a noun phrase."""
    doc, end = frame.doc, frame.end
    if doc[end - 1].text == "worth":
        return True
    if doc[start].lower_ == "there" or (frame.kind == "time" and participle is not None):
        return True
    if (gap := stranded(doc, start + 1, end)) is not None:
        own_clause = (t for t in doc[start + 1 : gap] if t.i != participle)
        plain = not any(t.tag_ in FINITE or t.lower_ in RELATIVES for t in own_clause)
        named = doc[gap - 2].text in ("known", "named") and doc[gap - 3].lower_ not in AUXILIARIES
        if named and not plain:
            raise Skip(NO_GAP)  # "Who was the hall that opened in May named after?"
        return plain
    if participle is None:
        return frame.kind == "time"
    verb = doc[participle]
    if verb.tag_ == "VBG" and doc[start + 1].text in ("name", "term", "word", "example"):
        return False
    if verb.text == "doing" or (verb.tag_ == "VBG" and frame.kind == "amount"):
        return not _object_follows(doc, participle, end)
    if doc[end - 2].text == "to" and _could_be_verb(doc[end - 1]):
        return True
    if doc[end - 1].tag_ == "VBG" and doc[end - 2].text in PREPOSITIONS:
        return verb.dep_ == "ROOT" or doc[end - 1].text == "doing"
    if verb_lemma(verb.lower_) in word_class("verb of naming"):
        return not _object_follows(doc, participle, end)
    main = verb.dep_ == "ROOT" or doc[start].tag_ == "PRP" or participle == end - 1
    if verb.tag_ == "VBG" or doc[participle + 1 : participle + 2].text == "to":
        final = _last_verb(doc, participle, end)
        return (main or final == end - 1) and not _object_follows(doc, final, end)
    return verb.dep_ == "ROOT" and verb_lemma(verb.lower_) in _TWO_OBJECTS


def predicate_start(frame: Frame, start: int) -> int:
    """Where the subject ends in a clause whose only verb is `be`."""
    doc, end = frame.doc, frame.end
    if doc[start].tag_ in ("PRP", "EX") or doc[start].lower_ == "there":
        return start + 1
    stop = clause_end(doc, start + 1, end)
    if frame.kind in ("place", "time") and any(t.tag_ in FINITE for t in doc[start:stop]):
        return stop
    for token in doc[start + 1 : stop]:
        if token.nbor(-1).tag_ not in NOUNS | {"CD", "-RRB-", "''"}:
            continue
        ahead = next((t for t in doc[token.i : end] if t.tag_ not in ("RB", "RBR", "RBS")), token)
        before_noun = ahead.i + 1 < end and ahead.nbor().tag_ in NOUNS
        adjective = ahead.tag_ in ("JJ", "JJR", "JJS") and not before_noun
        if doc[token.i : token.i + 2].text in word_class("state"):
            return token.i
        if frame.kind == "time" and doc[start - 1].text == "were" and token.text in ("in", "at"):
            return token.i
        if adjective or ahead.tag_ == "DT" or ahead.text in ("part", "home", "president", "king"):
            return token.i
    if (gap := stranded(doc, start + 1, end)) is not None:
        if gap - 2 > start and doc[gap - 2 : gap].text in ("home to", "part of", "close to"):
            return gap - 2
        if doc[gap - 1].lower_ == "of":
            raise Skip(NO_GAP)
        return gap - 1
    if doc[frame.wh + 1].lower_ == "far":
        return next((t.i for t in doc[start + 1 : stop] if t.text in ("from", "away")), stop)
    if frame.kind in ("reason", "manner"):
        raise Skip(NO_GAP)
    return stop


def stranded(doc: Doc, start: int, end: int) -> int | None:
    """The index after the last preposition that has no object."""
    for token in reversed(list(doc[start:end])):
        if token.text not in PREPOSITIONS or token.text in ("before", "according"):
            continue
        if token.i == end - 1:
            return end
        following = token.nbor()
        if token.dep_ == "prt" or f"{token.text} {following.lower_}" in _PAIRS:
            continue
        bare = following.text in PREPOSITIONS | SUBORDINATORS | {",", "today", "now"}
        beyond = doc[token.i + 2 : end]
        bare = bare or following.text in ("due", "instead", "regarding")
        bare = bare or (following.tag_ == "RB" and (not beyond or beyond[0].tag_ in ("IN", "VBG")))
        if bare and following.text not in ("about", "around", "over", "like", "near", "so"):
            return token.i + 1
    return None


def clause_end(doc: Doc, start: int, end: int) -> int:
    """Where a subordinate clause or an afterthought begins."""
    for token in doc[start:end]:
        clause = any(t.tag_ in FINITE for t in doc[token.i + 1 : end])
        if (token.text in SUBORDINATORS and clause) or token.text == "according":
            return token.i - (token.nbor(-1).text == ",")
        if token.text == "," and token.i + 1 < end and token.nbor().tag_ in ("VBG", "IN", "WDT"):
            return token.i
    return end


def _is_when(frame: Frame) -> bool:
    return frame.doc[frame.wh].lower_ == "when"


def counts_time(frame: Frame) -> bool:
    """ "How many times" and "how many years ago" are adverbs, not objects."""
    return frame.kind == "count" and frame.doc[frame.phrase[-1]].lower_ in ("times", "ago")


def _adjunct_gap(frame: Frame, middle: int) -> int:
    doc, end = frame.doc, frame.end
    if frame.verb is None and frame.kind == "degree" and doc[middle : middle + 1].text == "from":
        return middle
    if frame.verb is not None:
        lemma = verb_lemma(doc[frame.verb].lower_)
        if frame.kind == "degree" and lemma in ("take", "last", "spend"):
            after = frame.verb + 1
            return _phrase_end(doc, after, end) if lemma == "take" else after
        if frame.kind == "place" and doc[frame.verb + 1 : frame.verb + 2].text in _LATER_ADJUNCTS:
            return frame.verb + 1
    return clause_end(doc, middle if frame.verb is None else frame.verb + 1, end)


def _object_gap(doc: Doc, verb: int, end: int) -> int:
    """Follow the chain of verbs down to the one that lacks its object."""
    lemma, place = verb_lemma(doc[verb].lower_), verb + 1
    if place < end and (doc[place].text in _PARTICLES or doc[place].dep_ == "prt"):
        place += 1
    if place == end:
        return end
    following = doc[place]
    if following.text in PREPOSITIONS and place == end - 2 and following.nbor().tag_ == "VBG":
        return end
    if (lower := _governed_verb(doc, place, end)) is not None:
        chained = lemma in _CONTROL or (lemma in ("be", "have") and doc[place].text != "to")
        lacking = not _object_follows(doc, _last_verb(doc, lower, end), end)
        deeper = chained or (lacking and doc[verb].text != "use")
        return _object_gap(doc, lower, end) if deeper else place
    vacant = following.lower_ in _TIME_WORDS or not _object_follows(doc, place - 1, end)
    if vacant and following.lower_ != "that":
        return place
    after = _phrase_end(doc, place, end)
    if lemma in word_class("verb before a clause"):
        inner = (t.i for t in doc[place + 1 : end] if t.pos_ in ("VERB", "AUX"))
        if (lower := next(inner, None)) is not None:
            return _object_gap(doc, lower, end)
    lower = _governed_verb(doc, after, end)
    if lower is not None and not _object_follows(doc, _last_verb(doc, lower, end), end):
        return _object_gap(doc, lower, end)
    if lemma in word_class("verb of naming"):
        return clause_end(doc, after, end)
    if lemma in _TWO_OBJECTS:
        return after
    if following.lower_ == "that":
        return place
    if following.lower_.endswith(("self", "selves")):
        return after
    if doc[end - 1].pos_ == "VERB":
        return end
    raise Skip(NO_GAP)


def _governed_verb(doc: Doc, place: int, end: int) -> int | None:
    """The verb of an infinitive or participle that starts at `place`."""
    place += doc[place : place + 2].text in ("able to", "likely to", "willing to")
    infinitive = place < end and doc[place].text == "to"
    place += infinitive
    while place < end and doc[place].tag_ == "RB":
        place += 1
    if place >= end or doc[place].dep_ == "amod" or doc[place].text == "according":
        return None
    token = doc[place]
    if infinitive:
        return place if token.tag_ == "VB" or (place == end - 1 and _could_be_verb(token)) else None
    return place if token.tag_ in ("VB", "VBG", "VBN") else None


def _could_be_verb(token: Token) -> bool:
    return token.tag_ != "NNS" and is_base_verb(token.text)


def _last_verb(doc: Doc, verb: int, end: int) -> int:
    while (lower := _governed_verb(doc, verb + 1, end)) is not None:
        verb = lower
    return verb


def _object_follows(doc: Doc, verb: int, end: int) -> bool:
    rest = [t for t in doc[verb + 1 : end] if t.text not in _PARTICLES]
    if not rest or rest[0].lower_ in _TIME_WORDS | AUXILIARIES:
        return False
    if rest[0].text in ("and", "or"):
        return rest[-1].tag_ in NOMINAL
    if rest[0].tag_ in ("JJ", "JJR", "JJS"):
        return len(rest) > 1 and rest[1].tag_ in NOMINAL
    return rest[0].tag_ in NOMINAL or rest[0].dep_ == "amod"


def _phrase_end(doc: Doc, start: int, end: int) -> int:
    """The end of the noun phrase at `start`, with its of-phrases."""
    place = start
    while place < end and (doc[place].tag_ in NOMINAL or doc[place].text in ("of", "and")):
        place += 1
    return place
