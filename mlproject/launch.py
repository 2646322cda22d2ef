"""Runs an advqa command for `mlflow run`: launch.py BASE COMMAND [--option value]...

MLflow starts commands in this folder, which for a git URL is a temporary clone. So this moves to
BASE, where the user's paths hold, and runs the code of this very checkout.
"""

import os
import shlex
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
LISTS = ("--train", "--test", "--target", "--adapt", "--adversary", "--defences")
SWITCHES = ("--int8", "--strict", "--keep-rivals", "--verbose", "--sweep", "--resume")
TOGGLES = ("--rivals", "--register", "--upload-examples")


def advqa_arguments(command: str, options: list[str]) -> list[str]:
    arguments = command.split()
    for option, value in zip(options[::2], options[1::2], strict=True):
        flag = option.replace("_", "-")
        if flag in SWITCHES + TOGGLES and value.lower() in ("true", "false"):
            if value.lower() == "true":
                arguments.append(flag)
            elif flag in TOGGLES:
                arguments.append(flag.replace("--", "--no-", 1))
            continue
        listed = flag in LISTS or (
            flag == "--data" and command in ("calibrate", "promote", "train", "audit")
        )
        values = value.split(",") if listed and not os.path.lexists(value) else [value]
        for item in filter(None, shlex.split(value) if flag == "--set" else values):
            arguments.append(f"{flag}={item}")
    return arguments


def main() -> None:
    base, command, *options = sys.argv[1:]
    sources = [*map(str, sorted(ROOT.glob("packages/*/src"))), str(ROOT / "mlproject" / "src")]
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [*sources, os.getenv("PYTHONPATH")]))
    os.chdir(base)
    arguments = ["-P", "-m", "advqa.workflow", *advqa_arguments(command, options)]
    os.execv(sys.executable, [sys.executable, *arguments])


if __name__ == "__main__":
    main()
