"""Commands that make examples: audit, attack, augment and generate."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from advqa.core import Example, sample, write_examples
from advqa.core.errors import InputError, require
from advqa.core.reading import load
from advqa.core.sources import check_not_input, check_replaceable, read_one
from advqa.core.writing import check_writable_name
from advqa.workflow.cli import options as o
from advqa.workflow.cli.narration import narrated
from advqa.workflow.cli.output import Shown, emit

if TYPE_CHECKING:
    from advqa.workflow.config.schema import Config

app = typer.Typer()
_GATE = "Gate"
SAMPLE_OUT = Path("runs/sample-audit")


def _system(help: str, *flags: str) -> Any:
    return Option(*flags, help=help, rich_help_panel="A system in place of a model")


def _begin_audit(values: Mapping[str, Any]) -> dict[str, object]:
    """Runs before the settings are read: a mistake in them must not leave an earlier pass."""
    from advqa.workflow.jobs.audit_folder import withdraw_pass

    withdraw_pass(values["out"], values["baseline"], values["junit"])
    replays = values["baseline"] and not (values["data"] or values["replay"])
    asked = values["adversary"] or values["variants"]
    require(not (replays and asked), "--adversary and --worst-of need --data")
    return {}


@app.command()
@o.configured(
    "adversary", "variants", "upload_examples", *o.READING, *o.TRACKING, more=_begin_audit
)
def audit(
    config: "Config",
    out: Annotated[
        Path | None, Option(help=f"The folder to write; without any data, {SAMPLE_OUT}.")
    ] = None,
    model: o.Model = None,
    system: Annotated[
        str | None,
        _system("module:function, or the address of a service."),
    ] = None,
    timeout: Annotated[float | None, _system("Seconds for a call; 30 by default.")] = None,
    retries: Annotated[int | None, _system("Of a failed call; 2 by default.")] = None,
    concurrency: Annotated[
        int | None,
        _system("Calls at a time: 4 to a service, 1 to a function."),
    ] = None,
    resume: Annotated[
        bool, _system("Keep the answers of an unfinished audit.", "--resume")
    ] = False,
    system_model: Annotated[
        str | None, _system("The model of an OpenAI-compatible chat endpoint.")
    ] = None,
    system_prompt: Annotated[
        str | None, _system("Your own prompt, with {context} and {question}.")
    ] = None,
    system_key_variable: Annotated[
        str | None, _system("The environment variable that holds its key.")
    ] = None,
    data: Annotated[
        list[str] | None, Option(help="Labelled questions, and perhaps a log of others.")
    ] = None,
    judge: o.Judge = None,
    replay: Annotated[str | None, Option(help="An earlier audit's attacks.jsonl.")] = None,
    sweep: Annotated[
        bool, Option("--sweep", help="Also vary the number and position of distractors.")
    ] = False,
    baseline: Annotated[
        Path | None,
        Option(help="An earlier audit: exit 1 on a significant loss.", rich_help_panel=_GATE),
    ] = None,
    fail_under: Annotated[
        float | None,
        Option(help="Exit 1 below this percentage right under attack.", rich_help_panel=_GATE),
    ] = None,
    junit: Annotated[
        Path | None, Option(help="Write the gate's checks as JUnit XML.", rich_help_panel=_GATE)
    ] = None,
    min_coverage: Annotated[
        float,
        Option(
            help="With --fail-under, exit 1 if a smaller share could be attacked.",
            rich_help_panel=_GATE,
        ),
    ] = 0.5,
    limit: o.Limit = None,
    as_json: o.Json = False,
    verbose: o.Verbose = False,
) -> None:
    """Score a model or a system under every adversary, and show where it is fooled.

    Without --data, --replay or --baseline, it takes a first look at a few bundled questions.
    """
    require(not (data and replay), "give either --data or --replay")
    if first_look := not (data or replay or baseline):
        out = out or SAMPLE_OUT
    if out is None:
        raise InputError("give --out, the folder to write")
    require(model is None or system is None, "give either --model or --system")
    how: dict[str, Any] = {"timeout": timeout, "retries": retries, "concurrency": concurrency}
    how |= {"model": system_model, "prompt": system_prompt, "key_variable": system_key_variable}
    how |= {"resume": resume or None, "judge": judge, "junit": junit}
    with narrated(verbose, as_json) as narrator:
        from advqa.evaluation.audits.gate import Gate
        from advqa.workflow.cli.endings import audit_ending
        from advqa.workflow.jobs import auditing
        from advqa.workflow.reports.confidence import confidence_tables
        from advqa.workflow.reports.tables import audit_tables

        gated = baseline or fail_under is not None
        gate = Gate(fail_under, min_coverage, baseline) if gated else None
        source = (data if data[1:] else data[0]) if data else replay
        result = auditing.audit(
            config, source, out, system=system, limit=limit, sweep=sweep, gate=gate, **how
        )
    detail: list[Shown] = [*confidence_tables(result.confidence), *audit_tables(result)]
    if first_look:
        about = f"{result.model}, on questions that a model wrote. Give --data for your own."
        detail = [*(detail if verbose or sweep or system else ()), about, ""]
    ending = [] if as_json else list(audit_ending(out, result))
    emit(as_json, result, *detail, *ending, *narrator.links)
    if result.gate and not result.gate.passed:
        raise typer.Exit(1)


@app.command()
@o.configured("adversary", "variants", *o.READING)
def attack(
    config: "Config",
    data: o.OneData,
    out: o.OutFile,
    model: Annotated[
        str | None,
        Option(help="With --worst-of, keep only the variant that hurts it most."),
    ] = None,
    limit: o.Limit = None,
    as_json: o.Json = False,
) -> None:
    """Write adversarial examples only."""
    from advqa.core.attack_set import can_abstain, originals
    from advqa.evaluation.victims import victim
    from advqa.workflow.models import load_reader

    whole = _examples(data[0], out, config, None, all)
    examples = originals(sample(whole, limit, config.seed))
    require(examples, f"{data[0]} has only attacked questions: give their originals")
    attacker = config.attacker(examples, whole=whole)
    for path in attacker.files:
        check_not_input(out, str(path))
    if model:
        require(config.attack.variants > 1, "--model chooses among variants: add --worst-of N")
        require(all(e.labelled for e in examples), "--model needs a label for every question")
    abstains = bool(config.attack.adversaries) or can_abstain(examples)
    reader = load_reader(config) if model else None
    abstains &= reader is None or reader.settings.abstain == "allow"
    attacks = attacker.attack(abstains, victim=victim(reader) if reader else None)
    _write(attacks.variants, len(examples), attacks.skipped, out, as_json)


@app.command()
@o.configured(*o.READING)
def augment(
    config: "Config",
    data: o.OneData,
    policy: Annotated[str, Option(help="A policy file, or the name of one of the paper's.")],
    out: o.OutFile,
    ratio: Annotated[
        float | None, Option(min=0, help="Scale the rates to this many examples per original.")
    ] = None,
    limit: o.Limit = None,
    as_json: o.Json = False,
) -> None:
    """Write the originals and a policy's adversarial examples, for any trainer."""
    from advqa.adversaries.attack_sets import augmented, load_policy

    rates = load_policy(policy)
    if ratio is not None:
        require(rates.total, f"the policy {policy} has no rate above 0 for --ratio to scale")
        rates = rates.scaled(ratio / rates.total)
    examples = _examples(data[0], out, config, limit, any)
    result = augmented(examples, rates, config.adversaries, config.seed)
    _write(result.examples, len(examples), result.skipped, out, as_json)


@app.command()
@o.configured("writer", "seed")
def generate(
    config: "Config",
    documents: Annotated[str, Option(help="A folder of text, Markdown and HTML, or one file.")],
    out: o.OutFile,
    model: Annotated[str | None, Option(help="The reader that checks each question.")] = None,
    limit: Annotated[int | None, Option(min=1, help="Stop at this many questions.")] = None,
    as_json: o.Json = False,
) -> None:
    """Write model-labelled questions and answers on your documents."""
    from advqa.core.documents import read_documents
    from advqa.hardening.adapting import generation
    from advqa.workflow.models import load_reader

    check_writable_name(out)
    check_replaceable(
        out, documents, lambda path: all(e.model_labelled for e in load(path).examples)
    )
    passages = read_documents(documents)
    out.parent.mkdir(parents=True, exist_ok=True)
    generated = generation.generate(passages, config.hardening, load_reader(config), limit)
    write_examples(generated.examples, out)
    count = len(generated.examples)
    result = {"questions": count, "model_labelled": count, "out": str(out)}
    result |= {"writer": config.generate.writer, "model": config.model}
    counts = {key: getattr(generated, key) for key in ("rejected", "passages", "skipped")}
    wrote = f"Wrote {count:,} model-labelled questions to {out}"
    emit(as_json, result | counts, *generation.account(generated), wrote)


def _examples(
    data: str,
    out: Path,
    config: "Config",
    limit: int | None,
    share: Callable[[Iterable[object]], bool],
) -> list[Example]:
    """`out` may be replaced where `all` or `any` of its rows are variants."""
    check_writable_name(out)
    check_replaceable(out, data, lambda path: share(e.parent_id for e in load(path).examples))
    return read_one(data, limit=limit, seed=config.seed, **config.data.reading).examples


def _write(
    examples: list[Example],
    read: int,
    skipped: Mapping[str, Mapping[str, int]],
    out: Path,
    as_json: bool,
) -> None:
    from advqa.workflow.reports.tables import skipped_table

    write_examples(examples, out)
    made = Counter(example.adversary for example in examples if example.adversary)
    result = {"questions": read, "written": len(examples), "made": made, "skipped": skipped}
    reasons = skipped_table(skipped)
    lines = [f"{name}: {count:,}" for name, count in made.items()]
    summary = f"Wrote {len(examples):,} examples from {read:,} questions to {out}"
    emit(as_json, result, *([reasons] if reasons.rows else []), *lines, summary)
