"""`casual`: the question as it is typed into a chat box."""

import random
import re
from itertools import pairwise

from advqa.adversaries.adversary import Adversary, Draft, Traits
from advqa.adversaries.language.grammar import words
from advqa.adversaries.language.tables import table
from advqa.adversaries.rewordings.noise.wording import Wording, join

LOWER_CASE = 0.9
SHORTENED = 0.6
NO_APOSTROPHES = 0.7
GREETING = 0.3
THANKS = 0.2
_AMBIGUOUS = words("we're we'll i'll he'll she'll we'd she'd i'd who're")  # Other words without it.


def write(draft: Draft) -> None:
    wording, rng = Wording(draft.example, draft.clean), draft.rng
    typed, language = wording.words, wording.language
    if language.code == "en":
        _shorten(wording, rng)
    wording.lower_case(typed if rng.random() < LOWER_CASE else typed[:1])
    typed[0].before = typed[0].before.replace("¿", "")
    typed[-1].after = re.sub("[?？؟]", "", typed[-1].after)
    question = join(typed)
    if language.code and rng.random() < GREETING:
        question = f"{rng.choice(language.greetings)}{rng.choice((' ', ', '))}{question}"
    if language.code and rng.random() < THANKS:
        question = f"{question} {rng.choice(language.thanks)}"
    draft.example = wording.variant(question)


def _shorten(wording: Wording, rng: random.Random) -> None:
    short = table("noise/chat.txt")
    free = [word for word in wording.words if word.is_plain and not wording.is_name(word)]
    for word, following in pairwise(wording.words):
        joined = short.get(f"{word.key} {following.key}")
        # "What is" cannot be contracted where it ends the clause.
        ends = word.after or following.after or following is wording.words[-1]
        if joined and word in free and following in free and not ends and rng.random() < SHORTENED:
            word.text, word.space, following.text = joined[0], "", ""
    for word in free:
        if word.key in short and rng.random() < SHORTENED / 2:
            word.text = rng.choice(short[word.key])
    if rng.random() < NO_APOSTROPHES:
        for word in (w for w in wording.words if w.is_plain and w.key not in _AMBIGUOUS):
            word.text = re.sub("['’]", "", word.text)


TRAITS = Traits("typing", ("question",), rewords=True, needs=())
ADVERSARY = Adversary("casual", "1", TRAITS, write, garbles=True)
