"""The CI gate: what an audit must show to pass."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from advqa.core import Example
from advqa.core.attack_set import CLEAN, adversary_of, originals
from advqa.core.errors import require
from advqa.core.predictions import Prediction
from advqa.evaluation.audits.audit import Audit
from advqa.evaluation.audits.pairing import AuditComparison
from advqa.evaluation.comparison import Contrast, Part
from advqa.evaluation.decision import Decision
from advqa.evaluation.systems.calls import Failed

MIN_PASSAGES = 10  # A smaller sample of the data does not speak for the rest.
IGNORED = "the system ignores its passage"
Check = tuple[str, str]
"""What must hold, and why it does not; that is empty where it does."""


@dataclass(frozen=True)
class Calls:
    """The calls to a system.

    Attributes:
        failures: Each reason's count by adversary, and under "" for the clean questions.
        kept: The answers that an earlier, unfinished audit had stored.
    """

    total: int
    failed: int
    failures: Mapping[str, Mapping[str, int]]
    kept: int

    @classmethod
    def of(cls, calls: Sequence[tuple[Example, Prediction]], kept: int) -> "Calls":
        failures: dict[str, Counter[str]] = {}
        for example, prediction in calls:
            if isinstance(prediction, Failed):
                name = adversary_of(example) if example.parent_id else ""
                failures.setdefault(name, Counter())[prediction.reason] += 1
        failed = sum(reasons.total() for reasons in failures.values())
        return cls(len(calls), failed, {name: dict(why) for name, why in failures.items()}, kept)


@dataclass(frozen=True)
class GateDecision(Decision):
    """Its `reasons` are those of the checks that failed.

    Attributes:
        basis: What the gate was, and how small a loss it could have seen.
        broken: The rows whose answers are wrong, and were right for the baseline if there is one.
    """

    checks: Sequence[Check] = ()
    basis: str = ""
    broken: Sequence[Example] = field(default=(), repr=False)


@dataclass(frozen=True)
class Gate:
    """Fails on a failed call, on too little to judge by, and on what its arguments ask for.

    Attributes:
        fail_under: The least percentage of questions that are right under every attack. Silence
            is right on unanswerable questions, so the answerable ones must reach it too.
        min_coverage: With `fail_under`, the least share of questions that must be attacked.
        baseline: An earlier audit's folder. A significant loss of right answers against it fails:
            on clean questions, in any family or under the worst attack. So does leaving out one
            of its adversaries.
    """

    fail_under: float | None = None
    min_coverage: float = 0.5
    baseline: str | Path | None = None

    def __post_init__(self) -> None:
        require(self.fail_under is not None or self.baseline, "give fail_under or a baseline")
        require(0 <= (self.fail_under or 0) <= 100, "--fail-under takes a percentage from 0 to 100")
        require(0 < self.min_coverage <= 1, "--min-coverage takes a share above 0, at most 1")

    def decide(
        self,
        audit: Audit,
        calls: Calls | None = None,
        baseline: AuditComparison | None = None,
        available: int = 0,
    ) -> GateDecision:
        """`available` is the number of questions of which the audit's may be a sample."""
        checks, basis = list(_measured(audit, calls, available)), []
        broken = [example for example in audit.scorable if not audit.right[example.id]]
        if self.fail_under is not None:
            checks += self._high_enough(audit, self.fail_under)
            found = audit.rightness.robust.interval()
            asked = f"{self.fail_under:g}% right under attack"
            basis.append(f"The gate asks for {asked}, and found {found}.")
        if baseline:
            clean = baseline.deciding.contrasts[Part(CLEAN)]
            seen = _smallest_loss(clean)
            checks += _no_loss(baseline, seen)
            basis.append(f"The gate asks for no significant loss against {self.baseline}.")
            if seen:
                share = seen / clean.before.total
                basis.append(
                    f"The smallest that it could have seen is {seen} of {clean.before.total:,} "
                    f"answers turning wrong ({share:.1%})."
                )
            broken = [example for example in broken if example.id in baseline.right_before]
        reasons = tuple(reason for _, reason in checks if reason)
        return GateDecision(reasons, checks=checks, basis=" ".join(basis), broken=broken)

    def _high_enough(self, audit: Audit, least: float) -> Iterator[Check]:
        scores = audit.rightness
        coverage = {"the adversaries": scores.coverage}
        # Rewordings reach nearly any question, and must not hide that the main attack did not.
        if IGNORED not in audit.attacks.skipped.get("add-sent", [IGNORED]):
            effect = scores.adversaries.get("add-sent")
            coverage["add-sent"] = effect.coverage if effect else 0.0
        for name, share in coverage.items():
            needed = self.min_coverage
            reason = f"{name} reached {share:.0%} of the questions, less than {needed:.0%}"
            yield f"coverage of {name}", reason if share < needed else ""
        parts = {"questions": scores.robust}
        if 0 < scores.clean.answerable().total < scores.clean.total:
            parts["answerable questions"] = min(
                scores.clean.answerable(), scores.robust.answerable(), key=lambda part: part.exact
            )
        for name, part in parts.items():
            reason = f"{part.exact:.1f}% of the {name} are right under attack, less than {least:g}%"
            yield f"{name} right under attack", reason if part.exact < least else ""


def _measured(audit: Audit, calls: Calls | None, available: int) -> Iterator[Check]:
    if calls:
        reason = f"{calls.failed:,} of {calls.total:,} calls failed"
        yield "every call is answered", reason if calls.failed else ""
    silent = not audit.robustness.clean.extra.get("answered")
    yield "it answers", "the model answered no answerable question" if silent else ""
    questions = originals(audit.examples)
    passages = len({example.passage_id for example in questions})
    few = len(questions) < available and passages < MIN_PASSAGES
    reason = f"{len(questions):,} of {available:,} questions are too few to tell"
    remedy = f"raise --limit to cover {MIN_PASSAGES} passages"
    yield "enough is measured", f"{reason}: {remedy}" if few else ""


def _no_loss(baseline: AuditComparison, seen: int | None) -> Iterator[Check]:
    missing = ", ".join(baseline.missing)
    yield "every attack is made", missing and f"the baseline's {missing} was not measured"
    reason = "the baseline has too few right answers to show any loss: audit more questions"
    yield "a loss could show", "" if seen else reason
    for name, contrast in baseline.rows():
        reason = f"fewer answers are right than the baseline's on {name}: {contrast.difference}"
        yield f"no loss on {name}", reason if contrast.loss else ""


def _smallest_loss(contrast: Contrast) -> int | None:
    """How many right answers, spread over the passages, must turn wrong to be a loss."""
    turns, order = Counter[str](), []
    for question in (q for q in contrast.before.questions if q.exact):
        order.append((turns[question.passage_id], question.id))
        turns[question.passage_id] += 1
    rows = {question.id: question for question in contrast.before.questions}
    for count, (_, id) in enumerate(sorted(order), 1):
        rows[id] = replace(rows[id], exact=0.0)
        if replace(contrast, after=replace(contrast.before, questions=tuple(rows.values()))).loss:
            return count
    return None
