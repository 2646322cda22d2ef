"""How `harden` and `audit` end: the table by threat, the conclusion, and a few examples."""

from collections.abc import Iterator, Mapping, Sequence, Set
from pathlib import Path

from rich.table import Table as Grid
from rich.text import Text

from advqa.adversaries.titles import threat_title
from advqa.core.attack_set import CLEAN
from advqa.evaluation import Audit
from advqa.evaluation.audits.cases import Case, before_and_after, fooled_cases
from advqa.evaluation.audits.result import AuditResult
from advqa.evaluation.comparison import Standings
from advqa.hardening import HardenResult
from advqa.hardening.folder import BASE, HARDENED, HardeningFolder
from advqa.workflow.cli.output import Shown, one_line
from advqa.workflow.reports.showcase import fair_cases, story
from advqa.workflow.reports.tables import defences_table, standings_table, threat_tables
from advqa.workflow.reports.verdicts import Verdict, audit_verdict, harden_verdict

STYLES = {"good": "bold green", "bad": "bold red"}


def harden_ending(result: HardenResult, said: Set[str]) -> Iterator[Shown]:
    """A note that is among `said` is not repeated."""
    decision, first = result.decision, result.audits[result.tests[0]]
    verdict = harden_verdict(result)
    yield from [*threat_tables(result), defences_table(result), *_lines(verdict, said)]
    if decision.comparison and decision.comparison.difference(CLEAN).value < -result.tolerance:
        yield "To give up some of the gain for clean F1, run again with a lower train.keep."
    yield result.search.verdict
    if not verdict.reasons:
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
    verdict = harden_verdict(first)
    yield " ".join([f"Seed {seed}: {verdict.headline}.", *verdict.lead, *verdict.reasons])
    yield from locations(first)


def locations(result: HardenResult) -> Iterator[str]:
    """Where a finished run's model and report are."""
    record = HardeningFolder(out := result.model.parent).read("registration.json")
    yield from [f"Model: {result.model}", f"Report: {out / 'report.html'}"]
    if record["version"]:
        yield f"Registered: models:/{record['name']}/{record['version']}"


def audit_ending(out: Path, result: AuditResult) -> Iterator[Shown]:
    """Without labels there are no right answers to count or to show."""
    audit = result.audit
    yield from [*threat_tables(result), *_lines(audit_verdict(result))]
    if audit.labelled and not result.gate:
        cases = fair_cases(fooled_cases(audit), audit.attacks.family)
        yield from _examples(cases, "Attacked", "Before")
    yield from ["", f"Report: {out / 'report.html'}"]


def _lines(verdict: Verdict, said: Set[str] = frozenset()) -> Iterator[Shown]:
    yield Text(f"{verdict.headline}.", STYLES.get(verdict.tone, "bold"))
    lines = [*verdict.lead, *verdict.reasons, *verdict.notes]
    yield from (line for line in lines if line and line not in said)


def _repair(audit: Audit) -> list[str]:
    """A question that was repaired: one that is then answered rightly, if there is any."""
    rows = [e for e in audit.examples if audit.predictions[e.id].read_as]
    return [
        f"Repaired before it was read: “{e.question}” became “{audit.predictions[e.id].read_as}”"
        for e in sorted(rows, key=lambda e: not audit.right[e.id])[:1]
    ]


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
