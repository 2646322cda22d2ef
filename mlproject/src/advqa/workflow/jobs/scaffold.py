"""`init`: the DVC pipeline in a user's own repository."""

from pathlib import Path

from advqa.core.errors import require
from advqa.core.storage import write_text

TEMPLATES = Path(__file__).with_name("templates")
# DVC takes every dvc.yaml in a repository for a pipeline, also that of a checkout or a venv in it.
FILES = {"dvc.yaml": "pipeline.yaml", "params.yaml": "params.yaml"}
DATA_FOLDERS = ("train", "dev", "test", "target", "adapt")
# DVC has git ignore an output only when its stage ends, which an interrupted stage never does.
IN_GIT = ("policy.json", "scores.json", "registration.json")
IGNORED = ("/mlflow.db", "/mlruns/", "/results/*", *(f"!/results/{name}" for name in IN_GIT))


def scaffold(folder: Path) -> list[Path]:
    """Write what is missing, and return it. A file with other content is never replaced."""
    files = {folder / name: (TEMPLATES / own).read_text("utf-8") for name, own in FILES.items()}
    for path, text in files.items():
        same = not path.exists() or path.read_bytes() == text.encode()
        require(same, f"{path} exists already: run init in a new subfolder, or move that file")
    files |= {folder / "data" / name / ".gitkeep": "" for name in DATA_FOLDERS}
    written = [path for path in files if not path.exists()]
    for path in written:
        write_text(path, files[path])
    ignore = folder / ".gitignore"
    present = ignore.read_bytes().splitlines() if ignore.exists() else []
    if missing := [line for line in IGNORED if line.encode() not in present]:
        with ignore.open("a", encoding="utf-8") as file:
            file.write("\n".join(["", *missing, ""] if present else [*missing, ""]))
        written.append(ignore)
    return written
