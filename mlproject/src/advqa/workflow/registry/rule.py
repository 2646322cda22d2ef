"""The rule of promotion. `promote` applies it, and the report and the card foretell it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from advqa.evaluation.changes import Change, Pair
from advqa.workflow.registry.evidence import Evidence

if TYPE_CHECKING:
    from mlflow import MlflowClient

TOLERANCE = 1.0
OWN_BASE = "its base model"


@dataclass(frozen=True)
class Version:
    """What is on record of a model. `base_model` is empty where advqa did not register it."""

    evidence: Evidence
    base_model: str
    number: str = ""
    run_id: str = ""

    @classmethod
    def of(cls, client: "MlflowClient", name: str, number: str) -> "Version":
        run_id = str(client.get_model_version(name, number).run_id)
        base_model = client.get_run(run_id).data.tags.get("advqa.base_model", "")
        return cls(Evidence.of(client, run_id), base_model, number, run_id)


@dataclass(frozen=True)
class Contender:
    """A model with its scores by set.

    Attributes:
        tuned: It holds the null threshold that was tuned for it. A base model does not.
        threshold: The one that was tuned for a base model on dev, if that is known.
    """

    title: str
    model: str
    scores: Mapping[str, Pair]
    tuned: bool = True
    threshold: float | None = None


@dataclass(frozen=True)
class Finding:
    """`change` is from the `rival` to beat, or None where their scores do not compare."""

    rival: str
    change: Change | None
    faults: Sequence[str] = ()

    @property
    def passed(self) -> bool:
        return self.change is not None and not self.faults


def contenders(name: str, candidate: Version, champions: Sequence[Version]) -> list[Contender]:
    """The candidate, the champion, and the base models of the candidate and of every champion.

    Earlier champions' bases are there so that clean F1 cannot sink one tolerance at a time.
    """
    versions = [candidate, *champions]
    models = [
        Contender(title.format(v.number), f"models:/{name}/{v.number}", v.evidence.model)
        for title, v in zip(("version {}", "the champion (version {})"), versions, strict=False)
    ]
    bases: list[Contender] = []
    for version in versions:
        title = f"the base model of version {version.number}" if bases else OWN_BASE
        model, evidence = version.base_model, version.evidence
        if model and not any((b.model, b.scores) == (model, evidence.base) for b in bases):
            bases.append(Contender(title, model, evidence.base, False, evidence.base_threshold))
    return models + bases


def weigh(ours: Contender, rivals: Sequence[Contender], tolerance: float = TOLERANCE) -> Finding:
    """It must beat the first rival on its first set, and lose to no rival on any set."""
    names = list(ours.scores)
    main = _change(rivals[0], ours.scores[names[0]], whole=True) if names else None
    if main is None:
        return Finding(rivals[0].title, None)
    faults = main.faults(tolerance)
    for rival in rivals:
        for name in names[rival is rivals[0] :]:
            if change := _change(rival, ours.scores[name]):
                found = change.costs(tolerance) if name == names[0] else change.losses(tolerance)
                where = f"on {name} against {rival.title} ({change})"
                faults += [f"{fault} {where}" for fault in found if fault not in faults]
    return Finding(rivals[0].title, main, faults)


def _change(rival: Contender, ours: Pair, *, whole: bool = False) -> Change | None:
    """On the rival's set of the same questions. Under other attacks only clean scores compare."""
    same = [pair for pair in rival.scores.values() if pair[0].signature == ours[0].signature]
    for theirs in same:
        if theirs[1].signature == ours[1].signature:
            return Change.between(theirs, ours)
    return Change.between((same[0][0],) * 2, (ours[0],) * 2) if same and not whole else None
