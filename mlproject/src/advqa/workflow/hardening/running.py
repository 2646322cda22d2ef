"""Running the stages: all of them, the search alone, or one for DVC."""

import logging
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import replace
from logging.handlers import BufferingHandler
from pathlib import Path

from advqa.core.errors import require, unknown
from advqa.core.identity import Identity
from advqa.core.sources import Data
from advqa.core.storage import atomic, remove
from advqa.hardening import HardenResult
from advqa.hardening.estimate import Plan, plan
from advqa.hardening.folder import HardeningFolder
from advqa.hardening.pipeline import Pipeline
from advqa.hardening.splits import Splits, prepare
from advqa.reader import Reader
from advqa.search import SearchResult
from advqa.training.distributed.cluster import under_launcher
from advqa.workflow.config.layers import chosen, with_default_preset
from advqa.workflow.config.schema import Config
from advqa.workflow.hardening.publishing import publish_search
from advqa.workflow.hardening.stages import STAGES, Stages
from advqa.workflow.models import described, load_reader, load_teacher
from advqa.workflow.reports.charts import save_charts, search_charts
from advqa.workflow.run import Run
from advqa.workflow.seeds import first_seed, name_run, run_seeds
from advqa.workflow.tracking.tracker import tracked

SHARED = ("data", "bank", "baseline", "search")  # The stages that no training seed changes.
EXTENDING = (
    "trial.min_dev",
    "search.trials",
    "search.finalists",
    "search.repeats",
    "search.hyperparameter_trials",
)


def harden(
    config: Config,
    out: str | Path,
    *,
    reader: Reader | None = None,
    train: Data | None = None,
    dev: Data | None = None,
    test: Data | None = None,
    target: Data | None = None,
    keep_rivals: bool = False,
) -> HardenResult:
    """Run the main job in `out`, or resume it there.

    A `reader` stands in for `config.model`, and stays as it is. Files or lists of examples stand
    in for those of `config.data`. `keep_rivals` keeps the control and the uniform model's weights.
    """
    config = described(config, reader)
    data = {"train": train, "dev": dev, "test": test, "target": target}
    return _finish(*_checked(config, Path(out), "harden", reader, keep_rivals, **data))


def harden_seeds(
    config: Config, out: Path, count: int, *, keep_rivals: bool = False
) -> dict[int, HardenResult]:
    """Each seed's result. The first searches; the others take its data, attacks and policy."""
    config, first = first_seed(with_default_preset(config), out)
    config = Run(first, "harden", ("rivals",)).resume(config)  # New seeds get the first's preset.

    def one(own: Config, folder: Path) -> HardenResult:
        return _finish(*_checked(own, folder, "harden", keep_rivals=keep_rivals), first)

    return run_seeds(config, out, count, one)


def search_policy(config: Config, out: str | Path) -> SearchResult:
    """Only the search. Called again, it resumes; with more trials, it goes on."""
    trained = any(Path(out, name).exists() for name in STAGES["train"].outputs)
    require(not trained, f"{out} holds a run of harden: name a new folder")
    run, stages, inputs = _checked(config, Path(out), "search")
    with run.running("search", stages.config, inputs) as stages.tracker:
        stages.data()
        stages.pipeline.run_search()
        save_charts(search_charts(stages.pipeline.search), run.path / "plots")
        publish_search(stages.folder, stages.pipeline.splits, stages.tracker)
    return stages.pipeline.search


def dry_run(config: Config, out: Path, *, search_only: bool, seeds: int | None = None) -> Plan:
    if seeds:
        config, out = first_seed(config, out)
    _, stages, _ = _checked(config, out, "search" if search_only else "harden")
    return plan(stages.pipeline, search_only=search_only, seeds=seeds or 1)


def run_stage(config: Config, out: Path, name: str) -> None:
    """One stage, after what it needs. Its outputs are replaced: DVC decides when that is due."""
    if name not in STAGES:
        raise unknown("stage", name, STAGES)
    config = with_default_preset(config)
    _check_outputs(out, config.model)
    if name not in ("search", "train", "register"):
        config = replace(config, tracking=replace(config.tracking, enabled=False))
    stored = name != "data" and (out / "data/summary.json").exists()
    pipeline = _pipeline(config, out, None if stored else prepare(config.data, config.seed))
    pipeline.keep_rivals = True
    if not stored:
        pipeline.check()
    with (
        Run(out, "harden").locked(),
        tracked(config, "harden" if name == "register" else name, out) as tracker,
    ):
        remove(*map(out.joinpath, STAGES[name].outputs))
        stages = Stages(config, pipeline, tracker)
        stages.data()
        STAGES[name].run(stages)
        if name == "train":
            (out / "rivals").mkdir(exist_ok=True)  # DVC needs it, even if empty.


def _checked(
    config: Config,
    out: Path,
    command: str,
    reader: Reader | None = None,
    keep_rivals: bool = False,
    **data: Data | None,
) -> tuple[Run, Stages, Identity]:
    """The run with its stages and the digests of its inputs, or a refusal. Nothing is written."""
    require(not under_launcher(), "start this command once, with --set train.processes=N")
    free = EXTENDING if command == "search" else ()
    run = Run(out, "harden", free if (out / "model").exists() else (*free, "rivals"))
    if keep_rivals and "rivals" not in chosen(config):
        config = replace(config, rivals=True)
    config = run.resume(with_default_preset(config, data.get("train") is not None))
    require(config.rivals or not keep_rivals, "--keep-rivals has nothing to keep without rivals")
    with _messages_held():
        splits = prepare(config.data, config.seed, testing=command != "search", **data)
        pipeline = _pipeline(config, out, splits, reader)
        pipeline.keep_rivals = keep_rivals
        if command == "search":
            trial = replace(config.trial, needs_target=False)
            pipeline.config = replace(pipeline.config, trial=trial)
        inputs = pipeline.check()
        run.resume(config, inputs)
    return run, Stages(config, pipeline), inputs


def _pipeline(
    config: Config, out: Path, splits: Splits | None, reader: Reader | None = None
) -> Pipeline:
    base = deepcopy(reader) or load_reader(config)
    proxy = load_reader(config, config.trial.model) if config.trial.model else None
    return Pipeline(
        config.hardening, HardeningFolder(out), splits, base, load_teacher(config), proxy
    )


def _finish(run: Run, stages: Stages, inputs: Identity, first: Path | None = None) -> HardenResult:
    """Run every stage. `first` is the folder of the first of several seeds."""
    seed = stages.config.training_seed
    with run.running("harden", stages.config, inputs) as stages.tracker:
        if first:
            name_run(stages.tracker, "harden", run.path)
            _borrow(first, run.path)
        for number, stage in enumerate(STAGES.values(), 1):
            title = stage.title if seed is None else f"{stage.title}, seed {seed}"
            run.announce(title, number, len(STAGES))
            stage.run(stages)
    remove(run.state / "specialists", run.state / "rivals")
    return stages.result


def _borrow(first: Path, out: Path) -> None:
    for name in (output for stage in SHARED for output in STAGES[stage].outputs):
        if (first / name).exists() and not (out / name).exists():
            with atomic(out / name) as copy:
                (shutil.copytree if (first / name).is_dir() else shutil.copyfile)(
                    first / name, copy
                )


def _check_outputs(out: Path, model: str) -> None:
    """Refuse a folder in which the stages would replace what is not theirs."""
    outputs = [out / output for stage in STAGES.values() for output in stage.outputs]
    # DVC deletes a stage's outputs before it runs, and `dvc pull` brings no state.
    ours = any((out / sign).exists() for sign in ("data/summary.json", "bank/dev.json"))
    require(
        ours or not any(path.exists() for path in outputs),
        f"{out} holds other files under the stages' names: give --out a new folder",
    )
    for path in outputs:
        inside = Path(model).resolve().is_relative_to(path.resolve())
        require(not inside, f"the base model is in {path}, which a stage replaces: copy it out")
    require(not (out / "config.yaml").exists(), f"{out} holds a run of harden: name a new folder")


@contextmanager
def _messages_held() -> Iterator[None]:
    """Log after the block, and only if it succeeds: notes on a refused run bury its error."""
    logger, held = logging.getLogger("advqa"), BufferingHandler(sys.maxsize)
    before = logger.handlers, logger.propagate
    logger.handlers, logger.propagate = [held], False
    try:
        yield
    finally:
        logger.handlers, logger.propagate = before
    for record in held.buffer:
        logger.handle(record)
