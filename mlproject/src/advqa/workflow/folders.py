"""Output folders: a command writes only to a new one, or to one that it made itself."""

from pathlib import Path

from advqa.core.errors import require


def check_folder(out: Path, command: str) -> None:
    require(not out.is_file(), f"{out} is a file: --out names a folder")
    free = not out.exists() or not any(out.iterdir()) or (out / f".advqa-{command}").exists()
    require(free, f"{out} holds files that {command} did not write: give --out a new folder")


def mark_folder(out: Path, command: str) -> None:
    out.mkdir(parents=True, exist_ok=True)
    (out / f".advqa-{command}").touch()


def check_not_input(out: Path, data: str) -> None:
    require(not out.is_dir(), f"{out} is a folder: --out names a file")
    same = out.exists() and Path(data).exists() and out.samefile(data)
    require(not same, f"--out would overwrite the data in {data}: name another file")
