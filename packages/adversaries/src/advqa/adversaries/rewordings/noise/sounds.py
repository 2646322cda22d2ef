"""English words that sound alike, judged from their spelling."""

import re
from collections import defaultdict
from difflib import SequenceMatcher
from functools import cache, lru_cache

from advqa.adversaries.language.lexicon import contrasts
from advqa.adversaries.language.tables import table, word_class

MIN_LIKENESS = 0.66
PAIR_COST = 0.18  # Two words can be made to sound like anything, and a recogniser prefers one.
KEPT = 3
_SPELLINGS = [
    (re.compile(pattern), sound)
    for pattern, sound in (
        (r"[^a-z]", ""), (r"^[kgp]n", "n"), (r"^wr", "r"), (r"^ps", "s"), (r"^wh", "w"),
        (r"mb$", "m"), (r"ph", "f"), (r"igh", "i"), (r"gh", ""), (r"[ts]ion", "Sen"),
        (r"sch", "sk"), (r"ch(?=[lr])", "k"), (r"t?ch|sh", "S"), (r"th", "T"), (r"qu", "kw"),
        (r"x", "ks"), (r"c(?=[eiy])|z", "s"), (r"ck|c|q", "k"), (r"dg|g(?=e)", "j"),
        (r"(?<=...[^aeiou])e(?=s?$)", ""), (r"ee|ea|ie|ey|y", "i"), (r"oo|ou|ew", "u"),
        (r"oa|ow", "o"), (r"ai", "a"), (r"(?<=.)h", ""), (r"(.)\1", r"\1"),
    )
]  # fmt: skip
_NEGATIVE = ("un", "non", "dis", "anti", "ir", "il")  # Misheard, it would lose its "not".
_ENDINGS = [(ending, "") for ending in ("s", "es", "d", "ed", "led", "ing", "ly")]
_ENDINGS += [("ies", "y"), ("ied", "y"), ("ing", "e")]
_CLASSES = str.maketrans("bdgvmjT", "ptkfnSt", "aeiouwh")


@lru_cache(maxsize=50_000)
def sound_alikes(word: str) -> tuple[str, ...]:
    """Common words, or pairs of them, that a recogniser could write for this one; best first."""
    stem = common_stem(word)
    found = {other: likeness for likeness, other in _near(word) if other not in (word, stem)}
    familiar = word in common_words() or stem
    for at in () if familiar else range(2, len(word) - 2):
        for _, first in _near(word[:at])[:2]:
            for _, second in _near(word[at:])[:2]:
                found[f"{first} {second}"] = _likeness(word, first + second) - PAIR_COST
    opposites = {
        other
        for pos in ("NOUN", "ADJ", "VERB")
        for source in (contrasts(), table("wordnet/antonyms.txt"))
        for other in source.get(f"{pos} {word}", ())
    }
    good = [w for w in found if found[w] >= MIN_LIKENESS and w not in opposites]
    good = [] if word.startswith(_NEGATIVE) or word.endswith("less") else good
    return tuple(sorted(good, key=lambda other: (-found[other], other))[:KEPT])


@cache
def homophones() -> dict[str, tuple[str, ...]]:
    sets = [group.split("|") for group in table("noise/sounds.txt")["homophones"]]
    return {word: tuple(w for w in group if w != word) for group in sets for word in group}


@cache
def common_words() -> frozenset[str]:
    tables = ("synonyms.txt", "wordnet/sisters.txt", "wordnet/antonyms.txt")
    listed = (key.split()[-1] for keys in (contrasts(), *map(table, tables)) for key in keys)
    return frozenset([*table("noise/sounds.txt")["common"], *filter(str.isalpha, listed)])


def common_stem(word: str) -> str | None:
    """The common word of which this is a regular form: "city" for "cities"."""
    stems = (word.removesuffix(old) + new for old, new in _ENDINGS if word.endswith(old))
    return next((stem for stem in stems if stem in common_words()), None)


@lru_cache(maxsize=50_000)
def _sound(word: str) -> str:
    for pattern, sound in _SPELLINGS:
        word = pattern.sub(sound, word)
    return word


def _likeness(word: str, other: str) -> float:
    return SequenceMatcher(None, _sound(word), _sound(other)).ratio()


def _skeletons(word: str) -> set[str]:
    """Its consonants by class, also with any one missing but the first sound."""
    sound = _sound(word)
    first, rest = sound[:1].translate(_CLASSES) or "a", sound[1:].translate(_CLASSES)
    return {first + rest, *(first + rest[:at] + rest[at + 1 :] for at in range(len(rest)))}


@cache
def _index() -> dict[str, list[str]]:
    index = defaultdict(list)
    for word in common_words() - word_class("crude"):
        for skeleton in _skeletons(word):
            index[skeleton].append(word)
    return dict(index)


@lru_cache(maxsize=50_000)
def _near(word: str) -> list[tuple[float, str]]:
    size, others = len(word), {w for key in _skeletons(word) for w in _index().get(key, ())}
    scored = ((_likeness(word, w), w) for w in others if abs(len(w) - size) <= 1 + size // 4)
    return sorted((pair for pair in scored if pair[0] >= 0.6), reverse=True)[: 2 * KEPT]
