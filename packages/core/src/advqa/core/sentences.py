"""Where sentences begin, by punctuation alone, so that a whole paper costs no parse."""

import re
from functools import lru_cache

_CLOSERS = "\"'“”‘’«»)」』）"
_BOUNDARY = re.compile(
    rf"(?P<stop>[.!?…؟।][{_CLOSERS}]*(?:\[[^\]\n]{{1,20}}\])*)[ \t\u00a0]+"
    r"|(?P<sure>[。！？]+[”’)」』）]*\s*)|\s*\n\s*"
    r"|\s{40,}"  # No boundary. Passed over at once, it is not searched again from each blank.
)
_ABBREVIATION = re.compile(
    r"""(?:\b(?:[^\W\da-z] | [B-DF-HJ-NP-TV-XZ][b-df-hj-np-tv-xz]+  # An initial; Dr, Mrs, Blvd.
    |Prof|Gen|Col|Capt|Maj|Adm|Rev|Hon|Sen|Rep|Gov|Pres|Supt|Asst|Assoc|Atty|Messrs|Mme|Mlle
    |Inc|Co|Corp|Bros|Univ|Inst|Ave|Apt|Nos?|Op|Art|Ed|Eqs?|Ex|Ext|Est|Ref|Rel|Tel|Jan|Feb|Mar|Apr
    |Jun|Jul|Aug|Sept?|Oct|Nov|Dec|vs?|ca?|cf|al|lit|pp?|viz|esp|incl|excl|resp
    |(?i:approx|dept|govt|sect?|para|chap|figs?|vols?))|\w\.\w|\.\.)\Z""",
    re.VERBOSE,
)
# Any short word with a capital may be an abbreviation before a number or a letter, as in "Ord. 4".
_REFERENCE = re.compile(r"\b[A-Z][a-z]{1,3}\. (?:\d|[B-HJ-Z]\b(?!\.))")
_ORDINAL = re.compile(r"\b(?:\d{1,3}|[IVX]+)\Z")
# Languages that write "19." for "19th".
_DOTTED_ORDINALS = frozenset({"cs", "da", "de", "et", "fi", "hr", "hu", "no", "pl", "sk", "tr"})


@lru_cache(maxsize=64)
def sentence_starts(
    text: str, language: str = "en", abbreviations: frozenset[str] = frozenset()
) -> tuple[int, ...]:
    """A doubtful boundary is left out: to cut or insert there would garble the text.

    Args:
        abbreviations: The language's own, without their full stop. English ones always count.
    """
    starts = [len(text) - len(text.lstrip())]
    for match in _BOUNDARY.finditer(text):
        at, end = match.span()
        if not starts[-1] < end < len(text):
            continue
        opens = (text[end].isalnum() and not text[end].islower()) or text[end] in "\"“‘'„«¿¡"
        near = text[max(starts[-1], at - 200) : at]
        if match["stop"]:
            word = re.split(r"\W", near[-20:])[-1]
            shortened = text[at] == "." and (
                word in abbreviations
                or _ABBREVIATION.search(near[-9:])
                or _REFERENCE.match(text, at - len(word))
                or (language in _DOTTED_ORDINALS and _ORDINAL.search(word))
            )
            inside = near.rfind("(") > near.rfind(")") and ")" not in match[0]
            if opens and not inside and not shortened:
                starts.append(end)
        elif match["sure"] or match[0].count("\n") > 1 or (opens and text[at - 1] in '.!?"”।؟'):
            starts.append(end)
    return tuple(starts)
