"""Moving the `champion` alias, only on evidence."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from advqa.core import Example, sample
from advqa.core.errors import InputError, require
from advqa.core.sources import read_one
from advqa.core.splits import without_fingerprints
from advqa.evaluation import score_robustness
from advqa.evaluation.changes import Pair
from advqa.reader import Reader
from advqa.workflow.config.schema import Config
from advqa.workflow.inputs.attack_sets import attack_set, can_abstain, originals
from advqa.workflow.inputs.generation import label_caveats
from advqa.workflow.inputs.models import load_reader
from advqa.workflow.inputs.null_threshold import tune_threshold
from advqa.workflow.registry.champion import champions, crown
from advqa.workflow.registry.evidence import seen_by
from advqa.workflow.registry.rule import TOLERANCE, Contender, Version, contenders, weigh
from advqa.workflow.registry.versions import latest_version
from advqa.workflow.tracking.store import connect, reaching_mlflow

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Decision:
    promoted: bool
    reason: str
    version: str
    differences: dict[str, Any]


def promote(
    config: Config,
    version: str | None = None,
    *,
    tolerance: float = TOLERANCE,
    data: str | Sequence[str] | None = None,
    limit: int | None = None,
) -> Decision:
    """Judge a version, by default the newest, and make it the champion if it passes.

    The stored test scores decide, unless `data` is given: then the models are scored on it.
    """
    name = config.tracking.name
    with reaching_mlflow():
        client = connect(name)
        version = str(version or latest_version(client, name))
        line = champions(client, name)
        if line[:1] == [version]:
            return Decision(False, f"version {version} is the champion already", version, {})
        candidate, *earlier = (Version.of(client, name, number) for number in [version, *line])
        require(candidate.base_model, f"advqa did not register version {version}")
        seen = {v.number: seen_by(client, v.run_id) for v in [candidate, *earlier[:1]] if data}
    ours, *rivals = contenders(name, candidate, earlier)
    caveats = candidate.evidence.caveats
    if data:
        files = [data] if isinstance(data, str) else data
        sets = {file: _unseen(config, file, seen, limit) for file in files}
        ours, *rivals = _rescored(config, [ours, *rivals], sets)
        caveats = label_caveats(sets)
    decision = judge(ours, rivals, tolerance, version)
    if caveats:
        decision = replace(decision, reason=" ".join([f"{decision.reason}.", *caveats]))
    if decision.promoted:
        with reaching_mlflow():
            crown(client, name, version, decision.reason)
    return decision


def judge(ours: Contender, rivals: Sequence[Contender], tolerance: float, version: str) -> Decision:
    finding = weigh(ours, rivals, tolerance)
    if finding.change is None:
        reason = (
            f"{ours.title} and {finding.rival} were not scored on the same test data and attack "
            "set; give --data with your labelled questions, to score both now on those that "
            "neither has seen"
        )
        return Decision(False, reason, version, {})
    faults = " and ".join(finding.faults)
    outcome = "is the champion" if finding.passed else f"is not promoted, as {faults}"
    reason = f"{ours.title} {outcome}; against {finding.rival}: {finding.change}"
    return Decision(finding.passed, reason, version, finding.change.summary())


def _unseen(
    config: Config, file: str, seen: Mapping[str, set[str] | None], limit: int | None
) -> list[Example]:
    """The file's examples, less those on a passage or article that one of the versions has seen."""
    examples = read_one(file, **config.data.reading).examples
    for version, fingerprints in seen.items():
        if fingerprints is None:
            log.warning("version %s has no record of its data: see that %s is new", version, file)
            continue
        kept = without_fingerprints(examples, fingerprints)
        overlap = f"a passage or an article with the train or dev data of version {version}"
        require(originals(kept), f"all of {file} shares {overlap}: give data that it has not seen")
        if lost := len(originals(examples)) - len(originals(kept)):
            log.warning("%d questions of %s share %s, and are left out", lost, file, overlap)
        examples = kept
    return sample(examples, limit, config.seed)


def _rescored(
    config: Config, models: Sequence[Contender], sets: Mapping[str, list[Example]]
) -> list[Contender]:
    """The first two must open. A further base model may be gone from this machine."""
    readers: list[tuple[Contender, Reader]] = []
    for number, contender in enumerate(models):
        try:
            if number < 2 or all(contender.model != known.model for known, _ in readers):
                readers.append((contender, load_reader(config, contender.model)))
        except InputError as error:
            if number < 2:
                raise
            log.warning("%s cannot be compared on --data: %s", contender.title, error)
    abstain = all(reader.settings.abstain == "allow" for _, reader in readers)
    attacked = {
        name: attack_set(examples, config, abstain and can_abstain(examples)).examples
        for name, examples in sets.items()
    }
    return [
        replace(contender, scores={n: _scores(contender, reader, e) for n, e in attacked.items()})
        for contender, reader in readers
    ]


def _scores(contender: Contender, reader: Reader, examples: list[Example]) -> Pair:
    """A base model whose threshold is unknown gets the best one, so that none is a gain."""
    if contender.threshold is not None:
        reader.settings = replace(reader.settings, null_threshold=contender.threshold)
    known = contender.tuned or contender.threshold is not None
    predictions = reader.predict(examples) if known else tune_threshold(reader, examples)
    return score_robustness(examples, predictions).pair
