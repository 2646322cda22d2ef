"""`keywords`: the question as it is typed into a search box."""

import random
import re
from collections.abc import Sequence

from advqa.adversaries.adversary import Adversary, Draft, Traits
from advqa.adversaries.language.grammar import AUXILIARIES, BE, PREPOSITIONS, words
from advqa.adversaries.language.tables import table, word_class
from advqa.adversaries.rewordings.noise.wording import Word, Wording
from advqa.adversaries.skip import Skip
from advqa.adversaries.tools import LANGUAGE

LOWER_CASE = 0.8
REORDERED = 0.6
TERSE = 0.6  # No word asks: a noun tells the kind of answer.
TOPIC_FIRST = 0.6
_ASKS_LAST = words("when where why")
_MEASURES = words("many much long old far often big large tall high")
_HEADS = word_class("kind of answer")
_PHRASAL = words("turn switch sign log opt check plug zoom")  # "Turn on" is not "turn".
_ONE_WAY = words("from to for as about into")  # "Flights to Oslo" are not "flights from Oslo".


def write(draft: Draft) -> None:
    wording, rng = Wording(draft.example, draft.kit[LANGUAGE](draft.clean)), draft.rng
    if not wording.language.code:
        raise Skip("no word lists for this language")
    english, found = wording.language.code == "en", wording.words
    corrected = any(word.cue or word.key in wording.language.bare for word in found)
    quoted = _quoted(found)
    kept = [
        at
        for at, word in enumerate(found)
        if word.text and (at in quoted or not _is_dropped(wording, at))
    ]
    if not any(wording.language.is_content(found[at].key) for at in kept):
        raise Skip("the question has no keyword")
    if english and not corrected and not quoted:
        kept = _topic_first(wording, _loosened(wording, kept, rng), rng)
        kept = _terse(wording, kept, rng) if rng.random() < TERSE else kept
    wording.lower_case(found if rng.random() < LOWER_CASE else found[:1])
    texts = [found[at].text for at in kept]
    if english:
        texts = [
            text if found[at].literal or at in quoted else re.sub("['’]s$", "", text)
            for at, text in zip(kept, texts, strict=True)
        ]
        if re.match("(?i)how (do|can) (i|we|you) ", draft.example.question) and texts[0] == "how":
            texts[:1] = rng.choice((["how to"], [])) if len(texts) > 2 else ["how to"]
    draft.example = wording.variant(" ".join(texts))


def _quoted(found: Sequence[Word]) -> set[int]:
    inside, opened = set(), None
    for at, word in enumerate(found):
        opened = at if set(word.before) & set("\"'“‘«„") else opened
        if opened is not None and set(word.after) & set("\"'”’»“"):
            inside |= set(range(opened, at + 1))
            opened = None
    return inside


def _is_dropped(wording: Wording, at: int) -> bool:
    found, language = wording.words, wording.language
    word, keys = found[at], [word.key for word in found] + [""]
    if not word.is_plain or wording.is_name(word):
        return False
    if language.code != "en":
        return word.key in language.small
    if word.key in ("what", "which"):
        # The noun that follows tells the kind of answer, and so does "what is the X" its X.
        defined = at == 0 and keys[1] in BE and keys[2] == "the" and "of" in keys[3:6]
        return keys[at + 1] in _HEADS or (defined and keys[-2] not in PREPOSITIONS)
    if word.key in ("do", "have") and any(key in AUXILIARIES for key in keys[:at]):
        return keys[at - 1] in AUXILIARIES  # Else it is the main verb.
    if word.key in ("in", "on") and not _PHRASAL.isdisjoint(keys[max(0, at - 2) : at]):
        return False
    if word.key in _ONE_WAY:
        return at == 0 or (word.key in ("to", "for") and _is_empty_link(keys, at))
    return word.key in language.small


def _is_empty_link(keys: Sequence[str], at: int) -> bool:
    """Whether "to" or "for" is neither stranded nor one end of a way."""
    asks = keys[at + 1] in ("what", "which", "whom")
    moves = "from" in keys or asks or keys[at - 1] == "addition"
    return bool(keys[at + 1]) and not moves


def _loosened(wording: Wording, kept: list[int], rng: random.Random) -> list[int]:
    """Only whole phrases move, so that who did what to whom stays plain."""
    found = wording.words
    keys = [word.key for word in found] + [""]
    if rng.random() >= REORDERED or any(word.after for word in found[:-1]):
        return kept
    verb = next((at for at, key in enumerate(keys[:5]) if key in AUXILIARIES), 0)
    opening = [at for at in kept if at < verb]
    asks = keys[0] in _ASKS_LAST or (keys[0] == "how" and keys[1] in _MEASURES)
    if opening and (asks or keys[opening[0]] in _HEADS) and keys[-2] not in PREPOSITIONS:
        return [*kept[len(opening) :], *opening]
    # "Capital of France" becomes "France capital".
    if keys.count("of") == 1 and keys[0] == "what" and 0 not in kept:
        at = keys.index("of")
        owner = [n for n in kept if n > at]
        if owner == list(range(len(found) - len(owner), len(found))) and len(owner) <= 3:
            return [*owner, *kept[: len(kept) - len(owner)]]
    return kept


def _topic_first(wording: Wording, kept: list[int], rng: random.Random) -> list[int]:
    """A name that ends the question and only says where or whose: "rainfall in Oslo"."""
    found = wording.words
    start = len(found)
    while start > 1 and wording.is_name(found[start - 1]):
        start -= 1
    lead = [word.key for word in found[:start] if word.key != "the"][-1:]
    if lead not in (["in"], ["of"], ["at"], ["on"]) or rng.random() >= TOPIC_FIRST:
        return kept
    return sorted(kept, key=lambda at: at < start)


def _terse(wording: Wording, kept: list[int], rng: random.Random) -> list[int]:
    """ "When" becomes "date", and "which king" "king". "Who" has no noun, and stays."""
    found = wording.words
    keys = [word.key for word in found] + [""]
    at = next((at for at in sorted(kept) if keys[at] in wording.language.wh), None)
    if at is None or len(kept) < 3:
        return kept
    if keys[at] in ("what", "which"):
        named = wording.language.is_content(keys[at + 1]) and keys[at + 1] != ""
        acts = keys[at + 1].endswith(("ed", "s")) and keys[at + 2 : at + 3] != ["of"]
        follows = keys[at + 2 : at + 3] and keys[at + 2] in AUXILIARIES
        defined = keys[at + 1] in BE and keys[at + 2] in ("the", "a", "an", "another")
        told = (named and (follows or not acts)) or (defined and keys[-2] not in PREPOSITIONS)
        return [n for n in kept if n != at or not told]
    queries = table("noise/queries.txt")
    size = 2 if f"{keys[at]} {keys[at + 1]}" in queries else 1
    nouns = queries.get(" ".join(keys[at : at + size]))
    if not nouns or (size == 1 and at):  # Further on, "when" starts a clause.
        return kept
    kept = [n for n in kept if not at < n < at + size]
    found[at].text = rng.choice([noun for noun in nouns if " " not in noun or kept[-1] != at])
    return kept


TRAITS = Traits("typing", ("question",), rewords=True, needs=())
ADVERSARY = Adversary("keywords", "3", TRAITS, write, (LANGUAGE,), garbles=True)
