"""The share of right answers under each family of attacks: a report's first chart."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from advqa.adversaries.attack_sets import family_by_name
from advqa.adversaries.titles import threat_title
from advqa.core import Policy
from advqa.core.attack_set import CLEAN, WORST
from advqa.evaluation import Audit, Scores
from advqa.evaluation.scores import compare
from advqa.evaluation.statistics import Difference
from advqa.hardening.folder import BASE, HARDENED
from advqa.workflow.reports.table import Table


@dataclass(frozen=True)
class Threat:
    """Percentages of the questions that a family could attack, each under its worst variant.

    Attributes:
        family: Also `CLEAN`, and `WORST` for all families together.
        before: Before the attack, or before hardening; None where there is nothing to compare.
        clean: In hardening, both models' shares on the same questions without the attack.
    """

    family: str
    questions: int
    before: float | None
    after: float
    change: Difference | None = None
    clean: tuple[float, float] | None = None

    @property
    def title(self) -> str:
        return threat_title(self.family)


def audit_threats(audit: Audit) -> list[Threat]:
    """Without and with each attack, the most harmful first. Without labels, the steady answers."""
    if audit.labelled:
        threats = [
            _threat(name, *pair) for name, pair in _rightness(audit).items() if name != CLEAN
        ]
    else:
        threats = [
            Threat(name, its.total, None, its.exact)
            for name, its in audit.scorecards["unchanged"].items()
        ]
    return _in_order(sorted(threats, key=lambda threat: threat.after - (threat.before or 0)))


def hardening_threats(audits: Mapping[str, Audit]) -> list[Threat]:
    """The base and the hardened model under each attack, the base model's weakest point first."""
    before, after = _rightness(audits[BASE]), _rightness(audits[HARDENED])
    threats = [
        replace(_threat(name, attacked, after[name][1]), clean=(clean.f1, after[name][0].f1))
        for name, (clean, attacked) in before.items()
    ]
    return _in_order(sorted(threats, key=lambda threat: threat.before or 0))


def trained_families(policy: Policy) -> set[str]:
    """Those in the policy, also as a part of a combination."""
    names = (name for name, rate in policy.rates.items() if rate)
    return {family_by_name(part) for name in names for part in name.split("+")}


def threat_table(name: str, threats: Sequence[Threat]) -> Table:
    """Of `hardening_threats` on the set `name`."""
    rows = []
    for threat in threats:
        shares = f"{threat.before:.1f}%", f"{threat.after:.1f}%", str(threat.change)
        clean = "{:.1f}% → {:.1f}%".format(*threat.clean) if threat.clean else ""
        beside = "" if threat.family == CLEAN else clean
        rows.append([threat.title, f"{threat.questions:,}", *shares, beside])
    header = ["threat", "questions", "base", "hardened", "change", "same questions, clean"]
    return Table(f"{name}: right answers", header, rows)


def attack_table(threats: Sequence[Threat], unmeasured: Sequence[str]) -> Table:
    """Of `audit_threats`."""
    rows = [
        [t.title, f"{t.questions:,}", f"{t.before:.1f}%", f"{t.after:.1f}%", str(t.change)]
        for t in threats
    ]
    rows += [[threat_title(family), "0", "", "", "every call failed"] for family in unmeasured]
    return Table("Right answers", ["threat", "questions", "clean", "attacked", "change"], rows)


def _rightness(audit: Audit) -> Mapping[str, tuple[Scores, Scores]]:
    """By family, 100 for a right answer and 0 for a wrong one: clean, and under attack."""
    result = audit.rightness
    pairs = {CLEAN: (result.clean, result.clean)}
    pairs |= {name: (its.clean, its.attacked) for name, its in result.families.items()}
    if len(result.families) > 1:
        pairs[WORST] = result.worst.clean, result.worst.attacked
    return pairs


def _threat(family: str, before: Scores, after: Scores) -> Threat:
    return Threat(family, after.total, before.f1, after.f1, compare(before, after))


def _in_order(threats: Sequence[Threat]) -> list[Threat]:
    """Clean questions lead and the worst of all closes, so the last is always the hardest test."""
    return sorted(threats, key=lambda threat: (threat.family != CLEAN, threat.family == WORST))
