"""`disfluent`: a speaker corrects themselves. Its real twin is Disfl-QA (Gupta et al. 2021)."""

import random
import re
from collections.abc import Iterator

from advqa.adversaries.adversary import Adversary, Draft, Traits
from advqa.adversaries.language.grammar import AUXILIARIES, PREPOSITIONS, capitalise
from advqa.adversaries.language.numbers import another
from advqa.adversaries.language.passages import near_answer
from advqa.adversaries.rewordings.noise.rivals import counted, rival_starts
from advqa.adversaries.rewordings.noise.slots import Slot, opposites, slots
from advqa.adversaries.rewordings.noise.wording import Wording, join, lower, split
from advqa.adversaries.skip import Skip

RESTARTED = 0.45
LATE = 0.55  # Of the other corrections: it comes after the whole question.
BARE = 0.25
COMMAS = 0.1
LEAD_IN = 0.08
_WEIGHTS = {"asked": 6, "name": 3, "number": 3, "opposite": 2, "noun": 1}
_LEAD_INS = ("tell me", "I want to know", "my question is", "I need to know")
_KINDS = ("year", "country", "city", "company", "group", "person", "percentage", "month")
_ADVERBS = ("when", "where", "why")
MixUp = tuple[Slot, str]
"""Words of the question, and what is said in their place at first."""


def write(draft: Draft) -> None:
    wording, rng = Wording(draft.example, draft.clean), draft.rng
    language = wording.language
    if not language.code:
        raise Skip("no word lists for this language")
    if any(word.cue for word in wording.words):
        raise Skip("the question already has a correction")
    cue = rng.choice(language.bare if rng.random() < BARE else language.cues)
    cue = re.sub(r"\bi\b", "I", cue) if language.code == "en" else cue
    cue = f", {cue}, " if rng.random() < COMMAS else f" {cue} "
    near = near_answer(draft.example)
    taken = {w.key[:5] for w in (*wording.words, *split(" ".join(draft.example.gold_texts)))}
    mix_ups = list(_mix_ups(wording, near, taken, rng))
    if mix_ups and rng.random() >= RESTARTED:
        mix_up = rng.choices(mix_ups, [_WEIGHTS[slot.kind] for slot, _ in mix_ups])[0]
        draft.example = wording.variant(_corrected(wording, mix_up, cue, rng))
        return
    first = wording.words[0]
    if first.key in _ADVERBS and rng.random() < LATE / 2:
        wrong = rng.choice([adverb for adverb in _ADVERBS if adverb != first.key])
        rest = join(wording.words[1:]).rstrip("?. ")
        draft.example = wording.variant(f"{wrong.title()} {rest}{cue}{first.key}?")
        return
    start = _false_start(wording, near, taken, rng)
    common = not language.is_content(first.key) or f" {first.key} " in draft.example.context
    led = language.code == "en" and first.key in language.wh and rng.random() < LEAD_IN
    if common and first.text != "I" and (led or rng.random() < 0.85):
        wording.lower_case([first])
    cue += f"{rng.choice(_LEAD_INS)} " if led else ""
    draft.example = wording.variant(capitalise(start) + cue + join(wording.words).replace("¿", ""))


def _mix_ups(wording: Wording, near: str, taken: set[str], rng: random.Random) -> Iterator[MixUp]:
    """Something of the same kind from the passage, that is neither asked about nor the answer."""
    others = [
        slot
        for slot in slots(split(near), wording.language)
        if taken.isdisjoint(part[:5] for part in lower(slot.text).split())
    ]
    for slot in slots(wording.words, wording.language):
        kin = [other for other in others if other.kind == slot.kind]
        if alike := [other for other in kin if other.shape == slot.shape]:
            yield slot, rng.choice(alike).text
        elif slot.kind == "number":
            if (wrong := another(slot.text, rng))[:5] not in taken:
                yield slot, wrong
        elif kin:
            yield slot, rng.choice(kin).text
    for at, word in enumerate(wording.words if wording.language.code == "en" else ()):
        before = wording.words[at - 1].key if at else ""
        if before in ("what", "which", "many") and _is_kind(wording, at):
            nouns = [other.text for other in others if other.kind == "noun"]
            nouns = counted(near, wording.language) if before == "many" else [*nouns[:4], *_KINDS]
            if nouns := [noun for noun in nouns if noun[:5] not in taken]:
                yield Slot(at, at + 1, word.text, "asked", None), rng.choice(nouns)
        fresh = [other for other in opposites(word.text) if other[:5] not in taken]
        if fresh and at and before not in ("how", "a", "an"):
            yield Slot(at, at + 1, word.text, "opposite", None), rng.choice(fresh)


def _is_kind(wording: Wording, at: int) -> bool:
    """Whether the word after "what" or "how many" is the kind of answer, and no verb."""
    word = wording.words[at]
    verbal = word.key.endswith(("ed", "s")) and wording.words[at - 1].key != "many"
    return word.is_plain and wording.language.is_content(word.key) and not verbal


def _false_start(wording: Wording, near: str, taken: set[str], rng: random.Random) -> str:
    """Another wh-phrase, which may run on into a whole question before the speaker notices."""
    language, keys = wording.language, [word.key for word in wording.words]
    asked = {key.partition("'")[0] for key in keys} & language.wh
    kinds = [[start for start in language.starts if asked.isdisjoint(start.split())] or ["uh"]]
    if language.code != "en":
        return rng.choice(kinds[0])
    verb = next((at for at, key in enumerate(keys[:6]) if at and key in AUXILIARIES), None)
    if verb is not None and (keys[0] in language.wh or keys[0] in PREPOSITIONS):
        said = " ".join(word.text for word in wording.words[verb : verb + rng.randint(1, 6)])
        kinds.append([f"{adverb} {said}" for adverb in _ADVERBS if adverb not in asked])
    golds = [lower(text) for text in wording.example.gold_texts]
    for starts in rival_starts(near, language, taken):
        # What begins like the question, or holds its answer, is no mistake.
        others = [s for s in starts if lower(s).split()[:2] != keys[:2] and s.split() != keys[:1]]
        kinds += [[s for s in others if not any(gold in lower(s) for gold in golds)]] * 2
    return rng.choice(rng.choice([starts for starts in kinds if starts]))


def _corrected(wording: Wording, mix_up: MixUp, cue: str, rng: random.Random) -> str:
    words, (slot, wrong) = wording.words, mix_up
    head = "".join(map(str, words[: slot.start])) + words[slot.start].before
    last = words[slot.end - 1]
    tail = (last.after + last.space + join(words[slot.end :])).rstrip()
    if slot.text.endswith(("'s", "’s")) != wrong.endswith(("'s", "’s")):
        wrong = wrong[:-2] if wrong.endswith(("'s", "’s")) else wrong + slot.text[-2:]
    rest = tail.rstrip("?. ")
    before = words[slot.start - 1].key if slot.start else ""
    again = f"{before} " if before in wording.language.small and rng.random() < 0.5 else ""
    if slot.kind == "asked":
        asking = " ".join(word.key for word in words[: slot.start][-1 - (before == "many") :])
        return f"{head}{wrong}{cue}{rng.choice(('', f'{asking} '))}{slot.text}{tail}"
    if not rest or wording.language.code != "en" or rng.random() >= LATE:
        return f"{head}{wrong}{cue}{again}{slot.text}{tail}"
    # The listener must be able to tell which words are taken back.
    anchored = words[max(0, slot.start - 1) : slot.end + 1]
    repairs = [
        f"{slot.text} not {wrong}",
        f"not {wrong} but {slot.text}",
        " ".join(word.text for word in anchored if word.text),
    ]
    rivals = sum(other.kind == slot.kind for other in slots(words, wording.language))
    if slot.kind == "opposite" or (slot.kind in ("name", "number") and rivals == 1):
        repairs += [f"{again}{slot.text}"] * 6
    if words[0].key in wording.language.wh and len(words) < 12:
        repairs.append(f"{words[0].key} {join(words[1:]).rstrip('?. ')}")
    return f"{head}{wrong}{rest}{cue}{rng.choice(repairs)}{tail[len(rest) :]}"


TRAITS = Traits("speech", ("question",), rewords=True, needs=())
ADVERSARY = Adversary("disfluent", "2", TRAITS, write, garbles=True)
