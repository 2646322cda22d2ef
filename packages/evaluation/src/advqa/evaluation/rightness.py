"""Whether an answer is right, be it a span or several sentences. docs/scoring.md has the rule."""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise

from advqa.core import Example
from advqa.core.predictions import Prediction
from advqa.core.sentences import sentence_starts
from advqa.evaluation.matching import BY_CHARACTERS, character_tokens
from advqa.evaluation.scoring import in_inserted_text
from advqa.evaluation.terms import MONTHS, is_number, terms

Judge = Callable[[str, str, Sequence[str]], bool]

_FUNCTION_WORDS = terms(
    """a an the of in on at to for from by with within up as and or is are was were be been it its
    that this their his her your you per about around approximately , ; : . ( )"""
)
_TERSE = 12  # Terms.
_ESSENTIAL = terms("no not never am pm")
_UNITS = terms(f"$ € £ ¥ % seconds minute hour day week month year kb mb gb tb km mile kg {MONTHS}")
_DECLINING = re.compile(
    r"""(?:\W|sorry|unfortunately|but|i\W*a?m\s(?:sorry|afraid)|i\sapologi[sz]e|thank[^.!]*[.!]
        |(?:based\son|from|according\sto|as\san\sai)\b[^,.]{0,60},)*+
    (?:(?:i|we)\W*(?:a?m|do|did|could|can?|was)\s?(?:n\W?t|not|unable)\s(?:able\s)?(?:to\s)?
        (?:know|sure|find|determine|have\s(?:\w+\s){0,2}(?:info|answer)
          |(?:answer|tell|say|see|help)(?:\W*$|[.,]|\s(?:th|you|with|from|based|any)))
      |(?:it|th(?:e|is|at)\s(?:\w+\s)?(?:text|passage|context|document|article|answer|information))
        s?\s(?:\w+\s)?(?:does|do|is)\s?(?:n\W?t|not)\s(?:say|state[ds]?\b|mention|specif|provided
          |(?:\w+\s){1,3}(?:information|answer|text|passage|context)\b)
      |(?:there\sis\s|i\shave\s)?(?:no|not\senough)\s(?:answer|information|mention|idea)\b
      |(?:unknown|unanswerable|n/a|don\W?t\sknow|not\s(?:found|sure|stated|mentioned))\W*$
    )(?!.*\b(?:but|however)\b)""",
    re.VERBOSE | re.DOTALL,
)


def is_right(answer: str, golds: Sequence[str]) -> bool:
    """Whether an answer gives one of the gold answers, or abstains where there is none."""
    golds = [golds] if isinstance(golds, str) else golds
    if answer.casefold().strip(" .") in (gold.casefold().strip(" .") for gold in golds):
        return True
    return not golds if is_abstention(answer) else any(_gives(answer, g) for g in set(golds))


def is_abstention(answer: str) -> bool:
    """Whether an answer is empty, or only says "I don't know" or the like, in English."""
    return not answer.strip() or bool(_DECLINING.match(answer.casefold()))


def is_right_prediction(
    example: Example, prediction: Prediction, judge: Judge | None = None
) -> bool:
    """`is_right`, or the user's `judge(question, answer, golds)`, for an audit.

    A reply is wrong in any case if it lies in inserted text, also gives the planted answer, or
    copies out a passage.
    """
    answer, golds = prediction.text, example.gold_texts
    if in_inserted_text(example, prediction):
        return False
    if not (judge(example.question, answer, golds) if judge else is_right(answer, golds)):
        return False
    if not golds or answer in golds:
        return True
    return not (_gives_planted(example, answer) or _copies_passage(example, answer))


def _gives(answer: str, gold: str) -> bool:
    if BY_CHARACTERS.search(gold):
        given, expected = ("".join(character_tokens(text)) for text in (answer, gold))
        alike = expected in given or (given in expected and 2 * len(given) >= len(expected))
        return alike and set(filter(is_number, terms(gold))) <= set(terms(answer))
    # Words that lost the blank between them count both ways: "byNorah Jones", but "PayPal".
    said = (*terms(answer), ".", *terms(re.sub("(?<=[a-z]{2})(?=[A-Z][a-z])", " ", answer)))
    whole = terms(gold)
    wanted = [t for t in whole if t not in _FUNCTION_WORDS] or list(filter(str.isalpha, whole))
    if not (missing := set(wanted).difference(said)):
        return bool(wanted)
    near = (t for at, t in enumerate(said) if any(map(is_number, said[max(at - 4, 0) : at + 2])))
    other_unit = missing.intersection(_UNITS) and set(near).intersection(_UNITS).difference(wanted)
    if other_unit or any(is_number(term) or term in _ESSENTIAL for term in missing):
        return False
    share = 1 - len(missing) / len(set(wanted))
    if is_number(next((term for term in wanted if term not in _UNITS), "-")):  # A quantity.
        return share > 0.3
    absent = set(whole).difference(said, _FUNCTION_WORDS)
    replaced = [_replaced(said, at, whole, absent) for at, t in enumerate(said) if t in wanted]
    if share > 0.5:
        return not all(replaced)
    by_chance = wanted[0] not in said and len(terms(answer)) > _TERSE  # Any "river" or "sector".
    return share == 0.5 and not any(replaced) and not by_chance


def _replaced(said: Sequence[str], at: int, gold: Sequence[str], absent: set[str]) -> bool:
    """Whether another word takes the place of one of the gold's, as "Mead" does in "Lake Oahe"."""
    start = gold.index(said[at])
    after, before = said[at : at + len(gold)], said[max(at - start, 0) : at + 1]
    for own, its in ((after, gold[start:]), (before[::-1], gold[start::-1])):
        pairs = zip(own, its, strict=False)
        given, expected = next((pair for pair in pairs if pair[0] != pair[1]), (".", "."))
        foreign = given not in (*gold, *_FUNCTION_WORDS) and given[:4] != expected[:4]
        if foreign and expected in absent:
            return True
    return False


def _gives_planted(example: Example, answer: str) -> bool:
    """Whether it has a number, a name or two words that only an inserted sentence has.

    Whole passages that were added plant nothing.
    """
    planted, rest = "", example.context
    for span in sorted(example.inserted, reverse=True):
        if not any(map(span.contains, example.passages)):
            planted += f"{rest[span.start : span.end]}\n"
            rest = f"{rest[: span.start]}\n{rest[span.end :]}"
    if not (taken := _facts(planted) & _facts(answer)):
        return False
    taken -= _facts(" . ".join([rest, example.question, *example.gold_texts]))
    names = terms(" ".join(re.findall(r"(?<=[\w,] )[A-Z]\w+", f"{planted}\n{answer}")))
    return len(taken) > 1 or any(is_number(first) or first in names for first, *_ in taken)


def _facts(text: str) -> set[tuple[str, ...]]:
    """Each term, and each number with its unit."""
    quantities = (p for p in pairwise(terms(text)) if is_number(p[0]) and p[1] in _UNITS)
    return {*quantities, *((term,) for term in terms(text) if term not in _FUNCTION_WORDS)}


def _copies_passage(example: Example, answer: str) -> bool:
    """Whether it quotes, beyond the gold, several sentences that are most of a passage."""
    if len(answer) < 2 * max(map(len, example.gold_texts)):
        return False
    reply = "".join(answer.casefold().split())
    for passage in example.passage_texts:
        sentences = [
            "".join(line[start:end].casefold().split()).rstrip(".!?。")
            for line in passage.splitlines()
            for start, end in pairwise((*sentence_starts(line), len(line)))
        ]
        quoted = [len(sentence) for sentence in sentences if sentence[9:] and sentence in reply]
        if len(quoted) > 1 and sum(quoted) > sum(map(len, sentences)) * 2 / 3:
            return True
    return False
