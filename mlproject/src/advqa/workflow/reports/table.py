"""A table as text. The terminal, the reports and the model card show the same ones."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]


def model_title(name: str) -> str:
    """Of a model, or of a contrast such as `searched - base`."""
    return name.replace("searched", "hardened")
