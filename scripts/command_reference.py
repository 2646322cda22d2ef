"""Write docs/commands.md from the command line's own definitions.

python scripts/command_reference.py
"""

import inspect
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from typer.main import get_command

from advqa.workflow.cli import LISTS, app

PAGE = Path(__file__).resolve().parent.parent / "docs" / "commands.md"
COMMON = 5  # An option that this many commands describe alike is explained once.
INTRODUCTION = f"""\
# Commands

`make reference` writes this page from the code, and `advqa COMMAND --help` prints the same text. \
[Settings](settings.md) has the keys of `--config` and `--set`, and the exit statuses. \
`advqa --version` prints the version.

Where one of {", ".join(f"`{flag}`" for flag in LISTS)} takes several values, they may follow one \
flag, or each have a flag of their own.
"""


def commands(group: Any, path: str = "advqa") -> Iterator[tuple[str, Any]]:
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{path} {name}")
        else:
            yield f"{path} {name}", command


def name_of(parameter: Any) -> str:
    if parameter.param_type_name == "argument":
        return f"`{parameter.name.upper()}`"
    return ", ".join(f"`{flag}`" for flag in parameter.opts + parameter.secondary_opts)


def row(parameter: Any) -> tuple[str, str]:
    """A default that is None or False comes from the settings, or is in the help text."""
    default = parameter.default
    shown = default is not None and not isinstance(default, bool)
    parts = [parameter.help, "Required." if parameter.required else None]
    parts.append(f"The default is `{default}`." if shown else None)
    return name_of(parameter), " ".join(filter(None, parts)).replace("|", "\\|")


def table(header: tuple[str, str], rows: list[tuple[str, str]]) -> str:
    first, *rest = (f"| {left} | {right} |\n" for left, right in [header, *rows])
    return "".join([first, "|---|---|\n", *rest])


def page() -> str:
    found = dict(commands(get_command(app)))
    rows = {name: [row(p) for p in command.params] for name, command in found.items()}
    optional = Counter(
        row(p) for command in found.values() for p in command.params if not p.required
    )
    common = [item for item, count in optional.items() if count >= COMMON]
    texts = {name: inspect.cleandoc(command.help) for name, command in found.items()}
    index = [(f"[`{n}`](#{n.replace(' ', '-')})", t.split("\n")[0]) for n, t in texts.items()]
    parts = [INTRODUCTION, table(("command", "what it does"), index)]
    parts += ["## Common options\n", table(("option", "meaning"), common)]
    for name, text in texts.items():
        parts += [f"## {name}\n", *(" ".join(p.split()) + "\n" for p in text.split("\n\n"))]
        if own := [item for item in rows[name] if item not in common]:
            parts.append(table(("option", "meaning"), own))
        if shared := [flags for flags, meaning in rows[name] if (flags, meaning) in common]:
            parts.append(
                f"It takes these [common options](#common-options): {', '.join(shared)}.\n"
            )
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
