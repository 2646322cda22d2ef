"""Addresses of MLflow's pages that open on runs and models. Its own front page is for traces."""

from typing import TYPE_CHECKING
from urllib.parse import quote

from advqa.workflow.tracking.store import registry_uri, scheme, tracking_uri, without_credentials

if TYPE_CHECKING:
    from mlflow import MlflowClient

LOOPBACK, UI_PORT = "127.0.0.1", 5000
SERVERS = ("http", "https", "databricks", "databricks-uc", "uc")


def run_line(experiment: str, run_id: str) -> str:
    return _line("Run", tracking_uri(), "experiments", experiment, "runs", run_id)


def model_line(name: str, version: str) -> str:
    return _line("Model", registry_uri(name), "models", name, "versions", version)


def newest_pages(client: "MlflowClient", host: str, port: int, *, models: bool) -> list[str]:
    """For a UI that listens there: advqa's last run, its experiment, and the last version."""
    host = LOOPBACK if host in ("0.0.0.0", "::") else host
    site = f"http://{f'[{host}]' if ':' in host else host}:{port}"
    experiments = [experiment.experiment_id for experiment in client.search_experiments()]
    lines = [f"advqa has recorded no runs in this store yet: {_link(site, 'experiments')}"]
    for run in client.search_runs(experiments, "tags.advqa.command != 'trial'", max_results=1):
        runs = site, "experiments", run.info.experiment_id, "runs"
        lines = [f"Runs: {_link(*runs)}", f"Last run: {_link(*runs, run.info.run_id)}"]
    if models:
        for last in client.search_model_versions(None, 1, ["creation_timestamp DESC"]):
            page = _link(site, "models", last.name, "versions", str(last.version))
            lines.append(f"Last model: {page}")
    return lines


def _link(site: str, *path: str) -> str:
    route = "/".join(quote(part, safe="") for part in path)
    return f"{site}/#/{route}?workflowType=machine_learning"


def _line(what: str, store: str, *path: str) -> str:
    """Empty for Databricks and Unity Catalog, whose pages' address a URI does not tell."""
    if scheme(store) in ("http", "https"):
        site = without_credentials(store).partition("?")[0].rstrip("/")
        return f"{what} in MLflow: {_link(site, *path)}"
    if scheme(store) in SERVERS:
        return ""
    return f"{what} in MLflow, after `advqa ui`: {_link(f'http://{LOOPBACK}:{UI_PORT}', *path)}"
