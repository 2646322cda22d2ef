"""The results of a hardening run in Markdown, for its model card and its page in MLflow."""

from advqa.hardening import HardenResult
from advqa.workflow.registry.card import as_text
from advqa.workflow.reports.recommendation import basis, headline, reasons
from advqa.workflow.reports.table import Table
from advqa.workflow.reports.tables import defences_table, harden_tables
from advqa.workflow.reports.threats import hardening_threats, threat_table


def decision_text(result: HardenResult) -> str:
    grounds = " ".join([*reasons(result), basis(result)])
    return f"**{headline(result)}.** {as_text(grounds)}\n\n{as_text(result.verdict)}\n"


def results_text(result: HardenResult) -> str:
    notes, first = "".join(f"- {as_text(note)}\n" for note in result.notes), result.tests[0]
    tables = [threat_table(first, hardening_threats(result.audits[first])), defences_table(result)]
    tables += harden_tables(result)
    parts = ["## Verdict when it was registered\n", decision_text(result), notes]
    return "\n".join([*parts, *map(markdown_table, tables)])


def markdown_table(table: Table) -> str:
    """As a block of code, since MLflow leaves no room between the cells of a Markdown table."""
    rows = [[" ".join(cell.split()) for cell in row] for row in (table.header, *table.rows)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    return f"### {as_text(table.title)}\n\n" + "".join(f"    {line}\n" for line in lines)
