"""A finished hardening as an MLflow run and a model version.

Nothing here needs the training to have been tracked, so it also completes a record that a dead
server cut short.
"""

from collections.abc import Mapping
from pathlib import Path

from advqa.core import Policy
from advqa.evaluation.audits.cases import before_and_after
from advqa.hardening import HardenResult
from advqa.hardening.folder import BASE, HARDENED, METRICS, SEARCH, HardeningFolder
from advqa.hardening.splits import DEV, TRAIN, Splits
from advqa.reader import ReaderSettings
from advqa.reader.settings import FILE_NAME, read_saved
from advqa.workflow.config.schema import Config
from advqa.workflow.registry.card import write_card
from advqa.workflow.registry.evidence import Evidence, store_seen
from advqa.workflow.registry.versions import store_model
from advqa.workflow.reports.markdown import markdown
from advqa.workflow.reports.pages import REPORT, subject, write_hardening
from advqa.workflow.reports.trials import roles
from advqa.workflow.reports.verdicts import harden_verdict
from advqa.workflow.tracking.tracker import Tracker, flat_scores


def publish_search(folder: HardeningFolder, splits: Splits, tracker: Tracker) -> None:
    for name, origins in splits.origins.items():
        versions, role = ",".join(filter(None, origins.values())), name.split("-")[0]
        tracker.dataset(name, role, splits.sets[name], ", ".join(origins), versions)
    search, adversaries = folder.search(), folder.read(SEARCH)["adversaries"]
    for trial, own in zip(search.trials, roles(search).values(), strict=True):
        tracker.trial(trial, adversaries, own, search.verdict)
    tracker.tag("advqa.search", search.verdict)
    tracker.file(folder.path / "policy.json")
    tracker.file(folder.path / "search" / "journal.jsonl")
    for plot in sorted(folder.path.glob("plots/*.png")):
        tracker.file(plot, "plots")


def publish(
    folder: HardeningFolder, result: HardenResult, config: Config, tracker: Tracker
) -> str | None:
    """Returns the model's version, if it is registered."""
    splits, first = result.splits, result.audits[result.tests[0]]
    publish_search(folder, splits, tracker)
    if tracker.attempt(lambda c: "train/loss" not in c.get_run(tracker.run_id).data.metrics):
        for name, record in folder.trainings().items():
            for row in record["history"]:
                curves(tracker, name, int(row.pop("step")), row)
    tracker.metrics(headline(result))
    tracker.tag("mlflow.note.content", markdown(harden_verdict(result), ""))
    tracker.tag("advqa.dev_data", result.audits[DEV][HARDENED].robustness.robust.signature["data"])
    tracker.file(folder.path / METRICS)
    scores = result.scorecards(HARDENED), result.scorecards(BASE)
    Evidence(*scores, result.base_threshold, result.label_caveats, result.tolerance).store(tracker)
    store_seen(tracker, splits.sets[TRAIN] + splits.sets[DEV] + splits.clean_dev + splits.target)
    if quoting := tracker.may_quote():
        cases = before_and_after(first[BASE], first[HARDENED])
        tracker.table([case.row() for case in cases], "fooled.json")
    version = store_model(tracker, result.model, config.tracking)
    if tracker.run_id in (report := folder.path / REPORT).read_text("utf-8"):
        # It names the version too. Under DVC it has no run, and is another stage's to write.
        write_hardening(folder.path, result, subject(config, tracker.run_id, version))
    if quoting:
        tracker.file(report)
    return version


def write_model_card(model: Path, config: Config, splits: Splits, policy: Policy) -> None:
    settings, train = ReaderSettings(**read_saved(model / FILE_NAME)), splits.sets[TRAIN]
    unused = 0 if settings.abstain == "allow" else sum(e.label == "unanswerable" for e in train)
    why = f", as the model cannot abstain on the {unused:,} without an answer" if unused else ""
    data = [*splits.lines(), f"used for training: {len(train) - unused:,} questions{why}"]
    if config.teacher:
        data.append(f"teacher: {config.teacher}")
    if config.trains and config.mixture.screen:
        data.append(f"for a screen, which advqa alone applies: {', '.join(config.mixture.screen)}")
    write_card(model, config.model, data, policy, settings, {})


def headline(result: HardenResult) -> dict[str, float]:
    """Flat keys for MLflow and DVC. `test/…` is the hardened model on the first test set."""
    flat = flat_scores("test", result.audits[result.tests[0]][HARDENED].robustness)
    flat |= flat_scores("dev", result.audits[DEV][HARDENED].robustness)
    for name in result.tests:
        for model, audit in result.audits[name].items():
            flat |= flat_scores(f"{name}/{model}", audit.robustness, each=False)
    return flat


def curves(tracker: Tracker, model: str, step: int, values: Mapping[str, float]) -> None:
    """The hardened model's curves have the keys that `advqa train` uses."""
    prefix = "train/" if model == HARDENED else f"train/{model}/"
    tracker.metrics({prefix + key: value for key, value in values.items()}, step)
