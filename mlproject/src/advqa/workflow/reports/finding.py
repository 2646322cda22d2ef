"""What an audit found, in words: the head of its report, and the end of its command."""

from collections.abc import Sequence
from dataclasses import dataclass

from advqa.workflow.reports.tables import Summary
from advqa.workflow.reports.threats import Threat


@dataclass(frozen=True)
class AuditFinding:
    """`harmful` says whether the attacks measurably hurt, or could not be made."""

    headline: str
    harmful: bool
    basis: str


def audit_finding(metrics: Summary, threats: Sequence[Threat]) -> AuditFinding:
    """The last of `threats` is the hardest test."""
    if not metrics["coverage"]:
        clean = (
            f"F1 is {metrics['clean_f1']:.1f} on clean questions." if metrics["labelled"] else ""
        )
        return AuditFinding("No question could be attacked", True, clean)
    if not metrics["labelled"]:
        headline = f"Attacks changed {metrics['changed']:,} of {metrics['questions']:,} answers"
        return AuditFinding(headline, bool(metrics["changed"]), _basis(metrics))
    worst = threats[-1]
    before, after = f"{worst.before:.0f}%", f"{worst.after:.0f}%"
    if worst.change and worst.change.is_loss:
        headline = f"Under attack, right answers fall from {before} to {after}"
        return AuditFinding(headline, True, _basis(metrics))
    headline = f"No measurable fall: {after} right under attack, {before} without"
    return AuditFinding(headline, False, _basis(metrics))


def _basis(metrics: Summary) -> str:
    sentences = []
    if metrics["labelled"]:
        sentences.append(
            f"F1 is {metrics['clean_f1']:.1f} on clean questions and {metrics['robust_f1']:.1f} "
            "under each question’s worst attack."
        )
        clean, robust = (metrics[kind].get("answered", 1) for kind in ("clean", "robust"))
        if min(clean, robust) < 1:
            sentences.append(
                f"The model answers {clean:.0%} of the answerable questions, and {robust:.0%} "
                "under attack."
            )
    return " ".join([*sentences, f"{metrics['coverage']:.0%} of the questions could be attacked."])
