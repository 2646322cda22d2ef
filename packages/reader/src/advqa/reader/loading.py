"""Opening a Hugging Face model or an ONNX export, and what was saved with it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from advqa.core.errors import InputError, require
from advqa.core.storage import read_stored
from advqa.reader import confidence, defences, families
from advqa.reader.confidence import Calibration
from advqa.reader.folders import MANIFEST
from advqa.reader.settings import FILE_NAME, ReaderSettings, read_saved

_EXTRAS = {"torch": ("torch", "transformers"), "onnx": ("joblib", "onnxruntime", "onnx")}


@dataclass(frozen=True)
class Loaded:
    """`model` is a transformers model or a back end. `assumed`: no settings were saved with it."""

    model: Any
    tokenizer: Any
    settings: ReaderSettings
    calibration: Calibration | None
    assumed: bool
    defences: list[str]
    ranker: Path


def is_onnx(name: str | Path) -> bool:
    """Whether this is a folder that `export_onnx` wrote. It imports no back end."""
    try:
        return Path(name, MANIFEST).is_file()
    except OSError:
        return False


def load(name: str, new_head: bool, settings: Mapping[str, Any]) -> Loaded:
    """`settings` override those saved with the model."""
    files = (FILE_NAME, confidence.FILE_NAME, defences.FILE_NAME)
    ranker = Path(name, defences.RANKER_FOLDER)
    model: Any
    tokenizer: Any
    if is_onnx(name):
        if new_head:
            raise not_trainable()
        with needing("onnx", f"the ONNX export {name!r}"):
            from advqa.reader.backends.onnx import load_export
        model, tokenizer = load_export(Path(name))
        stored, fitted, listed = (p if (p := Path(name, file)).exists() else None for file in files)
        saved = read_saved(stored) if stored else {}
        chosen = ReaderSettings(**{**saved, **settings})
        require(
            chosen.device in ("auto", "cpu") and chosen.precision != "bf16",
            f"the ONNX export {name!r} runs on the CPU as it was exported: leave reader.device "
            "and reader.precision at auto, or use the model that it was exported from",
        )
    else:
        with needing("torch", f"the model {name!r}, which is no ONNX export,"):
            from advqa.reader.backends.torch import file_beside, folder_beside, load_pretrained
            from advqa.reader.hardware import pick_device
        model, tokenizer, trained = load_pretrained(name, new_head)
        stored, fitted, listed = (file_beside(name, file) if trained else None for file in files)
        # An untrained head has learned nothing, abstaining included.
        saved = read_saved(stored) if stored else {} if trained else {"abstain": "never"}
        chosen = ReaderSettings(**{**saved, **settings})
        model = model.to(pick_device(chosen.device))
        if listed:
            ranker = folder_beside(name, defences.RANKER_FOLDER)
    calibration = Calibration.read(fitted) if fitted else None
    names = read_stored(listed, defences.FORMAT).get("defences") if listed else []
    if not isinstance(names, list) or ("rank" in names and not ranker.is_dir()):
        raise InputError(f"the model {name!r} lacks part of its defences: copy its whole folder")
    return Loaded(model, tokenizer, chosen, calibration, not saved, names, ranker)


def load_ranker(name: str, device: str) -> tuple[Any, Any, ReaderSettings]:
    """A cross-encoder or its export, with its tokenizer and settings."""
    if is_onnx(name):
        export = load(name, False, {})
        return export.model, export.tokenizer, export.settings
    with needing("torch", f"the ranker {name!r}, which is no ONNX export,"):
        from advqa.reader.backends.torch import load_pretrained
        from advqa.reader.hardware import pick_device
    model, tokenizer, _ = load_pretrained(name, False, ranks=True)
    length = min(384, families.longest_input(model.config), tokenizer.model_max_length)
    settings = ReaderSettings(length, length // 6, length // 6, abstain="never", precision="fp32")
    return model.to(pick_device(device)), tokenizer, settings


def not_trainable() -> InputError:
    return InputError(
        "an ONNX export only answers, and has no torch model to train or export: "
        "use the model that it was exported from"
    )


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
