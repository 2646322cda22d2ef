"""Fake answers that are dates, counts or measures."""

import random
import re
from collections.abc import Iterator, Sequence

from spacy.tokens import Span

from advqa.adversaries.distractors.pool import shuffled
from advqa.adversaries.language.grammar import words
from advqa.adversaries.language.measures import another_measure
from advqa.adversaries.language.numbers import is_number, ordinal
from advqa.adversaries.language.tables import table
from advqa.adversaries.questions.frame import Frame

_CLOCK = r"\d+(?::\d\d)? ?[ap]\.?m\b"
_FRACTION = r"\b(?:an?|one|two)[ -](?:half|third|quarter|fifth)"
_NUMERIC = words("DATE TIME PERCENT MONEY QUANTITY CARDINAL ORDINAL")


def is_measure(gold: Span) -> bool:
    own = [t for t in gold[1:] if t.text not in ("Celsius", "Fahrenheit")]
    titled = any(t.is_title and t.ent_type_ != "DATE" for t in own)
    counted = any(is_number(t.text) for t in gold) and gold.root.ent_type_ in _NUMERIC
    counted = counted or bool(re.match(r"[-$£€]?\d[\d,.]*(?:%|\s|$)", gold.text))
    return counted and not titled and (len(gold) < 7 or bool(re.match(_CLOCK, gold.text)))


def fake_numbers(frame: Frame, gold: str, year: str | None, rng: random.Random) -> Iterator[str]:
    """Near the gold answer, or else near a `year` of the passage."""
    doc = frame.doc
    asked = {doc[i].lemma_.lower() for i in frame.phrase}
    if "often" in asked:
        phrases = table("answers.txt")["frequency"]
        yield from rng.sample(phrases, len(phrases))
    if frame.kind == "time" and re.search(r"\bago\b|\bBP\b|\bmya\b", gold):
        if "illion" in gold:
            yield from shuffled(table("answers.txt")["epoch"], rng)
        elif years := re.search(r"\d+,000", gold):
            yield f"{another_measure(years[0], rng)} BC"
        gold = ""
    if frame.kind == "time" and re.search(r"\b(day|of each|every)\b", gold.lower()):
        gold = "" if frame.past else "Wednesday"
    if frame.kind == "time" and re.search(r"%|percent", gold):
        gold = ""
    if frame.kind != "time" and re.search(_FRACTION, gold):
        gold = "35%"
    if frame.kind == "count":
        counts = [w for w in gold.split() if is_number(w)][:1]
        gold = " ".join(counts + re.findall(r"\w+illion", gold)[: len(counts)])
    if "century" in asked and "centur" not in gold and gold.endswith("th"):
        gold += " century"
    if frame.kind == "amount" and "of" in asked and not re.search(r"\d", gold):
        gold = ""
    if asked & {"percentage", "percent"} and re.fullmatch(r"[\d.]+", gold):
        gold += "%"
    for _ in range(6):
        if measure := another_measure(gold, rng, with_noun=frame.kind not in ("count", "time")):
            yield measure
    if "century" in asked:
        yield from (f"the {ordinal(rng.randint(9, 19))} century" for _ in range(3))
    for pattern in _patterns(frame, asked, year):
        for _ in range(3):
            if measure := another_measure(pattern, rng):
                yield measure


def _patterns(frame: Frame, asked: set[str], year: str | None) -> Sequence[str]:
    patterns = table("measures.txt") | ({"year": (year,), "time": (year,)} if year else {})
    for key, found in patterns.items():
        if key in asked:
            return found
    if frame.kind == "time":
        return patterns["year" if frame.past else "month"]
    return patterns["many"] if frame.kind in ("count", "thing") else ()
