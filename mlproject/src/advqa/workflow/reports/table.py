"""A table as text. The terminal, the reports and the model card show the same ones."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]
