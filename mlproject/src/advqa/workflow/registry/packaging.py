"""A model folder as an MLflow pyfunc that needs no installed advqa."""

import re
import shutil
import tempfile
import uuid
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

import yaml

from advqa.core.errors import require
from advqa.core.storage import atomic, check_format
from advqa.reader.loading import is_onnx
from advqa.workflow.registry.card import CARD, copy_card
from advqa.workflow.tracking.store import set_mlflow_defaults

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.models import ModelSignature

FORMAT = 1
ARTIFACT = "model"
WEIGHTS = Path("artifacts", "model")
FOR_ONNX, FOR_TORCH = ("joblib", "onnxruntime"), ("threadpoolctl", "torch", "transformers")
REQUIREMENTS = ("mlflow", "numpy", "pandas", "rich", "tokenizers")
SERVING = Path(__file__).with_name("serving")
EXAMPLE = {
    "question": "When did the ferry open?",
    "context": "The lake ferry opened in 1931 and still runs every hour.",
}


def export(model_folder: Path, out: Path) -> None:
    set_mlflow_defaults()
    import mlflow.pyfunc
    import pandas

    backend = FOR_ONNX if is_onnx(model_folder) else FOR_TORCH
    # A local suffix such as +cpu is on no public index.
    pinned = [f"{name}=={version(name).split('+')[0]}" for name in (*REQUIREMENTS, *backend)]
    with tempfile.TemporaryDirectory() as scratch, atomic(out) as temporary:
        # MLflow puts the weights under their folder's name.
        code, weights = _copy_code(Path(scratch)), Path(scratch, WEIGHTS.name)
        entry_point = (code / SERVING.name / "pyfunc.py").rename(Path(scratch, "pyfunc.py"))
        unwanted = shutil.ignore_patterns(".*", "evaluation.json")  # The run has the evidence.
        shutil.copytree(model_folder, weights, ignore=unwanted)
        copy_card(model_folder, weights)
        mlflow.pyfunc.save_model(
            str(temporary),
            python_model=str(entry_point),
            artifacts={"model": str(weights)},
            code_paths=[str(code)],
            signature=_signature(),
            input_example=pandas.DataFrame([EXAMPLE]),
            pip_requirements=pinned,
            metadata={"advqa_format": FORMAT},
        )
        make_readable(temporary)


def _copy_code(folder: Path) -> Path:
    """Copy core, reader and the service into a package whose name no other model's code has.

    Python imports a name once, so under `advqa` the first model that a process loads would supply
    the code of all later ones, and of the installed advqa too.
    """
    code = folder / f"advqa_{uuid.uuid4().hex[:12]}"
    sources = [Path(import_module(name).__path__[0]) for name in ("advqa.core", "advqa.reader")]
    unused = shutil.ignore_patterns("__pycache__", "bundled")
    for source in (*sources, SERVING):
        shutil.copytree(source, code / source.name, ignore=unused, copy_function=shutil.copyfile)
    for file in code.rglob("*.py"):
        renamed = re.sub(
            r"\badvqa(?=\.(core|reader|serving)\b)", code.name, file.read_text("utf-8")
        )
        file.write_text(renamed, "utf-8")
    return code


def _signature() -> "ModelSignature":
    from mlflow.models import ModelSignature
    from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema
    from mlflow.types.schema import Array, Object, Property

    # `passages` is a list or its JSON text. With a column of type Array, MLflow refuses all CSV.
    inputs = [ColSpec("string", name, name == "question") for name in (*EXAMPLE, "passages")]
    span = [Property("answer", "string"), Property("probability", "double")]
    span += [Property(name, "long", name != "passage") for name in ("start", "end", "passage")]
    outputs = [
        ColSpec("string", "answer"),
        ColSpec("long", "start", required=False),
        ColSpec("long", "end", required=False),
        ColSpec("double", "confidence"),
        ColSpec("long", "passage", required=False),
        ColSpec("double", "null_score", required=False),
        ColSpec(Array(Object(span)), "answers"),
        ColSpec("string", "read_as", required=False),
    ]
    parameters = ParamSchema([ParamSpec("k", "long", 1)])
    return ModelSignature(Schema([*inputs]), Schema([*outputs]), parameters)


def make_readable(folder: Path) -> None:
    """Give everything the modes of newly made files, so that a serving user can read it.

    Copies keep their modes, and safetensors and temporary folders are for their owner alone.
    """
    with tempfile.TemporaryDirectory() as scratch:
        (probe := Path(scratch, "new")).mkdir()
        mode = probe.stat().st_mode & 0o777
    for path in (folder, *folder.rglob("*")):
        path.chmod(mode if path.is_dir() else mode & 0o666)


def is_exported(folder: Path, name: str) -> bool:
    """Whether the folder is an MLflow model. Another tool's or a newer advqa's is refused."""
    if not (manifest := folder / "MLmodel").exists():
        return False
    metadata = yaml.safe_load(manifest.read_bytes()).get("metadata") or {}
    require("advqa_format" in metadata, f"{name} is an MLflow model that advqa did not write")
    check_format({"format": metadata["advqa_format"]}, FORMAT, name)
    return True


def upload(client: "MlflowClient", run_id: str, model_folder: Path) -> None:
    """Store the pyfunc in the run, unless it is there, with the model card beside it."""
    if client.get_run(run_id).data.tags.get("advqa.model"):
        return
    with tempfile.TemporaryDirectory() as scratch:
        export(model_folder, packed := Path(scratch, ARTIFACT))
        client.log_artifacts(run_id, str(packed), ARTIFACT)
        card = (packed / WEIGHTS / CARD).read_text("utf-8", "replace")
    client.log_text(run_id, card, "model-card.md")
    client.set_tag(run_id, "advqa.model", ARTIFACT)
