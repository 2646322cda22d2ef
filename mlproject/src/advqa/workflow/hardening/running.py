"""Running the stages: all of them, the search alone, or one for DVC."""

import shutil
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from advqa.core.errors import require, unknown
from advqa.core.identity import Identity
from advqa.core.sources import Data
from advqa.core.storage import atomic, remove, write_json
from advqa.hardening import HardenResult
from advqa.hardening.splits import prepare
from advqa.reader import Reader
from advqa.search import SearchResult
from advqa.training.distributed.cluster import under_launcher
from advqa.workflow.config.layers import chosen, with_default_preset
from advqa.workflow.config.schema import Config
from advqa.workflow.hardening.publishing import publish_search
from advqa.workflow.models import described
from advqa.workflow.reports.charts import save_charts, search_charts
from advqa.workflow.run import Run
from advqa.workflow.seeds import first_seed, name_run, run_seeds
from advqa.workflow.tracking.tracker import tracked

if TYPE_CHECKING:
    from advqa.workflow.hardening.stages import Stages

STAGES = {
    "data": ("Preparing the data", ["data"]),
    "bank": ("Attacking dev and test", ["bank"]),
    "baseline": ("Scoring the base model", ["baseline"]),
    "search": ("Choosing the mixture of attacks", ["search", "policy.json"]),
    "train": ("Training", ["model", "rivals", "training"]),
    "evaluate": ("Scoring the result", ["evaluation", "scores.json", "metrics.json"]),
    "report": ("Writing the report", ["plots", "report.html"]),
    "register": ("Recording the run", ["registration.json", "summary.md"]),
}
"""Each method of `Stages`, with its title and its outputs."""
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
    data = {"train": train, "dev": dev, "test": test, "target": target}
    return _finish(*checked(config, Path(out), "harden", reader, keep_rivals, **data))


def harden_seeds(
    config: Config, out: Path, count: int, *, keep_rivals: bool = False
) -> dict[int, HardenResult]:
    """Each seed's result. The first searches; the others take its data, attacks and policy."""
    config, first = first_seed(with_default_preset(config), out)
    config = Run(first, "harden", ("rivals",)).resume(config)  # New seeds get the first's preset.

    def one(own: Config, folder: Path) -> HardenResult:
        return _finish(*checked(own, folder, "harden", keep_rivals=keep_rivals), first)

    return run_seeds(config, out, count, one)


def search(
    config: Config,
    out: str | Path,
    *,
    reader: Reader | None = None,
    train: Data | None = None,
    dev: Data | None = None,
    test: Data | None = None,
    target: Data | None = None,
) -> SearchResult:
    """Only the search of `harden`. Called again, it resumes; with more trials, it goes on.

    Beside policy.json it leaves tuned.yaml, the hyperparameters that it chose, as settings.
    """
    trained = any(path.exists() for path in _outputs(Path(out), "train"))
    require(not trained, f"{out} holds a run of harden: name a new folder")
    data = {"train": train, "dev": dev, "test": test, "target": target}
    run, stages, inputs = checked(config, Path(out), "search", reader, False, **data)
    with run.running("search", stages.config, inputs) as stages.tracker:
        stages.data()
        stages.pipeline.run_search()
        result = stages.pipeline.search
        write_json(run.path / "search/tuned.yaml", {"train": result.hyperparameters})
        save_charts(search_charts(result), run.path / "plots")
        publish_search(stages.folder, stages.pipeline.splits, stages.tracker)
    return result


def run_stage(config: Config, out: Path, name: str) -> None:
    """One stage, after what it needs. Its outputs are replaced: DVC decides when that is due."""
    if name not in STAGES:
        raise unknown("stage", name, STAGES)
    config = with_default_preset(config)
    _check_outputs(out, config.model)
    if name not in ("search", "train", "register"):
        config = replace(config, tracking=replace(config.tracking, enabled=False))
    stored = name != "data" and (out / "data/summary.json").exists()
    splits = None if stored else prepare(config.data, config.seed)
    from advqa.workflow.hardening.stages import Stages

    stages = Stages.load(config, out, splits)
    stages.pipeline.keep_rivals = True
    if not stored:
        stages.pipeline.check()
        stages.pipeline.warn()
    command = "harden" if name == "register" else name
    with Run(out, "harden").locked(), tracked(config, command, out) as stages.tracker:
        remove(*_outputs(out, name))
        stages.data()
        getattr(stages, name)()
        if name == "train":
            (out / "rivals").mkdir(exist_ok=True)  # DVC needs it, even if empty.


def checked(
    config: Config,
    out: Path,
    command: str,
    reader: Reader | None = None,
    keep_rivals: bool = False,
    **data: Data | None,
) -> tuple[Run, "Stages", Identity]:
    """The run with its stages and the digests of its inputs, or a refusal. Nothing is written."""
    require(not under_launcher(), "start this command once, with --set train.processes=N")
    free, config = EXTENDING if command == "search" else (), described(config, reader)
    run = Run(out, "harden", free if (out / "model").exists() else (*free, "rivals"))
    if keep_rivals and "rivals" not in chosen(config):
        config = replace(config, rivals=True)
    config = run.resume(with_default_preset(config, data.get("train") is not None))
    require(config.rivals or not keep_rivals, "--keep-rivals has nothing to keep without rivals")
    splits = prepare(config.data, config.seed, testing=command != "search", **data)
    from advqa.workflow.hardening.stages import Stages  # Torch is slow: the data is checked first.

    stages = Stages.load(config, out, splits, reader)
    pipeline = stages.pipeline
    pipeline.keep_rivals = keep_rivals
    if command == "search":
        pipeline.config = replace(pipeline.config, trial=replace(config.trial, needs_target=False))
    inputs = pipeline.check()
    run.resume(config, inputs)
    pipeline.warn()
    return run, stages, inputs


def _finish(
    run: Run, stages: "Stages", inputs: Identity, first: Path | None = None
) -> HardenResult:
    """Run every stage. `first` is the folder of the first of several seeds."""
    seed = stages.config.training_seed
    with run.running("harden", stages.config, inputs) as stages.tracker:
        if first:
            name_run(stages.tracker, "harden", run.path)
            _borrow(first, run.path)
        for number, (name, (title, _)) in enumerate(STAGES.items(), 1):
            run.announce(title if seed is None else f"{title}, seed {seed}", number, len(STAGES))
            getattr(stages, name)()
    remove(run.state / "specialists", run.state / "rivals")
    return stages.result


def _outputs(out: Path, *stages: str) -> list[Path]:
    return [out / name for stage in stages for name in STAGES[stage][1]]


def _borrow(first: Path, out: Path) -> None:
    for path in _outputs(first, *SHARED):
        if path.exists() and not (out / path.name).exists():
            with atomic(out / path.name) as copy:
                (shutil.copytree if path.is_dir() else shutil.copyfile)(path, copy)


def _check_outputs(out: Path, model: str) -> None:
    """Refuse a folder in which the stages would replace what is not theirs."""
    outputs = _outputs(out, *STAGES)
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
