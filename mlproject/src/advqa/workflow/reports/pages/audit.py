"""The report of `audit`."""

from pathlib import Path

from advqa.evaluation.audits.cases import fooled_groups
from advqa.evaluation.audits.result import AuditResult
from advqa.workflow.reports.charts import risk_charts
from advqa.workflow.reports.ci import broken_lines
from advqa.workflow.reports.confidence import confidence_tables
from advqa.workflow.reports.finding import audit_finding
from advqa.workflow.reports.pages.rendering import render
from advqa.workflow.reports.tables import audit_tables, skipped_table, unlabelled_table
from advqa.workflow.reports.threats import audit_threats


def audit_report(path: Path, result: AuditResult) -> None:
    audit, threats = result.audit, audit_threats(result.audit)
    render(
        "audit.html",
        path,
        result=result,
        audit=audit,
        threats=threats,
        finding=audit_finding(audit, threats),
        tables=audit_tables(result),
        skipped=skipped_table(audit.attacks.skipped),
        confidence=confidence_tables(result.confidence),
        risk=risk_charts(result.confidence).values(),
        unlabelled=unlabelled_table(result.unlabelled),
        broken=broken_lines(result),
        groups=fooled_groups(audit),
    )
