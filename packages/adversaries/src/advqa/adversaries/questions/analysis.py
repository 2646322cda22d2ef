"""Finding a question's wh-phrase and undoing its inversion.

spaCy's parser saw few questions in training and often misreads them, so these rules lean on word
order, tags and a dictionary, and take the parse as one more witness.
"""

from spacy.tokens import Doc, Token

from advqa.adversaries.language.grammar import (
    AUXILIARIES,
    BE,
    DO,
    FINITE,
    HAVE,
    NEGATIONS,
    NOMINAL,
    NOUNS,
    PREPOSITIONS,
    RELATIVES,
    WH,
    is_base_verb,
    lemmas,
    words,
)
from advqa.adversaries.language.tables import word_class
from advqa.adversaries.language.tokens import text_at
from advqa.adversaries.questions import gaps
from advqa.adversaries.questions.frame import Frame, Kind, last_word
from advqa.adversaries.skip import Skip

MAX_WORDS = 60
UNPARSED = "question not understood"
TIMES = words("year century decade month day date time period era age season")
AMOUNTS = words("percentage percent proportion fraction portion share")
SORTS = words("kind type sort form style variety class category")
_HEDGES = words("about approximately roughly around exactly")
_NOT_BEFORE_VERB = words("DT PRP$ POS TO IN MD HYPH CC")
_LONE_PRONOUNS = words("this that these those all both each some")
_KINDS: dict[str, Kind] = {
    "who": "person", "whom": "person", "whose": "person", "when": "time", "where": "place",
    "why": "reason", "how": "manner",
}  # fmt: skip


def analyse(doc: Doc) -> Frame:
    """Take a question apart, or raise `Skip` with the reason."""
    end = last_word(doc)
    if not 2 <= end <= MAX_WORDS:
        raise Skip("question too short or too long")
    if any(t.text in ("?", ".", ";") and t.whitespace_ for t in doc[: end - 1]):
        raise Skip("question has several sentences")
    if any(t.lower_ in WH and t.nbor(-1).lower_ in ("and", "or") for t in doc[1:end]):
        raise Skip("question asks two things")
    frame = _fronted(doc, end) or _in_place(doc, end)
    if frame.kind == "thing":
        frame.kind = _kind_of_clause(frame)
    return frame


def _fronted(doc: Doc, end: int) -> Frame | None:
    """The reading in which the wh-phrase opens the main clause, perhaps after a lead-in."""
    for wh in (token for token in doc[: end - 1] if token.lower_ in WH):
        start = wh.i
        while start and wh.i - start < 2 and doc[start - 1].lower_ in PREPOSITIONS | _HEDGES:
            start -= 1
        if start and doc[start - 1].text not in (",", ":"):
            if any(t.tag_ in FINITE for t in doc[:start]) or doc[0].lower_ not in PREPOSITIONS:
                continue
            start = wh.i
        asks_later = any(t.lower_ in ("what", "how") for t in doc[wh.i + 1 :])
        if start and asks_later and wh.lower_ in ("which", "who"):
            continue
        try:
            return _read_fronted(doc, start, wh, end)
        except Skip:
            if not (start or asks_later):
                raise
    return None


def _read_fronted(doc: Doc, start: int, wh: Token, end: int) -> Frame:
    finite = _finite_verb(doc, wh, end)
    stop = finite
    while stop - 1 > wh.i + (wh.lower_ == "how") and doc[stop - 1].tag_ in ("RB", ","):
        stop -= 1
    frame = _frame(doc, wh, stop)
    frame.finite, frame.lead = finite, list(range(start))
    frame.preposition = [i for i in range(start, wh.i) if doc[i].lower_ not in _HEDGES]
    adverbial = bool(frame.preposition) or wh.lower_ in ("when", "where", "why")
    adverbial = adverbial or frame.kind in ("manner", "degree")
    adverbial = adverbial or doc[stop - 1].lower_ in ("times", "ago")  # "How many times ...?"
    # Never inverted: "Which book the author is reading?", "When the war ended?"
    openers = (t.nbor(-1) for t in doc[wh.i + 1 : stop] if t.tag_ in ("DT", "PRP"))
    if any(t.tag_ in NOUNS or t == wh for t in openers):
        raise Skip(UNPARSED)
    if doc[finite].lower_ in AUXILIARIES and _uninvert(frame, adverbial):
        return frame
    if adverbial:
        raise Skip(UNPARSED)
    frame.role, frame.after = "subject", list(range(stop, end))
    return frame


def _frame(doc: Doc, wh: Token, stop: int) -> Frame:
    frame = Frame(doc, wh.i, range(wh.i, stop), kind=_KINDS.get(wh.lower_, "thing"))
    for token in doc[wh.i + 1 : stop]:
        if token.lower_ in PREPOSITIONS | RELATIVES or token.text in (",", "("):
            break
        if token.tag_ in NOUNS or (token.i == stop - 1 and "NOUN" in lemmas(token.lower_)):
            frame.head = token
    noun = frame.head.lemma_.lower() if frame.head is not None else ""
    if wh.lower_ == "how" and stop > wh.i + 1:
        quantities: dict[str, Kind] = {"many": "count", "much": "amount"}
        frame.kind = quantities.get(wh.nbor().lower_, "degree")
    elif frame.kind == "thing" and noun in TIMES | AMOUNTS:
        frame.kind = "time" if noun in TIMES else "amount"
    return frame


def _finite_verb(doc: Doc, wh: Token, end: int) -> int:
    """The first tensed word that is not inside the wh-phrase."""
    bare = wh.lower_ in ("who", "whom", "when", "where", "why")
    for token in doc[wh.i + 1 : end]:
        word, previous = token.lower_, token.nbor(-1)
        if word in RELATIVES:
            break
        if word in AUXILIARIES and token.tag_ not in ("POS", "NN", "NNP") and previous.tag_ != "TO":
            return token.i
        if token.is_lower and "VERB" in lemmas(word) and previous.tag_ not in _NOT_BEFORE_VERB:
            tensed = token.tag_ in FINITE or (token.dep_ == "ROOT" and token.pos_ == "VERB")
            modifier = token.dep_ in ("amod", "acl", "compound") or _auxiliary_follows(token)
            if (tensed and not modifier) or (bare and previous == wh):
                return token.i
    raise Skip(UNPARSED)


def _auxiliary_follows(token: Token) -> bool:
    """In "what armed group did ...", the first verb belongs to the wh-phrase."""
    for later in token.doc[token.i + 1 :]:
        if later.lower_ in AUXILIARIES:
            return later.tag_ != "POS" and (later.lower_ in DO or later.i - token.i < 3)
        if later.tag_ not in NOMINAL | {"IN"} or later.lower_ in RELATIVES or later.dep_ == "mark":
            return False
    return False


def _uninvert(frame: Frame, adverbial: bool) -> bool:
    """Fill in the clause of an inverted question. False if the wh-phrase is the subject."""
    doc, end, finite = frame.doc, frame.end, frame.finite or 0
    auxiliary = doc[finite].lower_
    negation = [finite + 1] if finite + 1 < end and doc[finite + 1].lower_ in NEGATIONS else []
    start = finite + 1 + len(negation)
    first = next((t for t in doc[start:end] if t.tag_ != "RB" or t.lower_ == "there"), None)
    if first is None or (not adverbial and _opens_predicate(first, auxiliary)):
        return False
    if auxiliary in BE | HAVE:
        verb = None if first.lower_ == "there" else _participle(doc, start, end)
    else:
        verb = _base_verb(doc, start, end, finite)
    if auxiliary in HAVE and not (verb and (adverbial or doc[finite].head.i == verb)):
        return False  # "Which city has a port?"
    if verb is None and auxiliary not in BE:
        raise Skip(UNPARSED)
    if auxiliary in BE and not adverbial and not gaps.has_gap(frame, start, verb):
        # "Who is also a poet?" and "What share of it is rural?" ask for the subject.
        share = frame.kind == "amount" and first.tag_ != "DT" and len(frame.phrase) > 2
        if negation or frame.kind == "count" or share or doc[start].tag_ == "RB":
            return False
        frame.role, frame.before = "complement", list(range(start, end))
        return True
    middle = gaps.predicate_start(frame, start) if verb is None else verb
    while verb is not None and middle - 1 > start and _is_adverb(doc[middle - 1]):
        middle -= 1
    frame.verb, frame.subject = verb, range(start, middle)
    carried = [finite, *negation]
    negated = negation or any(t.lower_ == "not" for t in doc[middle:verb])
    if auxiliary in DO and not negated and verb is not None:
        carried = []
        frame.tenses[verb] = {"did": "VBD", "does": "VBZ", "do": "VBP"}[auxiliary]
    gaps.place_gap(frame, [*frame.subject, *carried], middle, adverbial)
    return True


def _is_adverb(token: Token) -> bool:
    return token.tag_ in ("RB", "RBS", "RBR") or token.text in ("first", "last", "most", "best")


def _opens_predicate(first: Token, auxiliary: str) -> bool:
    """Whether the word after the auxiliary starts a predicate rather than a subject."""
    following = first.doc[first.i + 1 : first.i + 2]
    if first.lower_ in ("be", "been", "being", "home", "part") or first.lower_ in PREPOSITIONS:
        return first.is_lower
    if auxiliary not in BE | HAVE:
        # Without "not", do-support means inversion: "What does trade bring?"
        possible = auxiliary not in DO or first.nbor(-1).lower_ in NEGATIONS
        return possible and first.tag_ in ("VB", "VBP") and is_base_verb(first.text)
    if first.tag_ in ("VBN", "VBD", "VBG"):
        return first.dep_ not in ("amod", "nsubj", "nsubjpass", "compound", "csubj")
    return first.tag_ in ("JJ", "JJR") and all(t.tag_ in ("IN", "TO", ".") for t in following)


def _base_verb(doc: Doc, start: int, end: int, finite: int) -> int | None:
    """The verb that `do` or a modal supports: the best supported of the possible ones."""
    scores: dict[int, float] = {}
    relative = False
    for token in doc[start + 1 : end]:
        previous, word = token.nbor(-1), token.text
        relative = relative or (word in RELATIVES and previous.tag_ in NOUNS | {","})
        if _bars_a_verb(previous) or not token.is_lower or text_at(doc, token.i + 1) == "-":
            continue
        if is_base_verb(word) or token.tag_ == "VB":
            score = {"VB": 3.0, "VBP": 2.5}.get(token.tag_, 0.5 + ("NOUN" not in lemmas(word)))
        elif token.tag_ in ("VBD", "VBZ", "VBN") and doc[finite].head == token:
            score = -1.0  # "When did she went?"
        else:
            relative = relative and token.tag_ not in FINITE
            continue
        score += 1.5 * (doc[finite].head == token) - (previous.tag_ == "JJ") - 3 * relative
        scores[token.i] = score - 0.02 * token.i + 0.2 * (token.i == end - 1)
        relative = relative and token.pos_ not in ("VERB", "AUX")
    return max(scores, key=scores.__getitem__, default=None)


def _participle(doc: Doc, start: int, end: int) -> int | None:
    """The participle that goes with `be` or `have`, rather than with a noun of the subject."""
    found = []
    for token in doc[start + 1 : end]:
        previous = token.nbor(-1)
        while previous.i > start and _is_adverb(previous):
            previous = previous.nbor(-1)
        regular = token.text.endswith("ed") and "VERB" in lemmas(token.text)
        looks = token.tag_ in ("VBN", "VBD", "VBG") or regular
        looks = looks and token.lower_ not in word_class("participial preposition")
        governed = previous.lower_ in AUXILIARIES | RELATIVES | {"been", "being", "be"}
        modifies = token.dep_ == "amod" and token.i < end - 1
        if looks and token.is_lower and not (governed or modifies or _bars_a_verb(previous)):
            found.append(token)
    main = [t for t in found if t.dep_ == "ROOT" or doc[start - 1].head == t]
    stop = gaps.clause_end(doc, start + 1, end)
    return next((t.i for t in (*main, *(t for t in reversed(found) if t.i < stop))), None)


def _bars_a_verb(previous: Token) -> bool:
    return previous.tag_ in _NOT_BEFORE_VERB and previous.lower_ not in _LONE_PRONOUNS


def _in_place(doc: Doc, end: int) -> Frame:
    """A question in the order of a statement: "The town lies on which river?"."""
    candidates = [t for t in doc[1:end] if t.lower_ in WH and _asks_in_place(t, end)]
    if doc[0].lower_ in AUXILIARIES:
        raise Skip("yes/no or either/or question")
    if not candidates or not any(t.pos_ in ("VERB", "AUX") for t in doc):
        raise Skip(UNPARSED if any(t.lower_ in WH for t in doc) else "no question word")
    wh = candidates[-1]
    stop = wh.i + 1 + (wh.lower_ == "how" and wh.i + 1 < end)
    while stop < end and (
        doc[stop].tag_ in NOMINAL - {"DT", "PRP", "PRP$"}
        or doc[stop].dep_ == "amod"
        or (doc[stop].lower_ == "of" and doc[stop - 1].lemma_ in SORTS)
    ):
        stop += 1
    if stop < end and doc[stop].lower_ in AUXILIARIES and wh.nbor(-1).pos_ != "VERB":
        raise Skip(UNPARSED)
    frame = _frame(doc, wh, stop)
    frame.before, frame.after = list(range(wh.i)), list(range(stop, end))
    frame.stranded = wh.nbor(-1).lower_ in PREPOSITIONS
    return frame


def _asks_in_place(wh: Token, end: int) -> bool:
    """A wh-word may also open a relative clause, or end a name: "Guess Who"."""
    if wh.i == end - 1 or wh.lower_ == "what":
        return not (wh.is_title and wh.nbor(-1).is_title)
    if wh.lower_ == "how":
        return wh.nbor().lower_ in ("many", "much", "long", "far", "old", "often")
    modifies = wh.nbor().tag_ in NOUNS | {"JJ"} and wh.nbor(-1).tag_ not in NOUNS | {","}
    return wh.lower_ in ("which", "whose") and modifies


def _kind_of_clause(frame: Frame) -> Kind:
    """ "What did she do?" and "What happened?" ask for more than a thing."""
    doc = frame.doc
    if len(frame.phrase) > 1 or frame.preposition:
        return "thing"
    last = doc[frame.before[-1]].lower_ if frame.before else ""
    if last in ("do", "doing", "done") and frame.role != "complement":
        return "action"
    happens = any(doc[i].lemma_ in ("happen", "occur") for i in frame.after[:3])
    return "event" if happens else "thing"
