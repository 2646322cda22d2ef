"""A result in words. The terminal, the page, summary.md, the card and MLflow all say these."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from advqa.adversaries.attack_sets import family_by_name
from advqa.adversaries.titles import threat_title
from advqa.core.attack_set import CLEAN, WORST
from advqa.evaluation import Audit
from advqa.evaluation.audits.gate import MIN_PASSAGES
from advqa.evaluation.audits.result import AuditResult
from advqa.evaluation.audits.threats import Threat
from advqa.evaluation.decision import OWN_BASE
from advqa.hardening import HardenResult
from advqa.hardening.splits import SAMPLE_NOTE

LARGE_FALL = 10  # Points. An audit must rule out such a fall to say that there is none.
CALM = ("No measurable fall", "Attacks changed 0 ")
NAMED = 3


@dataclass(frozen=True)
class Verdict:
    """The `lead` has the figures that decide, `reasons` the faults, and `notes` the caveats."""

    tone: Literal["good", "bad", "warn", "plain"]
    headline: str
    lead: Sequence[str]
    reasons: Sequence[str]
    notes: Sequence[str]


def harden_verdict(result: HardenResult) -> Verdict:
    """What `advqa promote` would decide."""
    decision, lead = result.decision, [note for note in result.notes if note == SAMPLE_NOTE]
    notes = [result.verdict, _practice(result), *(n for n in result.notes if n not in lead)]
    if decision.comparison is None:
        lead.append(
            f"advqa promote would refuse it, as {decision.rival} was scored on other test data "
            "or attacks. With --data it scores both now."
        )
        return Verdict("warn", "Compare it with the champion before you ship", lead, (), notes)
    basis = f"advqa promote would {'accept' if decision.passed else 'refuse'} it."
    if decision.rival != OWN_BASE:
        basis += f" Against {decision.rival}: {decision.comparison}."
    if result.champions is None:
        basis += " The registry was not read: if it has a champion, that is the model to beat."
    return Verdict(
        "good" if decision.passed else "bad",
        f"{'Ship' if decision.passed else 'Do not ship'} the hardened model",
        [*_figures(result), *lead],
        [f"{fault[0].upper()}{fault[1:]}." for fault in decision.reasons],
        [basis, *notes],
    )


def deciding_scores(result: HardenResult) -> list[Threat]:
    """The F1 of the model to beat and of the hardened one: clean, and under attack."""
    if not (its := result.decision.comparison):
        return []
    parts = (CLEAN, WORST) if its.attacked else (CLEAN,)
    return [Threat.of(part, its.before[0][part], its.after[0][part], "f1") for part in parts]


def trained_families(result: HardenResult) -> set[str]:
    """Those of the policy and of the screen, also as a part of a combination."""
    names = [*(name for name, rate in result.search.policy.rates.items() if rate), *result.screened]
    return {family_by_name(part) for name in names for part in name.split("+")}


def audit_verdict(result: AuditResult) -> Verdict:
    audit, threats, gate = result.audit, result.threats, result.gate
    finding, lead = _finding(audit, threats), []
    if threats[1:] and threats[0].change.value < 0:
        lead.append(f"The most harmful threat: “{threat_title(threats[0].family)}”.")
    lead += [f"“{threat_title(n)}” is not measured: every call failed." for n in audit.unmeasured()]
    notes = [_scope(audit), result.caveat]
    if not gate:
        return Verdict("plain" if finding.startswith(CALM) else "warn", finding, lead, (), notes)
    if gate.passed or not finding.startswith(CALM):  # Calm words would contradict a failure.
        lead.insert(0, f"{finding}.")
    return Verdict(
        "good" if gate.passed else "bad",
        f"The gate {'passed' if gate.passed else 'failed'}",
        lead,
        [*gate.reasons, *broken_lines(result)],
        [gate.basis, *notes],
    )


def broken_lines(result: AuditResult) -> list[str]:
    """A few of the questions behind a failed gate, each once however many attacks broke it."""
    rows = result.gate.broken if result.gate and not result.gate.passed else ()
    first = {example.parent_id or example.id: example for example in reversed(rows)}
    lines = []
    for example in list(reversed(first.values()))[:NAMED]:
        answer = result.audit.predictions[example.id].text[:120] or "no answer"
        attack = f", under {example.adversary}," if example.adversary else ""
        gold = next(iter(example.gold_texts), "no answer")
        lines.append(f"“{example.question[:200]}”{attack} gets “{answer}”, not “{gold}”")
    return lines


def _figures(result: HardenResult) -> list[str]:
    clean, *attacked = deciding_scores(result)
    name = result.tests[0]
    where = f", on {name}" if result.tests[1:] else ""
    if any(example.model_labelled for example in result.splits.sets[name]):
        where = f", on {name} (model-labelled)"
    moves = [f"from {t.before:.1f} to {t.after:.1f} under attack" for t in attacked]
    moves.append(f"from {clean.before:.1f} to {clean.after:.1f} on ordinary questions")
    allowed = f"The tolerance on ordinary questions is a loss of {result.tolerance:g}"
    if clean.change.low < -result.tolerance <= clean.change.value:
        allowed += (
            f", and {clean.questions:,} questions cannot rule out one of {-clean.change.low:.1f}"
        )
    return [
        f"Against {result.decision.rival}{where}, F1 goes {', and '.join(moves)}.",
        f"{allowed}.",
    ]


def _practice(result: HardenResult) -> str:
    """Empty where the model was trained on none of the tests' threats."""
    tested = {threat.family for threats in result.threats.values() for threat in threats}
    both = sorted(tested & trained_families(result))
    titles = ", ".join(f"“{threat_title(family)}”" for family in both)
    return titles and (
        f"The model was trained on {titles} too, with other questions. On attacks that people "
        "write it may gain less."
    )


def _finding(audit: Audit, threats: Sequence[Threat]) -> str:
    if not audit.coverage:
        if audit.unmeasured():
            return "Every attacked call failed"
        return "No question could be attacked"
    worst = audit.rightness.worst
    if not audit.labelled:
        return f"Attacks changed {len(worst.fooled()):,} of {worst.attacked.total:,} answers"
    hardest = threats[-1]
    before, after, change = f"{hardest.before:.0f}%", f"{hardest.after:.0f}%", hardest.change
    fall = f"Under attack, right answers fall from {before} to {after}"
    if not audit.robustness.clean.extra.get("answered", 1):
        return "It answers none of the answerable questions, even without an attack"
    if not audit.rightness.clean.exact:
        return "No answer is right, even without an attack"
    if change.is_loss:
        return fall
    if change.value < -LARGE_FALL:
        return f"{fall}, on too few questions to be sure"
    if change.low < -LARGE_FALL or len(set(worst.attacked.passages())) < MIN_PASSAGES:
        return f"Too few questions to tell: {after} right under attack, {before} without"
    if audit.unmeasured():
        return f"Not every threat was measured: {after} right under the others, {before} without"
    return f"No measurable fall: {after} right under attack, {before} without"


def _scope(audit: Audit) -> str:
    reach = f"{audit.coverage:.0%} of the questions could be attacked."
    if not audit.labelled:
        return reach
    if not audit.coverage:
        return f"{audit.rightness.clean.exact:.0f}% of the clean questions are right."
    scores = audit.robustness
    reach += (
        f" By F1, which gives part marks, it scores {scores.clean.f1:.1f} on clean questions and "
        f"{scores.robust.f1:.1f} under each question’s worst attack."
    )
    clean, robust = (part.extra.get("answered", 1) for part in (scores.clean, scores.robust))
    if min(clean, robust) < 1:
        reach += f" It answers {clean:.0%} of the answerable questions, {robust:.0%} under attack."
    return reach
