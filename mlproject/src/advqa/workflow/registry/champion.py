"""The `champion` alias: who holds it, moving it, and moving it back."""

import re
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

ALIAS, UNDONE = "champion", "Rolled back"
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
    previous = champion_of(client, name) or "none"
    client.set_model_version_tag(name, version, _key(PREVIOUS, name), previous)
    _record(client, name, version, f"Promoted on {date.today()}, {grounds}")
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
        _record(client, name, champion, f"{UNDONE} on {date.today()}.")
    return None if previous == "none" else str(previous)


def _record(client: "MlflowClient", name: str, version: str, event: str) -> None:
    """The last event, as a tag. A rollback also heads the card, which may still say to ship."""
    client.set_model_version_tag(name, version, _key(HISTORY, name), event)
    card = client.get_model_version(name, version).description or ""
    head = f"{event}\n\n" if event.startswith(UNDONE) else ""
    if (now := head + re.sub(f"^{UNDONE} .*\n\n", "", card)) != card:
        client.update_model_version(name, version, now[:5000])


def _key(tag: str, name: str) -> str:
    """Unity Catalog reserves the full stop in a tag's key."""
    return tag.replace(".", "_") if scheme(registry_uri(name)) == UNITY_CATALOG else tag
