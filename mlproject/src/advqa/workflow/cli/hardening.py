"""Commands that train: harden, search, train and stage."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from advqa.workflow.cli import options as o
from advqa.workflow.cli.narration import narrated
from advqa.workflow.cli.output import Shown, emit, pairs

if TYPE_CHECKING:
    from advqa.workflow.config.schema import Config

log = logging.getLogger(__name__)
app = typer.Typer()
Seeds = Annotated[
    int | None, Option(min=1, max=100, help="Train with this many seeds, each in a sub-folder.")
]
KeepRivals = Annotated[
    bool, Option("--keep-rivals", help="Train the rivals, and keep their weights.")
]
DryRun = Annotated[bool, Option("--dry-run", help="Print the plan and a time estimate.")]


DATA = ("train", "dev", "test", "target", "adapt", *o.READING, *o.TRANSLATING)
SEARCHING = ("model", "teacher", *DATA, "preset", "method", "time_budget", *o.TRACKING)
TRAINING = ("model", "dev", "teacher", "adapt", "objective", "register", *o.READING, *o.TRACKING)
HARDEN = (*SEARCHING, "objective", "defences", "rivals", "register", "upload_examples")


def _limits(values: Mapping[str, Any]) -> dict[str, object]:
    parts = ("train", "dev", "test") if values["limit"] else ()
    return {f"data.{part}_limit": values["limit"] for part in parts}


def _recipe(values: Mapping[str, Any]) -> dict[str, object]:
    from advqa.training import TrainSettings

    data = {"data.train": values["data"]} if values["data"] else {}
    if not values["recipe"]:
        return data
    # A recipe's four main values hold over a settings file also where they equal our defaults.
    main, named = (
        ("learning_rate", "batch_size", "warmup", "epochs"),
        TrainSettings.named(values["recipe"]),
    )
    own = {k: v for k, v in vars(named).items() if k in main or v != getattr(TrainSettings, k)}
    return data | {f"train.{name}": value for name, value in own.items()}


@app.command()
@o.configured(*HARDEN, more=_limits)
def harden(
    config: "Config",
    out: o.OutFolder,
    seeds: Seeds = None,
    dry_run: DryRun = False,
    limit: o.Limit = None,
    as_json: o.Json = False,
    keep_rivals: KeepRivals = False,
    verbose: o.Verbose = False,
) -> None:
    """Search for a mixture of adversaries, train with it, prove the result and register it."""
    if dry_run:
        _show_plan(config, out, as_json, search_only=False, seeds=seeds)
        return
    with narrated(verbose, as_json) as narrator:
        from advqa.workflow.cli.endings import harden_ending, seeds_ending
        from advqa.workflow.hardening import running
        from advqa.workflow.jobs.comparing import standings
        from advqa.workflow.reports.tables import harden_tables, policy_table

        if seeds:
            results = running.harden_seeds(config, out, seeds, keep_rivals=keep_rivals)
        else:
            result = running.harden(config, out, keep_rivals=keep_rivals)
    if seeds:
        first = next(iter(results.values()))
        rows = [name for name in ("base", "control") if name in first.audits[first.tests[0]]]
        tables = [standings([out], against) for against in rows]
        ending = seeds_ending(results, tables)
        emit(as_json, {"seeds": results, "comparisons": tables}, *ending, *narrator.links)
        return
    detail = [*harden_tables(result), policy_table(result.search.policy.rates)] if verbose else []
    ending = iter(()) if as_json else harden_ending(result, narrator.said)
    emit(as_json, result, *detail, *ending, *narrator.links)


@app.command()
@o.configured(*SEARCHING, "trials", more=_limits)
def search(
    config: "Config",
    out: o.OutFolder,
    dry_run: DryRun = False,
    limit: o.Limit = None,
    as_json: o.Json = False,
) -> None:
    """Search for a policy only. Run it again to resume, or with more --trials to go on."""
    if dry_run:
        _show_plan(config, out, as_json, search_only=True)
        return
    from advqa.hardening.folder import SEARCH, HardeningFolder
    from advqa.workflow.hardening import running
    from advqa.workflow.reports.tables import policy_table

    result = running.search(config, out)
    shown = policy_table(result.policy.rates), result.verdict, f"Policy: {out / 'policy.json'}"
    emit(as_json, HardeningFolder(out).read(SEARCH), *shown)


@app.command("train")
@o.configured(*TRAINING, more=_recipe)
def train_(
    config: "Config",
    out: o.OutFolder,
    data: Annotated[
        list[str] | None, Option(help="Labelled files, folders of files, or catalogue names.")
    ] = None,
    test: Annotated[
        list[str] | None, Option(help="Data to score the model on, for compare.")
    ] = None,
    seeds: Seeds = None,
    policy: Annotated[str | None, Option(help="A file, a policy of the paper, or uniform.")] = None,
    recipe: Annotated[str | None, Option(help="The paper's settings, as paper-squad2.")] = None,
    limit: o.Limit = None,
    as_json: o.Json = False,
) -> None:
    """Train one model, from a QA checkpoint or a bare encoder. Each file is a domain."""
    from advqa.training import is_main_process
    from advqa.workflow.jobs import fitting
    from advqa.workflow.jobs.comparing import standings
    from advqa.workflow.reports.tables import standings_table
    from advqa.workflow.seeds import run_seeds

    def one(own: "Config", folder: Path) -> fitting.Fitted:
        tested = own.data.test if test or seeds else None
        return fitting.train(own, None, folder, test=tested, policy=policy, limit=limit)

    if not seeds:
        result = one(config, out)
        figures = pairs({**result, **result.scores, "inputs": None})
        if is_main_process():
            emit(as_json, result, *figures, f"Model: {out}")
        return
    if not config.data.test:
        log.warning("without --test, the seeds get no scores that `advqa compare` can read")
    results = run_seeds(config, out, seeds, one)
    if is_main_process():
        tables = [standings([out])] if config.data.test else []
        lines: list[Shown] = [standings_table(tables[0]), *tables[0].notes] if tables else []
        emit(as_json, {"seeds": results, "comparisons": tables}, *lines, f"Models: {out}")


@app.command()
@o.configured(*HARDEN, more=_limits)
def stage(
    config: "Config",
    step: Annotated[
        str, Argument(help="data, bank, baseline, search, train, evaluate, report or register.")
    ],
    out: o.OutFolder,
    seeds: Seeds = None,
    dry_run: DryRun = False,
    limit: o.Limit = None,
    as_json: o.Json = False,
    keep_rivals: KeepRivals = False,
    verbose: o.Verbose = False,
) -> None:
    """Run one stage of harden, as dvc.yaml does, after the stages that it needs.

    A stage always keeps the rivals' weights and prints its log.
    """
    from advqa.workflow.hardening.running import run_stage
    from advqa.workflow.seeds import run_seeds

    if dry_run:
        _show_plan(config, out, as_json, search_only=False, seeds=seeds)
        return
    if seeds:
        run_seeds(config, out, seeds, lambda own, folder: run_stage(own, folder, step))
    else:
        run_stage(config, out, step)
    emit(as_json, {"stage": step, "out": str(out)})


def _show_plan(
    config: "Config", out: Path, as_json: bool, *, search_only: bool, seeds: int | None = None
) -> None:
    from advqa.workflow.hardening.running import checked
    from advqa.workflow.seeds import first_seed

    config, out = first_seed(config, out) if seeds else (config, out)
    _, stages, _ = checked(config, out, "search" if search_only else "harden")
    from advqa.hardening import estimate  # It imports torch.

    plan = estimate.plan(stages.pipeline, search_only=search_only, seeds=seeds or 1)
    summary = {"model": config.model, "teacher": config.teacher, **plan}
    lines = {key.replace("_", " "): v for key, v in summary.items() if key != "estimated_minutes"}
    lines["method"] = plan.method if plan.trials else "no search"
    lines["adversaries"] = ", ".join(plan.adversaries)
    lines |= {f"{name} questions": count for name, count in plan.questions.items()}
    lines |= {f"{name} minutes": seconds / 60 for name, seconds in plan.seconds.items()}
    emit(as_json, summary, *pairs(lines | {"total minutes": plan.estimated_minutes}))
