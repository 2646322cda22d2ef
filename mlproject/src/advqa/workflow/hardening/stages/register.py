"""The register stage: a finished folder becomes an MLflow run and a model version.

Everything is read from disk, so this also completes a record that a dead server cut short.
"""

import shutil
import tempfile
from pathlib import Path
from typing import Any

from advqa.reader import ReaderSettings
from advqa.reader.settings import FILE_NAME, read_saved
from advqa.workflow.config.schema import Config
from advqa.workflow.hardening.folder import HardeningFolder
from advqa.workflow.hardening.protocol import DEV, TRAIN, Splits
from advqa.workflow.hardening.stages.evaluate import headline
from advqa.workflow.hardening.stages.report import answers_on, evidence_of, recommend
from advqa.workflow.hardening.stages.train import curves
from advqa.workflow.registry.card import write_card
from advqa.workflow.registry.evidence import store_seen
from advqa.workflow.registry.versions import store_model
from advqa.workflow.reports.card import decision_text, results_text
from advqa.workflow.reports.recommendation import Recommendation
from advqa.workflow.reports.tables import harden_tables
from advqa.workflow.reports.threats import hardening_threats, threat_table
from advqa.workflow.reports.trials import roles
from advqa.workflow.tracking.tracker import Tracker


def publish_search(folder: HardeningFolder, splits: Splits, tracker: Tracker) -> None:
    for name, details in splits.summary()["sets"].items():
        origins = details["origins"]
        versions = ",".join(filter(None, origins.values()))
        tracker.dataset(name, name.split("-")[0], details["digest"], ", ".join(origins), versions)
    search, adversaries = folder.search(), folder.read("search/result.json")["adversaries"]
    for trial in search.trials:
        tracker.trial(trial, adversaries)
    tracker.mark_trials(roles(search))
    tracker.tag("advqa.search", search.verdict)
    tracker.file(folder.path / "policy.json")
    tracker.file(folder.path / "search" / "journal.jsonl")
    for plot in sorted(folder.path.glob("plots/*.png")):
        tracker.file(plot, "plots")


def publish(
    folder: HardeningFolder, splits: Splits, config: Config, tracker: Tracker
) -> str | None:
    """Returns the model's version, if it is registered."""
    publish_search(folder, splits, tracker)
    metrics = folder.read("metrics.json")
    evidence = evidence_of(folder)
    advice = recommend(evidence, config, tracker)
    if not tracker.has_metric("train/loss"):
        for name, record in folder.read("training/result.json")["models"].items():
            for row in record["history"]:
                curves(tracker, name)(int(row.pop("step")), row)
    tracker.metrics(headline(metrics))
    tracker.tag("mlflow.note.content", decision_text(advice, metrics))
    tracker.tag("advqa.dev_data", folder.scored("searched", DEV).robust.signature["data"])
    tracker.file(folder.path / "metrics.json")
    evidence.store(tracker)
    store_seen(tracker, splits.sets[TRAIN] + splits.sets[DEV] + splits.clean_dev + splits.target)
    if config.tracking.upload_examples:
        tracker.file(folder.path / "report.html")
        tracker.table([case.row() for case in folder.cases()], "fooled.json")
    # The uploaded card has the scores, which were unknown when the model was saved.
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(shutil.copytree(folder.model("searched"), Path(scratch, "model")))
        settings = ReaderSettings(**read_saved(copy / FILE_NAME))
        data, results = data_lines(splits, settings, config), _results(folder, metrics, advice)
        write_card(copy, config.model, data, folder.search().policy, settings, {}, results)
        return store_model(tracker, copy, config.tracking)


def _results(folder: HardeningFolder, metrics: dict[str, Any], advice: Recommendation) -> str:
    first = next(iter(metrics["tests"]))
    shares = threat_table(first, hardening_threats(*answers_on(folder, first)))
    return results_text(advice, metrics, [shares, *harden_tables(metrics)])


def data_lines(splits: Splits, settings: ReaderSettings, config: Config) -> list[str]:
    """For the hardened model's card: the sets as they were read, and what it learned from."""
    train = splits.sets[TRAIN]
    unused = 0 if settings.abstain == "allow" else sum(e.label == "unanswerable" for e in train)
    why = f", as the model cannot abstain on the {unused:,} without an answer" * bool(unused)
    used = f"used for training: {len(train) - unused:,} questions{why}"
    return [*splits.lines(), used, *[f"teacher: {config.teacher}"] * bool(config.teacher)]
