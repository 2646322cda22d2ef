"""Output folders: a command writes only to a new one, or to one that it made itself."""

from pathlib import Path

from advqa.core.errors import require
from advqa.core.reading import split_part


def check_folder(out: Path, command: str) -> None:
    require(not out.is_file(), f"{out} is a file: --out names a folder")
    free = not out.exists() or not any(out.iterdir()) or (out / f".advqa-{command}").exists()
    require(free, f"{out} holds files that {command} did not write: give --out a new folder")


def mark_folder(out: Path, command: str) -> None:
    out.mkdir(parents=True, exist_ok=True)
    (out / f".advqa-{command}").touch()


def check_not_input(out: Path, data: str) -> None:
    require(not out.is_dir(), f"{out} is a folder: --out names a file")
    source = split_part(data)[0]
    same = out.exists() and source.exists() and out.resolve().is_relative_to(source.resolve())
    require(not same, f"--out would overwrite the data in {data}: name another")
