"""`keywords`: the question as it is typed into a search box."""

import random
import re

from advqa.adversaries.adversary import Adversary, Draft, Traits
from advqa.adversaries.language.grammar import AUXILIARIES, BE, PREPOSITIONS, words
from advqa.adversaries.language.tables import table, word_class
from advqa.adversaries.rewordings.noise.wording import Wording
from advqa.adversaries.skip import Skip

LOWER_CASE = 0.8
REORDERED = 0.6
TERSE = 0.6  # No word asks: a noun tells the kind of answer.
_ASKS_LAST = words("when where why")
_MEASURES = words("many much long old far often big large tall high")
_HEADS = word_class("kind of answer")
_PHRASAL = words("turn switch sign log opt check plug zoom")  # "Turn on" is not "turn".
_ONE_WAY = words("from to for as about into")  # "Flights to Oslo" are not "flights from Oslo".


def write(draft: Draft) -> None:
    wording, rng = Wording(draft.example, draft.clean), draft.rng
    if not wording.language.code:
        raise Skip("no word lists for this language")
    english, found = wording.language.code == "en", wording.words
    corrected = any(word.cue or word.key in wording.language.bare for word in found)
    kept = [at for at, word in enumerate(found) if word.text and not _is_dropped(wording, at)]
    if not any(wording.language.is_content(found[at].key) for at in kept):
        raise Skip("the question has no keyword")
    if english and not corrected:
        kept = _asking_last(wording, kept) if rng.random() < REORDERED else kept
        kept = _terse(wording, kept, rng) if rng.random() < TERSE else kept
    wording.lower_case(found if rng.random() < LOWER_CASE else found[:1])
    for word in (word for word in found if english and not word.literal):
        word.text = re.sub("['’]s$", "", word.text)
    texts = [found[at].text for at in kept]
    if re.match("(?i)how (do|can) (i|we|you) ", draft.example.question) and texts[0] == "how":
        texts[:1] = rng.choice((["how to"], [])) if len(texts) > 2 else ["how to"]
    draft.example = wording.variant(" ".join(texts))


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
        # "To" and "for" say nothing, unless they are stranded or one end of a way.
        ends_or_asks = keys[at + 1] in ("", "what", "which", "whom")
        telling = ends_or_asks or "from" in keys or keys[at - 1] == "addition"
        return at == 0 or (word.key in ("to", "for") and not telling)
    return word.key in language.small


def _asking_last(wording: Wording, kept: list[int]) -> list[int]:
    """Only the wh-phrase moves, so that who did what to whom stays plain."""
    keys = [word.key for word in wording.words] + [""]
    verb = next((at for at, key in enumerate(keys[:5]) if key in AUXILIARIES), 0)
    opening = [at for at in kept if at < verb]
    asks = keys[0] in _ASKS_LAST or (keys[0] == "how" and keys[1] in _MEASURES)
    simple = keys[-2] not in PREPOSITIONS and not any(word.after for word in wording.words[:-1])
    if opening and simple and (asks or keys[opening[0]] in _HEADS):
        return [*kept[len(opening) :], *opening]
    return kept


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
ADVERSARY = Adversary("keywords", "4", TRAITS, write, garbles=True)
