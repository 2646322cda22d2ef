"""`--seeds N`: one sub-folder and one MLflow run for each training seed."""

import logging
import os
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from advqa.core.errors import require
from advqa.workflow.config.schema import Config
from advqa.workflow.tracking.tracker import Tracker

log = logging.getLogger(__name__)
_NAME = re.compile(r"seed-[0-9]+")
Result = TypeVar("Result")


def seed_folders(out: Path) -> list[Path]:
    found = [path for path in out.glob("seed-*") if _NAME.fullmatch(path.name) and path.is_dir()]
    return sorted(found, key=lambda path: int(path.name.removeprefix("seed-")))


def first_seed(config: Config, out: Path) -> tuple[Config, Path]:
    """Its settings and folder. That folder refuses another run's settings, for all the seeds."""
    folder, present = out / f"seed-{config.final_seed}", seed_folders(out)
    require(not out.is_file(), f"{out} is a file: --out names a folder")
    require(
        all(_NAME.fullmatch(path.name) for path in out.glob("[!.]*"))
        and present[:1] in ([], [folder]),
        f"{out} holds other files or another run: give --out a new folder",
    )
    return replace(config, training_seed=config.final_seed), folder


def run_seeds(
    config: Config, out: Path, count: int, run: Callable[[Config, Path], Result]
) -> dict[int, Result]:
    """Each seed's result. `config.seed` stays, so all get the same data and test attacks.

    Only the first seed's model is registered: no score chooses among them.
    """
    first = first_seed(config, out)[0].final_seed
    results = {}
    for seed in range(first, first + count):
        log.info("seed %d, %d of %d", seed, seed - first + 1, count)
        tracking = replace(config.tracking, register=config.tracking.register and seed == first)
        own = replace(config, training_seed=seed, tracking=tracking)
        results[seed] = run(own, out / f"seed-{seed}")
        os.environ.pop("MLFLOW_RUN_ID", None)  # The run of `mlflow run` is the first seed's.
    return results


def name_run(tracker: Tracker, command: str, out: Path) -> None:
    """After both folders, as `seed-0` alone would name a run of every experiment."""
    if _NAME.fullmatch(out.name):
        tracker.tag("mlflow.runName", f"{command}-{out.absolute().parent.name}-{out.name}")
