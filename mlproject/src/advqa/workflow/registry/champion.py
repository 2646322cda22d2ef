"""The `champion` alias: who holds it, moving it, and moving it back."""

from datetime import date
from typing import TYPE_CHECKING

from advqa.core.errors import require
from advqa.workflow.tracking.store import (
    UNITY_CATALOG,
    existing_store,
    find_model,
    if_found,
    registry_uri,
    scheme,
)

if TYPE_CHECKING:
    from mlflow import MlflowClient

ALIAS = "champion"
PREVIOUS, HISTORY = "advqa.previous_champion", "advqa.promotion"


def champion_of(client: "MlflowClient", name: str) -> str | None:
    model = find_model(client, name)
    require(model, f"no model is registered as {name!r}")
    return str(model.aliases[ALIAS]) if ALIAS in model.aliases else None


def champions(client: "MlflowClient", name: str) -> list[str]:
    """The champion, then each one before it that is still registered."""
    line: list[str] = []
    version = champion_of(client, name)
    while version and version not in (*line, "none"):
        if not (found := if_found(client.get_model_version, name, version)):
            break
        line.append(version)
        version = found.tags.get(_key(PREVIOUS, name))
    return line


def crown(client: "MlflowClient", name: str, version: str, grounds: str) -> None:
    """The tag tells the past, so it stays true when the alias moves on."""
    previous, history = champion_of(client, name) or "none", f"promoted on {date.today()} {grounds}"
    client.set_model_version_tag(name, version, _key(PREVIOUS, name), previous)
    client.set_model_version_tag(name, version, _key(HISTORY, name), history)
    client.set_registered_model_alias(name, ALIAS, version)


def rollback(name: str) -> str | None:
    """Undo the last promotion. Returns the champion now, or None if there was none before."""
    with existing_store(name) as client:
        champion = champion_of(client, name) or ""
        require(champion, f"{name!r} has no champion to roll back")
        previous = client.get_model_version(name, champion).tags.get(_key(PREVIOUS, name))
        require(previous, f"version {champion} of {name!r} was not promoted by advqa")
        if previous == "none":
            client.delete_registered_model_alias(name, ALIAS)
        else:
            client.set_registered_model_alias(name, ALIAS, str(previous))
        undone = f"rolled back on {date.today()}"
        client.set_model_version_tag(name, champion, _key(HISTORY, name), undone)
    return None if previous == "none" else str(previous)


def _key(tag: str, name: str) -> str:
    """Unity Catalog reserves the full stop in a tag's key."""
    return tag.replace(".", "_") if scheme(registry_uri(name)) == UNITY_CATALOG else tag
