"""`typo`: slips of typing in one to three words. Its real twin is NoiseQA's keyboard set."""

import random
import re
from difflib import get_close_matches
from itertools import pairwise

from advqa.adversaries.adversary import Adversary, Draft, Traits
from advqa.adversaries.language.lexicon import name_class
from advqa.adversaries.rewordings.noise.keyboard import misspelling, slip
from advqa.adversaries.rewordings.noise.wording import Word, Wording, lower
from advqa.adversaries.skip import Skip

WORDS = {1: 72, 2: 20, 3: 8}
JOINED = 0.04
MARK_LOST = 0.12
TRIES = 8
# From Thai to Khmer, and in East Asia, words have no blanks or a key is no letter.
_NOT_BY_LETTER = re.compile("[\u0e00-\u17ff\u2e80-\U0003ffff]")


def write(draft: Draft) -> None:
    wording, rng = Wording(draft.example, draft.clean), draft.rng
    words = [word for word in wording.words if _may_slip(word, wording)]
    wanted = rng.choices(list(WORDS), list(WORDS.values()))[0]
    wanted, made = min(wanted, max(1, len(wording.words) // 3)), 0
    # A long word has more keys to miss.
    for word in sorted(words, key=lambda word: rng.expovariate(len(word.text))):
        made += made < wanted and _mistype(word, wording, rng)
    if not made:
        raise Skip("no word can be mistyped")
    if rng.random() < MARK_LOST:
        wording.words[-1].after = wording.words[-1].after.removesuffix("?")
    draft.example = wording.variant()


def _may_slip(word: Word, wording: Wording) -> bool:
    """Not a word on which the meaning turns, an acronym, or a name with a near twin."""
    if not word.is_plain or len(word.text) < 3 or word.key in wording.language.vital:
        return False
    if _NOT_BY_LETTER.search(word.text):
        return False
    if not wording.is_name(word):
        # "Whe" could be "when" or "where".
        return word.key not in wording.language.wh or word.key in ("what", "which")
    others = (other for other in wording.passage_words if other[:1] == word.key[0])
    twins = get_close_matches(word.key, list(others), 3, 0.8)
    near = any(not (word.key.startswith(twin) or twin.startswith(word.key)) for twin in twins)
    return len(word.text) > 4 and not word.text.isupper() and not near


def _mistype(word: Word, wording: Wording, rng: random.Random) -> bool:
    language = wording.language
    following = (b for a, b in pairwise(wording.words) if a is word and not a.after + b.before)
    if rng.random() < JOINED and any(b.is_plain and b.key not in language.vital for b in following):
        word.space = ""
        return True
    for _ in range(TRIES):
        known = misspelling(word.text, rng) if language.code == "en" else None
        typed = known or slip(word.text, language.keys, rng)
        parts = [part for part in lower(typed).split() if part != word.key]
        other = any(part in language.vital or part in language.wh for part in parts)
        if language.is_content(word.key):
            other = other or bool(name_class(typed)) or not wording.passage_words.isdisjoint(parts)
        if typed != word.text and not other:
            word.text = typed
            return True
    return False


TRAITS = Traits("typing", ("question",), rewords=True, needs=())
ADVERSARY = Adversary("typo", "1", TRAITS, write, garbles=True)
