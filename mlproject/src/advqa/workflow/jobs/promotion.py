"""Moving the `champion` alias, only on evidence."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from advqa.core import Example, sample
from advqa.core.attack_set import can_abstain, originals
from advqa.core.errors import InputError, require
from advqa.core.results import Result
from advqa.core.sources import read_one
from advqa.core.splits import without_fingerprints
from advqa.evaluation import Decision, score_robustness
from advqa.evaluation.decision import OWN_BASE, promotion
from advqa.evaluation.labels import label_caveats
from advqa.evaluation.null_threshold import tune_threshold
from advqa.evaluation.scores import Scorecard
from advqa.reader import Reader
from advqa.workflow.config.schema import Config
from advqa.workflow.models import load_reader
from advqa.workflow.registry.champion import champions, crown
from advqa.workflow.registry.evidence import Contender, Version, predecessors, seen_by
from advqa.workflow.registry.versions import latest_version
from advqa.workflow.tracking.store import existing_store

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Promotion(Result):
    """`decision` is None for a version that is the champion already."""

    version: str
    decision: Decision | None
    caveats: Sequence[str] = ()

    @property
    def promoted(self) -> bool:
        return bool(self.decision and self.decision.passed)

    @property
    def reason(self) -> str:
        title, decision = f"version {self.version}", self.decision
        if decision is None:
            return f"{title} is the champion already"
        if decision.comparison is None:
            return (
                f"{title} and {decision.rival} were not scored on the same test data and attack "
                "set; give --data with your labelled questions, to score both now on those that "
                "neither has seen"
            )
        faults = " and ".join(decision.reasons)
        outcome = f"is not promoted, as {faults}" if faults else "is the champion"
        return f"{title} {outcome}; {self.grounds}"

    @property
    def grounds(self) -> str:
        assert self.decision is not None
        against = f"against {self.decision.rival}: {self.decision.comparison}."
        return " ".join([against, *self.caveats])

    def summary(self) -> dict[str, Any]:
        comparison = self.decision and self.decision.comparison
        about = {key: getattr(self, key) for key in ("promoted", "reason", "version")}
        return about | {"differences": comparison.summary() if comparison else {}}


def promote(
    config: Config,
    version: str | None = None,
    *,
    tolerance: float | None = None,
    data: str | Sequence[str] | None = None,
    limit: int | None = None,
) -> Promotion:
    """Judge a version, by default the newest, and make it the champion if it passes.

    The stored test scores decide, unless `data` is given: then the models are scored on it.
    The `tolerance` is by default that of the version's run.
    """
    name = config.tracking.name
    with existing_store(name) as client:
        version = str(version or latest_version(client, name))
        numbers = champions(client, name)
        if numbers[:1] == [version]:
            return Promotion(version, None)
        candidate, *line = (Version.of(client, name, number) for number in [version, *numbers])
        require(candidate.base.model, f"advqa did not register version {version}")
        seen = {v.number: seen_by(client, v.run_id) for v in [candidate, *line[:1]] if data}
    rivals = list(predecessors(line).items())
    rivals.insert(1, (OWN_BASE, candidate.base))  # After the champion, if there is one.
    models, caveats = {version: candidate.model, **dict(rivals)}, candidate.evidence.caveats
    scores = {title: its.scores for title, its in models.items()}
    if data:
        files = [data] if isinstance(data, str) else data
        sets = {file: _unseen(config, file, seen, limit) for file in files}
        scores, caveats = _rescored(config, models, sets), label_caveats(sets)
    tolerance = candidate.evidence.tolerance if tolerance is None else tolerance
    result = Promotion(version, promotion(scores.pop(version), scores, tolerance), caveats)
    if result.promoted:
        with existing_store(name) as client:
            crown(client, name, version, result.grounds)
    return result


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
    config: Config, models: Mapping[str, Contender], sets: Mapping[str, list[Example]]
) -> dict[str, Mapping[str, Scorecard]]:
    """The first two must open. A further base model may be gone from this machine."""
    readers: dict[str, Reader] = {}
    for number, (title, contender) in enumerate(models.items()):
        try:
            if number < 2 or all(contender.model != models[known].model for known in readers):
                readers[title] = load_reader(config, contender.model)
        except InputError as error:
            if number < 2:
                raise
            log.warning("%s cannot be compared on --data: %s", title, error)
    abstain = all(reader.settings.abstain == "allow" for reader in readers.values())
    scores: dict[str, dict[str, Scorecard]] = {title: {} for title in readers}
    for number, (name, examples) in enumerate(sets.items(), 1):
        log.info("scoring %d models on %s, %d of %d", len(readers), name, number, len(sets))
        rows = config.attacker(examples).attack(abstain and can_abstain(examples)).examples
        for title, reader in readers.items():
            scores[title][name] = _scores(models[title], reader, rows)
    return dict(scores)


def _scores(contender: Contender, reader: Reader, examples: list[Example]) -> Scorecard:
    """A base model whose threshold is unknown gets the best one, so that none is a gain."""
    if contender.threshold is not None:
        reader.settings = replace(reader.settings, null_threshold=contender.threshold)
    known = contender.tuned or contender.threshold is not None
    predictions = reader.predict(examples) if known else tune_threshold(reader, examples)
    return score_robustness(examples, predictions).scorecard
