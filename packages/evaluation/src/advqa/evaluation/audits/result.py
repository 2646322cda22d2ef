"""What the job `audit` returns, and its folder's metrics.json."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from advqa.core import Example
from advqa.core.attack_set import adversary_of
from advqa.core.predictions import Prediction
from advqa.core.results import Result
from advqa.evaluation.audits.audit import FORMAT, Audit, Confidences
from advqa.evaluation.audits.pairing import AuditComparison
from advqa.evaluation.decision import Decision
from advqa.evaluation.labels import label_caveat, label_summary
from advqa.evaluation.robustness import AttackEffect
from advqa.evaluation.systems.calls import Failed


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


@dataclass(frozen=True, eq=False, repr=False)
class AuditResult(Result):
    """An audit of `model` on `data`. The last four fields are None unless they were asked for."""

    model: str
    data: str
    audit: Audit
    confidence: Confidences
    sweep: Mapping[str, AttackEffect] | None = None
    calls: Calls | None = None
    baseline: AuditComparison | None = None
    gate: Decision | None = None

    @property
    def clean_f1(self) -> float:
        return self.audit.robustness.clean.f1

    @property
    def robust_f1(self) -> float:
        return self.audit.robustness.robust.f1

    @property
    def caveat(self) -> str:
        audit, calls = self.audit, self.calls
        if audit.labelled:
            notes = [audit.coverage_caveat()]
        else:
            notes = ["Without labels, an answer that stays the same may still be wrong."]
            if unanswered := 1 - audit.stability.answered:
                notes.append(f"{unanswered:.1%} of the clean questions got no answer.")
        if calls and calls.failed:
            notes.append(
                f"{calls.failed:,} of {calls.total:,} calls failed, and are in no figure. The "
                "same command asks only those again."
            )
        if calls and calls.kept:
            notes.append(f"{calls.kept:,} answers were given to an earlier, unfinished audit.")
        if names := audit.needing_offsets():
            notes.append(
                f"The answers have no offsets, so one taken from the text that {', '.join(names)} "
                "inserted can count as right, and F1 under that attack is too high."
            )
        notes += [label_caveat(audit.examples), self.baseline.caveat if self.baseline else ""]
        return " ".join(filter(None, notes))

    def summary(self) -> dict[str, Any]:
        audit, members = self.audit, self.audit.attacks.members()
        if audit.labelled:
            scores = audit.robustness.summary()
            families = {n: its.summary() for n, its in audit.family_robustness.adversaries.items()}
        else:
            scores = audit.stability.summary()
            families = audit.family_stability.summary()["adversaries"]
        sweep = {name: effect.summary() for name, effect in (self.sweep or {}).items()}
        optional = {
            "sweep": None if self.sweep is None else sweep,
            "calls": self.calls and asdict(self.calls),
            "baseline": self.baseline and self.baseline.summary(),
            "gate": self.gate and {"passed": self.gate.passed, "failures": list(self.gate.reasons)},
        }
        return {
            "format": FORMAT,
            "model": self.model,
            "data": self.data,
            "labelled": audit.labelled,
            "skipped": audit.attacks.skipped,
            **scores,
            "families": {n: its | {"adversaries": members[n]} for n, its in families.items()},
            "confidence": self.confidence,
            "needing_offsets": audit.needing_offsets(),
            **{key: value for key, value in optional.items() if value is not None},
            **label_summary(audit.examples),
            "caveat": self.caveat,
        }
