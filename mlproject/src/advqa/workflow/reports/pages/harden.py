"""The report of `harden`."""

from dataclasses import dataclass, replace
from pathlib import Path

from advqa.evaluation.audits.cases import Group, fooled_groups, lost_groups
from advqa.hardening import HardenResult
from advqa.hardening.folder import BASE, HARDENED
from advqa.workflow.reports import recommendation, tables
from advqa.workflow.reports.charts import risk_charts, search_charts
from advqa.workflow.reports.confidence import confidence_tables, hardened_confidence
from advqa.workflow.reports.pages.rendering import render
from advqa.workflow.reports.table import Table
from advqa.workflow.reports.threats import Threat, hardening_threats, threat_table, trained_families
from advqa.workflow.reports.trials import trials_table


@dataclass(frozen=True)
class Section:
    """What the report shows of one set."""

    name: str
    model_labelled: bool
    threats: list[Threat]
    members: dict[str, list[str]]
    table: Table
    broken: list[Group]
    repaired: list[Group]


def harden_report(path: Path, model: str, result: HardenResult) -> None:
    sets, confidence = (
        [_section(name, result) for name in result.audits],
        hardened_confidence(result),
    )
    render(
        "harden.html",
        path,
        model=model,
        result=result,
        recommendation=recommendation,
        sets=sets,
        tests=sets[: len(result.tests)],
        trained=trained_families(result.search.policy),
        fooled=fooled_groups(result.audits[result.tests[0]][HARDENED]),
        tables=[tables.defences_table(result), *tables.harden_tables(result)],
        confidence=confidence_tables(confidence),
        risk=risk_charts(confidence).values(),
        policy=tables.policy_table(result.search.policy.rates),
        trials=trials_table(result.search),
        search_charts=search_charts(result.search).values(),
        data=tables.data_table(result.splits),
    )


def _section(name: str, result: HardenResult) -> Section:
    """On the rows that the base model answered, which on dev are the clean ones."""
    base = result.audits[name][BASE]
    hardened = result.audits[name][HARDENED]
    if hardened.attacks != base.attacks:
        hardened = replace(hardened, attacks=base.attacks)
    threats = hardening_threats({BASE: base, HARDENED: hardened})
    return Section(
        name,
        any(example.model_labelled for example in base.examples),
        threats,
        base.attacks.members(),
        threat_table(name, threats),
        lost_groups(base, hardened),
        lost_groups(hardened, base),
    )
