"""Running the stages: all of them, the search alone, or one for DVC."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any

from advqa.core.errors import require, unknown
from advqa.core.sources import Data
from advqa.reader import Reader
from advqa.search.factors import as_factors
from advqa.search.spaces import policy_space
from advqa.training import check_trainable
from advqa.training.distributed.cluster import under_launcher
from advqa.workflow.config.schema import Config
from advqa.workflow.hardening.estimate import plan
from advqa.workflow.hardening.folder import HardeningFolder
from advqa.workflow.hardening.pipeline import STAGES, Pipeline
from advqa.workflow.hardening.protocol import prepare
from advqa.workflow.hardening.reward import Reward
from advqa.workflow.hardening.stages.register import publish_search
from advqa.workflow.hardening.stages.search import factor, why_no_search
from advqa.workflow.inputs.models import described, load_reader
from advqa.workflow.reports.plots import search_plots
from advqa.workflow.run_folder import Inputs
from advqa.workflow.seeds import first_seed, name_run, run_seeds
from advqa.workflow.tracking.tracker import tracked

log = logging.getLogger(__name__)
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
) -> dict[str, Any]:
    """Run the main job in `out`, or resume it there, and return what metrics.json holds.

    A `reader` stands in for `config.model`, and stays as it is. Files or lists of examples stand
    in for those of `config.data`. `keep_rivals` keeps the control and the uniform model's weights.
    """
    given = {"train": train, "dev": dev, "test": test, "target": target}
    run = _checked(config, out, "harden", reader, keep_rivals, **given)
    with run.folder.running(run.config, _inputs(run)) as run.tracker:
        run.resume(keep_rivals)
    return run.folder.read("metrics.json")


def harden_seeds(
    config: Config, out: Path, count: int, *, keep_rivals: bool = False
) -> dict[int, dict[str, Any]]:
    """Each seed's metrics. The first searches; the others take its data, attacks and policy."""
    done: list[Path] = []

    def one(own: Config, folder: Path) -> dict[str, Any]:
        run = _checked(own, folder, "harden", keep_rivals=keep_rivals)
        with run.folder.running(run.config, _inputs(run)) as run.tracker:
            name_run(run.tracker, "harden", folder)
            if done:
                run.folder.borrow(done[0], *(n for name in SHARED for n in STAGES[name].outputs))
            run.resume(keep_rivals)
        done.append(folder)
        return run.folder.read("metrics.json")

    return run_seeds(config, out, count, one)


def search_policy(config: Config, out: str | Path) -> dict[str, Any]:
    """Only the search. Called again, it resumes; with more trials, it goes on."""
    trained = any(Path(out, name).exists() for name in ("rivals", "training"))
    require(not trained, f"{out} holds a run of harden: name a new folder")
    run = _checked(config, out, "search")
    with run.folder.running(run.config, _inputs(run)) as run.tracker:
        run.data()
        run.take_labels()
        run.search()
        run.folder.seal("data", "bank", "search")
        search_plots(run.folder.search(), run.folder.path / "plots")
        publish_search(run.folder, run.splits, run.tracker)
    return run.folder.read("search/result.json")


def dry_run(
    config: Config, out: Path, *, search_only: bool, seeds: int | None = None
) -> dict[str, Any]:
    if seeds:
        config, out = first_seed(config, out)
    run = _checked(config, out, "search" if search_only else "harden")
    return plan(run.recipe, run.splits, search_only=search_only, seeds=seeds or 1)


def run_stage(config: Config, out: Path, name: str) -> None:
    """One stage. Its outputs are replaced, since DVC decides when that is due."""
    if name not in STAGES:
        raise unknown("stage", name, STAGES)
    folder, stage = HardeningFolder(out, "harden" if name == "register" else name), STAGES[name]
    _check_outputs(out, config.model)
    for earlier in stage.needs:
        present = (out / STAGES[earlier].outputs[0]).exists()
        require(present, f"the {name} stage needs the {earlier} stage to have run in {out}")
    if name not in ("search", "train", "register"):
        config = replace(config, tracking=replace(config.tracking, enabled=False))
    with folder.locked(), tracked(config, folder.command, out) as tracker:
        splits = prepare(config.data, config.seed) if name == "data" else folder.splits()
        folder.remove(*stage.outputs)
        stage.run(Pipeline(config, folder, splits, tracker=tracker))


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


def _checked(
    config: Config,
    out: str | Path,
    command: str,
    reader: Reader | None = None,
    keep_rivals: bool = False,
    **given: Data | None,
) -> Pipeline:
    """Meet every mistake in the settings now, rather than after an hour."""
    require(not under_launcher(), "start this command once, with --set train.processes=N")
    require(config.rivals or not keep_rivals, "--keep-rivals has nothing to keep without rivals")
    if command == "search":
        config = replace(config, trial=replace(config.trial, needs_target=False))
    untrained = () if Path(out, "training").exists() else ("rivals",)
    folder = HardeningFolder(out, command, untrained + (EXTENDING if command == "search" else ()))
    config = folder.resume(described(config, reader))
    with _messages_held():
        splits = prepare(config.data, config.seed, testing=command != "search", **given)
        run = Pipeline(config, folder, splits, reader)
        require(
            run.splits.target or not config.translation.translator, "--translator needs --target"
        )
        check_trainable(run.recipe.reader, config.train)
        policy_space(as_factors(list(map(factor, run.recipe.adversaries))), config.search)
        Reward([], run.splits.target, config)
        folder.resume(config, _inputs(run))
        run.recipe.mixture(run.recipe.default.scaled(0))
        if config.trial.model:
            check_trainable(load_reader(config, config.trial.model), config.train)
        if reason := why_no_search(config, splits):
            log.warning("%s", reason)
    return run


def _inputs(run: Pipeline) -> Inputs:
    sets = run.splits.summary()["sets"]
    data = {f"the {name} data": details["digest"] for name, details in sets.items()}
    data |= zip(["the teacher"], run.recipe.teacher_digests, strict=False)
    if run.splits.material:
        data["the material to adapt to"] = run.splits.material.digest
    return data | {"the base model": run.recipe.weights_digest}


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
