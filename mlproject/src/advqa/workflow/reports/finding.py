"""What an audit found, in words: the head of its report, and the end of its command."""

from collections.abc import Sequence
from dataclasses import dataclass

from advqa.adversaries.titles import threat_title
from advqa.evaluation import Audit
from advqa.evaluation.audits.gate import MIN_PASSAGES
from advqa.workflow.reports.threats import Threat

LARGE_FALL = 10  # Points. An audit must rule out such a fall to say that there is none.


@dataclass(frozen=True)
class AuditFinding:
    """`harmful` says that the audit found harm, or could not rule it out."""

    headline: str
    harmful: bool
    basis: str


def audit_finding(audit: Audit, threats: Sequence[Threat]) -> AuditFinding:
    """The last of `threats` is the hardest test."""
    if not audit.coverage:
        plain = (
            f"{audit.rightness.clean.exact:.0f}% of the clean questions are right."
            if audit.labelled
            else ""
        )
        headline = (
            "Every attacked call failed" if audit.unmeasured() else "No question could be attacked"
        )
        return AuditFinding(headline, True, plain)
    if not audit.labelled:
        count, total = len(audit.rightness.worst.fooled()), audit.rightness.worst.attacked.total
        return AuditFinding(
            f"Attacks changed {count:,} of {total:,} answers", count > 0, _basis(audit)
        )
    worst, clean = threats[-1], audit.rightness.clean
    before, after = f"{worst.before:.0f}%", f"{worst.after:.0f}%"
    fall = f"Under attack, right answers fall from {before} to {after}"
    few = len(set(audit.rightness.worst.attacked.passages())) < MIN_PASSAGES
    if not audit.robustness.clean.extra.get("answered", 1):
        headline = "It answers none of the answerable questions, even without an attack"
    elif not clean.exact:
        headline = "No answer is right, even without an attack"
    elif worst.change and worst.change.is_loss:
        headline = fall
    elif worst.change and worst.change.value < -LARGE_FALL:
        headline = f"{fall}, on too few questions to be sure"
    elif few or (worst.change and worst.change.low < -LARGE_FALL):
        headline = f"Too few questions to tell: {after} right under attack, {before} without"
    elif audit.unmeasured():
        headline = (
            f"Not every threat was measured: {after} right under the others, {before} without"
        )
    else:
        headline = f"No measurable fall: {after} right under attack, {before} without"
        return AuditFinding(headline, False, _basis(audit))
    return AuditFinding(headline, True, _basis(audit))


def _basis(audit: Audit) -> str:
    sentences = [
        f"“{threat_title(name)}” is not measured: every call failed." for name in audit.unmeasured()
    ]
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
