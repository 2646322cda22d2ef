"""Removing from an English question what its speaker took back. Words are only ever removed.

A self-correction is something said, a cue such as "no wait", and what is said instead.
"""

import re
from collections.abc import Set

WH = r"what|which|who|whom|whose|when|where|why|how"
AUXILIARY = r"is|are|was|were|do|does|did|has|have|had|can|could|will|would|should|may|must"
PREPOSITION = r"in|on|at|of|to|for|from|by|with|during|after|before|under|near|about"
DETERMINER = r"the|an?|this|these|those|his|her|its|their|my|our|your"
NEGATION = r"no|not|never|non\w*|neither|nor|nothing|nobody|without|cannot|\w+n['’]t"

_SMALL = f"{DETERMINER}|{PREPOSITION}|{AUXILIARY}"
_SURE = (
    r"sorry(?! (?:for|about|to|if|but)\b)|(?:wh?)?oops|whoa|woah|ugh"
    r"|[Ii] meant? to (?:say|ask)|[Ii] meant?(?! (?:to|by)\b)|[Ii] misspoke"
    r"|(?:scratch|strike|disregard) that|dang(?: it)?|never ?mind|my (?:bad|mistake)"
    r"|(?:excuse|pardon) me|better yet|let me (?:rephrase|correct)(?: that)?"
)
_DOUBTFUL = (
    r"no(?! (?:longer|one|more|less)\b)|nope|wait(?! (?:for|times?|list|until)\b)|actually"
    r"|rather(?! than\b)|instead(?! of\b)|make (?:that|it)|[Ii] guess|shoot"
)
# These count only after another cue.
_FURTHER = (
    r"hold on|(?:forget|scratch) (?:that|it)|correction(?=,)|stop(?=,)"
    r"|that(?:['’]s| is) (?:wrong|incorrect|not (?:right|correct|it))"
)
_FILLER = r"uh+m?|um+|er+m?|ergh|eh|huh|hm+|ah+"
_PART = rf"(?:{_SURE}|{_DOUBTFUL}|{_FURTHER}|{_FILLER}|or|oh|not that)(?![\w'’-])"
_PAUSE = r"(?:[\s,;—–…]|\.\.\.|--| - )+"
_CUE = re.compile(rf"(?:(?<=\w){_PAUSE}|\?\s+)(?:{_PART}[.!]?{_PAUSE})+")
# The other cues are everyday words, as in "buy it or wait", and a filler may be a mere pause.
_SURE_CUE = re.compile(
    rf"\b(?:{_SURE}|no(?:pe)?\W+(?:{_DOUBTFUL}|{_FURTHER})|wait\W+(?:no|{_FURTHER})|oh no"
    rf"|or (?:{_FILLER})"
    rf"|(?:or|oh|{_FILLER})\W+(?:rather|[Ii] guess))\b"
    r"|, (?:no|nope|wait),"
)
_ENDINGS = ("ed", "ing", "est", "ly", "ion", "al")
_TWO_OBJECTS = r"g[ai]ve[ns]?|(?:offer|grant|allow|show|charge?|owe?)(?:s|ed)?|left|sold|sent|paid"
_VERB = (  # What may be one, as far as its spelling tells.
    rf"\w+(?:s|ed|ing)|{_TWO_OBJECTS}|g[eo]t|ma[dk]e|t(?:ake|ook)|s(?:ee|aw)|f(?:i|ou)nd|need|pay"
    r"|use|w[io]n|los[et]|held|felt|bore|knew|met|kept|spent|wrote|\w+ought"
)
_NUMBER = r"\$?\d.*|one|two|three|four|five|six|seven|eight|nine|ten"
_KINDS = (_NUMBER, PREPOSITION, DETERMINER, AUXILIARY, *(rf"\w{{3,}}{end}" for end in _ENDINGS))
_ASKING = rf"(?:(?:{PREPOSITION}) )?({WH})\b"
_ASKED_FOR = r"(?:\w+ )?(?:(?P<counted>how many \w+s)|(?:what|which) (?:\w+ of )?\w+)"
_LEAD_IN = re.compile(
    r"(?:(?:and|first|better|maybe|clarify|can you|tell me|[Ii] (?:want|need) to know) )+"
    rf"(?={_ASKING})|tell me |that (?:should be|was) "
)
_LEAD_OUT = re.compile(r",? (?:rather|instead|[Ii] meant?|that is)$")
# After these, "no" is a negation, and "wait" or "sorry" is meant as it stands.
_LITERAL_AFTER = rf"{AUXILIARY}|be|am|i['’]?m|there|with|little|few|yes|says?|said|voted?|so"
_MOST = 4  # Corrections in one question.


def corrected(question: str, vocabulary: Set[str]) -> str:
    """The question as its speaker meant it. `vocabulary` has the passage's words in lower case."""
    for _ in range(_MOST):
        mended = (_mended(question, cue, vocabulary) for cue in _CUE.finditer(question))
        question = next(filter(None, mended), question)
    return question


def _mended(question: str, cue: re.Match[str], vocabulary: Set[str]) -> str | None:
    before, after = question[: cue.start()], question[cue.end() :]
    parts = re.findall(_PART, cue[0])
    mentioned = any(p in vocabulary and re.fullmatch(f"{_SURE}|{_FILLER}", p) for p in parts)
    if mentioned or len(re.findall('["“”]', before)) % 2:
        return None
    opening = max((end.end() for end in re.finditer(r"[a-z]{3}[.?!]\s+", before)), default=0)
    earlier, last = before[:opening], before[opening:]
    ending = after[len(after.rstrip("?.! ")) :]
    after = _LEAD_OUT.sub("", after.removesuffix(ending))
    if lead_in := _LEAD_IN.match(after):
        after = after[lead_in.end() :]
    said, meant = last.split(), after.split()
    if not said or not meant:
        return None
    cues = [part for part in parts if not re.fullmatch(f"{_FILLER}|or|oh", part)]
    if set(parts) <= {"or", "oh"} and not lead_in:
        return None
    literal = _is(_LITERAL_AFTER, said[-1]) and (parts[-1] == "no" or len(parts) == 1)
    sure = bool(_SURE_CUE.search(cue[0]))
    if re.match(_ASKING, after.lower()):
        lone = cues in (["no"], ["rather"]) and not literal
        words = _restarted(said, meant, sure or lone or len(parts) > 1 or bool(lead_in))
    elif not literal and (sure or (cues == ["no"] and _denies_nothing(said, meant, parts))):
        guess = (sure or not _is(_SMALL, meant[0])) and "?" not in cue[0]
        words = _replaced(said, meant, guess)
    else:
        return None
    if not words:
        return None
    text = " ".join(words)
    return earlier + (text[0].upper() if last[0].isupper() else text[0]) + text[1:] + ending


def _denies_nothing(said: list[str], meant: list[str], cue: list[str]) -> bool:
    """Whether a lone "no" between these words is no negation, nor short for "number"."""
    last, following = said[-1], meant[0]
    if _is(f"{_SMALL}|not", following):
        return not _is("to|on", following)
    if any(_is(_TWO_OBJECTS, word) for word in said) or "or" in cue:
        return False  # As in "gave Spain no French land", and "cats or no pets".
    # In "how many pounds no tons are left", but not in the query "which state no sales tax".
    whole = any(_is(AUXILIARY, word) for word in meant[1:2])
    asked_for = whole and re.fullmatch(_ASKED_FOR, " ".join(said).lower())
    if _is(_VERB, last) and last.islower() and not (asked_for and asked_for["counted"]):
        both_past = last.endswith("ed") and following.endswith("ed")
        return both_past and all(_is(_SMALL, word) for word in meant[1:2])  # Not "no added sugar".
    if asked_for or _one_name(last, following):
        return len(following) > 2  # Not "opus 10 no 12".
    # Only a noun is surely no verb or adverb, as in "why do they ship no USB".
    noun = last.isdigit() or any(_is(f"{DETERMINER}|of|which|what", word) for word in said[-2:-1])
    renamed = len(meant) < 3 and all(word[0].isupper() for word in meant)
    return noun and (renamed or _same_kind(last, following) or len(cue) > 1)


def _restarted(said: list[str], meant: list[str], sure: bool) -> list[str] | None:
    """The words to keep, where `meant` begins as a question does."""
    asking = [at for at, word in enumerate(said) if _is(WH, word)]
    first = 1 if _is(PREPOSITION, meant[0]) else 0
    wh, rest = _key(meant[first]), meant[first + 1 :]
    # In "who voted no when it was read", `when` opens a clause and no question.
    asks = _is("what|how|why", wh) or any(_is(AUXILIARY, word) for word in (said[-1], *rest[:1]))
    if not sure and not (asking and asking[0] < 2 and asks):
        return None
    start = next((at for at in asking if _key(said[at]) == wh), asking[0] if asking else 0)
    if not rest:  # "It has layers and no what?" corrects nothing.
        return _spliced(said[:start], meant, said[start + 1 :]) if asking else None
    if len(said) > 3 and len(rest) < 4 and any(_is("it|they|he|she|that", word) for word in rest):
        return None  # It refers to what was said.
    return (said[:start] if start > 2 else []) + meant


def _replaced(said: list[str], meant: list[str], guess: bool) -> list[str] | None:
    """The words to keep, where `meant` takes the place of those that look most like it.

    If none do, `guess` lets it take the place of the last.
    """
    for form in (r"not (?P<old>.+?),? but (?P<new>.+)", r"(?P<new>.+?),? not (?P<old>.+)"):
        if named := re.fullmatch(form, " ".join(meant)):
            old = rf"(.*) {re.escape(named['old'].removesuffix('s'))}s?(?: (.*)|$)"
            if around := re.fullmatch(old, " ".join(said)):
                return _spliced(around[1].split(), named["new"].split(), (around[2] or "").split())

    def fit(start: int) -> float:
        alike = -0.04 * (len(said) - start)
        for n, (old, new) in enumerate(zip(said[start:], meant[:4], strict=False)):
            if _key(old) == _key(new):
                # A small word that is repeated says little, unless the cue is right beside it.
                beside = n == 0 or start + n == len(said) - 1
                alike += 0.8**n * ((0.6 if beside else 0.15) if _is(_SMALL, old) else 1)
            elif start and _same_kind(old, new) and (len(said) - start < 3 or not _is(_SMALL, old)):
                alike += 0.7 * 0.5**n
        return alike

    start = max(range(len(said)), key=fit)
    if fit(start) < 0.15:
        if not guess or _is(f"{NEGATION}|i|we", meant[0]) or _is(NEGATION, said[-1]):
            return None
        if len(said) < 6 and any(_is("what|how", word) for word in meant):
            return meant  # As in "Which type, sorry, the rate was what?"
        start = len(said) - (not _is(_SMALL, meant[0]) and not said[-1][0].isdigit())
    while 1 < start < len(said) and _one_name(said[start - 1], said[start]):
        start -= 1
    ends = [at + 1 for at in range(start, len(said)) if _key(said[at]) == _key(meant[-1])]
    end = ends[-1] if ends else start + len(meant) if len(meant) < 4 else len(said)
    while (
        not ends
        and end < len(said)
        and (_one_name(*said[end - 1 : end + 1]) or _is(DETERMINER, said[end - 1]))
    ):
        end += 1
    if not ends and len(meant) < 6 and not any(_is(AUXILIARY, word) for word in meant):
        # The question's verb stays.
        end = next(
            (at for at in range(len(said))[start + 1 : end] if _is(AUXILIARY, said[at])), end
        )
    if any(_is(NEGATION, word) for word in said[start + 1 : end]):
        return None  # It may not have been taken back.
    return said[:start] + meant + said[end:]


def _spliced(head: list[str], new: list[str], tail: list[str]) -> list[str]:
    """Words with which `head` ends and `new` begins are not said twice."""
    repeated = max(n for n in range(len(new)) if head[len(head) - n :] == new[:n])
    return head + new[repeated:] + tail


def _same_kind(first: str, second: str) -> bool:
    return _one_name(first, second) or any(_is(k, first) and _is(k, second) for k in _KINDS)


def _one_name(first: str, second: str) -> bool:
    """Whether both are numbers, or both names."""
    return any(test(first[0]) and test(second[0]) for test in (str.isdigit, str.isupper))


def _key(word: str) -> str:
    return re.sub(r"['’]s$", "", word.lower().strip(',;:"“”()'))


def _is(kind: str, word: str) -> bool:
    return bool(re.fullmatch(kind, _key(word)))
