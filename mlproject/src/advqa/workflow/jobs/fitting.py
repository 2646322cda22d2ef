"""`train`: one model from data files, an objective and a policy."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

from advqa.core import Example, Policy
from advqa.core.errors import require
from advqa.core.example import data_digest
from advqa.core.seeding import digest
from advqa.core.sources import Source, dvc_version, joined, read_sources
from advqa.core.splits import without_overlap
from advqa.core.storage import read_stored, write_json
from advqa.evaluation import score, score_robustness
from advqa.evaluation.scores import METRICS
from advqa.evaluation.scoring import choose_scorer
from advqa.reader import Reader
from advqa.training import check_trainable, is_main_process, predict_sharded, train
from advqa.workflow.config.identity import changed_settings
from advqa.workflow.config.layers import read_settings
from advqa.workflow.config.schema import Config
from advqa.workflow.inputs.attack_sets import augmented, can_abstain, changes_label, originals
from advqa.workflow.inputs.generation import label_caveat
from advqa.workflow.inputs.labelling import label
from advqa.workflow.inputs.material import read_material
from advqa.workflow.inputs.models import load_reader, load_teacher
from advqa.workflow.inputs.null_threshold import tune_threshold
from advqa.workflow.jobs import comparing
from advqa.workflow.registry.card import write_card
from advqa.workflow.registry.evidence import store_seen
from advqa.workflow.registry.versions import store_model
from advqa.workflow.run_folder import Inputs, RunFolder
from advqa.workflow.seeds import name_run, run_seeds
from advqa.workflow.tracking.tracker import Tracker, flat_scores

log = logging.getLogger(__name__)
FORMAT = 1
RESULT = "training.json"


class _ModelFolder(RunFolder):
    def check(self) -> None:
        super().check()
        require(not self.finished, f"{self.path} holds a finished model already")

    @property
    def finished(self) -> bool:
        return (self.path / RESULT).exists()

    def result_of(self, config: Config, asked: str) -> dict[str, Any]:
        """The finished run's result, provided that it is the run which is asked for."""
        result = read_stored(self.path / RESULT, FORMAT)
        changed = changed_settings(read_settings(self.config_file), config)
        changed += ["the data or the policy has changed"] * (result.get("inputs") != asked)
        require(
            not changed,
            f"{self.path} holds another run ({', '.join(changed[:3])}): give --out a new folder",
        )
        return result

    def resume(self, config: Config, inputs: Inputs | None = None) -> Config:
        """The first release wrote no settings here. Its run goes on with the variants it had."""
        config = super().resume(config, inputs)
        if any(self.state.glob("checkpoints/*.safetensors")) and (
            not self._has_begun() or self._record()[0].get("adversaries.as_released")
        ):
            return replace(config, adversaries=replace(config.adversaries, as_released=True))
        return config

    def _has_begun(self) -> bool:
        """Before its first checkpoint a run has nothing to lose, and another may take its place."""
        return super()._has_begun() and any(self.state.glob("checkpoints/*.safetensors"))


def train_seeds(
    config: Config, out: Path, count: int, policy: Policy | None = None, limit: int | None = None
) -> dict[int, dict[str, Any]]:
    """Each seed's result. Called again, it trains only the seeds that are not finished."""
    if not config.data.test:
        log.warning("without --test, the seeds get no scores that `advqa compare` can read")
    one = partial(train_model, policy=policy, limit=limit, testing=True, reuse=True)
    return run_seeds(config, out, count, one)


def train_model(
    config: Config,
    out: Path,
    policy: Policy | None = None,
    limit: int | None = None,
    *,
    testing: bool = False,
    reuse: bool = False,
) -> dict[str, Any]:
    """Train on `config.data.train`, keep the best weights on `config.data.dev`, save to `out`.

    An interrupted run resumes from the checkpoints in `out`.

    Args:
        testing: Keep `config.data.test` apart, and save the model's scores on it for `compare`.
        reuse: Return the result of this very run, if `out` holds it, rather than refuse.
    """
    data, policy = config.data, policy or Policy()
    limit = limit or data.train_limit
    sources, dev_sources, tests = (
        read_sources(locations, limit=size, seed=config.seed, **data.reading)
        for locations, size in (
            (data.train, limit),
            (data.dev, data.dev_limit),
            (data.test if testing else (), data.test_limit),
        )
    )
    require(sources or data.adapt, "there is no data to train on: give --data or --adapt")
    scorers = [choose_scorer(test.examples, test.scorer("auto"), None) for test in tests]
    tested = [example for test in tests for example in test.examples]
    dev = _apart(joined(dev_sources), "dev", tested, "test")
    require(
        not dev or any(example.labelled for example in originals(dev)),
        "the dev data has no labelled original questions",
    )
    examples = _apart(_apart(joined(sources), "training", dev, "dev"), "training", tested, "test")
    material = None
    if data.adapt:
        # A test that the settings name is scored later, if not now.
        held_out = dev + (tested or joined(read_sources(data.test, **data.reading)))
        material = read_material(data, held_out, data.adapt_limit or limit, config.seed, _warn)
    folder = _ModelFolder(out, "train")
    if can_abstain(examples) or any(map(changes_label, policy.rates)):
        config = replace(config, reader={"abstain": "allow", **config.reader})
    asked = digest(
        *map(data_digest, (examples, dev, tested)), material and material.digest, policy.rates
    )
    if reuse and folder.finished:
        return folder.result_of(config, asked)
    config = folder.resume(config)
    reader = load_reader(config, new_head=True)
    check_trainable(reader, config.train)
    teacher = load_teacher(config) if config.teacher else None
    adapted = label(material, teacher, config, _warn) if material and teacher else []
    examples += adapted
    if policy.total:
        examples = augmented(examples, policy, replace(config, seed=config.final_seed)).examples

    inputs = {"the training data": data_digest(examples), "the dev data": data_digest(dev)}
    with folder.running(config, inputs) if is_main_process() else nullcontext(Tracker()) as tracker:
        name_run(tracker, "train", out)

        def curves(step: int, values: Mapping[str, float]) -> None:
            tracker.metrics({f"train/{key}": value for key, value in values.items()}, step)

        def dev_f1(current: Reader) -> float:
            return score(dev, predict_sharded(current, dev), "addsent").f1

        result = train(
            reader,
            examples,
            config.train,
            seed=config.final_seed,
            checkpoints=folder.state / "checkpoints",
            score=dev_f1 if dev else None,
            log=curves,
            teacher=teacher if config.train.distill else None,
        )
        summary = {"format": FORMAT, **asdict(result), "policy": policy.rates, "inputs": asked}
        if not is_main_process():
            return summary
        scores = {}
        if dev:
            scores = flat_scores(
                "dev", score_robustness(dev, tune_threshold(reader, dev)).summary()
            )
            tracker.tag("advqa.dev_data", data_digest(dev))
        if labels := label_caveat(dev + tested):
            summary |= labels
            log.warning("In dev and test, %s", labels["caveat"])
        lines = [f"{s.location}: {len(s.examples):,} questions" for s in sources]
        if adapted:
            location = ", ".join(data.adapt)
            lines.append(f"{location}: {len(adapted):,} model-labelled questions")
            sources.append(Source("adapt", location, adapted))
        if teacher:
            lines.append(f"teacher: {config.teacher}")
        if tests:
            scores |= _test(reader, tests, scorers, out)
        reader.save(out)
        write_card(out, config.model, lines, policy, reader.settings, scores)
        for role, group in (("train", sources), ("dev", dev_sources), ("test", tests)):
            for s in group:
                version = dvc_version(s.location)
                tracker.dataset(s.name, role, data_digest(s.examples), s.location, version)
        tracker.metrics(scores)
        store_seen(tracker, examples + dev)
        summary |= {"scores": scores, "version": store_model(tracker, out, config.tracking)}
        if not tracker.failure:
            write_json(out / RESULT, summary)
    return summary


def _test(reader: Reader, tests: list[Source], scorers: list[str], out: Path) -> dict[str, float]:
    """Only scores are saved: the folder is uploaded with the model, so it must quote no data."""
    scores = {
        test.name: score(test.examples, reader.predict(test.examples), scorer)
        for test, scorer in zip(tests, scorers, strict=True)
    }
    kept = {name: result.to_dict() for name, result in scores.items()}
    sets = {test.name: scores[test.name].summary() | label_caveat(test.examples) for test in tests}
    write_json(
        out / comparing.FILE_NAME, {"format": comparing.FORMAT, "sets": sets, "scores": kept}
    )
    return {f"test/{name}/{m}": getattr(s, m) for name, s in scores.items() for m in METRICS}


def _apart(
    examples: list[Example], role: str, held_out: Sequence[Example], other: str
) -> list[Example]:
    if not (examples and held_out):
        return examples
    kept = without_overlap(examples, held_out)
    require(kept, f"all {role} data shares passages or articles with {other}: give other files")
    if left_out := len(examples) - len(kept):
        log.warning("%d %s questions overlap %s, and are left out", left_out, role, other)
    return kept


def _warn(text: str) -> None:
    log.warning("%s", text)
