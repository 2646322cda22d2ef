"""How `harden` and `audit` end: the table by threat, the conclusion, and a few examples."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from itertools import chain
from pathlib import Path

from rich.table import Table as Grid
from rich.text import Text

from advqa.adversaries.titles import threat_title
from advqa.core import Policy
from advqa.core.attack_set import CLEAN
from advqa.evaluation import Audit
from advqa.evaluation.audits.cases import Case, before_and_after, fooled_cases
from advqa.evaluation.audits.result import AuditResult
from advqa.evaluation.decision import OWN_BASE
from advqa.evaluation.standings import Standings
from advqa.hardening import HardenResult
from advqa.hardening.folder import BASE, HARDENED, HardeningFolder
from advqa.workflow.cli.output import Shown, one_line
from advqa.workflow.reports.ci import gate_lines
from advqa.workflow.reports.finding import audit_finding
from advqa.workflow.reports.recommendation import basis, headline, reasons
from advqa.workflow.reports.showcase import fair_cases, story
from advqa.workflow.reports.tables import defences_table, standings_table
from advqa.workflow.reports.threats import (
    Threat,
    attack_table,
    audit_threats,
    hardening_threats,
    threat_table,
    trained_families,
)


def harden_ending(result: HardenResult, said: Set[str]) -> Iterator[Shown]:
    """A note that is among `said` is not repeated."""
    decision, first = result.decision, result.audits[result.tests[0]]
    tests = {name: hardening_threats(result.audits[name]) for name in result.tests}
    yield from (threat_table(name, threats) for name, threats in tests.items())
    yield defences_table(result)
    yield Text(f"{headline(result)}.", "bold green" if decision.passed else "bold red")
    yield from [*reasons(result), basis(result)]
    if decision.comparison and decision.comparison.difference(CLEAN).value < -result.tolerance:
        yield "To give up some of the gain for clean F1, run again with a lower train.keep."
    # Against the base model, the basis has given the verdict's first sentence.
    verdict = result.findings[1:] if decision.rival == OWN_BASE else result.findings
    practice = _practice(result.search.policy, chain(*tests.values()))
    notes = [*verdict, practice, result.search.verdict, *result.notes]
    yield from (note for note in notes if note and note not in said)
    if not reasons(result):
        repaired = [c for c in before_and_after(first[BASE], first[HARDENED]) if c.repaired]
        yield from _examples(fair_cases(repaired, first[BASE].attacks.family), "Base", "Hardened")
    yield from ["", *_repair(first[HARDENED]), *locations(result)]


def seeds_ending(
    results: Mapping[int, HardenResult], tables: Sequence[Standings]
) -> Iterator[Shown]:
    seed, first = next(iter(results.items()))
    yield from map(standings_table, tables)
    yield from [*tables[-1].notes, first.search.verdict]
    yield from (f"Seed {number}: {result.verdict}" for number, result in results.items())
    yield " ".join([f"Seed {seed}: {headline(first)}.", *reasons(first), basis(first)])
    yield from locations(first)


def locations(result: HardenResult) -> Iterator[str]:
    """Where a finished run's model and report are."""
    record = HardeningFolder(out := result.model.parent).read("registration.json")
    yield from [f"Model: {result.model}", f"Report: {out / 'report.html'}"]
    if record["version"]:
        yield f"Registered: models:/{record['name']}/{record['version']}"


def audit_ending(out: Path, result: AuditResult) -> Iterator[Shown]:
    """Without labels there are no right answers to count or to show."""
    audit, threats = result.audit, audit_threats(result.audit)
    if threats and audit.labelled:
        yield attack_table(threats, audit.unmeasured())
    finding = audit_finding(audit, threats)
    yield Text(f"{finding.headline}.", "bold")
    yield from filter(None, [finding.basis])
    if result.caveat:
        yield Text(one_line(result.caveat), "bold")
    if audit.labelled and not result.gate:
        yield from _examples(
            fair_cases(fooled_cases(audit), audit.attacks.family), "Attacked", "Before"
        )
    yield ""
    yield from gate_lines(result)
    yield f"Report: {out / 'report.html'}"


def _repair(audit: Audit) -> list[str]:
    """A question that was repaired: one that is then answered rightly, if there is any."""
    rows = [e for e in audit.examples if audit.predictions[e.id].read_as]
    return [
        f"Repaired before it was read: “{e.question}” became “{audit.predictions[e.id].read_as}”"
        for e in sorted(rows, key=lambda e: not audit.right[e.id])[:1]
    ]


def _practice(policy: Policy, threats: Iterable[Threat]) -> str:
    """Empty where the model was trained on none of these threats."""
    trained = trained_families(policy)
    titles = ", ".join(dict.fromkeys(f"“{t.title}”" for t in threats if t.family in trained))
    return titles and (
        f"The model was trained on {titles} too, with other questions. On attacks that people "
        "write it may gain less."
    )


def _examples(cases: Sequence[tuple[str, Case]], wrong: str, right: str) -> Iterator[Shown]:
    """`wrong` and `right` label the two answers, which are shown in the order that they came."""
    for family, case in cases:
        grid = Grid.grid(padding=(0, 2), pad_edge=True)
        grid.add_column(style="dim", min_width=len("Question"))
        grid.add_column(overflow="fold")
        for label, line in story(case):
            grid.add_row(label, Text(one_line(line)))
        answers = [
            (wrong, Text(one_line(f"{case.fooled.text or '(no answer)'} (wrong)"), "red")),
            (right, Text(one_line(f"{(case.hardened or case.clean).text} (right)"), "green")),
        ]
        for row in answers if case.hardened else reversed(answers):
            grid.add_row(*row)
        yield Text(f"\n{one_line(threat_title(family))}", "bold")
        yield grid
