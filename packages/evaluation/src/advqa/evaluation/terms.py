"""The terms of an answer: its words, numbers and signs, each in one spelling."""

import re
import unicodedata
from decimal import Decimal
from functools import lru_cache

from text_to_num import alpha2digit

from advqa.evaluation.matching import BY_CHARACTERS

MONTHS = "january february march april may june july august september october november december"
_MONTHS = MONTHS.split()
_PAIRS = """dollar:$ usd:$ euro:€ eur:€ gbp:£ percent:% kilobyte:kb megabyte:mb gigabyte:gb
    terabyte:tb kilometer:km kilometre:km metre:meter kilogram:kg feet:ft foot:ft min:minute
    hr:hour daily:day weekly:week monthly:month yearly:year annually:year bce:bc sept:september"""
_SPELLINGS = dict(pair.split(":") for pair in _PAIRS.split()) | {m[:3]: m for m in _MONTHS}
_POWERS = {"thousand": 3, "million": 6, "billion": 9, "trillion": 12}

# Accents, citations, possessives, the dots of "U.S." and the minutes of a full hour.
_SILENT = re.compile(r"[\u0300-\u036f]|\[\^?\d+\^?\]|['’]s\b|(?<=\b[a-z])\.(?=[a-z]\b)|:00(?!\d)")
_FOOTNOTED_YEAR = re.compile(rf"\b((?:in|{'|'.join(_MONTHS)})(?: \d+,)? [12]\d{{3}})[1-9]+(?=[.,])")
_ISO_DATE = re.compile(r"\b(\d{4})-(0[1-9]|1[0-2])-(\d\d)\b")
_DIGITS = r"\d{1,20}(?:,\d{3}(?!\d)){0,6}(?:\.\d{1,20})?"
_SCALED = re.compile(rf"({_DIGITS})\s({'|'.join(_POWERS)})\b")
_TERM = re.compile(
    r"(?P<minus>(?<![^\s(*$€£¥])(?<!\d )[-−–]|minus |negative )?"
    rf"(?P<digits>{_DIGITS}|(?<![\w.])\.\d+)(?:(?:st|nd|rd|th)\b)?"
    r"|(?:[^\W\d_]|[\u0900-\u0dff])+[+#]*|[$€£¥%,;:.()]"
)


@lru_cache(maxsize=1024)
def terms(text: str) -> tuple[str, ...]:
    """In order, without case, accents or endings: "twenty-one dollars" is "21.00 $"."""
    text = re.sub(f"(?=[²³¹⁰-⁹¼-¾])|{BY_CHARACTERS.pattern}", r" \g<0> ", text)
    text = unicodedata.normalize("NFKD", text).casefold()
    text = _FOOTNOTED_YEAR.sub(r"\1", _SILENT.sub("", text))
    text = _ISO_DATE.sub(lambda date: f"{date[3]} {_MONTHS[int(date[2]) - 1]} {date[1]}", text)
    text = _SCALED.sub(lambda big: f"{_value(big[1]) * 10 ** _POWERS[big[2]]:.0f}", text)
    text = re.sub("([-−–])([$€£¥])", r"\2\1", re.sub(r"(?<=[a-z\d])[-–]", " ", text))
    return tuple(map(_term, _TERM.finditer(alpha2digit(text, "en", 0))))


def is_number(term: str) -> bool:
    return term[-1].isdecimal()


def _value(digits: str) -> Decimal:
    return Decimal(digits.replace(",", ""))


def _term(found: re.Match[str]) -> str:
    if found["digits"]:
        value = _value(found["digits"])
        return f"{(-value if found['minus'] else value).normalize():f}"
    word = re.sub("(?<=...)s$", "", re.sub("(?<=..)ies$", "y", found[0]))
    return re.sub("(?<=....)(?:ing|ed|ion|al|e|ly)$", "", _SPELLINGS.get(word, word))[:8]
