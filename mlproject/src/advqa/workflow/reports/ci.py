"""An audit for a CI system: a short Markdown summary, and the gate's checks as JUnit XML."""

import re
from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from advqa.core.storage import write_text
from advqa.evaluation.audits.gate import Check
from advqa.evaluation.audits.result import AuditResult
from advqa.workflow.registry.card import as_text
from advqa.workflow.reports.card import markdown_table
from advqa.workflow.reports.finding import audit_finding
from advqa.workflow.reports.threats import attack_table, audit_threats

NAMED = 3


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


def gate_lines(result: AuditResult) -> list[str]:
    if not (gate := result.gate):
        return []
    if gate.passed:
        return [f"The gate passed. {gate.basis}"]
    return [*(f"The gate failed: {why}." for why in gate.reasons), *broken_lines(result)]


def write_summary(result: AuditResult, path: Path) -> None:
    audit, threats = result.audit, audit_threats(result.audit)
    finding = audit_finding(audit, threats)
    lines = [*gate_lines(result), f"{finding.headline}. {finding.basis}", result.caveat]
    parts = [f"## Audit of {as_text(result.model)}\n", *(f"{as_text(x)}\n" for x in lines if x)]
    if audit.labelled and threats:
        parts.append(markdown_table(attack_table(threats, audit.unmeasured())))
    write_text(path, "\n".join(parts))


def write_junit(checks: Sequence[Check], lines: Sequence[str], path: Path) -> None:
    """`lines` go to the first failure, or to the suite where there is none."""
    failed = sum(bool(reason) for _, reason in checks)
    suite = Element("testsuite", name="advqa audit", tests=str(len(checks)), failures=str(failed))
    for name, reason in checks:
        case = SubElement(suite, "testcase", classname="advqa.gate", name=name)
        if reason:
            SubElement(case, "failure", message=reason)
    failure = suite.find("testcase/failure")
    (SubElement(suite, "system-out") if failure is None else failure).text = "\n".join(lines)
    indent(suite)
    # XML 1.0 has no way to write most control characters.
    write_text(
        path, re.sub("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]", " ", tostring(suite, "unicode"))
    )
