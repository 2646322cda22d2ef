"""Opening a Hugging Face model or an ONNX export, and finding what was saved with it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from advqa.core.errors import InputError, require
from advqa.core.storage import read_stored
from advqa.reader import defences, families
from advqa.reader.backends import Backend
from advqa.reader.folders import MANIFEST
from advqa.reader.screen import Screen
from advqa.reader.settings import FILE_NAME, ReaderSettings, read_saved

NOT_TRAINABLE = (
    "an ONNX export only answers, and has no torch model to train or export: "
    "use the model that it was exported from"
)
_EXTRAS = {"torch": ("torch", "transformers"), "onnx": ("joblib", "onnxruntime", "onnx")}


def is_onnx(name: str | Path) -> bool:
    """Whether this is a folder that `export_onnx` wrote. It imports no back end."""
    try:
        return Path(name, MANIFEST).is_file()
    except OSError:
        return False


def open_model(name: str, new_head: bool = False, ranks: bool = False) -> tuple[Any, Any, bool]:
    """A transformers model or an export's back end, its tokenizer, and whether it was trained."""
    if is_onnx(name):
        require(not new_head, NOT_TRAINABLE)
        with needing("onnx", f"the ONNX export {name!r}"):
            from advqa.reader.backends.onnx import load_export
        return *load_export(Path(name)), True
    with needing("torch", f"the model {name!r}, which is no ONNX export,"):
        from advqa.reader.backends.torch import load_pretrained
    return load_pretrained(name, new_head, ranks)


def on_device(model: Any, settings: ReaderSettings) -> Any:
    if isinstance(model, Backend):
        require(
            settings.device in ("auto", "cpu") and settings.precision != "bf16",
            "an ONNX export runs on the CPU as it was exported: leave reader.device and "
            "reader.precision at auto, or use the model that it was exported from",
        )
        return model
    from advqa.reader.hardware import pick_device

    return model.to(pick_device(settings.device))


def load_ranker(name: str, reader: ReaderSettings) -> tuple[Any, Any, ReaderSettings]:
    """A cross-encoder or its export, with its tokenizer and settings, to run beside `reader`."""
    model, tokenizer, _ = open_model(name, ranks=True)
    if is_onnx(name):
        return model, tokenizer, ReaderSettings(**read_saved(Path(name, FILE_NAME)))
    length = min(384, families.longest_input(model.config), tokenizer.model_max_length)
    settings = ReaderSettings(length, length // 6, length // 6, abstain="never", batch_tokens=1)
    settings = replace(settings, precision=reader.precision, device=reader.device)
    return on_device(model, settings), tokenizer, settings


def file_beside(name: str, file: str) -> Path | None:
    """A file of the model's folder, or of its repository on the hub, if there is one."""
    if Path(name).is_dir():
        return Path(name, file) if Path(name, file).exists() else None
    from transformers.utils.hub import cached_file

    found = cached_file(
        name,
        file,
        _raise_exceptions_for_missing_entries=False,
        _raise_exceptions_for_connection_errors=False,
    )
    return Path(found) if found else None


def saved_defences(name: str, listed: Path) -> tuple[list[str], Path, Screen | None]:
    """The defences that a model's file lists, the folder of its ranker, and its screen."""
    ranker = listed.with_name(defences.RANKER_FOLDER)
    if not Path(name).is_dir():
        from huggingface_hub import snapshot_download

        ranker = Path(snapshot_download(name, allow_patterns=f"{ranker.name}/*"), ranker.name)
    stored: Any = read_stored(listed, defences.FORMAT)
    names, screen = stored.get("defences"), stored.get("screen")
    whole = isinstance(names, list) and (not screen or set(screen) == {"weights", "bias"})
    if not whole or ("rank" in names and not ranker.is_dir()):
        raise InputError(f"the model {name!r} lacks part of its defences: copy its whole folder")
    return names, ranker, Screen(**screen) if screen else None


@contextmanager
def needing(extra: str, subject: str) -> Iterator[None]:
    """Turn the absence of an optional library into the command that installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        if error.name not in _EXTRAS[extra]:
            raise
        wanted = "torch transformers" if extra == "torch" else error.name
        raise InputError(f"{subject} needs {error.name}: pip install {wanted}") from error
