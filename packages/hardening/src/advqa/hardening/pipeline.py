"""Hardening is audit, defend, audit, compare.

Each value is made when it is first needed, and stored in the run's folder. A value that the folder
holds is read instead, which is all that resuming takes.
"""

import logging
from collections.abc import Callable
from copy import copy, deepcopy
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path

from advqa.adversaries.attack_sets import report_skipped
from advqa.adversaries.language.english import is_english
from advqa.core import Example, Policy
from advqa.core.attack_set import AttackSet, can_abstain, originals
from advqa.core.errors import require
from advqa.core.identity import Identity
from advqa.core.predictions import Answerer, details_path, read_predictions, write_predictions
from advqa.core.sources import Data
from advqa.core.storage import atomic, refusing_damage, remove
from advqa.evaluation import Audit
from advqa.evaluation.audits.audit import confidence_by_kind
from advqa.evaluation.decision import TOLERANCE
from advqa.evaluation.null_threshold import tune_threshold
from advqa.evaluation.translation.translate_test import predictor, translation_for
from advqa.hardening.adapting.labelling import label
from advqa.hardening.fitting import OnStep, train_model
from advqa.hardening.folder import (
    BASE,
    HARDENED,
    METRICS,
    RIVALS,
    SEARCH,
    TRAINING,
    HardeningFolder,
    asked_of,
    model_title,
)
from advqa.hardening.presets import preset
from advqa.hardening.recipe import Recipe, machine_settings
from advqa.hardening.result import Champions, HardenResult
from advqa.hardening.reward import Reward, reward_weights
from advqa.hardening.searching import factors, search_mixture, why_no_search
from advqa.hardening.settings import DEFENCES, WEIGHTS, HardeningSettings
from advqa.hardening.splits import DEV, TARGET_TEST, TRAIN, Splits, prepare, with_material
from advqa.reader import Reader
from advqa.search import SearchResult, Trial
from advqa.search.spaces import policy_space
from advqa.training import check_trainable
from advqa.training.logit_cache import CachedReader

log = logging.getLogger(__name__)
BASE_THRESHOLD = "baseline/threshold.json"


def harden(
    reader: Reader,
    out: str | Path,
    settings: HardeningSettings | None = None,
    *,
    teacher: Reader | None = None,
    on_trial: Callable[[Trial], None] = lambda _: None,
    on_step: OnStep = lambda *_: None,
    **data: Data | None,
) -> HardenResult:
    """Harden a copy of `reader` in the new folder `out`, with no tracking and no report.

    Args:
        settings: By default the preset `standard`, or `quick` on the bundled sample.
        data: `train`, `dev`, `test` and `target`, as files or lists of examples.
    """
    settings = settings or preset("standard" if data.get(TRAIN) else "quick")
    folder = HardeningFolder(Path(out))
    require(not any(folder.path.glob("*")), f"{out} is not empty: name a new folder")
    splits = prepare(settings.data, settings.seed, testing=True, **data)
    cached = CachedReader(teacher) if teacher else None
    pipeline = Pipeline(settings, folder, splits, deepcopy(reader), cached)
    pipeline.on_trial, pipeline.on_step = on_trial, on_step
    pipeline.check()
    pipeline.warn()
    result = pipeline.result()
    folder.write(METRICS, dict(result))
    remove(folder.state)
    return result


@dataclass
class Pipeline:
    """The values of one run.

    Attributes:
        prepared: The sets before a teacher labels their material; None where the folder has them.
        base: It is trained in place.
        proxy: A smaller model that stands in during the search.
        keep_rivals: Save the rivals' weights beside the model, and not in the state.
    """

    config: HardeningSettings
    folder: HardeningFolder
    prepared: Splits | None
    base: Reader
    teacher: CachedReader | None = None
    proxy: Reader | None = None
    keep_rivals: bool = False
    on_trial: Callable[[Trial], None] = lambda _: None
    on_step: OnStep = lambda *_: None
    _attacks: dict[str, AttackSet] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._base_defences = self.base.defences

    def check(self) -> Identity:
        """Meet every mistake in the settings now, rather than after an hour. Nothing is written.

        Returns the digests of the run's inputs.
        """
        config, splits = self.config, self.prepared or self.splits
        require(splits.target or not config.translation.translator, "--translator needs --target")
        require(self.teacher or not splits.material, "material to adapt to needs a teacher")
        require(config.trains or not splits.material, "--adapt trains: add weights to --defences")
        for reader in filter(None, (self.base, self.proxy) if config.trains else ()):
            check_trainable(reader, config.train)
        recipe = self._recipe(self.base, splits) if splits.material else self.recipe
        policy_space(factors(recipe), config.search)
        Reward([], splits.target, config.reward, config.translation)
        recipe.mixture(recipe.default.scaled(0))
        return {**splits.digests(), **recipe.inputs()}

    def warn(self) -> None:
        """Give the notes on the data, once nothing is left to refuse."""
        splits = self.prepared or self.splits
        for note in filter(None, [*splits.notes, why_no_search(self.config, splits)]):
            log.warning("%s", note)

    @property
    def models(self) -> tuple[str, ...]:
        return (*RIVALS, HARDENED) if self.config.rivals and self.config.trains else (HARDENED,)

    @cached_property
    def splits(self) -> Splits:
        splits, config = self.prepared, self.config
        if splits and not splits.material:
            return splits
        if splits and splits.material and self.teacher and not self.folder.has("data/summary.json"):
            rows = label(splits.material, self.teacher, config, splits.notes.append)
            with_material(splits, rows, config.data, config.seed).save(self.folder.path / "data")
        return Splits.load(self.folder.path / "data")

    def save_splits(self) -> None:
        splits = self.splits
        if not self.folder.has("data/summary.json"):
            splits.save(self.folder.path / "data")

    @cached_property
    def recipe(self) -> Recipe:
        return self._recipe(self.base, self.splits)

    def attacks(self, name: str) -> AttackSet:
        """Dev or a test set, with its frozen variants."""
        if not (self.folder.has(f"bank/{name}.json") and self.folder.has(f"bank/{name}.jsonl")):
            for model in (BASE, *self.models):
                remove(*self.folder.answers(model).rglob(f"{name}.json"))
            self.folder.save_attacks(name, self._attacked(name))
        if name not in self._attacks:
            self._attacks[name] = self.folder.attacks(name)
        return self._attacks[name]

    @cached_property
    def base_threshold(self) -> float:
        """The base model gets a null threshold from dev, as the others do."""
        folder, dev = self.folder, originals(self.attacks(DEV).examples)
        if not folder.has(BASE_THRESHOLD):
            remove(folder.answers(BASE))
            reader = self._as_given()
            write_predictions(tune_threshold(reader, dev), folder.answers(BASE) / f"{DEV}.json")
            folder.write(BASE_THRESHOLD, {"null_threshold": reader.settings.null_threshold})
        return float(folder.read(BASE_THRESHOLD)["null_threshold"])

    @cached_property
    def search(self) -> SearchResult:
        if not (self.folder.has(SEARCH) and self.folder.has("policy.json")):
            self.run_search()
        return self.folder.search()

    def run_search(self) -> None:
        """Search, or go on with the journal's trials."""
        if reason := why_no_search(self.config, self.splits):
            default = self.recipe.default if self.config.trains else Policy()
            result, journal = SearchResult(default, {}, (), (), True, reason), None
        else:
            recipe = self._recipe(self.proxy, self.splits) if self.proxy else self.recipe
            target = self.splits.target
            attacked = reward_weights(self.config.reward, bool(target))["robust"]
            dev = self.attacks(DEV).examples if attacked else self.splits.sets[DEV]
            result, journal = search_mixture(recipe, dev, target, self.folder.state, self.on_trial)
        self.folder.save_search(result, self.recipe.adversaries, journal)

    def model(self, name: str) -> Path:
        """The folder of the trained model."""
        folder, path = self.folder, self.folder.model(name)
        if not (name == HARDENED or self.keep_rivals or path.exists()):
            path = folder.state / "rivals" / name
        if not path.exists():
            sets = self.splits, self.attacks(DEV).examples
            checkpoints = folder.state / "checkpoints" / name
            trained = train_model(name, self.recipe, self.search, *sets, checkpoints, self.on_step)
            remove(folder.answers(name))
            folder.write(TRAINING, {"models": folder.trainings() | {name: trained.summary()}})
            with atomic(path) as temporary:
                trained.reader.save(temporary)
        if name == HARDENED and (record := folder.trainings().get(name)):
            require(
                record["policy"] == self.search.policy.rates,
                f"{path} was not trained on the policy that is in policy.json now: restore that "
                "file, or give --out a new folder",
            )
        return path

    def train(self) -> None:
        """Train each model whose weights are still wanted."""
        for name in self.models:
            answered = all(self._has_answered(name, test) for test in self.splits.tests)
            if name == HARDENED or self.keep_rivals or not answered:
                self.model(name)

    def reader(self, model: str) -> Reader:
        if model == BASE:
            threshold, reader = self.base_threshold, self._as_given()
            reader.settings = replace(reader.settings, null_threshold=threshold)
            return reader
        path = self.model(model)
        with refusing_damage(path):
            return Reader.load(path, **machine_settings(self.base))

    def audit(self, model: str, name: str) -> Audit:
        """A model's answers on a set."""
        attacks = self.attacks(name)
        if not self._has_answered(model, name):
            reader, rows = CachedReader(self.reader(model)), asked_of(model, name, attacks).examples
            log.info("the %s model answers %s (%d rows)", model_title(model), name, len(rows))
            answers = self._answerer(reader, name, rows)(rows)
            write_predictions(answers, self.folder.answers(model) / f"{name}.json")
        return self.folder.audit(model, name, attacks)

    def result(self, champions: Champions | None = None) -> HardenResult:
        self.save_splits()
        threshold, tests, hardened = self.base_threshold, self.splits.tests, self.reader(HARDENED)
        readers = {BASE: None, HARDENED: hardened}
        audits = {name: {m: self.audit(m, name) for m in (BASE, *self.models)} for name in tests}
        confidence = {
            name: {
                m: confidence_by_kind(its[m].examples, its[m].predictions.values(), reader)
                for m, reader in readers.items()
            }
            for name, its in audits.items()
        }
        audits[DEV] = {model: self.audit(model, DEV) for model in readers}
        tolerance = self.config.reward.tolerance
        return HardenResult(
            self.model(HARDENED),
            self.splits,
            self.search,
            audits,
            {name: self._defended(hardened, name, audits[name][HARDENED]) for name in tests},
            confidence,
            threshold,
            TOLERANCE if tolerance is None else tolerance,
            self.config.mixture.screen if hardened.defences.screen else (),
            champions,
        )

    def _recipe(self, reader: Reader, splits: Splits) -> Recipe:
        """With the other defences on, so that trials and thresholds are those of the result."""
        config, train = self.config, splits.sets[TRAIN]
        english = 2 * sum(map(is_english, train)) >= len(train)
        asked = config.defences or (DEFENCES if english else ())
        reader.defend([name for name in asked if name != WEIGHTS], config.ranker)
        return Recipe(reader, train, config, self.teacher)

    def _as_given(self) -> Reader:
        """The base model, as its owner runs it."""
        reader = copy(self.recipe.restore())
        reader.defences = self._base_defences
        return reader

    def _defended(self, reader: Reader, name: str, audit: Audit) -> dict[str, Audit]:
        """By defence, the hardened model's audit with that defence and those before it alone."""
        names = [*([WEIGHTS] if self.config.trains else []), *reader.defences.names]
        audits, bare = {names[-1]: audit}, CachedReader(reader)
        for last, defence in pairwise(reversed(names)):
            bare.defences = bare.defences.without(last)
            path = self.folder.answers(HARDENED) / f"up-to-{defence}" / f"{name}.json"
            if not path.exists():  # Only the rows that the defence left out had a hand in.
                ranked = [e for e in audit.examples if e.passages]
                repaired = [e for e in audit.examples if audit.predictions[e.id].read_as]
                due = ranked if last == "rank" else repaired
                write_predictions(self._answerer(bare, name, due)(due) if due else [], path)
            with refusing_damage(path):
                again = {prediction.id: prediction for prediction in read_predictions(path)}
            audits[defence] = audit = replace(audit, predictions={**audit.predictions, **again})
        return {defence: audits[defence] for defence in names}

    def _answerer(self, reader: Reader, name: str, rows: list[Example]) -> Answerer:
        foreign = name == TARGET_TEST
        return predictor(
            reader, translation_for(self.config.translation, rows) if foreign else None
        )

    def _has_answered(self, model: str, name: str) -> bool:
        path = self.folder.answers(model) / f"{name}.json"
        return path.exists() and details_path(path).exists()

    def _attacked(self, name: str) -> AttackSet:
        """The target stays clean."""
        examples, config = self.splits.sets[name], self.config
        if name == TARGET_TEST:
            return AttackSet(examples)
        if name != DEV and 2 * sum(map(is_english, examples)) < len(examples):
            log.warning("%s is not English, so it is scored without attacks", name)
            return AttackSet(examples)
        attacks = config.attacker(examples).attack(can_abstain(examples) and self.recipe.abstains)
        report_skipped(attacks.skipped)
        return attacks
