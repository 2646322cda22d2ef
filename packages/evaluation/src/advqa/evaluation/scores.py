"""Per-question scores with their signature: what is kept so that any two runs compare in pairs."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import asdict, astuple, dataclass, field, replace
from statistics import fmean
from typing import Any, Literal

from advqa.core.errors import require
from advqa.evaluation.statistics import Difference, Estimate, estimate, paired_difference

Metric = Literal["f1", "exact"]
METRICS: tuple[Metric, ...] = ("exact", "f1")
Scorecard = Mapping[str, "Scores"]
"""A model's scores by part: `CLEAN`, families of attacks and `WORST` of all; or data sets."""


@dataclass(frozen=True, slots=True)
class QuestionScore:
    """One original question. `row_id` names the variant that gave the score, on 0 to 100."""

    id: str
    row_id: str
    passage_id: str
    exact: float
    f1: float
    answerable: bool
    domain: str = ""
    question_type: str = ""


@dataclass(frozen=True)
class Scores:
    """A system's scores on one data set.

    Attributes:
        signature: The data's digest, the scorer and its version, and the attacks. Only scores with
            equal signatures compare.
        extra: The official scorer's other keys. `score_robustness` adds `answered`, the share of
            the answerable questions that got an answer.
    """

    questions: tuple[QuestionScore, ...]
    signature: Mapping[str, str]
    extra: Mapping[str, float] = field(default_factory=dict)

    @property
    def f1(self) -> float:
        return fmean(self.values("f1"))

    @property
    def exact(self) -> float:
        return fmean(self.values("exact"))

    @property
    def total(self) -> int:
        return len(self.questions)

    def values(self, metric: Metric) -> list[float]:
        return [getattr(question, metric) for question in self.questions]

    def passages(self) -> list[str]:
        return [question.passage_id for question in self.questions]

    def interval(self, metric: Metric = "f1") -> Estimate:
        return estimate(tuple(self.values(metric)), tuple(self.passages()))

    def subset(self, ids: Iterable[str]) -> "Scores":
        chosen = set(ids)
        return replace(self, questions=tuple(q for q in self.questions if q.id in chosen), extra={})

    def answerable(self) -> "Scores":
        return self.subset(question.id for question in self.questions if question.answerable)

    def by(self, key: Literal["domain", "question_type"]) -> dict[str, "Scores"]:
        groups = defaultdict(list)
        for question in self.questions:
            groups[getattr(question, key) or "unnamed"].append(question)
        return {name: Scores(tuple(groups[name]), self.signature) for name in sorted(groups)}

    def answerability(self) -> dict[str, float]:
        """SQuAD 2.0's keys for each kind of question; none if all are answerable."""
        keys: dict[str, float] = {}
        for prefix, answerable in (("HasAns", True), ("NoAns", False)):
            if part := [row for row in self.questions if row.answerable == answerable]:
                keys |= {f"{prefix}_{m}": fmean(getattr(row, m) for row in part) for m in METRICS}
                keys[f"{prefix}_total"] = len(part)
        return keys if "NoAns_total" in keys else {}

    def summary(self) -> dict[str, Any]:
        return {
            "exact": self.exact,
            "f1": self.f1,
            "total": self.total,
            **self.extra,
            "intervals": {metric: asdict(self.interval(metric)) for metric in METRICS},
            "signature": dict(self.signature),
        }

    def anonymous(self) -> "Scores":
        """With ranks for ids, and no domains: a user's may be text. It compares as before."""
        ids, passages = (
            {name: f"{rank:07d}" for rank, name in enumerate(sorted(set(names)))}
            for names in ([q.id for q in self.questions], self.passages())
        )
        rows = (
            replace(q, id=ids[q.id], row_id="", passage_id=passages[q.passage_id], domain="")
            for q in self.questions
        )
        return replace(self, questions=tuple(rows))

    def to_dict(self) -> dict[str, Any]:
        rows = [astuple(question) for question in self.questions]
        return {"signature": dict(self.signature), "extra": dict(self.extra), "questions": rows}

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> "Scores":
        questions = tuple(QuestionScore(*row) for row in document["questions"])
        return cls(questions, document["signature"], document["extra"])


def compare(before: Scores, after: Scores, metric: Metric = "f1") -> Difference:
    """`after` minus `before`, question by question.

    Raises:
        InputError: The two differ in data, scorer or attacks.
    """
    check_comparable(before, after)
    later = {question.id: getattr(question, metric) for question in after.questions}
    same = later.keys() == {question.id for question in before.questions}
    require(same, "the scores are not comparable: they cover different questions")
    aligned = [later[question.id] for question in before.questions]
    return paired_difference(before.values(metric), aligned, before.passages())


def check_comparable(before: Scores, after: Scores, where: str = "") -> None:
    for key in sorted(before.signature.keys() | after.signature.keys()):
        first, second = before.signature.get(key), after.signature.get(key)
        require(
            first == second,
            f"the scores are not comparable{where}: their {key} differs ({first} and {second}); "
            "score both on the same data in the same way",
        )
