"""Registering runs, and getting a registered model's files back."""

import logging
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from advqa.core.errors import require
from advqa.core.seeding import digest
from advqa.core.storage import atomic, cache_dir
from advqa.workflow.registry.packaging import upload
from advqa.workflow.tracking.links import model_line
from advqa.workflow.tracking.store import (
    DATABRICKS,
    UNITY_CATALOG,
    check_model_name,
    existing_store,
    find_model,
    registry_uri,
    scheme,
    tracking_uri,
)

if TYPE_CHECKING:
    from mlflow import MlflowClient

    from advqa.workflow.config.schema import TrackingSettings
    from advqa.workflow.tracking.tracker import Tracker

log = logging.getLogger(__name__)
# The tags that MLflow's list of versions shows, and the metrics that they repeat.
LISTED = {"robust_f1": "test/robust_f1", "clean_f1": "test/clean_f1", "dev_f1": "dev/clean_f1"}


def store_model(tracker: "Tracker", folder: Path, settings: "TrackingSettings") -> str | None:
    """Upload a model folder to the run. Returns its version, if it is to be registered."""
    tracker.attempt(lambda client: upload(client, tracker.run_id, folder))
    if not settings.register:
        return None
    version = tracker.attempt(lambda client: register_run(client, tracker.run_id, settings.name))
    if version and (where := model_line(settings.name, version)):
        log.info("%s", where, extra={"link": True})
    return version


def register_run(client: "MlflowClient", run_id: str, name: str) -> str:
    """The version that holds the run's model; a run is registered once under a name."""
    run = client.get_run(run_id)
    artifact = run.data.tags.get("advqa.model")
    require(artifact, f"the run {run_id} has no model: name a run of harden or train")
    if find_model(client, name) is None:
        client.create_registered_model(name)
    for known in _versions(client, name):
        if known.run_id == run_id:
            return str(known.version)
    with tempfile.TemporaryDirectory() as scratch:
        card = Path(client.download_artifacts(run_id, "model-card.md", scratch)).read_text("utf-8")
    source = _source(run, str(artifact), name)
    scores = run.data.metrics
    tags = {tag: f"{scores[key]:.1f}" for tag, key in LISTED.items() if key in scores}
    return str(client.create_model_version(name, source, run_id, tags, None, _short(card)).version)


def _short(card: str) -> str:
    """A description holds 5,000 characters, of which a rollback needs a few."""
    rest = "\n\nThe rest is in the run's `model-card.md`."
    return card if len(card) <= 4950 else card[:4900].rpartition("\n")[0] + rest


def _source(run: Any, artifact: str, name: str) -> str:
    """A server takes a local or proxied location only from a run in its own tracking store."""
    location, registry = run.info.artifact_uri, registry_uri(name)
    foreign = scheme(registry) in ("http", "https") and registry != tracking_uri()
    if foreign and scheme(location) in ("", "file", "mlflow-artifacts", "http", "https"):
        location = f"runs:/{run.info.run_id}"
    return f"{location}/{artifact}"


def _versions(client: "MlflowClient", name: str) -> Iterator[Any]:
    """Searched by name, as Unity Catalog has no other filter and no `latest_versions`."""
    quotable = not set(name) & set("'\\")
    query, token = f"name = '{name}'" if quotable else None, None
    while True:
        page = client.search_model_versions(query, page_token=token)
        yield from (version for version in page if quotable or version.name == name)
        if not (token := page.token):
            return


def best_run(client: "MlflowClient", experiment: str, metric: str) -> str:
    """The run with the highest dev metric, among those that share the newest run's dev set."""
    require(
        metric.startswith("dev/"),
        f"runs are chosen by a dev metric such as dev/robust_f1, never by {metric!r}",
    )
    found = client.get_experiment_by_name(experiment)
    require(found, f"there is no experiment {experiment!r}")
    assert found is not None
    listed = client.search_runs([found.experiment_id], "tags.advqa.model != ''", max_results=50000)
    runs = [run for run in listed if metric in run.data.metrics]
    require(runs, f"no run of {experiment!r} has both a model and the metric {metric}")
    newest = max(runs, key=lambda run: run.info.start_time).data.tags.get("advqa.dev_data")
    comparable = [run for run in runs if run.data.tags.get("advqa.dev_data") == newest]
    if len(comparable) < len(runs):
        log.warning("%d runs on other dev data are left out", len(runs) - len(comparable))
    return str(max(comparable, key=lambda run: run.data.metrics[metric]).info.run_id)


def pinned(uri: str) -> str:
    """`models:/NAME/VERSION` for an alias or `latest`. Any other name stays as it is."""
    if not uri.startswith("models:/"):
        return uri
    name, at, alias = uri.removeprefix("models:/").partition("@")
    name, _, number = name.partition("/")
    require(at or number, f"write {uri} as models:/NAME@ALIAS or models:/NAME/VERSION")
    check_model_name(name)
    with existing_store(name) as client:
        if at:
            number = client.get_model_version_by_alias(name, alias).version
        return f"models:/{name}/{latest_version(client, name) if number == 'latest' else number}"


def download_model(uri: str) -> Path:
    """The pyfunc folder of `models:/NAME/VERSION`, `models:/NAME@ALIAS` or `runs:/ID/model`."""
    source = location = pinned(uri)
    name, _, number = source.removeprefix("models:/").partition("/")
    with existing_store(name) as client:
        from mlflow.artifacts import download_artifacts

        registry = registry_uri(name)
        if uri.startswith("models:/"):
            location = client.get_model_version_download_uri(name, number)
            if scheme(registry) not in (DATABRICKS, UNITY_CATALOG, "uc"):
                source = location  # Those registries alone can open their locations.
        folder = cache_dir("models") / digest(tracking_uri(), location)
        if not folder.exists():
            with atomic(folder) as temporary, tempfile.TemporaryDirectory(dir=folder.parent) as to:
                stores = {"tracking_uri": tracking_uri(), "registry_uri": registry}
                Path(download_artifacts(source, dst_path=to, **stores)).rename(temporary)
                Path(to).mkdir(exist_ok=True)
    return folder


def latest_version(client: "MlflowClient", name: str) -> str:
    numbers = find_model(client, name) and [int(v.version) for v in _versions(client, name)]
    require(numbers, f"no model is registered as {name!r}")
    return str(max(numbers))
