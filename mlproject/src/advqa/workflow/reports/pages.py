"""What people read in a result's folder: report.html, summary.md and plots/.

A report is one file that needs no network and runs no script. `subject` says what it is about.
"""

from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from advqa.adversaries.titles import explanation, threat_title
from advqa.core.attack_set import CLEAN, WORST
from advqa.core.storage import write_text
from advqa.evaluation.audits.cases import Group, fooled_groups, lost_groups
from advqa.evaluation.audits.result import AuditResult
from advqa.evaluation.decision import OWN_BASE
from advqa.hardening import HardenResult
from advqa.hardening.folder import BASE, HARDENED
from advqa.workflow.config.schema import Config
from advqa.workflow.registry.card import SUMMARY
from advqa.workflow.reports import charts, tables, verdicts
from advqa.workflow.reports.confidence import confidence_tables, named_sets
from advqa.workflow.reports.markdown import markdown
from advqa.workflow.reports.table import Table
from advqa.workflow.reports.trials import trials_table

REPORT, PLOTS = "report.html", "plots"


def subject(config: Config, run_id: str, version: str | None = None, data: str = "") -> str:
    taught = f", taught by {config.teacher}" if config.teacher else ""
    parts = [f"{config.model} on {data}" if data else config.model + taught]
    parts += [f"models:/{config.tracking.name}/{version}" if version else ""]
    parts += [run_id and f"MLflow run {run_id}", date.today().isoformat()]
    return " · ".join(filter(None, parts))


def write_audit(out: Path, result: AuditResult, subject: str) -> None:
    verdict, risk = verdicts.audit_verdict(result), charts.risk_charts(result.confidence)
    unit = "right answers" if result.audit.labelled else "answers that stay the same"
    bars = charts.threat_charts(result.threats, unit, "without the attack", "under attack")
    charts.save_charts(bars | risk, out / PLOTS)
    write_text(out / SUMMARY, markdown(verdict, subject, tables.threat_tables(result)))
    _render(
        "audit.html",
        out,
        subject=subject,
        result=result,
        verdict=verdict,
        groups=fooled_groups(result.audit),
        confidence=confidence_tables(result.confidence),
        risk=risk,
    )


def write_summary(out: Path, result: HardenResult, subject: str) -> None:
    shown = _score_tables(result)
    write_text(out / SUMMARY, markdown(verdicts.harden_verdict(result), subject, shown))


def write_hardening(out: Path, result: HardenResult, subject: str) -> None:
    verdict, first = verdicts.harden_verdict(result), result.tests[0]
    sets = named_sets(result.confidence[first])
    risk, search = charts.risk_charts(sets), charts.search_charts(result.search)
    bars = charts.threat_charts(result.threats[first], "right answers", "base model", "hardened")
    charts.save_charts(bars | risk | search, out / PLOTS)
    _render(
        "harden.html",
        out,
        subject=subject,
        result=result,
        verdict=verdict,
        champion=verdicts.deciding_scores(result) if result.decision.rival != OWN_BASE else (),
        trained=verdicts.trained_families(result),
        changes={name: _changes(name, result) for name in result.audits},
        fooled=fooled_groups(result.audits[first][HARDENED]),
        scores=_score_tables(result),
        confidence=confidence_tables(sets),
        risk=risk,
        search=search,
        trials=trials_table(result.search),
    )


def _score_tables(result: HardenResult) -> list[Table]:
    return [
        *tables.threat_tables(result),
        *tables.harden_tables(result),
        tables.defences_table(result),
    ]


def _changes(name: str, result: HardenResult) -> dict[str, list[Group]]:
    """Among the rows that the base model answered, which on dev are the clean ones."""
    base, hardened = result.audits[name][BASE], result.audits[name][HARDENED]
    if hardened.attacks != base.attacks:
        hardened = replace(hardened, attacks=base.attacks)
    return {"broken": lost_groups(base, hardened), "repaired": lost_groups(hardened, base)}


def _render(template: str, out: Path, **values: Any) -> None:
    """Whatever is put in is shown as text."""
    loader = FileSystemLoader(Path(__file__).with_name("templates"))
    jinja = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    jinja.globals.update(CLEAN=CLEAN, WORST=WORST, BASE=BASE, tables=tables)
    jinja.filters.update(explanation=explanation, threat_title=threat_title, svg=charts.svg)
    jinja.filters.update(number="{:,}".format)
    write_text(out / REPORT, jinja.get_template(template).render(**values))
