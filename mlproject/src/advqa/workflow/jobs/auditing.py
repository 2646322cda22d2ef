"""`audit`: a model's or a system's scores under every adversary, as a report and as a gate."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from advqa.adversaries.catalogue import Choice
from advqa.adversaries.settings import Position
from advqa.core import Example, sample
from advqa.core.answerer import Answerer
from advqa.core.attack_set import can_abstain, originals
from advqa.core.catalogue import SAMPLE
from advqa.core.errors import require
from advqa.core.predictions import Prediction
from advqa.core.sources import Source, check_not_input, read_one
from advqa.core.storage import read_stored, remove, write_json
from advqa.evaluation import Audit
from advqa.evaluation.audits.audit import (
    ATTACKS,
    FORMAT,
    METRICS,
    WORST_ATTACKS,
    confidence_by_kind,
)
from advqa.evaluation.audits.cases import fooled_cases
from advqa.evaluation.audits.gate import Gate
from advqa.evaluation.audits.pairing import DIFFERENT, compare_audits, in_common
from advqa.evaluation.audits.result import AuditResult, Calls
from advqa.evaluation.robustness import AttackEffect
from advqa.evaluation.scoring import mostly_unspaced
from advqa.evaluation.stability import changed
from advqa.evaluation.systems.system import System, Target
from advqa.reader import Reader
from advqa.workflow.config.schema import Config
from advqa.workflow.models import described, load_reader
from advqa.workflow.reports.pages.audit import audit_report
from advqa.workflow.reports.plots import audit_plots
from advqa.workflow.run import Run
from advqa.workflow.tracking.tracker import Tracker, flat_scores, tracked

log = logging.getLogger(__name__)
POSITIONS: tuple[Position, ...] = ("start", "before-answer", "end")
SAMPLE_QUESTIONS = 25
# These need no language model, which would add a download and most of a minute.
SAMPLE_ADVERSARIES = ("add-sent", "typo", "keywords", "speech", "disfluent", "add-passages")


def audit(
    config: Config,
    data: str | Path | Sequence[Example] | None,
    out: str | Path,
    *,
    reader: Reader | None = None,
    system: Target | None = None,
    adversaries: Sequence[Choice | Path] | None = None,
    limit: int | None = None,
    sweep: bool = False,
    gate: Gate | None = None,
    timeout: float | None = None,
    retries: int | None = None,
    concurrency: int | None = None,
) -> AuditResult:
    """Attack the data, and write the report to `out`.

    Args:
        data: Where it has variants already, such as an earlier audit's attacks.jsonl, it is
            replayed as it is. Without labels, the result is how often the answer changes. None
            replays the gate's baseline, or else takes a first look at a few bundled questions.
        reader: Stands in for `config.model`.
        system: So does a function of `(question, context)`, its `module:name`, or the address of
            a service. `timeout`, `retries` and `concurrency` say how it is called.
        adversaries: Names, functions and files of variants, in place of those in `config`.
        sweep: Also vary the number and position of distractors, outside robust F1.
    """
    out, config, calling = Path(out), described(config, reader), (timeout, retries, concurrency)
    require(reader is None or system is None, "give either a reader or a system")
    require(
        system is not None or calling == (None, None, None),
        "--timeout, --retries and --concurrency are for --system",
    )
    asked = None if system is None else System(system, out, *calling)
    config = replace(config, model=asked.name) if asked else config
    baseline = _baseline(Path(gate.baseline), out) if gate and gate.baseline else None
    if data is None and gate:
        require(gate.baseline, "--fail-under needs --data or --replay, or a --baseline")
        require(adversaries is None, "a baseline is replayed whole: --adversary needs --data")
        data = Path(str(gate.baseline), ATTACKS)
    elif data is None:
        ours = (
            not (out / METRICS).is_file()
            or read_stored(out / METRICS, FORMAT).get("data") == SAMPLE
        )
        require(ours, f"{out} holds results on other data: give --data, or another --out")
        data, limit = SAMPLE, limit or SAMPLE_QUESTIONS
        names = config.attack.adversaries or SAMPLE_ADVERSARIES
        config = replace(config, attack=replace(config.attack, adversaries=names))
    source = read_one(data, **config.data.reading)
    examples = _questions(source, limit, config.seed, needs_labels=bool(gate or sweep))
    questions, labelled = originals(examples), originals(examples)[0].labelled
    if baseline:
        in_common(baseline.examples, questions)  # Other questions are refused before any work.
    attacker = config.attacker(examples, choices=adversaries, whole=source.examples)
    (run := Run(out, "audit")).check()
    for location in (source.location, *map(str, attacker.files)):
        for name in (ATTACKS, WORST_ATTACKS):
            check_not_input(out / name, location)
    if asked:
        predict, abstains = asked.predict, True
    else:
        reader = reader or load_reader(config)
        predict, abstains = reader.predict, reader.settings.abstain == "allow"

    with run.claimed():
        run.announce("Attacking the questions", 1, 3)
        # A system that is down shows it here, before the time that the attacks take.
        clean = predict(questions) if asked or not labelled else []
        attacks = attacker.attack(abstains and can_abstain(examples), () if labelled else clean)
        if baseline:
            _check_comparable(baseline, attacks.examples)
            attacks = replace(attacks, families={**attacks.families, **baseline.attacks.families})
        with tracked(config, "audit", out) as tracker:
            run.announce("Answering the attacked questions", 2, 3)
            found = {
                p.id: p for p in clean + predict(attacks.variants if clean else attacks.examples)
            }
            calls = [(example, found[example.id]) for example in attacks.examples]
            done = Audit.of(attacks, (prediction for _, prediction in calls))
            require(
                originals(done.scorable),
                "the call failed for every clean question: check the system",
            )
            swept = _sweep(predict, questions, found, config, calls) if sweep else None
            counted = Calls.of(calls, asked.kept) if asked else None
            compared = compare_audits(baseline, done) if baseline else None
            scorer = "characters" if mostly_unspaced(done.scorable) else "auto"
            confidence = confidence_by_kind(
                done.scorable, done.predictions.values(), reader, scorer=scorer
            )
            decision = gate.decide(done, counted, compared) if gate else None
            result = AuditResult(
                config.model, source.location, done, confidence, swept, counted, compared, decision
            )
            run.announce("Writing the report", 3, 3)
            tracker.sources("test", [replace(source, examples=examples)])
            _publish(result, out, tracker, config.tracking.upload_examples)
        if asked and not (counted and counted.failed):
            asked.forget()
    return result


def _questions(
    source: Source, limit: int | None, seed: int, *, needs_labels: bool
) -> list[Example]:
    """The sample, in which either every question has a label or none has."""
    examples = sample(source.examples, limit, seed)
    questions = originals(examples)
    require(questions, f"{source.location} has no original questions to compare attacks with")
    bare = sum(not example.labelled for example in questions)
    if bare == len(questions):
        require(not needs_labels, f"{source.location} has no labels, which a gate and --sweep need")
    elif bare:
        log.warning("%d unlabelled questions are left out; audit them by themselves", bare)
        return [example for example in examples if example.labelled]
    return examples


def _baseline(folder: Path, out: Path) -> Audit:
    require(folder.resolve() != out.resolve(), "--out would overwrite the baseline: name another")
    baseline = Audit.load(folder)
    require(baseline.labelled, f"the baseline {folder} has no labels, which a gate needs")
    require(
        not baseline.failed,
        f"{baseline.failed:,} calls of the baseline {folder} failed, and a loss could hide there: "
        "run that audit again to finish it",
    )
    return baseline


def _check_comparable(baseline: Audit, examples: Sequence[Example]) -> None:
    common = in_common(baseline.examples, examples)
    different = [name for name, reason in common.left_out.items() if reason == DIFFERENT]
    remedy = "leave out --data and --replay, to replay the baseline's"
    require(not different, f"the baseline has other variants by {', '.join(different)}: {remedy}")
    require(
        any(example.parent_id for example in common.examples) or not common.left_out,
        f"the baseline shares no attack with this audit: {remedy}",
    )


def _publish(result: AuditResult, out: Path, tracker: Tracker, upload: bool) -> None:
    # metrics.json is written last, so that a folder which has it never mixes two audits.
    remove(out / METRICS, out / "plots")
    result.audit.save(out)
    write_json(out / METRICS, dict(result))
    plots = audit_plots(result, out / "plots")
    audit_report(out / "report.html", result)

    tracker.metrics(_flat(result.audit))
    if result.calls:
        tracker.metrics({"test/failed_calls": result.calls.failed})
    for path in [out / METRICS, *plots]:
        tracker.file(path)
    if upload:
        tracker.file(out / "report.html")
        tracker.table([case.row() for case in fooled_cases(result.audit)], "fooled.json")


def _flat(audit: Audit) -> dict[str, float]:
    if audit.labelled:
        families = audit.family_robustness.adversaries.items()
        flat = {f"test/family/{name}/f1": effect.attacked.f1 for name, effect in families}
        return flat_scores("test", audit.robustness) | flat
    parts = {"test": audit.stability.worst} if audit.coverage else {}
    parts |= {f"test/{name}": its for name, its in audit.stability.adversaries.items()}
    parts |= {f"test/family/{n}": its for n, its in audit.family_stability.adversaries.items()}
    return {f"{key}/change_rate": changed(its) / its.total for key, its in parts.items()}


def _sweep(
    predict: Answerer,
    examples: Sequence[Example],
    known: dict[str, Prediction],
    config: Config,
    calls: list[tuple[Example, Prediction]],
) -> dict[str, AttackEffect]:
    """Adds what it asked to `calls`."""
    base = replace(config.adversaries, position="random")
    trials = {f"add-k-sent, k={k}": ("add-k-sent", replace(base, k=k)) for k in (1, 2, 3)}
    trials |= {f"add-sent, {p}": ("add-sent", replace(base, position=p)) for p in POSITIONS}
    clean, rows = [known[example.id] for example in examples], {}
    for label, (name, settings) in trials.items():
        attacker = replace(config, adversaries=settings).attacker(examples, choices=[name])
        attacks = attacker.attack(abstains=False)
        predictions = predict(attacks.variants)
        calls += zip(attacks.variants, predictions, strict=True)
        if effect := Audit.of(attacks, clean + predictions).robustness.adversaries.get(name):
            rows[label] = effect
    return rows
