"""The names that a program can use in the advqa that is installed, and which a manual shows."""

import inspect
import re
from dataclasses import fields, is_dataclass
from importlib import import_module
from pathlib import Path

import typer.main
import yaml


def surface():
    """Such as `advqa.core.sample limit`, `advqa audit --out`, `mlflow main out`, `setting seed`."""
    from advqa.workflow import cli

    project = Path(cli.__file__).parents[4] / "MLproject"
    table = (project.parents[1] / "docs/python.md").read_text("utf-8")
    for module in map(import_module, re.findall(r"^\| \[?`(advqa[\w.]+)`", table, re.MULTILINE)):
        for name in module.__all__:
            yield from _members(f"{module.__name__}.{name}", getattr(module, name))
    yield from _flags("advqa", typer.main.get_command(cli.app))
    for name, step in yaml.safe_load(project.read_bytes())["entry_points"].items():
        yield from (f"mlflow {name} {parameter}" for parameter in step["parameters"])
    yield from _settings()


def documented(manual):
    """The part of the surface whose last word the manual's code shows."""
    shown = set(re.findall(r"[\w-]+", " ".join(re.findall(r"```.*?```|`.*?`", manual, re.DOTALL))))
    return sorted({name for name in surface() if re.split(r"[ .]", name)[-1] in shown})


def _members(name, value):
    yield name
    if inspect.isclass(value):
        own = [
            *dir(value),
            *(field.name for field in (fields(value) if is_dataclass(value) else ())),
        ]
        yield from (f"{name}.{member}" for member in own if not member.startswith("_"))
    elif callable(value):
        yield from (f"{name} {parameter}" for parameter in inspect.signature(value).parameters)


def _flags(name, command):
    options = (p for p in command.params if p.param_type_name != "argument")
    yield from (f"{name} {flag}" for p in options for flag in p.opts + p.secondary_opts)
    for word, child in getattr(command, "commands", {}).items():
        yield from _flags(f"{name} {word}", child)


def _settings():
    from advqa.reader import ReaderSettings
    from advqa.workflow.config.layers import load_config, to_flat

    yield from (f"setting {key}" for key in to_flat(load_config()))
    yield from (f"setting reader.{field.name}" for field in fields(ReaderSettings))
