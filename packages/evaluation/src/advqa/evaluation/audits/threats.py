"""The share of right answers under each family of attacks: a report's first chart."""

from dataclasses import dataclass, replace

from advqa.core.attack_set import CLEAN, WORST
from advqa.evaluation.audits.audit import Audit
from advqa.evaluation.robustness import AttackEffect
from advqa.evaluation.scores import Metric, Scores, compare
from advqa.evaluation.statistics import Difference


@dataclass(frozen=True)
class Threat:
    """Percentages of the questions that a family could attack, each under its worst variant.

    Attributes:
        family: Also `CLEAN`, and `WORST` for all families together, which closes a list.
        before: Before the attack, or the earlier model's.
        clean: Between two models, their shares on the same questions without the attack.
    """

    family: str
    questions: int
    before: float
    after: float
    change: Difference
    clean: list[float] | None = None

    @classmethod
    def of(cls, family: str, before: Scores, after: Scores, metric: Metric = "exact") -> "Threat":
        means = getattr(before, metric), getattr(after, metric)
        return cls(family, after.total, *means, compare(before, after, metric))


def audit_threats(audit: Audit) -> list[Threat]:
    """Without and with each attack, the most harmful first. Without labels, the steady answers."""
    threats = (Threat.of(name, its.clean, its.attacked) for name, its in _effects(audit).items())
    return sorted(threats, key=lambda threat: (threat.family == WORST, threat.change.value))


def compared_threats(earlier: Audit, later: Audit) -> list[Threat]:
    """Two models on clean questions and under each attack, the earlier one's weakest first."""
    threats, after = [], _effects(later)
    for name, before in _effects(earlier).items():
        clean = [before.clean.exact, after[name].clean.exact]
        threats.append(replace(Threat.of(name, before.attacked, after[name].attacked), clean=clean))
    threats.sort(key=lambda threat: (threat.family == WORST, threat.before))
    return [Threat.of(CLEAN, earlier.rightness.clean, later.rightness.clean), *threats]


def _effects(audit: Audit) -> dict[str, AttackEffect]:
    families = audit.rightness.families
    return families | ({WORST: audit.rightness.worst} if len(families) > 1 else {})
