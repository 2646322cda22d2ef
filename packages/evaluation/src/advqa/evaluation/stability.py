"""How often an attack changes the answer. It needs no labels, and says nothing of what is right."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from advqa.core import Example
from advqa.core.predictions import Prediction
from advqa.evaluation import matching
from advqa.evaluation.scores import QuestionScore, Scores, worst_rows

ALIKE_F1 = 50.0


@dataclass(frozen=True)
class Stability:
    """Each attacked question's least alike answer, scored against its answer before the attack.

    Attributes:
        answered: The share of the questions that got an answer before any attack.
        worst: Over all adversaries.
    """

    questions: int
    answered: float
    worst: Scores
    adversaries: dict[str, Scores]

    def summary(self) -> dict[str, Any]:
        each = {name: self._summary(scores) for name, scores in self.adversaries.items()}
        whole = {"total": self.questions, "answered": self.answered, "adversaries": each}
        return self._summary(self.worst) | whole

    def _summary(self, scores: Scores) -> dict[str, Any]:
        same = scores.interval("exact") if scores.total else None
        return {
            "questions": scores.total,
            "coverage": scores.total / self.questions,
            "changed": changed(scores),
            "replaced": replaced(scores),
            "change_rate": changed(scores) / scores.total if scores.total else None,
            "change_interval": same and {"low": 1 - same.high / 100, "high": 1 - same.low / 100},
        }


def changed(scores: Scores) -> int:
    return sum(not question.exact for question in scores.questions)


def replaced(scores: Scores) -> int:
    return sum(question.f1 < ALIKE_F1 for question in scores.questions)


def score_stability(examples: Sequence[Example], predictions: Iterable[Prediction]) -> Stability:
    """Of originals and their variants, each with a prediction.

    Answers are equal where exact match says so: case, punctuation and articles do not count.
    """
    texts = {prediction.id: prediction.text for prediction in predictions}
    originals = {example.id: example for example in examples if example.parent_id is None}
    rows = defaultdict(list)
    for variant in examples:
        if variant.parent_id and (parent := originals.get(variant.parent_id)):
            before, after = texts[parent.id], texts[variant.id]
            unspaced = matching.BY_CHARACTERS.search(before)
            tokenise = matching.character_tokens if unspaced else matching.squad_tokens
            exact, f1 = matching.match(after, [before], tokenise, abstaining=True)
            row = parent.id, variant.id, parent.passage_id, 100 * exact, 100 * f1, True
            rows[variant.adversary or "given"].append(QuestionScore(*row, parent.domain, ""))
    return Stability(
        len(originals),
        sum(bool(texts[id]) for id in originals) / len(originals),
        worst_rows(row for own in rows.values() for row in own),
        {name: worst_rows(own) for name, own in rows.items()},
    )
