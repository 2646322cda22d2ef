"""The scorers. docs/scoring.md has their rules."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from statistics import fmean

from advqa.core import Example
from advqa.core.errors import require, unknown
from advqa.core.example import data_digest
from advqa.core.predictions import Prediction
from advqa.evaluation import matching
from advqa.evaluation.scores import METRICS, QuestionScore, Scores
from advqa.evaluation.thresholds import official_best

log = logging.getLogger(__name__)
SCORERS = ("auto", "squad", "mlqa", "triviaqa", "addsent", "positional", "characters")
VERSION = "1"
_WH_WORD = re.compile(r"\b(how many|how much|what|which|who|whom|whose|when|where|why|how)\b")

Predictions = Iterable[Prediction] | Mapping[str, str]


def score(
    examples: Sequence[Example],
    predictions: Predictions,
    scorer: str = "auto",
    language: str | None = None,
    *,
    null_scores: Mapping[str, float] | None = None,
    null_threshold: float = 1.0,
) -> Scores:
    """Score predictions, given as objects or as `{id: text}`. A missing one counts as zero.

    With `null_scores`, as in the official SQuAD 2.0 script, answers whose score exceeds
    `null_threshold` count as no answer, and the best thresholds are among the extra keys.
    """
    scorer = choose_scorer(examples, scorer, language)
    if unlabelled := sum(not example.labelled for example in examples):
        log.warning("%d unlabelled questions are left out of the score", unlabelled)
    examples = [example for example in examples if example.labelled]
    language = language or examples[0].language or None
    by_place, unspaced = scorer in ("positional", "addsent"), mostly_unspaced(examples)
    units = "characters" if by_place and unspaced else scorer
    tokenise = _tokeniser(units, language)
    given = _by_id(predictions, examples, scorer)
    if units in ("squad", "triviaqa") and unspaced:
        log.warning("F1 over words means little in a script without spaces: leave out --scorer")
    abstaining = any(example.label == "unanswerable" for example in examples)
    rows = [_row(e, given.get(e.id), tokenise, abstaining, by_place) for e in examples]

    extra: dict[str, float] = {}
    if null_scores is not None:
        answered = {id for id, prediction in given.items() if prediction.text}
        extra |= official_best(rows, answered, null_scores)
        rows = _thresholded(rows, null_scores, null_threshold)
    if scorer == "addsent":
        rows, addsent_keys = _worst_rows(rows, examples)
        extra |= addsent_keys
    if abstaining:
        extra = _answerability_keys(rows) | extra
    elif scorer != "addsent":
        extra["exact_match"] = fmean(row.exact for row in rows)

    signature = {"data": data_digest(examples), "scorer": f"{scorer}:{VERSION}"}
    if units != scorer:
        signature["units"] = units
    elif by_place and any(map(_unspaced, examples)):
        signature["units"] = "mixed"
    if scorer == "mlqa":
        signature["language"] = str(language)
    if attacks := sorted({example.adversary for example in examples if example.adversary}):
        signature["attacks"] = ",".join(attacks)
    return Scores(tuple(rows), signature, extra)


def choose_scorer(examples: Sequence[Example], scorer: str, language: str | None = None) -> str:
    """Resolve `auto`, and refuse what cannot be scored. Cheap, so call it before predicting."""
    if scorer not in SCORERS:
        raise unknown("scorer", scorer, SCORERS)
    require(any(e.labelled for e in examples), "the data has no labels, so it cannot be scored")
    _tokeniser(scorer, language or examples[0].language or None)
    if scorer != "auto":
        return scorer
    ids = {example.id for example in examples}
    if any(example.parent_id in ids for example in examples):
        log.warning(
            "the data has questions with attacked variants, so each question gets the score of "
            "its worst variant (the addsent rule); --scorer squad averages all rows instead"
        )
        return "addsent"
    if any(example.inserted for example in examples):
        return "positional"
    if mostly_unspaced(examples):
        return "characters"
    return "positional" if any(map(_unspaced, examples)) else "squad"


def mostly_unspaced(examples: Sequence[Example]) -> bool:
    """Whether the answers are in a script without spaces, where F1 over words means little."""
    texts = ((*example.gold_texts, example.question)[0] for example in examples)
    return sum(bool(matching.BY_CHARACTERS.search(text)) for text in texts) > len(examples) / 4


def _unspaced(example: Example) -> bool:
    """One such question among others. An English one may well have a Chinese name as answer."""
    return bool(matching.BY_CHARACTERS.search(example.question)) and mostly_unspaced([example])


def in_inserted_text(
    example: Example, start: int | None, end: int | None, passage: int | None = None
) -> bool:
    """Whether an answer, with offsets within `passage` if that is given, is an adversary's text."""
    if start is None or end is None:
        return False
    answer = example.context_span(passage, start, end)
    return any(span.contains(answer) for span in example.inserted)


def _tokeniser(scorer: str, language: str | None) -> matching.Tokenise:
    if scorer == "mlqa":
        return matching.mlqa_tokeniser(language)
    if scorer == "triviaqa":
        return matching.triviaqa_tokens
    return matching.character_tokens if scorer == "characters" else matching.squad_tokens


def _by_id(
    predictions: Predictions, examples: Sequence[Example], scorer: str
) -> dict[str, Prediction]:
    """Index the predictions, and say aloud what will distort the score."""
    if isinstance(predictions, Mapping):
        given = {id: Prediction(id, text) for id, text in predictions.items()}
    else:
        given = {prediction.id: prediction for prediction in predictions}
    if missing := [example.id for example in examples if example.id not in given]:
        log.warning(
            "%d of %d questions have no prediction and count as zero (such as %r)",
            *(len(missing), len(examples), missing[0]),
        )
    placed = (given[e.id] for e in examples if e.inserted and e.id in given)
    if scorer in ("positional", "addsent") and any(p.text and p.start is None for p in placed):
        require(
            scorer != "positional",
            "positional scoring needs the offsets that `advqa predict` writes beside its "
            "predictions; --scorer squad scores the text alone",
        )
        log.warning("the predictions have no offsets, so answers in inserted text are not seen")
    return given


def _row(
    example: Example,
    prediction: Prediction | None,
    tokenise: matching.Tokenise,
    abstaining: bool,
    by_place: bool,
) -> QuestionScore:
    exact = f1 = 0.0
    if by_place and _unspaced(example):
        tokenise = matching.character_tokens
    if prediction and not (
        by_place and in_inserted_text(example, prediction.start, prediction.end, prediction.passage)
    ):
        exact, f1 = matching.match(
            prediction.text, example.gold_texts, tokenise, abstaining=abstaining
        )
    wh_word = _WH_WORD.search(example.question.lower())
    return QuestionScore(
        example.id,
        example.id,
        example.passage_id,
        100 * exact,
        100 * f1,
        example.label == "answerable",
        example.domain,
        wh_word[0] if wh_word else "other",
    )


def _thresholded(
    rows: list[QuestionScore], null_scores: Mapping[str, float], threshold: float
) -> list[QuestionScore]:
    changed = []
    for row in rows:
        value = 0.0 if row.answerable else 100.0
        abstains = null_scores[row.id] > threshold
        changed.append(replace(row, exact=value, f1=value) if abstains else row)
    if count := sum(old != new for old, new in zip(rows, changed, strict=True)):
        log.warning("%d scores changed, as their null score exceeds %g", count, threshold)
    return changed


def _worst_rows(
    rows: list[QuestionScore], examples: Sequence[Example]
) -> tuple[list[QuestionScore], dict[str, float]]:
    """For each original, the attacked row with the lowest F1, or the clean one if there is none."""
    clean, attacked = {}, defaultdict(list)
    for row, example in zip(rows, examples, strict=True):
        if example.parent_id:
            attacked[example.parent_id].append(row)
        else:
            clean[row.id] = row
    worst = []
    for id in dict.fromkeys([*clean, *attacked]):
        row = min(attacked.get(id) or [clean[id]], key=lambda candidate: candidate.f1)
        original = clean.get(id, row)
        worst.append(replace(original, id=id, row_id=row.id, exact=row.exact, f1=row.f1))
    keys = {}
    for prefix, part in (("orig", list(clean.values())), ("adv", worst)):
        if part:
            keys[f"{prefix}_exact_match"] = fmean(row.exact for row in part)
            keys[f"{prefix}_f1"] = fmean(row.f1 for row in part)
    return worst, keys


def _answerability_keys(rows: list[QuestionScore]) -> dict[str, float]:
    keys: dict[str, float] = {}
    for prefix, answerable in (("HasAns", True), ("NoAns", False)):
        if part := [row for row in rows if row.answerable == answerable]:
            keys |= {f"{prefix}_{m}": fmean(getattr(row, m) for row in part) for m in METRICS}
            keys[f"{prefix}_total"] = len(part)
    return keys
