"""Any model that `--model` names, as a pyfunc folder, an ONNX export or a registered version."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from advqa.core import bundled_sample
from advqa.core.errors import InputError, require
from advqa.core.seeding import digest
from advqa.core.sources import read_one
from advqa.core.storage import atomic, cache_dir
from advqa.evaluation.fidelity import Fidelity, compare_answers
from advqa.reader import Reader
from advqa.reader.loading import is_onnx
from advqa.workflow.config.schema import Config
from advqa.workflow.models import in_mlflow, load_reader, model_location
from advqa.workflow.registry.card import add_export, copy_card
from advqa.workflow.registry.champion import ALIAS, champion_of
from advqa.workflow.registry.packaging import export, is_exported, make_readable
from advqa.workflow.registry.versions import download_model, store_model
from advqa.workflow.tracking.store import existing_store
from advqa.workflow.tracking.tracker import tracked


def export_model(config: Config, model: str | None, out: Path) -> None:
    """A registered model is copied whole, unless reader settings are overridden."""
    _check_new(out)
    model = model or _champion(config)
    if in_mlflow(model) and not config.reader:
        _copy(download_model(model), out)
        return
    with _saved(config, model) as folder:
        export(folder, out.absolute())


def export_checked_onnx(
    config: Config,
    model: str | None,
    out: Path,
    tolerance: float,
    agreement: float,
    *,
    int8: bool = False,
    data: str | None = None,
    limit: int | None = None,
) -> Fidelity:
    """`out` appears only if the export's answers on `data` keep within the limits."""
    from advqa.reader.exporting import export_onnx

    _check_new(out)
    model = model or _champion(config)
    given = data or bundled_sample()
    examples = read_one(given, limit=limit, seed=config.seed, **config.data.reading).examples
    require(not is_onnx(model_location(model)), f"{model} is an ONNX export already")
    source = _load(config, model)
    with tempfile.TemporaryDirectory() as scratch:
        export_onnx(source, folder := Path(scratch, "export"), int8=int8)
        # Read back from disk, so that what is judged is what the user gets.
        answers = source.predict(examples), Reader.load(folder).predict(examples)
        fidelity = compare_answers(examples, *answers, tolerance, agreement)
        if not fidelity.faults:
            copy_card(model_location(model), folder)
            checked_on = Path(data).absolute().name if data else "the bundled sample"
            add_export(folder, int8, checked_on, fidelity.lines())
            _copy(folder, out)
    return fidelity


def register_model(config: Config, model: str) -> tuple[str, str]:
    """Store a model that no run holds in a run of its own. Returns that run and the version."""
    tracking = replace(config.tracking, enabled=True, register=True)
    origin = str(Path(model).absolute()) if Path(model).exists() else model
    with (
        _saved(config, model) as folder,
        tracked(replace(config, model=origin, tracking=tracking), "register") as tracker,
    ):
        version = store_model(tracker, folder, tracking)
    return tracker.run_id, str(version)


def servable(config: Config, model: str | None) -> Path:
    """A folder whose stored code MLflow will run, so it must be one that advqa wrote."""
    model = model or _champion(config)
    stored = download_model(model) if in_mlflow(model) else Path(model).absolute()
    if is_exported(stored, model) and not config.reader:
        return stored
    folder = cache_dir("served") / digest(str(Path(model).absolute()))
    shutil.rmtree(folder, ignore_errors=True)  # The model may have changed since.
    export_model(config, model, folder)
    return folder


@contextmanager
def _saved(config: Config, model: str) -> Iterator[Path]:
    """The model's own files and card, without whatever else its folder holds."""
    with tempfile.TemporaryDirectory() as folder:
        _load(config, model).save(folder)
        copy_card(model_location(model), Path(folder))
        yield Path(folder)


def _load(config: Config, model: str) -> Reader:
    reader = load_reader(config, model)
    for key in config.reader.keys() - reader.settings.saved().keys():
        raise InputError(f"reader.{key} is not stored with a model: each machine chooses it")
    return reader


def _copy(folder: Path, out: Path) -> None:
    with atomic(out.absolute()) as temporary:
        make_readable(shutil.copytree(folder, temporary))


def _check_new(out: Path) -> None:
    require(not out.is_file(), f"{out} is a file: --out names a folder")
    require(not out.exists() or not any(out.iterdir()), f"{out} is not empty: name a new folder")


def _champion(config: Config) -> str:
    name = config.tracking.name
    with existing_store(name) as client:
        crowned = champion_of(client, name)
    require(crowned, f"{name} has no champion: run `advqa promote`, or name a model with --model")
    return f"models:/{name}@{ALIAS}"
