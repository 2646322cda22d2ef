"""The report of `audit`."""

from pathlib import Path

from advqa.workflow.inputs.audits import Audited
from advqa.workflow.reports.cases import changed_groups, fooled_groups
from advqa.workflow.reports.confidence import confidence_tables
from advqa.workflow.reports.finding import audit_finding
from advqa.workflow.reports.pages.charts import risk_charts
from advqa.workflow.reports.pages.rendering import render
from advqa.workflow.reports.tables import Summary, audit_tables, notes_of, skipped_table
from advqa.workflow.reports.threats import audit_threats, stability_threats


def audit_report(path: Path, metrics: Summary, audited: Audited) -> None:
    labelled, answers = metrics["labelled"], list(audited.predictions.values())
    threats = audit_threats(audited) if labelled else stability_threats(metrics)
    render(
        "audit.html",
        path,
        metrics=metrics,
        threats=threats,
        finding=audit_finding(metrics, threats),
        members=audited.members(),
        notes=notes_of(metrics),
        tables=audit_tables(metrics),
        skipped=skipped_table(metrics["skipped"]),
        confidence=confidence_tables(metrics["confidence"]),
        risk=risk_charts(metrics["confidence"]),
        groups=(fooled_groups if labelled else changed_groups)(audited.scorable, answers),
    )
