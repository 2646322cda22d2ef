"""Filling a template. Whatever is put in is shown as text."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from advqa.adversaries.titles import explanation
from advqa.core.attack_set import CLEAN, WORST
from advqa.core.storage import write_text


def render(template: str, path: Path, **values: Any) -> None:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    environment.globals.update(CLEAN=CLEAN, WORST=WORST, explanation=explanation)
    environment.filters.update(share="{:.0f}%".format, number="{:,}".format)
    write_text(path, environment.get_template(template).render(**values))
