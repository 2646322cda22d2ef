"""The CI gate: what an audit must show to pass."""

from dataclasses import dataclass
from pathlib import Path

from advqa.core.errors import require
from advqa.evaluation.audits.audit import Audit
from advqa.evaluation.audits.pairing import AuditComparison
from advqa.evaluation.audits.result import Calls
from advqa.evaluation.decision import Decision


@dataclass(frozen=True)
class Gate:
    """Fails where a call to the system failed, and on what its arguments ask for.

    Attributes:
        fail_under: The least robust F1. Silence scores 100 on unanswerable questions, so the
            answerable ones must reach it too.
        min_coverage: With `fail_under`, the least share of questions that must be attacked.
        baseline: An earlier audit's folder. A significant loss against it fails, on clean
            questions, in any family or under the worst attack.
    """

    fail_under: float | None = None
    min_coverage: float = 0.5
    baseline: str | Path | None = None

    def __post_init__(self) -> None:
        require(self.fail_under is not None or self.baseline, "give fail_under or a baseline")
        require(0 <= (self.fail_under or 0) <= 100, "--fail-under takes an F1 from 0 to 100")
        require(0 < self.min_coverage <= 1, "--min-coverage takes a share above 0, at most 1")

    def decide(
        self, audit: Audit, calls: Calls | None, baseline: AuditComparison | None
    ) -> Decision:
        reasons, clean = [], audit.robustness.clean
        if calls and calls.failed:
            reasons.append(f"{calls.failed:,} of {calls.total:,} calls failed")
        if self.fail_under is not None:
            reasons += self._too_low(audit, self.fail_under)
        if not clean.extra.get("answered"):
            reasons.append("the model answered no answerable question")
        elif self.fail_under is not None:
            least = min(
                part.extra.get("HasAns_f1", 100) for part in (clean, audit.robustness.robust)
            )
            if least < self.fail_under:
                reasons.append(f"answerable F1 {least:.2f} is under {self.fail_under:g}")
        reasons += [
            f"{metric} is lower than the baseline's on {name}: {contrast.difference}"
            for name, metric, contrast in (baseline.titled_rows() if baseline else ())
            if contrast.loss
        ]
        return Decision(tuple(reasons))

    def _too_low(self, audit: Audit, least: float) -> list[str]:
        scores = audit.robustness
        coverage = {"the adversaries": scores.coverage}
        # Rewordings reach nearly any question, and must not hide that the main attack did not.
        if "add-sent" in audit.attacks.skipped:
            effect = scores.adversaries.get("add-sent")
            coverage["add-sent"] = effect.coverage if effect else 0.0
        reasons = [
            f"{name} reached {share:.0%} of the questions, less than {self.min_coverage:.0%}"
            for name, share in coverage.items()
            if share < self.min_coverage
        ]
        if scores.robust.f1 < least:
            reasons.append(f"robust F1 {scores.robust.f1:.2f} is under {least:g}")
        return reasons
