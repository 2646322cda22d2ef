"""Commands that train: harden, search, train and stage."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from advqa.workflow.cli import options as o
from advqa.workflow.cli.comparing import compared, shown
from advqa.workflow.cli.narration import narrated
from advqa.workflow.cli.output import emit, pairs
from advqa.workflow.reports.tables import harden_tables, policy_table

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
    config = _preset_settings(locals())
    if dry_run:
        _show_plan(config, out, as_json, search_only=False, seeds=seeds)
        return
    with narrated(verbose, as_json) as narrator:
        from advqa.workflow.cli.endings import advice_of, harden_ending, results_of
        from advqa.workflow.hardening import running

        if seeds:
            results = running.harden_seeds(config, out, seeds, keep_rivals=keep_rivals)
        else:
            metrics = running.harden(config, out, keep_rivals=keep_rivals)
    if seeds:
        first, metrics = next(iter(results.items()))
        rows = ("base", "control") if config.rivals else ("base",)
        tables = [compared([out], against) for against in rows]
        kept = out / f"seed-{first}"
        emit(
            as_json,
            {"seeds": results, "comparisons": tables},
            *(shown(table)[0] for table in tables),
            *tables[-1]["notes"],
            metrics["search"]["verdict"],
            *(f"Seed {seed}: {own['verdict']}" for seed, own in results.items()),
            f"Seed {first}: {advice_of(kept, config)}",
            *results_of(kept),
            *narrator.links,
        )
        return
    detail = [*harden_tables(metrics), policy_table(metrics["policy"])] if verbose else []
    ending = [] if as_json else list(harden_ending(out, config, narrator.said))
    emit(as_json, metrics, *detail, *ending, *narrator.links)


@app.command()
def search(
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
    config = _preset_settings(locals())
    if dry_run:
        _show_plan(config, out, as_json, search_only=True)
        return
    from advqa.workflow.hardening.running import search_policy

    result = search_policy(config, out)
    saved = f"Policy: {out / 'policy.json'}"
    emit(as_json, result, policy_table(result["policy"]), result["verdict"], saved)


@app.command("train")
def train_(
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
    options = locals() | {"train": data}
    from advqa.training import TrainSettings, is_main_process
    from advqa.workflow.inputs.attack_sets import load_policy
    from advqa.workflow.jobs.fitting import train_model, train_seeds

    named = vars(TrainSettings.named(recipe) if recipe else TrainSettings()).items()
    # A recipe's four main values hold over a settings file also where they equal our defaults.
    main = ("learning_rate", "batch_size", "warmup", "epochs") if recipe else ()
    changes = {f"train.{k}": v for k, v in named if k in main or v != getattr(TrainSettings, k)}
    config = o.settings(options, None, **changes)
    mixture = load_policy(policy) if policy else None
    if seeds:
        results = train_seeds(config, out, seeds, mixture, limit)
        if is_main_process():
            tables = [compared([out])] if config.data.test else []
            lines = [line for table in tables for line in shown(table)]
            emit(as_json, {"seeds": results, "comparisons": tables}, *lines, f"Models: {out}")
        return
    result = train_model(config, out, mixture, limit, testing=bool(test))
    if is_main_process():
        emit(as_json, result, *pairs(result | result["scores"] | {"inputs": None}), f"Model: {out}")


@app.command()
def stage(
    step: Annotated[
        str, Argument(help="data, bank, baseline, search, train, evaluate, report or register.")
    ],
    out: o.OutFolder,
    model: o.Model = None,
    train: Train = None,
    dev: o.Dev = None,
    test: Test = None,
    target: Target = None,
    teacher: Teacher = None,
    adapt: Adapt = None,
    preset: Preset = None,
    seed: o.Seed = None,
    file: o.File = None,
    set_: o.Set = None,
    experiment: o.Experiment = None,
    name: o.Name = None,
) -> None:
    """Run one stage of harden, as dvc.yaml does."""
    config = _preset_settings(locals())
    from advqa.workflow.hardening.running import run_stage

    run_stage(config, out, step)


def _preset_settings(options: dict[str, Any]) -> "Config":
    limits = {}
    if options.get("limit"):
        limits = {f"data.{part}_limit": options["limit"] for part in ("train", "dev", "test")}
    data = o.settings(options).data
    preset = "standard" if data.train or data.adapt else "quick"
    return o.settings(options, preset, **limits)


def _show_plan(
    config: "Config", out: Path, as_json: bool, *, search_only: bool, seeds: int | None = None
) -> None:
    from advqa.workflow.hardening.running import dry_run

    plan = dry_run(config, out, search_only=search_only, seeds=seeds)
    sizes = {f"{name} questions": count for name, count in plan["questions"].items()}
    times = {f"{name} minutes": seconds / 60 for name, seconds in plan["seconds"].items()}
    total = {"total minutes": plan["estimated_minutes"]}
    head = {key.replace("_", " "): v for key, v in plan.items() if key != "estimated_minutes"}
    head["method"] = plan["method"] if plan["trials"] else "no search"
    head["adversaries"] = ", ".join(plan["adversaries"])
    emit(as_json, plan, *pairs(head | sizes | times | total))
