"""What a run stores for promotion, and the models that a version must be compared with."""

import logging
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from advqa.core import Example
from advqa.core.attack_set import CLEAN, WORST
from advqa.core.errors import InputError
from advqa.core.splits import fingerprints
from advqa.core.storage import read_stored
from advqa.evaluation import Scores
from advqa.evaluation.decision import TOLERANCE
from advqa.evaluation.scores import Scorecard
from advqa.hardening.result import Champions
from advqa.workflow.config.schema import TrackingSettings
from advqa.workflow.registry.champion import champions
from advqa.workflow.tracking.store import existing_store, find_model
from advqa.workflow.tracking.tracker import Tracker

if TYPE_CHECKING:
    from mlflow import MlflowClient

log = logging.getLogger(__name__)
FORMAT = 1
SCORES, SEEN = "test-scores.json", "seen.json"
PARTS = (CLEAN, WORST)


@dataclass(frozen=True)
class Evidence:
    """Per-question scores of a model and of its base, by set. The first set is the one to win.

    Attributes:
        base_threshold: The base model's null threshold, as tuned on dev.
        caveats: Sentences on the sets that a model labelled.
        tolerance: The clean F1 that the run was allowed to lose.
    """

    model: Mapping[str, Scorecard]
    base: Mapping[str, Scorecard]
    base_threshold: float | None = None
    caveats: Sequence[str] = ()
    tolerance: float = TOLERANCE

    def store(self, tracker: Tracker) -> None:
        def rows(card: Scorecard) -> list[dict[str, Any]]:
            return [card[part].anonymous().to_dict() for part in PARTS]

        sets = self.model.items()
        first, *others = (
            {"name": n, "model": rows(its), "base": rows(self.base[n])} for n, its in sets
        )
        _log(tracker, SCORES, vars(self) | first | {"others": others})

    @classmethod
    def of(cls, client: "MlflowClient", run_id: str) -> "Evidence":
        """Empty for a run that scored no test set."""
        stored = _download(client, run_id, SCORES)
        sets = {s.get("name", "test"): s for s in (stored, *stored.get("others", ())) if s}
        model, base = (
            {
                n: dict(zip(PARTS, map(Scores.from_dict, s[role]), strict=True))
                for n, s in sets.items()
            }
            for role in ("model", "base")
        )
        about = stored.keys() & {"base_threshold", "caveats", "tolerance"}
        return cls(model, base, **{key: stored[key] for key in about})


@dataclass(frozen=True)
class Contender:
    """A model that can be loaded, with its stored scores by set.

    Attributes:
        tuned: It holds the null threshold that was tuned for it. A base model does not.
        threshold: The one that was tuned for a base model on dev, if that is known.
    """

    model: str
    scores: Mapping[str, Scorecard]
    tuned: bool = True
    threshold: float | None = None


@dataclass(frozen=True)
class Version:
    """A registered version. `base.model` is empty where advqa did not register it."""

    number: str
    run_id: str
    evidence: Evidence
    model: Contender
    base: Contender

    @classmethod
    def of(cls, client: "MlflowClient", name: str, number: str) -> "Version":
        run_id = str(client.get_model_version(name, number).run_id)
        found, tags = Evidence.of(client, run_id), client.get_run(run_id).data.tags
        base = Contender(tags.get("advqa.base_model", ""), found.base, False, found.base_threshold)
        return cls(number, run_id, found, Contender(f"models:/{name}/{number}", found.model), base)


def predecessors(line: Sequence[Version]) -> dict[str, Contender]:
    """By title: the champion, and the base model of every champion in the `line`.

    Those base models are there so that clean F1 cannot sink one tolerance at a time.
    """
    champion = {f"the champion (version {version.number})": version.model for version in line[:1]}
    return champion | {
        f"the base model of version {v.number}": v.base for v in line if v.base.model
    }


def read_champions(tracking: TrackingSettings, tracker: Tracker) -> Champions | None:
    """The `predecessors` of the tracker's run. None where the registry is not read."""
    if not (tracking.enabled and tracking.register) or tracker.failure:
        return None
    try:
        with existing_store(name := tracking.name) as client:
            numbers = champions(client, name) if find_model(client, name) else []
            line = [Version.of(client, name, number) for number in numbers]
    except InputError as error:
        log.warning("the model is not compared with the champion: %s", error)
        return None
    others = [version for version in line if version.run_id != tracker.run_id]
    return {title: its.scores for title, its in predecessors(others).items()}


def store_seen(tracker: Tracker, examples: Sequence[Example]) -> None:
    """Record the passages that a model was trained on or chosen by."""
    _log(tracker, SEEN, {"fingerprints": sorted(fingerprints(examples))})


def seen_by(client: "MlflowClient", run_id: str) -> set[str] | None:
    document = _download(client, run_id, SEEN)
    return set(document["fingerprints"]) if document else None


def _log(tracker: Tracker, name: str, document: Mapping[str, Any]) -> None:
    tracker.attempt(lambda c: c.log_dict(tracker.run_id, {"format": FORMAT, **document}, name))


def _download(client: "MlflowClient", run_id: str, name: str) -> dict[str, Any]:
    if name not in {artifact.path for artifact in client.list_artifacts(run_id)}:
        return {}
    with tempfile.TemporaryDirectory() as scratch:
        return read_stored(Path(client.download_artifacts(run_id, name, scratch)), FORMAT)
