"""Other numbers, months and weekdays, written the way the original is."""

import random
import re
from itertools import dropwhile, takewhile

from advqa.adversaries.language.grammar import match_case
from advqa.adversaries.language.tables import table

_ROWS = table("numbers.txt")
_SMALL, _TENS = _ROWS["small"] + _ROWS["teens"], _ROWS["tens"]
_PLACES = {word.lower(): (row, i) for row in _ROWS.values() for i, word in enumerate(row)}
_DIGITS = re.compile(r"(\d+(?:,\d{3})*(?:\.\d+)?)(st|nd|rd|th|s\b)?")
# What may be an hour, a day, a minute or a percentage must remain a possible one.
_TOPS = {12: 12, 31: 28, 59: 59, 100: 99}
_UNIT = re.compile(
    r"(?:\w+illion |thousand |square |business |working |per )*"
    r"(?:[ap]\.m\.|(?!(?:to|and|or|of|in|on|for|the|an?)\b)[\w°/]+)(?: ago)?"
)


def is_number(word: str) -> bool:
    """Whether `another` can change this word."""
    return word.lower() in _PLACES or bool(_DIGITS.search(word))


def another(word: str, rng: random.Random, shift: int | None = None) -> str:
    """A nearby number, month or weekday. Years move by `shift`, so that ranges keep their order."""
    if word.lower() in _PLACES:
        row, place = _PLACES[word.lower()]
        near = [w for i, w in enumerate(row) if 0 < abs(i - place) <= 3]
        return match_case(rng.choice(near), word)
    shift = shift or rng.choice((-1, 1)) * rng.randint(3, 24)
    return _DIGITS.sub(lambda match: _digits(match, rng, shift), word)


def another_measure(text: str, rng: random.Random, with_unit: bool) -> str | None:
    """A date or a measure with each of its numbers changed; None if it has none.

    Hedges go, so that a reader which it fools earns no part of the score for "about".
    """
    text = re.sub(r"\s*\(.*|^.*\d (?:to|and|or) (?=\W?\d)", "", text)  # An aside; a range's start.
    parts = re.split(r"([\s–—/-]+)", re.sub(r"^(?:1|one) ([a-z]+)$", r"2 \1s", text))
    parts = list(dropwhile(lambda part: not is_number(part), parts))
    # Numbers and signs, and then the words of the unit.
    numbers = list(
        takewhile(lambda part: is_number(part) or not re.search("[A-Za-z]", part), parts)
    )
    unit = _UNIT.match("".join(parts[len(numbers) :])) if with_unit else None
    shift = -rng.randint(3, 24)
    written = "".join(another(part, rng, shift) for part in numbers) + (unit[0] if unit else "")
    written = " ".join(written.strip(" ,–—/-").split())
    if (ends := re.fullmatch(r"(\d+)[–—-](\d+)(.*)", written)) and int(ends[1]) >= int(ends[2]):
        return ends[1] + ends[3]
    return f"the {written}" if re.search(r"\d0s$|century$", written) else written or None


def respelled(number: str) -> str | None:
    """The words for a whole number below 100 or a year, and the digits for a word below 20."""
    small = ("zero", "one", *_SMALL)
    if number in small[2:]:  # "One" is mostly no number.
        return str(small.index(number))
    if re.fullmatch("[1-9]?[0-9]", number):
        tens, ones = divmod(int(number), 10)
        if tens < 2:
            return small[int(number)]
        return _TENS[tens - 2] + (f" {small[ones]}" if ones else "")
    if re.fullmatch("(1[1-9]|20)[1-9][0-9]", number):
        return f"{respelled(number[:2])} {respelled(number[2:])}"
    return None


def _ordinal(number: int) -> str:
    teen = 10 < number % 100 < 14
    return f"{number}{'th' if teen else {1: 'st', 2: 'nd', 3: 'rd'}.get(number % 10, 'th')}"


def _digits(match: re.Match[str], rng: random.Random, shift: int) -> str:
    digits, suffix = match[1], match[2] or ""
    plain = digits.replace(",", "")
    if len(plain) > 15:
        return "".join(str(rng.randint(1, 9)) for _ in plain) + suffix
    if "." in plain:
        places = len(plain.partition(".")[2])
        return f"{float(plain) * rng.uniform(0.4, 0.85) + 10**-places:.{places}f}{suffix}"
    value = int(plain)
    if suffix == "s":
        step = 100 if value % 100 == 0 else 10
        return f"{value - step * rng.randint(1, 2) if value > 2 * step else value + 2 * step}s"
    if len(digits) == 4 and 1000 <= value <= 2100:
        return str(value + shift if value + shift <= max(value, 2020) else value - shift)
    step = 10 ** (len(plain) - len(plain.rstrip("0"))) if value >= 100 else 1
    units = value // step
    reach = max(3, units // 3)
    top = next((top for most, top in _TOPS.items() if units <= most), units + reach)
    new = rng.randint(max(2, units - reach), max(3, min(top, units + reach)))
    new = (new if new != units else units + 1) * step
    if suffix:
        return _ordinal(new)
    return f"{new:,}" if "," in digits else str(new).zfill(len(digits) if digits[0] == "0" else 0)
