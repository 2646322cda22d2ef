"""The stages in order, each between the values that it reads and those that it stores.

`advqa harden` runs them all; dvc.yaml runs one at a time.
"""

import logging
import shutil
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cached_property

from advqa.core import Example, Policy
from advqa.core.errors import InputError
from advqa.core.predictions import details_path, write_predictions
from advqa.core.storage import atomic, write_json
from advqa.reader import Reader
from advqa.search import SearchResult
from advqa.workflow.config.schema import Config
from advqa.workflow.hardening.folder import BASE_THRESHOLD, RIVALS, HardeningFolder
from advqa.workflow.hardening.protocol import DEV, TARGET_TEST, TRAIN, Splits, with_material
from advqa.workflow.hardening.recipe import Recipe
from advqa.workflow.hardening.stages.bank import attack_held_out
from advqa.workflow.hardening.stages.evaluate import Comparison, collect, headline
from advqa.workflow.hardening.stages.register import data_lines, publish
from advqa.workflow.hardening.stages.report import write_report
from advqa.workflow.hardening.stages.search import search_mixture, why_no_search
from advqa.workflow.hardening.stages.train import train_models
from advqa.workflow.inputs.attack_sets import confidence_by_kind, originals
from advqa.workflow.inputs.labelling import ADAPTED, label
from advqa.workflow.inputs.models import load_reader, predictor, translate_test
from advqa.workflow.inputs.null_threshold import tunable, tune_threshold
from advqa.workflow.registry.card import write_card
from advqa.workflow.tracking.tracker import Tracker

log = logging.getLogger(__name__)
SCORED = "metrics.json"


@dataclass
class Pipeline:
    config: Config
    folder: HardeningFolder
    splits: Splits
    reader: Reader | None = None
    tracker: Tracker = field(default_factory=Tracker)

    @cached_property
    def recipe(self) -> Recipe:
        base = deepcopy(self.reader) or load_reader(self.config)
        return Recipe(base, self.splits.sets[TRAIN], self.config)

    @property
    def rivals(self) -> tuple[str, ...]:
        return RIVALS if self.config.rivals else ()

    def resume(self, keep_rivals: bool = False) -> None:
        """Run each stage that is not over, or one of whose files is no longer as it was made."""
        folder, stages, seed = self.folder, list(STAGES.values()), self.config.training_seed
        if keep_rivals:
            folder.keep_rivals()
        for number, stage in enumerate(stages, 1):
            title = stage.title if seed is None else f"{stage.title}, seed {seed}"
            folder.announce(title, number, len(stages))
            used = set(stage.outputs)
            if not keep_rivals and "rivals" in used and self._rivals_have_answered():
                used.remove("rivals")
            damaged = folder.set_aside_damaged(*used)
            lost = "rivals" in used and not folder.has("rivals")
            if damaged or lost or not (stage.done and folder.has(stage.done)):
                stage.run(self)
                if not damaged.items() <= folder.seal(*stage.outputs).items():
                    later = [name for after in stages[number:] for name in after.outputs]
                    folder.forget(*(name for name in later if name != "model"))
            self.take_labels()

    def data(self) -> None:
        splits, config = self.splits, self.config
        if splits.material and (teacher := self.recipe.teacher):
            rows = label(splits.material, teacher, config, splits.note)
            splits = with_material(splits, rows, config.data, config.seed)
        splits.save(self.folder.path / "data")

    def take_labels(self) -> None:
        """Go on with the material as the data stage labelled it, in this process or an earlier."""
        if self.splits.material:
            recipe, self.splits = self.recipe, self.folder.splits()
            recipe.extend([e for e in self.splits.sets[TRAIN] if e.domain == ADAPTED])

    def bank(self) -> None:
        for name in [DEV, *self.splits.tests]:
            self._attacked(name)

    def baseline(self) -> None:
        """The base model gets a null threshold from dev, as the others do."""
        folder, reader, dev = self.folder, self.recipe.restore(), self.splits.sets[DEV]
        if not folder.has(BASE_THRESHOLD, "baseline/dev.json"):
            if tunable(reader, dev):
                folder.forget("baseline")  # The first release answered with an untuned one.
            predictions = tune_threshold(reader, originals(dev))
            write_predictions(predictions, folder.predictions_file("base", DEV))
            folder.write(BASE_THRESHOLD, {"null_threshold": reader.settings.null_threshold})
        threshold = folder.read(BASE_THRESHOLD)["null_threshold"]
        reader.settings = replace(reader.settings, null_threshold=threshold)
        self._answer("base", reader, self.splits.tests)

    def search(self) -> None:
        if reason := why_no_search(self.config, self.splits):
            result, journal = SearchResult(self.recipe.default, {}, (), (), True, reason), None
        else:
            sets = self._attacked(DEV), self.splits.target
            result, journal = search_mixture(self.recipe, *sets, self.folder.state, self.tracker)
        self.folder.save_search(result, self.recipe.adversaries, journal)

    def train(self) -> None:
        reader, checkpoints, records = self.recipe.reader, self.folder.state / "checkpoints", {}
        inputs = self.recipe, self.folder.search(), self._attacked(DEV), self.splits.target
        for name, record in train_models(*inputs, checkpoints, self.tracker, self.splits.clean_dev):
            records[name], policy = record, Policy.from_rates(record["policy"])
            shutil.rmtree(self.folder.model(name), ignore_errors=True)
            with atomic(self.folder.model(name)) as model:
                reader.save(model)
                own = data_lines(self.splits, reader.settings, self.config)
                data = own if name == "searched" else self.splits.lines()
                write_card(model, self.config.model, data, policy, reader.settings, {})
        for stale in set(checkpoints.iterdir()) - {
            checkpoints / r["key"] for r in records.values()
        }:
            shutil.rmtree(stale)
        (self.folder.path / "rivals").mkdir(exist_ok=True)  # DVC needs it, even if empty.
        self.folder.write("training/result.json", {"models": records})

    def evaluate(self) -> None:
        folder, config, names = self.folder, self.config, self.splits.tests
        if not folder.has(BASE_THRESHOLD):  # DVC keeps a baseline stage of the first release.
            self.baseline()
        # Each model's own saved threshold counts here, not one that was set for the base model.
        own = replace(
            config, reader={k: v for k, v in config.reader.items() if k != "null_threshold"}
        )
        if not self._rivals_have_answered():
            for rival in self.rivals:
                self._answer(rival, load_reader(own, str(folder.model(rival))), names)
        reader = load_reader(own, str(folder.model("searched")))
        self._answer("searched", reader, [*names, DEV])
        tests = {name: self._compared(name, reader) for name in names}
        dev = {model: folder.scored(model, DEV) for model in ("base", "searched")}
        metrics = collect(tests, dev, self.splits, folder.search(), config.reward.tolerance)
        write_json(folder.path / "scores.json", headline(metrics))
        folder.write("metrics.json", metrics)

    def report(self) -> None:
        write_report(self.folder, self.config, self.tracker)

    def register(self) -> None:
        tracking, tracker = self.config.tracking, self.tracker
        version = (
            publish(self.folder, self.splits, self.config, tracker) if tracking.enabled else None
        )
        if not tracker.failure:
            record = {"run_id": tracker.run_id or None, "name": version and tracking.name}
            self.folder.write("registration.json", record | {"version": version})

    def _rivals_have_answered(self) -> bool:
        """Then nothing needs their weights."""
        names = self.splits.tests
        answers = [self.folder.predictions_file(m, name) for m in self.rivals for name in names]
        return self.folder.intact(*answers, *map(details_path, answers))

    def _compared(self, name: str, searched: Reader) -> Comparison:
        folder, attacked = self.folder, self.folder.attacked(name)
        confidence = {
            model: confidence_by_kind(attacked.examples, folder.predictions(model, name), reader)
            for model, reader in (("base", None), ("searched", searched))
        }
        results = {m: folder.scored(m, name) for m in ("base", *self.rivals, "searched")}
        return Comparison(results, attacked.skipped, confidence)

    def _attacked(self, name: str) -> list[Example]:
        """A set with its frozen variants, made on first use."""
        if self.folder.has(f"bank/{name}.json", f"bank/{name}.jsonl"):
            try:
                return self.folder.attacked(name).examples
            except InputError:
                log.warning(
                    "bank/%s.jsonl in %s is damaged, and is made again", name, self.folder.path
                )
        self.folder.save_attacked(name, attack_held_out(name, self.splits.sets[name], self.recipe))
        return self.folder.attacked(name).examples

    def _answer(self, model: str, reader: Reader, names: list[str]) -> None:
        for name in names:
            path = self.folder.predictions_file(model, name)
            if not (path.exists() and details_path(path).exists()):
                examples, foreign = self._attacked(name), name == TARGET_TEST
                log.info("the %s model answers %s (%d rows)", model, name, len(examples))
                translation = translate_test(self.config.translation, examples) if foreign else None
                write_predictions(predictor(reader, translation)(examples), path)


@dataclass(frozen=True)
class Stage:
    """`done` is a file that exists only once the stage is over; None where it always runs."""

    title: str
    run: Callable[[Pipeline], None]
    outputs: tuple[str, ...]
    needs: tuple[str, ...]
    done: str | None


STAGES = {
    "data": Stage("Preparing the data", Pipeline.data, ("data",), (), "data/summary.json"),
    "bank": Stage("Attacking dev and test", Pipeline.bank, ("bank",), ("data",), None),
    "baseline": Stage(
        "Scoring the base model", Pipeline.baseline, ("baseline",), ("bank",), SCORED
    ),
    "search": Stage(
        "Choosing the mixture of attacks",
        Pipeline.search,
        ("search", "policy.json"),
        ("bank",),
        "search/result.json",
    ),
    "train": Stage(
        "Training",
        Pipeline.train,
        ("model", "rivals", "training"),
        ("search",),
        "training/result.json",
    ),
    "evaluate": Stage(
        "Scoring the result",
        Pipeline.evaluate,
        ("evaluation", "scores.json", SCORED),
        ("baseline", "train"),
        SCORED,
    ),
    "report": Stage(
        "Writing the report",
        Pipeline.report,
        ("plots", "report.html"),
        ("evaluate",),
        "report.html",
    ),
    "register": Stage(
        "Recording the run", Pipeline.register, ("registration.json",), ("report",), None
    ),
}
