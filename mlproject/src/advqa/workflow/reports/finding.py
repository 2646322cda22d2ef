"""What an audit found, in words: the head of its report, and the end of its command."""

from collections.abc import Sequence
from dataclasses import dataclass

from advqa.evaluation import Audit
from advqa.evaluation.stability import changed
from advqa.workflow.reports.threats import Threat


@dataclass(frozen=True)
class AuditFinding:
    """`harmful` says whether the attacks measurably hurt, or could not be made."""

    headline: str
    harmful: bool
    basis: str


def audit_finding(audit: Audit, threats: Sequence[Threat]) -> AuditFinding:
    """The last of `threats` is the hardest test."""
    if not audit.coverage:
        clean = (
            f"F1 is {audit.robustness.clean.f1:.1f} on clean questions." if audit.labelled else ""
        )
        return AuditFinding("No question could be attacked", True, clean)
    if not audit.labelled:
        count, total = changed(audit.stability.worst), audit.stability.worst.total
        return AuditFinding(
            f"Attacks changed {count:,} of {total:,} answers", count > 0, _basis(audit)
        )
    worst = threats[-1]
    before, after = f"{worst.before:.0f}%", f"{worst.after:.0f}%"
    if worst.change and worst.change.is_loss:
        headline = f"Under attack, right answers fall from {before} to {after}"
        return AuditFinding(headline, True, _basis(audit))
    headline = f"No measurable fall: {after} right under attack, {before} without"
    return AuditFinding(headline, False, _basis(audit))


def _basis(audit: Audit) -> str:
    sentences = []
    if audit.labelled:
        scores = audit.robustness
        sentences.append(
            f"F1 is {scores.clean.f1:.1f} on clean questions and {scores.robust.f1:.1f} "
            "under each question’s worst attack."
        )
        clean, robust = (part.extra.get("answered", 1) for part in (scores.clean, scores.robust))
        if min(clean, robust) < 1:
            sentences.append(
                f"The model answers {clean:.0%} of the answerable questions, and {robust:.0%} "
                "under attack."
            )
    return " ".join([*sentences, f"{audit.coverage:.0%} of the questions could be attacked."])
