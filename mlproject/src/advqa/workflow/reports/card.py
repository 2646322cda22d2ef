"""The results of a hardening run in Markdown, for its model card and its page in MLflow."""

from collections.abc import Sequence

from advqa.workflow.registry.card import as_text
from advqa.workflow.reports.recommendation import Recommendation
from advqa.workflow.reports.tables import Summary, Table, notes_of


def decision_text(recommendation: Recommendation, metrics: Summary) -> str:
    grounds = " ".join([*recommendation.reasons, recommendation.basis])
    return f"**{recommendation.headline}.** {as_text(grounds)}\n\n{as_text(metrics['verdict'])}\n"


def results_text(recommendation: Recommendation, metrics: Summary, tables: Sequence[Table]) -> str:
    notes = "".join(f"- {as_text(note)}\n" for note in notes_of(metrics))
    parts = ["## Verdict when it was registered\n", decision_text(recommendation, metrics), notes]
    return "\n".join([*parts, *map(_table, tables)])


def _table(table: Table) -> str:
    """As a block of code, since MLflow leaves no room between the cells of a Markdown table."""
    rows = [[" ".join(cell.split()) for cell in row] for row in (table.header, *table.rows)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    return f"### {as_text(table.title)}\n\n" + "".join(f"    {line}\n" for line in lines)
