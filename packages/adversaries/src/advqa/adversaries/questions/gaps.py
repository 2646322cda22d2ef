"""Where in the clause a fronted wh-phrase came from."""

from spacy.tokens import Doc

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
from advqa.adversaries.language.tokens import text_at
from advqa.adversaries.questions.frame import Frame
from advqa.adversaries.skip import Skip

NO_GAP = "no place for the answer"
_NAMING = word_class("verb of naming")
_PARTICLES = words("up out down off away back forth")
_PAIRS = word_class("double preposition")
_TIME_WORDS = words("last next every each today yesterday")


def place_gap(frame: Frame, opening: list[int], middle: int, adverbial: bool) -> None:
    """Split the clause at the gap. `opening` is the subject and auxiliary; the rest follows."""
    doc, end = frame.doc, frame.end
    gap = stranded(doc, middle, end)
    if gap and frame.preposition and doc[gap - 1].lower_ == doc[frame.preposition[-1]].lower_:
        frame.preposition = []  # "To whom did she write to?"
    if gap and not frame.preposition and doc[frame.wh].lower_ not in ("when", "why"):
        frame.role, frame.stranded = "object", True
    elif adverbial or frame.kind == "time":
        frame.role, gap = "adjunct", clause_end(doc, (frame.verb or middle - 1) + 1, end)
        if frame.kind == "degree" and frame.verb and doc[frame.verb].lower_ in ("take", "last"):
            gap = _phrase_end(doc, frame.verb + 1, end)
    else:
        frame.role = "object"
        gap = middle if frame.verb is None else _object_gap(doc, frame.verb, end)
    frame.before = [*opening, *range(middle, gap)]
    frame.after = list(range(gap, end))


def has_gap(frame: Frame, start: int, participle: int | None) -> bool:
    """Whether what follows `be` is a clause that lacks something, not just a noun phrase."""
    doc, end = frame.doc, frame.end
    if doc[start].lower_ == "there" or frame.kind == "time":
        return True
    if (gap := stranded(doc, start + 1, end)) is not None:
        own_clause = (t for t in doc[start + 1 : gap] if t.i != participle)
        return not any(t.tag_ in FINITE or t.lower_ in RELATIVES for t in own_clause)
    if participle is None:
        return False
    verb, last = doc[participle], _last_verb(doc, participle, end)
    naming = verb_lemma(verb.lower_) in _NAMING
    main = verb.dep_ == "ROOT" or doc[start].tag_ == "PRP" or last == end - 1
    active = verb.tag_ == "VBG" or text_at(doc, participle + 1) == "to"
    return (naming or (main and active)) and not _object_follows(doc, last, end)


def predicate_start(frame: Frame, start: int) -> int:
    """Where the subject ends in a clause whose only verb is `be`."""
    doc, end = frame.doc, frame.end
    if doc[start].tag_ in ("PRP", "EX") or doc[start].lower_ == "there":
        return start + 1
    stop = clause_end(doc, start + 1, end)
    for token in (t for t in doc[start + 1 : stop] if t.nbor(-1).tag_ in NOUNS | {"CD", "''"}):
        ahead = next((t for t in doc[token.i : end] if t.tag_ not in ("RB", "RBR", "RBS")), token)
        before_noun = ahead.i + 1 < end and ahead.nbor().tag_ in NOUNS
        adjective = ahead.tag_ in ("JJ", "JJR", "JJS") and not before_noun
        if adjective or ahead.tag_ == "DT" or ahead.text in ("part", "home"):
            return token.i
    gap = stranded(doc, start + 1, end)
    if frame.kind in ("reason", "manner") or (gap and doc[gap - 1].lower_ == "of"):
        raise Skip(NO_GAP)
    return gap - 1 if gap else stop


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
    return end


def _object_gap(doc: Doc, verb: int, end: int) -> int:
    """After the last verb of a chain if it lacks its object, else after the first."""
    last = _last_verb(doc, verb, end)
    use = doc[verb].lemma_ == "use"  # "What did she use to cook?"
    for at in (verb,) if use else (last, verb):
        if not _object_follows(doc, at, end) or text_at(doc, at + 1) == "that":
            return at + 1 + (text_at(doc, at + 1) in _PARTICLES)
    after = _phrase_end(doc, last + 1, end)
    if (lower := _governed_verb(doc, after, end)) is not None:  # "What did she ask him to sell?"
        return _object_gap(doc, lower, end)
    if verb_lemma(doc[last].lower_) in word_class("verb with two objects") | _NAMING:
        return after
    raise Skip(NO_GAP)


def _phrase_end(doc: Doc, start: int, end: int) -> int:
    """The end of the noun phrase at `start`, with its of-phrases."""
    ends = (t.i for t in doc[start:end] if t.tag_ not in NOMINAL and t.text not in ("of", "and"))
    return next(ends, end)


def _governed_verb(doc: Doc, place: int, end: int) -> int | None:
    """The verb of an infinitive or participle that starts at `place`."""
    infinitive = text_at(doc, place) == "to"
    token = next((t for t in doc[place + infinitive : end] if t.tag_ != "RB"), None)
    if token is None or token.dep_ == "amod" or token.text == "according":
        return None
    final = infinitive and token.i == end - 1 and is_base_verb(token.text)
    tags = ("VB",) if infinitive else ("VB", "VBG", "VBN")
    return token.i if final or token.tag_ in tags else None


def _last_verb(doc: Doc, verb: int, end: int) -> int:
    while (lower := _governed_verb(doc, verb + 1, end)) is not None:
        verb = lower
    return verb


def _object_follows(doc: Doc, verb: int, end: int) -> bool:
    rest = [t for t in doc[verb + 1 : end] if t.text not in _PARTICLES]
    if not rest or rest[0].lower_ in _TIME_WORDS | AUXILIARIES:
        return False
    return rest[0].tag_ in NOMINAL or rest[0].dep_ == "amod"
