"""The share of right answers under each family of attacks: a report's first chart."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from typing import Any

from advqa.core.attack_set import CLEAN, WORST
from advqa.evaluation.audits.audit import Audit
from advqa.evaluation.robustness import AttackEffect
from advqa.evaluation.scores import Metric, Scores, compare
from advqa.evaluation.statistics import Difference


@dataclass(frozen=True)
class Threat:
    """Percentages of the questions that a family could attack, each under its worst variant.

    Attributes:
        family: Also `CLEAN`, and `WORST` for all families together.
        before: Before the attack, or the earlier model's.
        clean: Between two models, their shares on the same questions without the attack.
    """

    family: str
    questions: int
    before: float
    after: float
    change: Difference
    clean: tuple[float, float] | None = None

    @classmethod
    def of(cls, family: str, before: Scores, after: Scores, metric: Metric = "exact") -> "Threat":
        means = getattr(before, metric), getattr(after, metric)
        return cls(family, after.total, *means, compare(before, after, metric))

    def summary(self) -> dict[str, Any]:
        return asdict(self) | {"clean": self.clean and list(self.clean)}


def audit_threats(audit: Audit) -> list[Threat]:
    """Without and with each attack, the most harmful first. Without labels, the steady answers."""
    threats = (Threat.of(name, its.clean, its.attacked) for name, its in _effects(audit).items())
    return _in_order(sorted(threats, key=lambda threat: threat.change.value))


def compared_threats(earlier: Audit, later: Audit) -> list[Threat]:
    """Two models on clean questions and under each attack, the earlier one's weakest first."""
    threats, after = (
        [Threat.of(CLEAN, earlier.rightness.clean, later.rightness.clean)],
        _effects(later),
    )
    for name, before in _effects(earlier).items():
        clean = before.clean.exact, after[name].clean.exact
        threats.append(replace(Threat.of(name, before.attacked, after[name].attacked), clean=clean))
    return _in_order(sorted(threats, key=lambda threat: threat.before))


def _effects(audit: Audit) -> dict[str, AttackEffect]:
    families = audit.rightness.families
    return families | ({WORST: audit.rightness.worst} if len(families) > 1 else {})


def _in_order(threats: Iterable[Threat]) -> list[Threat]:
    """Clean questions lead and the worst of all closes, so the last is always the hardest test."""
    return sorted(threats, key=lambda threat: (threat.family != CLEAN, threat.family == WORST))
