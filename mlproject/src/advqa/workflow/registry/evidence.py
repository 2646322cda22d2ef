"""What a run stores for the promotion gate. It quotes no text."""

import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from advqa.core import Example
from advqa.core.splits import fingerprints
from advqa.core.storage import read_stored
from advqa.evaluation import Scores
from advqa.evaluation.changes import Pair
from advqa.workflow.tracking.tracker import Tracker

if TYPE_CHECKING:
    from mlflow import MlflowClient

FORMAT = 1
SCORES, SEEN = "test-scores.json", "seen.json"
ROLES = ("base", "model")


@dataclass(frozen=True)
class Evidence:
    """Per-question scores of a model and of its base, by set. The first set is the one to win.

    Attributes:
        base_threshold: The base model's null threshold, as tuned on dev.
        caveats: Sentences on the sets that a model labelled.
    """

    model: Mapping[str, Pair] = field(default_factory=dict)
    base: Mapping[str, Pair] = field(default_factory=dict)
    base_threshold: float | None = None
    caveats: Sequence[str] = ()

    def store(self, tracker: Tracker) -> None:
        first, *others = (
            {"name": name}
            | {role: [s.to_dict() for s in getattr(self, role)[name]] for role in ROLES}
            for name in self.model
        )
        about = {"base_threshold": self.base_threshold, "caveats": list(self.caveats)}
        _log(tracker, SCORES, first | {"others": others} | about)

    @classmethod
    def of(cls, client: "MlflowClient", run_id: str) -> "Evidence":
        """Empty for a run that scored no test set. The first release stored one set, unnamed."""
        document = _download(client, run_id, SCORES)
        sets = [document, *document.get("others", ())] if document else []
        base, model = ({s.get("name", "test"): _pair(*s[role]) for s in sets} for role in ROLES)
        return cls(model, base, document.get("base_threshold"), document.get("caveats", ()))


def store_seen(tracker: Tracker, examples: Sequence[Example]) -> None:
    """Record the passages that a model was trained on or chosen by."""
    _log(tracker, SEEN, {"fingerprints": sorted(fingerprints(examples))})


def seen_by(client: "MlflowClient", run_id: str) -> set[str] | None:
    document = _download(client, run_id, SEEN)
    return set(document["fingerprints"]) if document else None


def _pair(clean: Mapping[str, Any], robust: Mapping[str, Any]) -> Pair:
    return Scores.from_dict(clean), Scores.from_dict(robust)


def _log(tracker: Tracker, name: str, document: Mapping[str, Any]) -> None:
    tracker.attempt(lambda c: c.log_dict(tracker.run_id, {"format": FORMAT, **document}, name))


def _download(client: "MlflowClient", run_id: str, name: str) -> dict[str, Any]:
    if name not in {artifact.path for artifact in client.list_artifacts(run_id)}:
        return {}
    with tempfile.TemporaryDirectory() as scratch:
        return read_stored(Path(client.download_artifacts(run_id, name, scratch)), FORMAT)
