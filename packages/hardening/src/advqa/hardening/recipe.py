"""Trains one base model many times, with only the mixture changed."""

import logging
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from advqa.adversaries import Bank
from advqa.adversaries.attack_sets import applicable, changes_label
from advqa.adversaries.language.passages import excerpt
from advqa.core import Example, Policy, sample
from advqa.core.attack_set import can_abstain, interleaved, originals
from advqa.core.errors import require
from advqa.core.example import data_digest
from advqa.core.identity import Identity, identify
from advqa.core.seeding import digest
from advqa.core.splits import sample_evenly
from advqa.evaluation.victims import victim
from advqa.hardening.screening import VARIANTS, fit_screen
from advqa.hardening.settings import HardeningSettings
from advqa.reader import Reader
from advqa.training import TrainResult, TrainSettings, WindowCache, train
from advqa.training.checkpoints import weights_digest
from advqa.training.logit_cache import CachedReader

log = logging.getLogger(__name__)


class Recipe:
    """Holds the base weights, the bank and the windows, so that each is made once."""

    def __init__(
        self,
        reader: Reader,
        examples: Sequence[Example],
        config: HardeningSettings,
        teacher: CachedReader | None = None,
    ) -> None:
        """`reader` is trained in place. Without a `teacher`, the base model teaches."""
        if reader.calibration:
            log.info("the base model's calibration is set aside, so that all models compare")
            reader.calibration = None
        if config.trains:
            reader.defences = replace(reader.defences, screen=None)
        self.reader = reader
        self.config = config
        self.teacher = teacher
        self.given = examples
        self.abstains = reader.settings.abstain == "allow"
        self.examples = [e for e in examples if self.abstains or e.label != "unanswerable"]
        require(any(e.answers for e in self.examples), "no training question has an answer span")
        if dropped := len(examples) - len(self.examples):
            log.warning(
                "the model does not abstain, so %d unanswerable questions are not trained on, and "
                "those in dev and test score zero; to train on them, give "
                "--set reader.abstain=allow",
                dropped,
            )
        self.cache = WindowCache(reader)
        self._base_settings = reader.settings
        self._base = {k: v.detach().cpu().clone() for k, v in reader.model.state_dict().items()}
        self._banks: dict[tuple[int, int], tuple[list[Example], Bank]] = {}
        self._fared: dict[str, float] = {}

    @cached_property
    def uniform(self) -> Policy:
        """All adversaries equally, at the default policy's total rate."""
        names = applicable(self.config.mixture.adversaries, self.learns_abstaining)
        return Policy.uniform(names, self._given_default.total or 1.0)

    @cached_property
    def default(self) -> Policy:
        return self._given_default if self._given_default.total else self.uniform

    @property
    def adversaries(self) -> list[str]:
        return list(self.uniform.rates | self.default.rates)

    @property
    def learns_abstaining(self) -> bool:
        return self.abstains and can_abstain(self.examples)

    @cached_property
    def weights_digest(self) -> str:
        return weights_digest(self._base)

    def inputs(self) -> Identity:
        """Digests of the models, and of the user's code and files."""
        teacher = self.teacher and digest(self.teacher.digest, self.teacher.settings.saved())
        return {
            "the base model": self.weights_digest,
            "the teacher": teacher,
            **self.config.users_own(),
        }

    def identity(self, **more: object) -> Identity:
        """All that decides a training of this recipe, with the `more` that its caller chooses."""
        shared = {
            name: getattr(self.config, name)
            for name in ("seed", "final_seed", "adversaries", "train")
        }
        variants = self.config.mixture.sentences, self.config.mixture.worst_of
        reader = (
            self._base_settings.saved(),
            self._base_settings.precision,
            self.reader.defences.names,
        )
        return identify(
            {
                **shared,
                "variants": variants,
                "reader": reader,
                "ranker": self.config.ranker,
                **more,
            },
            {**self.inputs(), "the train data": data_digest(self.given)},
        )

    def train_settings(self, share: float = 1.0, **hyperparameters: Any) -> TrainSettings:
        """With a number of steps that no policy changes: that of the default mixture's epochs."""
        if "batch_size" in hyperparameters:
            hyperparameters["batch_size"] = int(hyperparameters["batch_size"])
        settings = replace(self.config.train, **hyperparameters)
        steps = settings.steps or settings.epochs * self._epoch_windows / settings.batch_size
        return replace(settings, steps=math.ceil(share * steps))

    def mixture(self, policy: Policy, share: float = 1.0, seed: int = 0) -> list[Example]:
        """A share of the originals, and the variants that the policy adds to them."""
        size = math.ceil(min(share, 1) * len(self.examples))
        key = (size, seed if size < len(self.examples) else 0)
        if key not in self._banks:
            chosen = sample(self.examples, *key)
            self._banks[key] = chosen, self.bank(originals(chosen))
        chosen, bank = self._banks[key]
        drawn = bank.draw(policy, worst_of=self.config.mixture.worst_of, victim=self._base_fares)
        return interleaved(chosen, drawn.examples)

    def screen(self, reader: Reader, clean: Sequence[Example]) -> None:
        """Fit a screen to a trained copy of the model, if the settings name adversaries for one."""
        if names := self.config.mixture.screen:
            parents = sample_evenly(originals(self.examples), VARIANTS, self.config.final_seed)
            policy = Policy.uniform(names, min(len(names), VARIANTS / len(parents)))
            fit_screen(reader, self.bank(parents).draw(policy).examples, clean)

    def bank(self, parents: Sequence[Example], cache: str | None = None) -> Bank:
        return Bank(
            map(self._excerpt, parents),
            self.config.adversaries,
            seed=self.config.final_seed,
            pool=self.examples,
            cache=cache,
        )

    def fit(
        self,
        examples: Sequence[Example],
        settings: TrainSettings,
        seed: int,
        *,
        checkpoints: Path | None = None,
        score: Callable[[Reader], float] | None = None,
        log: Callable[[int, Mapping[str, float]], None] | None = None,
        data: Identity | None = None,
    ) -> TrainResult:
        """Leave `reader` trained on the examples, starting from the base weights."""
        self.restore()
        return train(
            self.reader,
            examples,
            settings,
            seed=seed,
            checkpoints=checkpoints,
            score=score,
            log=log,
            cache=self.cache,
            data=data,
            teacher=self.teacher if settings.distill else None,
        )

    def restore(self) -> Reader:
        self.reader.model.load_state_dict(self._base)
        self.reader.settings, self.reader.calibration = self._base_settings, None
        return self.reader

    @cached_property
    def _given_default(self) -> Policy:
        """The configured default, less the adversaries that the mixture does not allow."""
        mixture = self.config.mixture
        rates = {
            name: rate
            for name, rate in mixture.default.items()
            if (not mixture.adversaries or name in mixture.adversaries)
            and (self.learns_abstaining or not changes_label(name))
        }
        return Policy.from_rates(rates)

    @cached_property
    def _epoch_windows(self) -> float:
        """The originals, and the default policy's variants at the size of what they are made of."""
        labelled = [example for example in self.examples if example.labelled]
        variants = sum(self._windows(self._excerpt(example)) for example in labelled)
        return sum(map(self._windows, labelled)) + self.default.total * variants

    def _base_fares(self, candidates: Sequence[Example]) -> list[float]:
        """Always the base model's scores, so that no trial depends on the one before it."""
        if new := [e for e in candidates if e.content_digest not in self._fared]:
            scores = victim(self.restore())(new)
            self._fared.update(zip((e.content_digest for e in new), scores, strict=True))
        return [self._fared[example.content_digest] for example in candidates]

    def _windows(self, example: Example) -> int:
        count, cap = len(self.cache.windows(example)), self.config.train.max_empty_windows
        return count if cap is None else min(count, cap + 1)

    def _excerpt(self, example: Example) -> Example:
        count = self.config.mixture.sentences
        return excerpt(example, count, self.config.seed) if count else example


def machine_settings(reader: Reader) -> dict[str, Any]:
    """The reader settings that are not saved with a model, for loading a copy of it alike."""
    return {k: v for k, v in asdict(reader.settings).items() if k not in reader.settings.saved()}
