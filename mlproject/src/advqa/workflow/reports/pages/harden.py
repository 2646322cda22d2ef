"""The report of `harden`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from advqa.search import SearchResult
from advqa.workflow.inputs.audits import Audited
from advqa.workflow.reports import tables
from advqa.workflow.reports.cases import fooled_groups, lost_groups
from advqa.workflow.reports.confidence import confidence_tables, hardened_confidence
from advqa.workflow.reports.pages.charts import risk_charts, search_charts
from advqa.workflow.reports.pages.rendering import render
from advqa.workflow.reports.recommendation import Recommendation
from advqa.workflow.reports.threats import hardening_threats, threat_table, trained_families
from advqa.workflow.reports.trials import trials_table


def harden_report(
    path: Path,
    model: str,
    metrics: tables.Summary,
    recommendation: Recommendation,
    search: SearchResult,
    answers: Mapping[str, tuple[Audited, Audited]],
) -> None:
    """`answers` has the base and the hardened model's, on each test set and perhaps on dev."""
    sets = {name: _compared(name, *pair) for name, pair in answers.items()}
    hardened = answers[next(iter(metrics["tests"]))][1]
    confidence = hardened_confidence(metrics)
    render(
        "harden.html",
        path,
        model=model,
        metrics=metrics,
        recommendation=recommendation,
        notes=tables.notes_of(metrics),
        sets=list(sets.values()),
        tests=[sets[name] for name in metrics["tests"]],
        trained=trained_families(metrics),
        fooled=fooled_groups(hardened.scorable, list(hardened.predictions.values())),
        tables=tables.harden_tables(metrics),
        confidence=confidence_tables(confidence),
        risk=risk_charts(confidence),
        policy=tables.policy_table(metrics["policy"]),
        trials=trials_table(search),
        search_charts=search_charts(search),
        data=tables.data_table(metrics["data"]),
    )


def _compared(name: str, base: Audited, hardened: Audited) -> dict[str, Any]:
    before, after = (list(model.predictions.values()) for model in (base, hardened))
    threats = hardening_threats(base, hardened)
    return {
        "name": name,
        "threats": threats,
        "members": base.members(),
        "table": threat_table(name, threats),
        "broken": lost_groups(base.examples, before, after),
        "repaired": lost_groups(base.examples, after, before),
    }
