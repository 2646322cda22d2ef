"""`train`: one model from data files, an objective and a policy."""

import logging
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from copy import deepcopy
from dataclasses import asdict, dataclass, field, fields, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from advqa import training
from advqa.adversaries.attack_sets import applicable, augmented, changes_label, load_policy
from advqa.core import Policy
from advqa.core.attack_set import can_abstain, originals
from advqa.core.errors import require
from advqa.core.example import data_digest
from advqa.core.results import Result
from advqa.core.seeding import digest
from advqa.core.sources import Data, Source, joined, read_sources
from advqa.core.storage import read_stored, write_json
from advqa.evaluation import score, score_robustness
from advqa.evaluation.evaluations import Evaluation, SetResult
from advqa.evaluation.labels import label_caveat, label_summary
from advqa.evaluation.null_threshold import tune_threshold
from advqa.evaluation.scores import METRICS
from advqa.evaluation.scoring import choose_scorer
from advqa.hardening.adapting.labelling import label
from advqa.hardening.adapting.material import read_material
from advqa.hardening.splits import apart
from advqa.reader import Reader
from advqa.training import is_main_process, predict_sharded
from advqa.workflow.config.layers import chosen
from advqa.workflow.config.schema import Config
from advqa.workflow.models import described, load_reader, load_teacher
from advqa.workflow.registry.card import write_card
from advqa.workflow.registry.evidence import store_seen
from advqa.workflow.registry.versions import store_model
from advqa.workflow.run import Run
from advqa.workflow.seeds import name_run
from advqa.workflow.tracking.tracker import Tracker, flat_scores

if TYPE_CHECKING:
    from advqa.training import TrainResult

log = logging.getLogger(__name__)
FORMAT = 1
RESULT = "training.json"


@dataclass(frozen=True, eq=False)
class Fitted(Result):
    """What training.json holds. `inputs` is a digest of the data and the policy."""

    training: "TrainResult"
    policy: Mapping[str, float]
    inputs: str
    scores: Mapping[str, float] = field(default_factory=dict)
    version: str | None = None
    labels: Mapping[str, int | str] = field(default_factory=dict)

    @classmethod
    def load(cls, folder: Path) -> "Fitted":
        stored = read_stored(folder / RESULT, FORMAT)
        kind = training.TrainResult
        result = kind(**{f.name: stored[f.name] for f in fields(kind)})
        labels = {key: stored[key] for key in stored.keys() & {"model_labelled", "caveat"}}
        own = {key: stored[key] for key in ("policy", "inputs", "scores", "version")}
        return cls(result, **own, labels=labels)

    def summary(self) -> dict[str, Any]:
        own = {key: getattr(self, key) for key in ("policy", "inputs", "scores", "version")}
        return {"format": FORMAT, **asdict(self.training), **own, **self.labels}


def train(
    config: Config,
    data: Data | None,
    out: str | Path,
    *,
    reader: Reader | None = None,
    dev: Data | None = None,
    test: Data | None = None,
    policy: Policy | str | Path | None = None,
    limit: int | None = None,
) -> Fitted:
    """Train one model and save it to `out`. Called again, it resumes, or returns the same result.

    Args:
        data: By default that of the settings, as is `dev`, which chooses the weights to keep.
        reader: Stands in for `config.model`, and stays as it is.
        test: It is kept apart, and the model's scores on it are saved for `compare`.
        policy: Or its file, the name of one of the paper's, or `uniform`: one variant of each
            question, from the adversaries of `config.mixture` in equal shares.
    """
    config, out, own = described(config, reader), Path(out), config.data
    read: Callable[..., list[Source]] = partial(read_sources, seed=config.seed, **own.reading)
    # `limit` holds over a preset's `adapt_limit`, but not over the user's own.
    adapt_limit = limit if limit and "data.adapt_limit" not in chosen(config) else own.adapt_limit
    limit = limit or own.train_limit
    sources = read(own.train if data is None else data, limit=limit)
    dev_sources = read(own.dev if dev is None else dev, limit=own.dev_limit)
    tests = read(test or (), limit=own.test_limit)
    require(sources or own.adapt, "there is no data to train on: give --data or --adapt")
    scorers = [choose_scorer(its.examples, its.scorer("auto"), None) for its in tests]
    tested = [example for its in tests for example in its.examples]
    dev = apart(joined(dev_sources), "dev", tested, log.warning)
    require(
        not dev or any(example.labelled for example in originals(dev)),
        "the dev data has no labelled original questions",
    )
    examples = apart(joined(sources), "training", dev + tested, log.warning)
    if policy == "uniform":
        policy = Policy.uniform(applicable(config.mixture.adversaries, can_abstain(examples)))
    policy = load_policy(str(policy)) if isinstance(policy, str | Path) else policy or Policy()
    material = None
    if own.adapt:
        # A test that the settings name is scored later, if not now.
        held_out = dev + (tested or joined(read(own.test)))
        material = read_material(own, held_out, adapt_limit or limit, config.seed, log.warning)
    if can_abstain(examples) or any(map(changes_label, policy.rates)):
        config = replace(config, reader={"abstain": "allow", **config.reader})
    run = Run(out, "train")
    config = run.resume(config)
    from advqa.training.checkpoints import reader_digest  # Torch is slow: the data comes first.

    reader, teacher = deepcopy(reader) or load_reader(config, new_head=True), load_teacher(config)
    training.check_trainable(reader, config.train)
    asked = digest(
        *map(data_digest, (examples, dev, tested)), material and material.digest, policy.rates
    )
    inputs = {"the data or the policy": asked, "the base model": reader_digest(reader)}
    inputs |= config.users_own()
    run.resume(config, inputs)
    if (out / RESULT).exists():
        log.info("%s holds this very model already", out)
        return Fitted.load(out)
    adapted = (
        label(material, teacher, config.hardening, log.warning) if material and teacher else []
    )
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

        result = training.train(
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
            location = ", ".join(own.adapt)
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
