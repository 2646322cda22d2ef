"""Commands for the team's workflow: init, fetch, the registry, serving and the UI."""

import logging
import os
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

from advqa.core.errors import require
from advqa.workflow.cli import options as o
from advqa.workflow.cli.output import emit
from advqa.workflow.tracking.links import LOOPBACK, SERVERS, UI_PORT, model_line, newest_pages
from advqa.workflow.tracking.store import become, existing_store, registry_uri, scheme, tracking_uri

if TYPE_CHECKING:
    from advqa.workflow.config.schema import Config

log = logging.getLogger(__name__)
app = typer.Typer()
Host = Annotated[str, Option(help="The address to listen on.")]
Port = Annotated[int, Option(min=1, max=65535, help="The port to listen on.")]
TOLERANCE, AGREEMENT = 1.0, 90.0


@app.command()
def init(
    folder: Annotated[Path, Argument(help="Your repository.")] = Path(), as_json: o.Json = False
) -> None:
    """Set up dvc.yaml, params.yaml and the data folders in your own repository."""
    from advqa.workflow.jobs.scaffold import scaffold

    written = [str(path) for path in scaffold(folder)]
    steps = "Next: `dvc init` if it is new, `dvc add data/train/YOUR-FILE`, and `dvc repro`."
    emit(as_json, written, *(f"Wrote {path}" for path in written), steps)


@app.command()
@o.configured("model", *o.TRANSLATING)
def fetch(config: "Config", as_json: o.Json = False) -> None:
    """Fetch every model, data set and resource that the settings need, for use offline."""
    from advqa.workflow.jobs.offline import fetch_all

    fetched = fetch_all(config)
    emit(as_json, fetched, *(f"Ready: {item}" for item in fetched))


@app.command("register")
@o.configured("experiment", "name")
def register_(
    config: "Config",
    run: Annotated[str | None, Option(help="A run's id; by default the experiment's best.")] = None,
    metric: Annotated[str, Option(help="The dev metric that chooses.")] = "dev/robust_f1",
    model: Annotated[str | None, Option(help="A folder instead, such as an export.")] = None,
    as_json: o.Json = False,
) -> None:
    """Register a run's model, that of an experiment's best run, or a folder."""
    tracking = config.tracking
    require(not (run and model), "give --run or --model, not both")
    from advqa.workflow.registry.versions import best_run, register_run

    if model:
        from advqa.workflow.jobs.exporting import register_model

        run, version = register_model(config, model)
    else:
        with existing_store(tracking.name) as client:
            run = run or best_run(client, tracking.experiment, metric)
            version = register_run(client, run, tracking.name)
    result = {"name": tracking.name, "version": version, "run_id": run}
    where = [] if model else [model_line(tracking.name, version)]  # A new run has logged it.
    emit(as_json, result, f"{model or f'Run {run}'} is models:/{tracking.name}/{version}", *where)


@app.command()
@o.configured("name", "column", "documents", "seed")
def promote(
    config: "Config",
    version: Annotated[str | None, Option(help="The candidate; by default the newest.")] = None,
    tolerance: Annotated[
        float | None, Option(min=0, help="The clean F1 that it may lose; by default its run's.")
    ] = None,
    data: Annotated[list[str] | None, Option(help="Score the models on these now.")] = None,
    limit: o.Limit = None,
    as_json: o.Json = False,
) -> None:
    """Make a version the champion if it is significantly more robust; else exit 1 and say why."""
    from advqa.workflow.jobs import promotion

    result = promotion.promote(config, version, tolerance=tolerance, data=data, limit=limit)
    emit(as_json, result, f"{config.tracking.name}: {result.reason}")
    if not result.promoted:
        raise typer.Exit(1)


@app.command()
@o.configured("name")
def rollback(config: "Config", as_json: o.Json = False) -> None:
    """Undo the last promotion."""
    name = config.tracking.name
    from advqa.workflow.registry import champion

    version = champion.rollback(name)
    now = f"the champion is version {version} again" if version else "there is no champion now"
    emit(as_json, {"name": name, "champion": version}, f"{name}: {now}")


@app.command()
@o.configured("name", "column", "documents", "seed")
def export(
    config: "Config",
    out: o.OutFolder,
    model: o.Model = None,
    format: Annotated[
        Literal["mlflow", "onnx"], Option(help="onnx answers on a CPU without torch.")
    ] = "mlflow",
    int8: Annotated[bool, Option("--int8", help="Quantise the ONNX export: faster.")] = False,
    data: o.MaybeData = None,
    tolerance: Annotated[float, Option(min=0, help="The F1 that it may lose.")] = TOLERANCE,
    agreement: Annotated[
        float, Option(min=0, max=100, help="Unlabelled, its F1 against the source's answers.")
    ] = AGREEMENT,
    limit: o.Limit = None,
    as_json: o.Json = False,
) -> None:
    """Write a model, by default the champion, as an MLflow model or for ONNX Runtime.

    An ONNX export is compared with its source on --data, by default the bundled sample. One that
    answers worse is not written, and the status is 1.
    """
    from advqa.workflow.jobs import exporting

    if format != "onnx":
        require(
            not (int8 or data or limit) and (tolerance, agreement) == (TOLERANCE, AGREEMENT),
            "--int8, --data, --limit, --tolerance and --agreement need --format onnx",
        )
        exporting.export_model(config, model, out)
        emit(as_json, {"out": str(out)}, f"Wrote {out}")
        return
    questions = data[0] if data else None
    fidelity = exporting.export_checked_onnx(
        config, model, out, tolerance, agreement, int8=int8, data=questions, limit=limit
    )
    result = {"out": None if fidelity.faults else str(out), "int8": int8, **asdict(fidelity)}
    if not fidelity.faults:
        emit(as_json, result, *fidelity.lines(), f"Wrote {out}")
        return
    remedy = "Export without --int8, or check" if int8 else "Check"
    refusal = f"Not written, as {' and '.join(fidelity.faults)}. {remedy} on more --data."
    emit(as_json, result, *fidelity.lines(), refusal)
    raise typer.Exit(1)


@app.command()
@o.configured("name")
def serve(
    config: "Config", model: o.Model = None, host: Host = LOOPBACK, port: Port = 5001
) -> None:
    """Serve a model, by default the champion, on MLflow's scoring server."""
    from advqa.workflow.jobs.exporting import servable

    os.environ["ADVQA_SERVED_MODEL"] = str(servable(config, model))
    address = ("--host", host, "--port", str(port))
    workers = ("--workers", os.environ.get("MLFLOW_MODELS_WORKERS") or "1")
    front = "advqa.workflow.registry.serving.front:application"
    become("uvicorn", "--factory", front, *address, *workers)


@app.command()
def ui(host: Host = LOOPBACK, port: Port = UI_PORT) -> None:
    """Open MLflow's UI on the store that the runs went to, and print links into it."""
    uri, registry = tracking_uri(), registry_uri()
    require(scheme(uri) not in SERVERS, "MLFLOW_TRACKING_URI names a server: open it in a browser")
    if apart := scheme(registry) in SERVERS:
        log.warning("MLFLOW_REGISTRY_URI names a server: open it in a browser for the models")
        registry = uri
    with existing_store() as client:
        pages = newest_pages(client, host, port, models=not apart)
    emit(False, None, *pages)
    # Its job runners serve other parts of MLflow, and would add several processes.
    os.environ.setdefault("MLFLOW_SERVER_ENABLE_JOB_EXECUTION", "false")
    address = ("--host", host, "--port", str(port))
    stores = ("--backend-store-uri", uri, "--registry-store-uri", registry)
    # Ctrl-C reaches the server twice, as MLflow passes it on, and a lifespan task then crashes.
    become("mlflow", "server", *stores, "--workers", "1", "--uvicorn-opts=--lifespan=off", *address)
