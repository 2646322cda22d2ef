"""`speech`: the question as a recogniser writes it. Its real twin is NoiseQA's speech set.

A real recogniser leaves some questions past understanding. This one mishears at most half of
the content words, and none on which the meaning turns.
"""

import random
import re
from itertools import pairwise

from advqa.adversaries.adversary import Adversary, Draft, Traits
from advqa.adversaries.language.lexicon import name_class
from advqa.adversaries.language.numbers import respelled
from advqa.adversaries.language.tables import table
from advqa.adversaries.rewordings.noise.sounds import (
    common_stem,
    common_words,
    homophones,
    sound_alikes,
)
from advqa.adversaries.rewordings.noise.wording import Word, Wording, join

# Errors come in bursts: one voice is heard well throughout, and another badly.
MUFFLED = (0.4, 0.9, 1.6, 2.2)
MISHEARD = {"rare name": 0.6, "rare": 0.4, "common": 0.2}
HOMOPHONE = 0.3
ENDING_LOST = 0.15
RUN_TOGETHER = 0.2
HYPHEN_LOST = 0.5
SMALL_LOST = 0.07
SMALL_CHANGED = 0.12
NUMBER_REWRITTEN = 0.3
NAME_LOWERED = 0.55
WORD_CAPITALISED = 0.08
_FAMILIAR = ("country", "continent", "nationality", "continental", "language", "state")
# Those of scripts without blanks lie inside a "word".
_MARKS = re.compile("[，、。？！“”「」《》]")


def write(draft: Draft) -> None:
    wording, rng = Wording(draft.example, draft.clean), draft.rng
    words, language = wording.words, wording.language
    names = [wording.is_name(word) for word in words]
    content = [w for w in words if w.is_plain and language.is_content(w.key)]
    wording.lower_case(
        word
        for word, name in zip(words, names, strict=True)
        if word.text != "I"
        and (not name or (rng.random() < NAME_LOWERED and not name_class(word.text)))
    )
    left, muffled = len(content) // 2, rng.choice(MUFFLED)
    # The word after "what" or "how many" tells the kind of answer.
    asks = [b for a, b in pairwise(words) if a.key in language.wh or a.key in ("many", "much")]
    triples = zip(words, words[1:], words[2:], strict=False)
    asks += [c for a, b, c in triples if a in asks and b.key == "of"]
    content = [word for word in content if word not in asks]
    for word, name in rng.sample(list(zip(words, names, strict=True)), len(words)):
        if word.literal or word.cue:
            continue
        if word.key in language.small and not name:
            word.text = _small(word, wording, muffled, rng)
        elif language.code != "en":
            continue
        elif (said := respelled(word.key)) and rng.random() < NUMBER_REWRITTEN:
            word.text = said
        elif word in content and left and (heard := _misheard(word, name, wording, muffled, rng)):
            word.text, left = heard, left - 1
        elif word in content and word is not words[0] and rng.random() < WORD_CAPITALISED:
            word.text = word.text[0].upper() + word.text[1:]
    if language.code == "en":
        _run_together(wording, muffled, rng)
    for word in words:
        if word.is_plain and rng.random() < HYPHEN_LOST:
            word.text = word.text.replace("-", " ")
        word.before, word.after, word.space = "", "", " " if word.text else ""
        word.text = word.text if word.literal else _MARKS.sub("", word.text)
    draft.example = wording.variant(join(words) or None)


def _run_together(wording: Wording, muffled: float, rng: random.Random) -> None:
    """ "What is" is heard as "what's", and "country is" as "countries"."""
    for word, following in pairwise(wording.words[:-1]):
        free = word.is_plain and word.text.islower() and following.text in ("is", "has")
        if free and rng.random() < RUN_TOGETHER * muffled:
            if word.key in ("what", "who", "where", "how"):
                word.text, following.text = f"{word.text}'s", ""
            elif word.key in common_words() and wording.language.is_content(word.key):
                word.text, following.text = re.sub("(?<![aeou])y$", "ie", word.text) + "s", ""


def _small(word: Word, wording: Wording, muffled: float, rng: random.Random) -> str:
    """Only unstressed words are swallowed, and never the first or the last."""
    english = wording.language.code == "en"
    others = table("noise/mumbles.txt").get(word.key, ())
    weak = bool(others) if english else len(word.text) <= 3
    if not weak or word is wording.words[0] or word is wording.words[-1]:
        return word.text
    if english and rng.random() < SMALL_CHANGED * muffled:
        return rng.choice(others)
    return "" if rng.random() < SMALL_LOST * muffled else word.text


def _misheard(
    word: Word, name: bool, wording: Wording, muffled: float, rng: random.Random
) -> str | None:
    """Never as another word of the passage, which would ask about that."""
    key = word.key.removesuffix("'s")

    def allowed(heard: str) -> bool:
        parts = heard.split()
        language = wording.language
        if any(part in language.vital or part in language.wh for part in parts):
            return False
        return len(parts) > 1 or heard not in wording.passage_words

    if key in homophones() and rng.random() < HOMOPHONE:
        return next(filter(allowed, homophones()[key]), None)
    stem = common_stem(key)
    if stem and len(stem) > 3 and not name and rng.random() < ENDING_LOST * muffled:
        return stem
    if word.text.isupper() and name and rng.random() < MISHEARD["common"] * muffled:
        return " ".join(key)  # Spelt out.
    if len(key) < 5 or word.text.isupper() or name_class(key.title()) in _FAMILIAR:
        return None
    kind = "common" if stem or key in common_words() else "rare name" if name else "rare"
    if rng.random() >= MISHEARD[kind] * muffled:
        return None
    options = [heard for heard in sound_alikes(key) if allowed(heard)]
    heard = rng.choice(options) if options else None
    return heard.title() if heard and rng.random() < (0.4 if name else 0.15) else heard


TRAITS = Traits("speech", ("question",), rewords=True, needs=())
ADVERSARY = Adversary("speech", "2", TRAITS, write, garbles=True)
