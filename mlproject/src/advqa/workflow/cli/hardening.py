"""Commands that train: harden, search, train and stage."""

import inspect
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from advqa.workflow.cli import options as o
from advqa.workflow.cli.narration import narrated
from advqa.workflow.cli.output import Shown, emit, pairs

if TYPE_CHECKING:
    from advqa.workflow.config.schema import Config

app = typer.Typer()
Train = Annotated[list[str] | None, Option(help="Training data; by default the bundled sample.")]
Test = Annotated[list[str] | None, Option(help="Test data; by default cut from --train.")]
Target = Annotated[list[str] | None, Option(help="Questions to do well on, never trained on.")]
Teacher = Annotated[
    str | None,
    Option(help="A stronger reader to learn from; with --adapt, deepset/roberta-base-squad2."),
]
Adapt = Annotated[
    list[str] | None, Option(help="Files of unlabelled questions, and folders of documents.")
]
Preset = Annotated[
    str | None, Option(help="quick, standard, full or paper; standard on your own data.")
]
Method = Annotated[str | None, Option(help="bayes, rl or random.")]
Trials = Annotated[int | None, Option(help="The number of short trials.")]
TimeBudget = Annotated[float | None, Option(help="Minutes for the search.")]
Objective = Annotated[str | None, Option(help="plain, grla, adva, alum, or such as adva+alum.")]
Seeds = Annotated[
    int | None, Option(min=1, max=100, help="Train with this many seeds, each in a sub-folder.")
]
DryRun = Annotated[bool, Option("--dry-run", help="Print the plan and a time estimate.")]


@app.command()
def harden(
    context: typer.Context,
    out: o.OutFolder,
    model: o.Model = None,
    train: Train = None,
    dev: o.Dev = None,
    test: Test = None,
    target: Target = None,
    teacher: Teacher = None,
    adapt: Adapt = None,
    preset: Preset = None,
    method: Method = None,
    objective: Objective = None,
    seeds: Seeds = None,
    time_budget: TimeBudget = None,
    translator: o.Translator = None,
    language: o.Language = None,
    dry_run: DryRun = False,
    limit: o.Limit = None,
    strict: o.Strict = False,
    column: o.Columns = None,
    seed: o.Seed = None,
    file: o.File = None,
    set_: o.Set = None,
    as_json: o.Json = False,
    experiment: o.Experiment = None,
    name: o.Name = None,
    track: o.Track = None,
    register: o.Register = None,
    upload_examples: o.Upload = None,
    rivals: Annotated[
        bool | None,
        Option(help="Also train a control and a uniform model. They take most of the time."),
    ] = None,
    keep_rivals: Annotated[
        bool, Option("--keep-rivals", help="Keep the control and the uniform model's weights.")
    ] = False,
    verbose: o.Verbose = False,
) -> None:
    """Search for a mixture of adversaries, train with it, prove the result and register it."""
    config = _preset_settings(context)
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
        rows = ("base", "control") if config.rivals else ("base",)
        tables = [standings([out], against) for against in rows]
        ending = seeds_ending(results, tables)
        emit(as_json, {"seeds": results, "comparisons": tables}, *ending, *narrator.links)
        return
    detail = [*harden_tables(result), policy_table(result.search.policy.rates)] if verbose else []
    ending = iter(()) if as_json else harden_ending(result, config, narrator.said)
    emit(as_json, result, *detail, *ending, *narrator.links)


@app.command()
def search(
    context: typer.Context,
    out: o.OutFolder,
    method: Method = None,
    trials: Trials = None,
    model: o.Model = None,
    train: Train = None,
    dev: o.Dev = None,
    test: Test = None,
    target: Target = None,
    teacher: Teacher = None,
    adapt: Adapt = None,
    preset: Preset = None,
    time_budget: TimeBudget = None,
    translator: o.Translator = None,
    language: o.Language = None,
    dry_run: DryRun = False,
    limit: o.Limit = None,
    strict: o.Strict = False,
    column: o.Columns = None,
    seed: o.Seed = None,
    file: o.File = None,
    set_: o.Set = None,
    as_json: o.Json = False,
    experiment: o.Experiment = None,
    name: o.Name = None,
    track: o.Track = None,
) -> None:
    """Search for a policy only. Run it again to resume, or with more --trials to go on."""
    config = _preset_settings(context)
    if dry_run:
        _show_plan(config, out, as_json, search_only=True)
        return
    from advqa.hardening.folder import SEARCH, HardeningFolder
    from advqa.workflow.hardening.running import search_policy
    from advqa.workflow.reports.tables import policy_table

    result = search_policy(config, out)
    shown = policy_table(result.policy.rates), result.verdict, f"Policy: {out / 'policy.json'}"
    emit(as_json, HardeningFolder(out).read(SEARCH), *shown)


@app.command("train")
def train_(
    context: typer.Context,
    out: o.OutFolder,
    data: Annotated[
        list[str] | None, Option(help="Labelled files, folders of files, or catalogue names.")
    ] = None,
    model: o.Model = None,
    dev: o.Dev = None,
    test: Annotated[
        list[str] | None, Option(help="Data to score the model on, for compare.")
    ] = None,
    teacher: Teacher = None,
    adapt: Adapt = None,
    objective: Objective = None,
    seeds: Seeds = None,
    policy: Annotated[str | None, Option(help="A policy file, or a policy of the paper.")] = None,
    recipe: Annotated[str | None, Option(help="The paper's settings, as paper-squad2.")] = None,
    limit: o.Limit = None,
    strict: o.Strict = False,
    column: o.Columns = None,
    seed: o.Seed = None,
    file: o.File = None,
    set_: o.Set = None,
    as_json: o.Json = False,
    experiment: o.Experiment = None,
    name: o.Name = None,
    track: o.Track = None,
    register: o.Register = None,
) -> None:
    """Train one model, from a QA checkpoint or a bare encoder. Each file is a domain."""
    from advqa.adversaries.attack_sets import load_policy
    from advqa.training import TrainSettings, is_main_process
    from advqa.workflow.jobs.comparing import standings
    from advqa.workflow.jobs.fitting import train_model, train_seeds
    from advqa.workflow.reports.tables import standings_table

    named = vars(TrainSettings.named(recipe) if recipe else TrainSettings()).items()
    # A recipe's four main values hold over a settings file also where they equal our defaults.
    main = ("learning_rate", "batch_size", "warmup", "epochs") if recipe else ()
    changes = {f"train.{k}": v for k, v in named if k in main or v != getattr(TrainSettings, k)}
    config = o.settings(context, changes | ({"data.train": data} if data else {}))
    mixture = load_policy(policy) if policy else None
    if seeds:
        results = train_seeds(config, out, seeds, mixture, limit)
        if is_main_process():
            tables = [standings([out])] if config.data.test else []
            notes = [note for table in tables for note in table.notes]
            lines: list[Shown] = [*map(standings_table, tables), *notes]
            emit(as_json, {"seeds": results, "comparisons": tables}, *lines, f"Models: {out}")
        return
    result = train_model(config, out, mixture, limit, testing=bool(test))
    if is_main_process():
        emit(as_json, result, *pairs({**result, **result.scores, "inputs": None}), f"Model: {out}")


def stage(
    step: Annotated[
        str, Argument(help="data, bank, baseline, search, train, evaluate, report or register.")
    ],
    **options: Any,
) -> None:
    """Run one stage of harden, as dvc.yaml does, after the stages that it needs."""
    config, out, seeds = _preset_settings(options["context"]), options["out"], options["seeds"]
    from advqa.workflow.hardening.running import run_stage
    from advqa.workflow.seeds import run_seeds

    if options["dry_run"]:
        _show_plan(config, out, options["as_json"], search_only=False, seeds=seeds)
    elif seeds:
        run_seeds(config, out, seeds, lambda own, folder: run_stage(own, folder, step))
    else:
        run_stage(config, out, step)


# A stage takes every option of harden, and Typer reads a command's options from its signature.
_parameters = [
    inspect.signature(stage).parameters["step"],
    *inspect.signature(harden).parameters.values(),
]
vars(stage)["__signature__"] = inspect.Signature(_parameters)
stage.__annotations__ |= harden.__annotations__
app.command()(stage)


def _preset_settings(context: typer.Context) -> "Config":
    from advqa.workflow.config.layers import with_default_preset

    limit = context.params["limit"]
    limits = {f"data.{part}_limit": limit for part in ("train", "dev", "test") if limit}
    return with_default_preset(o.settings(context, limits))


def _show_plan(
    config: "Config", out: Path, as_json: bool, *, search_only: bool, seeds: int | None = None
) -> None:
    from advqa.workflow.hardening.running import dry_run

    plan = dry_run(config, out, search_only=search_only, seeds=seeds)
    summary = {"model": config.model, "teacher": config.teacher, **plan}
    lines = {key.replace("_", " "): v for key, v in summary.items() if key != "estimated_minutes"}
    lines["method"] = plan.method if plan.trials else "no search"
    lines["adversaries"] = ", ".join(plan.adversaries)
    lines |= {f"{name} questions": count for name, count in plan.questions.items()}
    lines |= {f"{name} minutes": seconds / 60 for name, seconds in plan.seconds.items()}
    emit(as_json, summary, *pairs(lines | {"total minutes": plan.estimated_minutes}))
