"""summary.md, which also opens and closes a model's card."""

import html
import re
from collections.abc import Iterable

from advqa.workflow.reports.table import Table
from advqa.workflow.reports.verdicts import Verdict


def markdown(verdict: Verdict, subject: str, tables: Iterable[Table] = ()) -> str:
    points = [*verdict.reasons, *verdict.notes, subject]
    # MLflow lists a version by its card's first characters, so no `##` takes their place.
    parts = [f"{as_text(verdict.headline)}\n---\n", f"{as_text(' '.join(verdict.lead))}\n"]
    parts.append("".join(f"- {as_text(point)}\n" for point in points if point))
    return "\n".join([*parts, *(_block(table) for table in tables if table.rows)])


def as_text(text: str) -> str:
    """One line in which Markdown finds no markup."""
    plain = html.escape(" ".join(text.split()), quote=False)
    return re.sub(r"[\\`*_|~]|(?<=\])[(:]", r"\\\g<0>", plain)


def _block(table: Table) -> str:
    """As code, since MLflow leaves no room between the cells of a Markdown table."""
    rows = [[" ".join(cell.split()) for cell in row] for row in (table.header, *table.rows)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    return f"### {as_text(table.title)}\n\n" + "".join(f"    {line}\n" for line in lines)
