"""Another date or measure of about the same size, in other words.

Where it can, it shares no word with the original, or a reader that it fools would still earn part
of the score. So "45 days" becomes "three weeks", and "3.5 million" "1,800,000".
"""

import random
import re

from advqa.adversaries.language.numbers import ORDINALS, SMALL, TENS, another, is_number
from advqa.adversaries.language.tables import table

_SCALES = {"hundred": 1e2, "thousand": 1e3, "million": 1e6, "billion": 1e9, "trillion": 1e12}
VALUES = {"one": 1} | {word: n for n, word in enumerate(SMALL, 2)}
VALUES |= {word: 10 * n for n, word in enumerate(TENS, 2)}
_UNITS = {
    quantity: {unit: float(size) for unit, size in map(str.split, units)}
    for quantity, units in table("units.txt").items()
}
_UNIT_OF = {name.lower(): (row, u) for row in _UNITS.values() for u in row for name in u.split("|")}
_OPPOSITE = {"am": "pm", "pm": "am", "a.m.": "p.m.", "p.m.": "a.m.", "a.m": "p.m.", "p.m": "a.m."}
_OPPOSITE |= {"bc": "BCE", "bce": "BC", "ad": "CE", "ce": "AD"}
_NUMBER = rf"\d+(?:,\d{{3}})*(?:\.\d+)?|(?:an?|{'|'.join(VALUES)})\b"
_AMOUNT = re.compile(
    rf"(?<![\w.,])(?P<sign>[A-Z]{{0,2}}[$£€¥])?(?P<number>{_NUMBER})"
    rf"(?: ?(?:[–—-]|to|and|or) ?(?:{_NUMBER}))?(?:\s(?P<scale>{'|'.join(_SCALES)}))?"
    r"(?P<kind>\s(?:square|business|working))?[\s-]?(?P<unit>[A-Za-z/]+)?",
    re.IGNORECASE,
)
_HEDGE = re.compile(
    r"^(?:(?:about|around|over|under|nearly|almost|approximately|roughly|some|only|just|at least|"
    r"more than|less than|up to|in|on|at|by|for|since|until|during|after|before|early|late|the|"
    r"mid)[ -])+",
    re.IGNORECASE,
)


def another_measure(text: str, rng: random.Random, *, with_noun: bool = False) -> str | None:
    """None if `text` holds no number. `with_noun` keeps a plural that is no known unit."""
    text = _HEDGE.sub("", re.sub(r"\s*\(.*", "", text)).strip(" .,")
    text = "two" if text.lower() in ("one", "a", "an") else text
    text = re.sub(r"(?i) per ?cent\b.*", "%", text)
    if (century := _century(text)) is not None:
        return f"the {max(1, min(19, century - 1 + rng.choice((-2, -1, 1))))}00s"
    amount = _AMOUNT.search(text)
    return (amount and _converted(amount, rng)) or _renumbered(text, rng, with_noun)


def _century(text: str) -> int | None:
    if "centur" not in text.lower():
        return None
    if digits := re.search(r"\b(\d\d?)(?:st|nd|rd|th)", text):
        return int(digits[1])
    return next((n for n, word in enumerate(ORDINALS, 1) if word in text.lower()), None)


def _converted(amount: re.Match[str], rng: random.Random) -> str | None:
    """Where there is a unit, or a word such as "million", another takes its place."""
    number, sign = amount["number"].lower(), amount["sign"] or ""
    known = _UNIT_OF.get((amount["unit"] or "").lower())
    if len(number) > 15 or not (known or amount["scale"]):
        return None
    value = float(VALUES.get(number, 1) if number.isalpha() else number.replace(",", ""))
    value *= _SCALES.get((amount["scale"] or "").lower(), 1)
    value *= rng.choice((rng.uniform(0.35, 0.65), rng.uniform(1.5, 2.5)))
    if not known:
        return sign + _written(value, amount["scale"])
    row, old = known
    if row is _UNITS["time"] and value * row[old] > 200 * row["years|year"]:
        return f"{_written(value, amount['scale'])} {amount['unit']}"
    square = (amount["kind"] or "").strip().lower() == "square"
    sizes = {unit: value * (row[old] / row[unit]) ** (1 + square) for unit in row if unit != old}
    # The largest unit of which there are still two, else the smallest.
    unit = min(sizes, key=lambda u: (sizes[u] < 1.5, sizes[u] if sizes[u] >= 1.5 else -sizes[u]))
    timed, larger = row is _UNITS["time"], [u for u in row if row[u] > row[old]]
    if larger and row[unit] < row[old] and sizes[unit] > (200 if timed else 5000):
        unit = min(larger, key=row.__getitem__)
    count = _written(max(2, sizes[unit]), amount["scale"])
    count = SMALL[int(count) - 2] if timed and len(count) == 1 else count
    name = unit.split("|")[0]
    return f"{count} square {name}" if square else f"{count} {name}"


def _written(value: float, avoided: str | None) -> str:
    """To two digits, and without the word `avoided` where that reads well."""
    value = float(f"{value:.2g}")
    for word in ("trillion", "billion", "million"):
        scaled = value / _SCALES[word]
        if scaled >= 1 and (word != (avoided or "").lower() or scaled >= 10):
            return f"{scaled:,.0f} {word}" if scaled >= 10 else f"{scaled:g} {word}"
    return f"{round(value):,}"


def _renumbered(text: str, rng: random.Random, with_noun: bool) -> str | None:
    """The run of numbers, months and signs, with each number changed."""
    parts = re.split(r"([\s–—/-]+)", text)
    first = next((i for i, part in enumerate(parts) if is_number(part)), None)
    if first is None:
        return None
    shift, written = -rng.randint(3, 24), ""
    for part in parts[first:]:
        if part.lower() in _OPPOSITE:
            written += _OPPOSITE[part.lower()]
            break
        if not is_number(part) and any(map(str.isalpha, part)):
            written += part if with_noun and re.fullmatch("[a-z]{3,}s", part) else ""
            break
        written += another(part, rng, shift)
    written = " ".join(written.strip(" ,–—/-").split())
    if re.fullmatch(r"(\d+)[–—-](\d+)", written):
        low, high = re.split("[–—-]", written)
        written = written if len(low) > len(high) or int(low) < int(high) else low
    if clock := re.fullmatch(r"(\d+)((?::\d\d)? ?[ap]\.?m\.?)", written):
        return f"{(int(clock[1]) - 1) % 11 + 1}{clock[2]}"
    return f"the {written}" if re.search(r"\d0s$", written) else written
