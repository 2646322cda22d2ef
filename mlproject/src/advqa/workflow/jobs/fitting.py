"""`train`: one model from data files, an objective and a policy."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import asdict, dataclass, field, fields, replace
from functools import partial
from pathlib import Path
from typing import Any

from advqa.adversaries.attack_sets import augmented, changes_label
from advqa.core import Example, Policy
from advqa.core.attack_set import can_abstain, originals
from advqa.core.errors import require
from advqa.core.example import data_digest
from advqa.core.results import Result
from advqa.core.seeding import digest
from advqa.core.sources import Source, joined, read_sources
from advqa.core.splits import without_overlap
from advqa.core.storage import read_stored, write_json
from advqa.evaluation import score, score_robustness
from advqa.evaluation.evaluations import Evaluation, SetResult
from advqa.evaluation.labels import label_caveat, label_summary
from advqa.evaluation.null_threshold import tune_threshold
from advqa.evaluation.scores import METRICS
from advqa.evaluation.scoring import choose_scorer
from advqa.hardening.adapting.labelling import label
from advqa.hardening.adapting.material import read_material
from advqa.reader import Reader
from advqa.training import TrainResult, check_trainable, is_main_process, predict_sharded, train
from advqa.training.checkpoints import reader_digest
from advqa.workflow.config.schema import Config
from advqa.workflow.models import load_reader, load_teacher
from advqa.workflow.registry.card import write_card
from advqa.workflow.registry.evidence import store_seen
from advqa.workflow.registry.versions import store_model
from advqa.workflow.run import Run
from advqa.workflow.seeds import name_run, run_seeds
from advqa.workflow.tracking.tracker import Tracker, flat_scores

log = logging.getLogger(__name__)
FORMAT = 1
RESULT = "training.json"


@dataclass(frozen=True, eq=False)
class Fitted(Result):
    """What training.json holds. `inputs` is a digest of the data and the policy."""

    training: TrainResult
    policy: Mapping[str, float]
    inputs: str
    scores: Mapping[str, float] = field(default_factory=dict)
    version: str | None = None
    labels: Mapping[str, int | str] = field(default_factory=dict)

    @classmethod
    def load(cls, folder: Path) -> "Fitted":
        stored = read_stored(folder / RESULT, FORMAT)
        training = TrainResult(**{f.name: stored[f.name] for f in fields(TrainResult)})
        labels = {key: stored[key] for key in stored.keys() & {"model_labelled", "caveat"}}
        own = {key: stored[key] for key in ("policy", "inputs", "scores", "version")}
        return cls(training, **own, labels=labels)

    def summary(self) -> dict[str, Any]:
        own = {key: getattr(self, key) for key in ("policy", "inputs", "scores", "version")}
        return {"format": FORMAT, **asdict(self.training), **own, **self.labels}


def train_seeds(
    config: Config, out: Path, count: int, policy: Policy | None = None, limit: int | None = None
) -> dict[int, Fitted]:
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
) -> Fitted:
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
    if can_abstain(examples) or any(map(changes_label, policy.rates)):
        config = replace(config, reader={"abstain": "allow", **config.reader})
    run, finished = Run(out, "train"), (out / RESULT).exists()
    require(reuse or not finished, f"{out} holds a finished model already")
    config = run.resume(config)
    reader, teacher = load_reader(config, new_head=True), load_teacher(config)
    check_trainable(reader, config.train)
    asked = digest(
        *map(data_digest, (examples, dev, tested)), material and material.digest, policy.rates
    )
    inputs = {"the data or the policy": asked, "the base model": reader_digest(reader)}
    inputs |= config.users_own()
    run.resume(config, inputs)
    if finished:
        return Fitted.load(out)
    adapted = label(material, teacher, config.hardening, _warn) if material and teacher else []
    examples += adapted
    if policy.total:
        examples = augmented(examples, policy, config.adversaries, config.final_seed).examples

    main = is_main_process()
    with run.running("train", config, inputs) if main else nullcontext(Tracker()) as tracker:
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
            checkpoints=run.state / "checkpoints",
            score=dev_f1 if dev else None,
            log=curves,
            teacher=teacher if config.train.distill else None,
            data={"the data or the policy": asked} if policy.total else None,
        )
        if not main:
            return Fitted(result, policy.rates, asked)
        scores = {}
        if dev:
            scores = flat_scores("dev", score_robustness(dev, tune_threshold(reader, dev)))
            tracker.tag("advqa.dev_data", data_digest(dev))
        if caveat := label_caveat(dev + tested):
            log.warning("In dev and test, %s", caveat)
        lines = [f"{s.location}: {len(s.examples):,} questions" for s in sources]
        if adapted:
            location = ", ".join(data.adapt)
            lines.append(f"{location}: {len(adapted):,} model-labelled questions")
            sources.append(Source("adapt", location, adapted))
        if teacher:
            lines.append(f"teacher: {config.teacher}")
        if tests:
            scores |= _test(reader, config.model, tests, scorers, out)
        reader.save(out)
        write_card(out, config.model, lines, policy, reader.settings, scores)
        for role, group in (("train", sources), ("dev", dev_sources), ("test", tests)):
            tracker.sources(role, group)
        tracker.metrics(scores)
        store_seen(tracker, examples + dev)
        version = store_model(tracker, out, config.tracking)
        fitted = Fitted(result, policy.rates, asked, scores, version, label_summary(dev + tested))
        if not tracker.failure:
            write_json(out / RESULT, dict(fitted))
    return fitted


def _test(
    reader: Reader, model: str, tests: list[Source], scorers: list[str], out: Path
) -> dict[str, float]:
    """Only scores are saved: the folder is uploaded with the model, so it must quote no data."""
    sets = {
        test.name: SetResult(
            test.examples, score(test.examples, reader.predict(test.examples), scorer)
        )
        for test, scorer in zip(tests, scorers, strict=True)
    }
    Evaluation(model, reader.settings, sets).save(out)
    return {f"test/{n}/{m}": getattr(its.scores, m) for n, its in sets.items() for m in METRICS}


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
