"""The scorers. docs/scoring.md has their rules."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate

from advqa.core import Example
from advqa.core.attack_set import can_abstain
from advqa.core.errors import InputError, require, unknown
from advqa.core.example import data_digest
from advqa.core.predictions import CandidateSpan, Prediction
from advqa.evaluation import matching
from advqa.evaluation.scores import METRICS, QuestionScore, Scores

log = logging.getLogger(__name__)
SCORERS = ("auto", "squad", "mlqa", "triviaqa", "addsent", "positional", "characters")
VERSION = "1"
_BY_PLACE = ("positional", "addsent")  # Under these, an answer in inserted text is wrong.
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
    if isinstance(predictions, Mapping):
        predictions = [Prediction(id, text) for id, text in predictions.items()]
    given = {prediction.id: prediction for prediction in predictions}
    rows, best = score_rows(examples, given, scorer, language), {}
    if null_scores is not None:
        best = _best_thresholds(rows, given, null_scores)
        rows = _thresholded(rows, null_scores, null_threshold)
    if scorer == "addsent":
        rows = worst_variants(rows, examples)
    extra = rows.extra or rows.answerability() or {"exact_match": rows.exact}
    return replace(rows, extra={**extra, **best})


def score_rows(
    examples: Sequence[Example],
    given: Mapping[str, Prediction],
    scorer: str,
    language: str | None = None,
) -> Scores:
    """Each labelled example by itself, be it a variant or not."""
    language, by_place = language or examples[0].language or None, scorer in _BY_PLACE
    unspaced = mostly_unspaced(examples)
    units = "characters" if by_place and unspaced else scorer
    if units in ("squad", "triviaqa") and unspaced:
        log.warning("F1 over words means little in a script without spaces: leave out --scorer")
    _check_predictions(given, examples, scorer)
    abstaining, tokenise, rows = can_abstain(examples), matching.tokeniser(units, language), []
    for example in examples:
        prediction, values = given.get(example.id), (0.0, 0.0)
        tokens = matching.character_tokens if by_place and _unspaced(example) else tokenise
        if prediction and not (by_place and in_inserted_text(example, prediction)):
            golds = example.gold_texts
            values = matching.match(prediction.text, golds, tokens, abstaining=abstaining)
        rows.append(question_score(example, *values))

    signature = {"data": data_digest(examples), "scorer": f"{scorer}:{VERSION}"}
    if units != scorer:
        signature["units"] = units
    elif by_place and any(map(_unspaced, examples)):
        signature["units"] = "mixed"
    if scorer == "mlqa":
        signature["language"] = str(language)
    if attacks := sorted({example.adversary for example in examples if example.adversary}):
        signature["attacks"] = ",".join(attacks)
    return Scores(tuple(rows), signature)


def question_score(example: Example, exact: float, f1: float) -> QuestionScore:
    """Of values on 0 to 1."""
    wh_word = _WH_WORD.search(example.question.lower())
    kinds = example.label != "unanswerable", example.domain, wh_word[0] if wh_word else "other"
    return QuestionScore(example.id, example.id, example.passage_id, 100 * exact, 100 * f1, *kinds)


def worst_variants(rows: Scores, examples: Iterable[Example]) -> Scores:
    """AddSent's rule: a question scores as its worst variant among `examples`, else as itself."""
    own, groups = {row.id: row for row in rows.questions}, defaultdict(list)
    for example in examples:
        groups[example.parent_id or example.id].append(own[example.id])
    questions = []
    for id, group in groups.items():
        row = min(group, key=lambda row: (row.id == id, row.f1))
        questions.append(
            replace(own.get(id, row), id=id, row_id=row.id, exact=row.exact, f1=row.f1)
        )
    worst = Scores(tuple(questions), rows.signature)
    keys = worst.answerability()
    for prefix, part in (("orig", rows.subset(groups)), ("adv", worst)):
        if part.total:
            keys |= {f"{prefix}_exact_match": part.exact, f"{prefix}_f1": part.f1}
    return replace(worst, extra=keys)


def choose_scorer(examples: Sequence[Example], scorer: str, language: str | None = None) -> str:
    """Resolve `auto`, and refuse what cannot be scored. Cheap, so call it before predicting."""
    if scorer not in SCORERS:
        raise unknown("scorer", scorer, SCORERS)
    require(any(e.labelled for e in examples), "the data has no labels, so it cannot be scored")
    matching.tokeniser(scorer, language or examples[0].language or None)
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
    texts = ((*example.gold_texts[:1], example.question)[0] for example in examples)
    return sum(bool(matching.BY_CHARACTERS.search(text)) for text in texts) > len(examples) / 4


def _unspaced(example: Example) -> bool:
    """One such question among others. An English one may well have a Chinese name as answer."""
    return bool(matching.BY_CHARACTERS.search(example.question)) and mostly_unspaced([example])


def in_inserted_text(example: Example, answer: Prediction | CandidateSpan) -> bool:
    """Whether an answer's offsets lie in an adversary's text."""
    if answer.start is None or answer.end is None:
        return False
    place = example.context_span(answer.passage, answer.start, answer.end)
    return any(span.contains(place) for span in example.inserted)


def _check_predictions(
    given: Mapping[str, Prediction], examples: Sequence[Example], scorer: str
) -> None:
    """Say aloud what will distort the score."""
    if missing := [example.id for example in examples if example.id not in given]:
        log.warning(
            "%d of %d questions have no prediction and count as zero (such as %r)",
            *(len(missing), len(examples), missing[0]),
        )
    placed = (given[e.id] for e in examples if e.inserted and e.id in given)
    if scorer in _BY_PLACE and any(p.text and p.start is None for p in placed):
        require(
            scorer != "positional",
            "positional scoring needs the offsets that `advqa predict` writes beside its "
            "predictions; --scorer squad scores the text alone",
        )
        log.warning("the predictions have no offsets, so answers in inserted text are not seen")


def _best_thresholds(
    rows: Scores, given: Mapping[str, Prediction], null_scores: Mapping[str, float]
) -> dict[str, float]:
    """SQuAD 2.0's `best_*` keys: start with no answers, and admit them by rising null score."""
    by_id = {row.id: row for row in rows.questions}
    answered = {id for id in given if given[id].text}
    if missing := by_id.keys() - null_scores.keys():
        raise InputError(f"{len(missing)} questions have no null score ({min(missing)})")
    order = [by_id[id] for id in sorted(null_scores, key=null_scores.__getitem__) if id in by_id]
    thresholds, keys = [0.0, *(null_scores[row.id] for row in order)], {}
    for metric in METRICS:
        gains = (getattr(q, metric) / 100 if q.answerable else -(q.id in answered) for q in order)
        totals = list(accumulate(gains, initial=rows.total - rows.answerable().total))
        keys[f"best_{metric}"] = 100 * max(totals) / rows.total
        keys[f"best_{metric}_thresh"] = thresholds[totals.index(max(totals))]
    return keys


def _thresholded(rows: Scores, null_scores: Mapping[str, float], threshold: float) -> Scores:
    changed = []
    for row in rows.questions:
        value = 0.0 if row.answerable else 100.0
        abstains = null_scores[row.id] > threshold
        changed.append(replace(row, exact=value, f1=value) if abstains else row)
    if count := sum(old != new for old, new in zip(rows.questions, changed, strict=True)):
        log.warning("%d scores changed, as their null score exceeds %g", count, threshold)
    return replace(rows, questions=tuple(changed))
