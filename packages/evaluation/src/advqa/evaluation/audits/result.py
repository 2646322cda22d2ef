"""What the job `audit` returns, and its folder's metrics.json."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from advqa.core.results import Result
from advqa.evaluation.audits.audit import FORMAT, Audit, Confidences, confidences_summary
from advqa.evaluation.audits.gate import Calls, GateDecision
from advqa.evaluation.audits.pairing import AuditComparison
from advqa.evaluation.audits.threats import Threat, audit_threats
from advqa.evaluation.labels import label_caveat, label_summary


@dataclass(frozen=True, eq=False, repr=False)
class AuditResult(Result):
    """An audit of `model` on `data`. The optional fields are None unless they were asked for.

    Attributes:
        sweep: By attack, its own audit.
        reads_context: Whether a system's answers follow its passage; None where that is unknown.
        unlabelled: The answers to the questions without labels, such as a log's.
    """

    model: str
    data: str
    audit: Audit
    confidence: Confidences
    sweep: Mapping[str, Audit] | None = None
    calls: Calls | None = None
    baseline: AuditComparison | None = None
    gate: GateDecision | None = None
    reads_context: bool | None = None
    unlabelled: Audit | None = None

    @property
    def clean_f1(self) -> float:
        return self.audit.robustness.clean.f1

    @property
    def robust_f1(self) -> float:
        return self.audit.robustness.robust.f1

    @cached_property
    def threats(self) -> list[Threat]:
        return audit_threats(self.audit)

    @property
    def caveat(self) -> str:
        audit, calls = self.audit, self.calls
        if audit.labelled:
            notes = [audit.coverage_caveat()]
        else:
            notes = ["Without labels, an answer that stays the same may still be wrong."]
            if unanswered := 1 - audit.answered:
                notes.append(f"{unanswered:.1%} of the clean questions got no answer.")
        if calls and calls.failed:
            notes.append(
                f"{calls.failed:,} of {calls.total:,} calls failed, and are in no figure. The "
                "same command with --resume asks only those again."
            )
        if calls and calls.kept:
            notes.append(f"{calls.kept:,} answers were given to an earlier, unfinished audit.")
        if self.reads_context is False:
            notes.append(
                "The system ignores the passage that it is given, so the attacks on passages are "
                "left out. Only those on the question are measured."
            )
        elif calls and self.reads_context is None:
            notes.append(
                "Too few answers could be checked to tell whether the system reads its passage. "
                "If it does not, the attacks on passages say nothing."
            )
        if audit.labelled and (asked := self.unlabelled):
            notes.append(
                f"It answers {asked.answered:.0%} of the {len(asked.scorable):,} questions without "
                "labels. They are in no other figure, and the report lists them to be judged."
            )
        notes += [label_caveat(audit.examples), self.baseline.caveat if self.baseline else ""]
        return " ".join(filter(None, notes))

    def summary(self) -> dict[str, Any]:
        audit, members, optional = self.audit, self.audit.attacks.members(), dict[str, Any]()
        if asked := self.unlabelled:
            optional["unlabelled"] = {"questions": len(asked.scorable), "answered": asked.answered}
        if self.sweep is not None:
            each = {label: its.effects("adversaries") for label, its in self.sweep.items()}
            optional["sweep"] = {label: its[name] for label, its in each.items() for name in its}
        if self.calls:
            optional |= {"reads_context": self.reads_context, "calls": asdict(self.calls)}
        if self.baseline:
            optional["baseline"] = self.baseline.summary()
        if gate := self.gate:
            failures = list(gate.reasons)
            optional["gate"] = {"passed": gate.passed, "failures": failures, "basis": gate.basis}
        families = audit.effects("families")
        return {
            "format": FORMAT,
            "model": self.model,
            "data": self.data,
            "labelled": audit.labelled,
            "skipped": audit.attacks.skipped,
            **audit.summary(),
            "families": {n: its | {"adversaries": members[n]} for n, its in families.items()},
            "threats": [asdict(threat) for threat in self.threats],
            "confidence": confidences_summary(self.confidence),
            **optional,
            **label_summary(audit.examples),
            "caveat": self.caveat,
        }
