"""The report stage: whether to ship the model, the plots, and report.html."""

import logging

from advqa.core.errors import InputError
from advqa.workflow.config.schema import Config
from advqa.workflow.hardening.folder import BASE_THRESHOLD, HardeningFolder
from advqa.workflow.hardening.protocol import DEV
from advqa.workflow.inputs.attack_sets import originals
from advqa.workflow.inputs.audits import Audited
from advqa.workflow.inputs.generation import label_caveats
from advqa.workflow.registry.champion import champions
from advqa.workflow.registry.evidence import Evidence
from advqa.workflow.registry.rule import Version, contenders, weigh
from advqa.workflow.reports.confidence import confidence_plots, hardened_confidence
from advqa.workflow.reports.pages.harden import harden_report
from advqa.workflow.reports.plots import harden_plots
from advqa.workflow.reports.recommendation import Recommendation
from advqa.workflow.tracking.store import connect, find_model, reaching_mlflow
from advqa.workflow.tracking.tracker import Tracker

log = logging.getLogger(__name__)
COMPARED = ("base", "searched")


def write_report(folder: HardeningFolder, config: Config, tracker: Tracker) -> None:
    metrics, search, plots = folder.read("metrics.json"), folder.search(), folder.path / "plots"
    harden_plots(metrics, search, plots)
    confidence_plots(hardened_confidence(metrics), plots)
    advice = recommend(evidence_of(folder), config, tracker)
    sets = {name: answers_on(folder, name) for name in _scored_sets(folder)}
    model = ", taught by ".join(filter(None, [config.model, config.teacher]))
    harden_report(folder.path / "report.html", model, metrics, advice, search, sets)


def evidence_of(folder: HardeningFolder) -> Evidence:
    names = _scored_sets(folder)
    base, model = ({name: folder.scored(m, name).pair for name in names} for m in COMPARED)
    threshold = folder.read(BASE_THRESHOLD)["null_threshold"] if DEV in names else None
    tests = {name: folder.attacked(name).examples for name in names if name != DEV}
    return Evidence(model, base, threshold, label_caveats(tests))


def recommend(evidence: Evidence, config: Config, tracker: Tracker) -> Recommendation:
    """What `promote` would say now of a version with this evidence."""
    line = _champions(config, tracker)
    ours, *rivals = contenders(config.tracking.name, Version(evidence, config.model), line or [])
    return Recommendation(weigh(ours, rivals), registry_read=line is not None)


def answers_on(folder: HardeningFolder, name: str) -> tuple[Audited, Audited]:
    """The base and the hardened model's. On dev, the base model answers only clean questions."""
    rows = folder.attacked(name).examples
    rows = originals(rows) if name == DEV else rows
    base, hardened = ({p.id: p for p in folder.predictions(m, name)} for m in COMPARED)
    return Audited(rows, base, {}), Audited(rows, hardened, {})


def _scored_sets(folder: HardeningFolder) -> list[str]:
    """A run that the first release finished has no base model on dev."""
    return [*folder.read("metrics.json")["tests"], *[DEV] * folder.has(BASE_THRESHOLD)]


def _champions(config: Config, tracker: Tracker) -> list[Version] | None:
    """Those of other runs, the present one first. None where the registry is not read."""
    tracking, name = config.tracking, config.tracking.name
    if not (tracking.enabled and tracking.register) or tracker.failure:
        return None
    try:
        with reaching_mlflow():
            client = connect(name)
            numbers = champions(client, name) if find_model(client, name) else []
            line = [Version.of(client, name, number) for number in numbers]
    except InputError as error:
        log.warning("the model is not compared with the champion: %s", error)
        return None
    return [version for version in line if version.run_id != tracker.run_id]
