"""The statements that say a question's clause of a given answer."""

import random
import re
from dataclasses import dataclass, field
from typing import Literal

from advqa.adversaries.language.grammar import (
    BE,
    MOTION,
    PREPOSITIONS,
    WH,
    agree,
    form_of_be,
    inflect,
    verb_lemma,
    words,
)
from advqa.adversaries.language.tables import word_class
from advqa.adversaries.questions.analysis import AMOUNTS, SORTS
from advqa.adversaries.questions.frame import Frame, Piece

Shape = Literal["name", "noun", "number", "adjective", "verb", "clause"]
_NO_ADJECTIVE = words("part name term word title one thing nationality language religion")
_ADVERBIAL = PREPOSITIONS | words("when while once because due so if every via out")
_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
_DAY = rf"day\b|\d/\d|{_MONTH}\S* \d\d?(?!\d)|\b\d\d?(?:st|nd|rd|th)? (?:of )?{_MONTH}"


@dataclass(frozen=True, slots=True)
class Filler:
    """An answer to put in the gap. A `verb` is a verb phrase in its base form.

    Attributes:
        strain: How likely its source is to give nonsense, on the scale of a `Change`'s.
        borrowed: It is the passage's own phrase.
        verbatim: What the statement must hold letter for letter.
    """

    text: str
    shape: Shape
    plural: bool = False
    strain: float = 0.0
    borrowed: bool = False
    verbatim: str = ""


@dataclass(slots=True)
class Statement:
    pieces: list[Piece]
    changes: dict[int, str] = field(default_factory=dict)


def statements(frame: Frame, answer: Filler, rng: random.Random) -> list[Statement]:
    """The grammatical ways to say it, in the order in which to try them."""
    direct, identifying = _direct(frame, answer, rng), _identifying(frame, answer)
    # The identifying form keeps the words of the wh-phrase, so it stays closer to the question.
    rich = len(frame.phrase) > 2 or answer.shape != "name"
    closer = frame.head is not None and answer.shape != "adjective" and (rich or rng.random() < 0.3)
    forms = (identifying, direct) if closer else (direct, identifying)
    return [form for form in forms if form]


def _direct(frame: Frame, answer: Filler, rng: random.Random) -> Statement | None:
    """The answer stands where the wh-phrase came from."""
    doc = frame.doc
    if frame.kind == "action":
        return _action(frame, answer)
    if frame.role == "complement":
        return _copular(frame, answer)
    if frame.kind == "manner" and answer.shape == "verb":
        return _method(frame, answer, rng)
    adverbial = frame.kind in ("reason", "manner", "time", "place", "degree")
    linked = frame.kind in ("reason", "time") or answer.text.split()[0].lower() in _ADVERBIAL
    if answer.shape in ("clause", "verb") and not (adverbial and linked):
        return None
    phrase = _answer_phrase(frame, answer)
    if answer.shape == "adjective" and not adverbial and frame.kind != "count":
        nouns = [i for i in frame.phrase[1:] if doc[i].lemma_ not in SORTS and doc[i].text != "of"]
        if not nouns or frame.head is None or frame.head.lower_ in _NO_ADJECTIVE:
            return Statement([*frame.before, *phrase]) if frame.role == "in place" else None
        phrase = ["the", answer.text, *nouns]
        answer = Filler(answer.text, "noun", doc[nouns[-1]].tag_ == "NNS")
    if frame.role == "subject":
        changes = {}
        if frame.finite is not None and frame.kind != "count":
            changes[frame.finite] = agree(doc[frame.finite], answer.plural)
        return Statement([*frame.lead, *phrase, *frame.after], changes)
    own = answer.text.split()[0].lower() in _ADVERBIAL - {"about", "around", "over", "under"}
    if own and (frame.stranded or not adverbial) and answer.shape != "name":
        return None
    if not own and not frame.stranded:
        phrase = [*(frame.preposition or _preposition(frame, answer)), *phrase]
    return Statement([*frame.lead, *_able(frame), *phrase, *frame.after])


def _answer_phrase(frame: Frame, answer: Filler) -> list[Piece]:
    """The answer, with what can stay of the wh-phrase."""
    doc, text = frame.doc, answer.text
    rest: list[Piece] = list(frame.phrase[1:])
    noun = frame.head.lower_ if frame.head is not None else ""
    bare_number = answer.shape == "number" and not re.search("[a-z]{3}s$", text)
    if doc[frame.wh].lower_ == "whose":
        return [text, "'s", *rest]
    if frame.kind == "count":
        return [text, *rest[1:]] if bare_number and noun not in text.split() else [text]
    if frame.kind == "amount":
        of = next((i for i in frame.phrase if doc[i].lower_ == "of"), frame.phrase.stop)
        if noun and noun not in AMOUNTS | {"money", "time"} and of == frame.phrase.stop:
            return [text, "of", *rest[1:]]
        return [text, *range(of, frame.phrase.stop)]
    if frame.kind == "degree":
        return [text, *rest[1:]]
    # "the city of Oslo" keeps the question's word.
    simple = all(doc[i].tag_ in ("NN", "JJ") for i in frame.phrase[1:])
    if answer.shape == "name" and simple and noun in word_class("named with of"):
        return [text] if " " in text else ["the", *rest, "of", text]
    return [text]


def _preposition(frame: Frame, answer: Filler) -> list[Piece]:
    """What joins an adverbial answer to the clause."""
    doc, text = frame.doc, answer.text
    verb = verb_lemma(doc[frame.verb].lower_) if frame.verb is not None else "be"
    word = ""
    if frame.kind == "reason":
        word = {"clause": "because", "verb": "to"}.get(answer.shape, "because of")
    elif frame.kind == "manner" and verb in word_class("verb before as"):
        word = "as"
    elif frame.kind == "manner" and answer.shape != "adjective":
        word = "by" if text.split()[0].endswith("ing") else "through"
    elif frame.kind == "time" and (frame.role == "adjunct" or doc[frame.wh].lower_ == "when"):
        day = re.search(_DAY, text)
        clock = re.search(r"\d:\d|\d ?[ap]\.?m\b", text) or (text.isdigit() and len(text) < 3)
        word = "on" if day else "at" if clock else "in"
        if re.search(r"\b(ago|later|earlier|last|next|yesterday|today|tomorrow)\b", text):
            word = ""
        word = "when" if answer.shape == "clause" else word
    elif frame.kind == "place":
        last = verb_lemma(doc[frame.before[-1]].lower_)
        word = "to" if last in MOTION else "from" if last in ("come", "get") else "in"
    elif frame.kind == "degree" and doc[frame.wh + 1].lower_ == "long":
        state = doc[frame.before[-1]].tag_ in ("JJ", "VBN")  # "valid for", "kept for"
        word = "" if verb in ("be", "take", "last", "spend") and not state else "for"
    return [word] if word else []


def _action(frame: Frame, answer: Filler) -> Statement | None:
    """ "What did she do in May?" becomes "She sold the land in May."."""
    if answer.shape != "verb":
        return None
    do = frame.before[-1]
    verb, _, rest = answer.text.partition(" ")
    tag = frame.tenses.get(do) or {"doing": "VBG", "done": "VBN"}.get(frame.doc[do].lower_, "VB")
    if (form := inflect(verb, tag)) is None:
        return None
    return Statement([*frame.lead, *frame.before[:-1], form, rest, *frame.after])


def _method(frame: Frame, answer: Filler, rng: random.Random) -> Statement | None:
    """ "To add a card, open the menu.", or "You can add a card by opening the menu."."""
    verb, _, rest = answer.text.partition(" ")
    if frame.asks_how_to and frame.verb is not None and (not verb.islower() or rng.random() < 0.6):
        goal = [i for i in (*frame.before, *frame.after) if i >= frame.verb]
        return Statement([*frame.lead, "to", *goal, ",", answer.text])
    if (gerund := inflect(verb, "VBG")) is None:
        return None
    return Statement([*frame.lead, *_able(frame), "by", gerund, rest, *frame.after])


def _able(frame: Frame) -> list[Piece]:
    """The clause before the gap. "How do you pay?" is answered with "you can pay"."""
    if frame.asks_how_to and frame.tenses:
        return [frame.before[0], "can", *frame.before[1:]]
    return [*frame.before]


def _copular(frame: Frame, answer: Filler) -> Statement:
    """A name goes first where the other side is long: "Oslo is a city that lies on ..."."""
    doc, subject = frame.doc, frame.before
    heavy = len(subject) > 12 or doc[subject[-1]].tag_ in ("IN", "TO")
    indefinite = doc[subject[0]].lower_ in ("a", "an", "something") and len(subject) > 3
    phrase = _answer_phrase(frame, answer)
    be = frame.finite or "is"
    if (heavy or indefinite) and answer.shape == "name" and not answer.plural:
        return Statement([*frame.lead, *phrase, be, *subject])
    return Statement([*frame.lead, *subject, be, *_link(answer), *phrase])


def _link(answer: Filler) -> list[Piece]:
    """What lets a clause or a verb follow `be`."""
    if answer.text.split()[0].lower() in WH | {"that", "to", "because", "whether", "if"}:
        return []
    return ["that"] if answer.shape == "clause" else ["to"] if answer.shape == "verb" else []


def _identifying(frame: Frame, answer: Filler) -> Statement | None:
    """ "The river that the town lies on is the Ouse.", which fits an answer of any shape."""
    doc, head, wh = frame.doc, frame.head, frame.doc[frame.wh].lower_
    if frame.role not in ("subject", "object", "adjunct") or wh not in ("what", "which", "who"):
        return None
    rest, clause = list(frame.phrase[1:]), [*frame.before, *frame.after]
    if frame.kind == "time" or doc[clause[-1]].lower_ in BE:
        return None
    if head is not None:
        relative: list[Piece] = [*frame.preposition, "which"] if frame.preposition else ["that"]
        opening = ["the", *rest, *relative]
    elif rest or frame.preposition:
        return None
    else:
        opening = ["the one who" if wh == "who" else "what"]
    plural = head is not None and head.tag_ in ("NNS", "NNPS")
    be = form_of_be(frame.past, plural)
    return Statement([*frame.lead, *opening, *clause, be, *_link(answer), answer.text])
