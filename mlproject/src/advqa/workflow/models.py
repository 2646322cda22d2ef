"""Opening what `--model` and `--teacher` name."""

import logging
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING

from advqa.core.errors import require
from advqa.reader import Reader
from advqa.reader.loading import is_onnx
from advqa.workflow.config.schema import DEFAULT_TEACHER, Config
from advqa.workflow.registry.packaging import WEIGHTS, is_exported
from advqa.workflow.registry.versions import download_model

if TYPE_CHECKING:
    from advqa.training.logit_cache import CachedReader

log = logging.getLogger(__name__)
GIVEN = "the given Reader"


def in_mlflow(name: str) -> bool:
    return name.startswith(("models:/", "runs:/"))


def model_location(name: str) -> str:
    """A hub name or a folder. A model in MLflow is downloaded, and its code is never run."""
    folder = download_model(name) if in_mlflow(name) else Path(name)
    is_run = (folder / "policy.json").exists() and not (folder / "config.json").exists()
    require(
        not (is_run and (folder / "model").is_dir()),
        f"{name} holds a run of harden: its model is {folder / 'model'}",
    )
    return str(folder / WEIGHTS) if is_exported(folder, name) else name


def load_reader(config: Config, name: str | None = None, *, new_head: bool = False) -> Reader:
    return Reader.load(model_location(name or config.model), new_head=new_head, **config.reader)


def load_teacher(config: Config) -> "CachedReader | None":
    """It keeps its own windows and way of abstaining: `config.reader` is about the student."""
    from advqa.training.logit_cache import CachedReader

    if not (name := config.teacher):
        return None
    default = " (the default; --teacher names another)" if name == DEFAULT_TEACHER else ""
    log.info("the teacher is %s%s, at train.distill=%g", name, default, config.train.distill)
    location = model_location(name)
    machine = () if is_onnx(location) else ("device", "precision", "batch_tokens")
    reader = Reader.load(location, **{k: v for k, v in config.reader.items() if k in machine})
    reader.calibration = None
    return CachedReader(reader)


def described(config: Config, reader: Reader | None) -> Config:
    """The settings of a job that is handed `reader` in place of `config.model`."""
    if reader is None:
        return config
    require(isinstance(reader, Reader), f"reader= takes a Reader, not {reader!r:.60}")
    own = asdict(reader.settings)
    for name, value in config.reader.items():
        require(
            value in (own[name], "auto"),
            f"reader.{name} is {value!r} in the settings and {own[name]!r} in the given Reader: "
            "set it in Reader.load alone",
        )
    return replace(config, model=GIVEN, reader=own)
