"""`audit`: a model's or a system's scores under every adversary, as a report and as a gate."""

import logging
import shutil
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from advqa.adversaries.catalogue import Choice
from advqa.adversaries.settings import Position
from advqa.core import Example, sample, write_examples
from advqa.core.errors import require
from advqa.core.example import data_digest
from advqa.core.predictions import write_predictions
from advqa.core.sources import check_not_input, dvc_version, read_one
from advqa.core.storage import write_json
from advqa.evaluation import score_robustness
from advqa.evaluation.scoring import mostly_unspaced
from advqa.evaluation.stability import score_stability
from advqa.evaluation.systems.calls import Failed
from advqa.evaluation.systems.system import System, Target
from advqa.reader import Prediction, Reader
from advqa.workflow.config.schema import Config
from advqa.workflow.inputs.attack_sets import (
    Attacker,
    attack_set,
    can_abstain,
    confidence_by_kind,
    coverage_caveat,
    originals,
)
from advqa.workflow.inputs.audits import (
    ATTACKS,
    FORMAT,
    METRICS,
    PREDICTIONS,
    WORST,
    Audited,
    adversary_of,
)
from advqa.workflow.inputs.generation import label_caveat
from advqa.workflow.inputs.models import Predict, described, load_reader
from advqa.workflow.jobs.comparing_audits import DIFFERENT, compare_audits, in_common
from advqa.workflow.jobs.gate import Gate
from advqa.workflow.reports.cases import changed_cases, fooled_cases
from advqa.workflow.reports.confidence import confidence_plots
from advqa.workflow.reports.pages.audit import audit_report
from advqa.workflow.reports.plots import audit_plots
from advqa.workflow.run_folder import RunFolder
from advqa.workflow.tracking.tracker import Tracker, flat_scores, tracked

log = logging.getLogger(__name__)
POSITIONS: tuple[Position, ...] = ("start", "before-answer", "end")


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
) -> dict[str, Any]:
    """Attack the data, write the report to `out`, and return what metrics.json holds.

    Args:
        data: Where it has variants already, such as an earlier audit's attacks.jsonl, it is
            replayed as it is. None replays the gate's baseline. Without labels, the result is
            how often the answer changes.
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
    if data is None:
        require(gate and gate.baseline, "give --data, --replay or --baseline")
        require(adversaries is None, "a baseline is replayed whole: --adversary needs --data")
        data = Path(str(gate and gate.baseline), ATTACKS)
    source = read_one(data, **config.data.reading)
    examples = sample(source.examples, limit, config.seed)
    questions = originals(examples)
    require(questions, f"{source.location} has no original questions to compare attacks with")
    labelled = any(example.labelled for example in questions)
    require(
        labelled or not (gate or sweep),
        f"{source.location} has no labels, which a gate and --sweep need",
    )
    if labelled and (bare := sum(not example.labelled for example in questions)):
        log.warning("%d unlabelled questions are left out; audit them by themselves", bare)
        examples = [example for example in examples if example.labelled]
        questions = originals(examples)
    if baseline:
        in_common(baseline.examples, questions)  # Other questions are refused before any work.
    attacker = Attacker(examples, config, adversaries, source.examples)
    (folder := RunFolder(out, "audit")).check()
    for location in (source.location, *map(str, attacker.files)):
        for name in (ATTACKS, WORST):
            check_not_input(out / name, location)
    if asked:
        predict, abstains = asked.predict, True
    else:
        reader = reader or load_reader(config)
        predict, abstains = reader.predict, reader.settings.abstain == "allow"

    with folder.claimed():
        folder.announce("Attacking the questions", 1, 3)
        # A system that is down shows it here, before the time that the attacks take.
        clean = predict(questions) if asked or not labelled else []
        attacks = attacker.attack(abstains and can_abstain(examples), () if labelled else clean)
        if baseline:
            _check_comparable(baseline, attacks.examples)
        with tracked(config, "audit", out) as tracker:
            folder.announce("Answering the attacked questions", 2, 3)
            rest = [e for e in attacks.examples if e.parent_id or not clean]
            found = {p.id: p for p in clean + predict(rest)}
            predictions = [found[example.id] for example in attacks.examples]
            families = {**(baseline.families if baseline else {}), **attacks.families}
            audited = _audited(attacks.examples, predictions, families)
            metrics: dict[str, Any] = {"format": FORMAT, "model": config.model}
            metrics |= {"data": source.location, "labelled": labelled, "skipped": attacks.skipped}
            metrics |= _scores(audited, attacks.signature, reader)
            calls = list(zip(attacks.examples, predictions, strict=True))
            if sweep:
                metrics["sweep"] = _sweep(predict, questions, found, config, calls)
            if asked:
                metrics["calls"] = _calls(calls) | {"kept": asked.kept}
            if baseline:
                metrics["baseline"] = compare_audits(baseline, audited)
            metrics |= label_caveat(questions)
            metrics["caveat"] = _caveat(metrics)
            if gate:
                failures = gate.failures(metrics)
                metrics["gate"] = {"passed": not failures, "failures": failures}
            folder.announce("Writing the report", 3, 3)
            version = dvc_version(source.location)
            tracker.dataset(source.name, "test", data_digest(examples), source.location, version)
            _publish(audited, metrics, out, tracker, config.tracking.upload_examples)
        if asked and not metrics["calls"]["failed"]:
            asked.forget()
    return metrics


def _baseline(folder: Path, out: Path) -> Audited:
    require(folder.resolve() != out.resolve(), "--out would overwrite the baseline: name another")
    baseline = Audited.load(folder)
    require(baseline.labelled, f"the baseline {folder} has no labels, which a gate needs")
    require(
        not baseline.failed,
        f"{baseline.failed:,} calls of the baseline {folder} failed, and a loss could hide there: "
        "run that audit again to finish it",
    )
    return baseline


def _check_comparable(baseline: Audited, examples: Sequence[Example]) -> None:
    common = in_common(baseline.examples, examples)
    different = [name for name, reason in common.left_out.items() if reason == DIFFERENT]
    remedy = "leave out --data and --replay, to replay the baseline's"
    require(not different, f"the baseline has other variants by {', '.join(different)}: {remedy}")
    require(
        any(example.parent_id for example in common.examples) or not common.left_out,
        f"the baseline shares no attack with this audit: {remedy}",
    )


def _audited(
    examples: Sequence[Example], predictions: Sequence[Prediction], families: dict[str, str]
) -> Audited:
    answers = {p.id: p for p in predictions if not isinstance(p, Failed)}
    return Audited(examples, answers, families)


def _scores(audited: Audited, signature: str, reader: Reader | None) -> dict[str, Any]:
    rows, answers = audited.scorable, list(audited.predictions.values())
    require(originals(rows), "the call failed for every clean question: check the system")
    if audited.labelled:
        summary = score_robustness(rows, answers, signature).summary()
        effects = score_robustness(audited.by_family(), answers).adversaries
        families = {name: effect.summary() for name, effect in effects.items()}
    else:
        summary = score_stability(rows, answers).summary()
        families = score_stability(audited.by_family(), answers).summary()["adversaries"]
    members, scorer = audited.members(), "characters" if mostly_unspaced(rows) else "auto"
    return summary | {
        "families": {name: its | {"adversaries": members[name]} for name, its in families.items()},
        "confidence": confidence_by_kind(rows, answers, reader, scorer=scorer),
        "needing_offsets": audited.needing_offsets(),
    }


def _calls(calls: Sequence[tuple[Example, Prediction]]) -> dict[str, Any]:
    """`failures` counts each reason by adversary, and under "" for the clean questions."""
    failures: dict[str, Counter[str]] = {}
    for example, prediction in calls:
        if isinstance(prediction, Failed):
            name = adversary_of(example) if example.parent_id else ""
            failures.setdefault(name, Counter())[prediction.reason] += 1
    failed = sum(reasons.total() for reasons in failures.values())
    return {"total": len(calls), "failed": failed, "failures": failures}


def _caveat(metrics: dict[str, Any]) -> str:
    if metrics["labelled"]:
        notes = [coverage_caveat(metrics, metrics["skipped"])]
    else:
        notes = ["Without labels, an answer that stays the same may still be wrong."]
        if metrics["answered"] < 1:
            notes.append(f"{1 - metrics['answered']:.1%} of the clean questions got no answer.")
    if (calls := metrics.get("calls")) and calls["failed"]:
        notes.append(
            f"{calls['failed']:,} of {calls['total']:,} calls failed, and are in no figure. The "
            "same command asks only those again."
        )
    if calls and calls["kept"]:
        notes.append(f"{calls['kept']:,} answers were given to an earlier, unfinished audit.")
    if names := metrics["needing_offsets"]:
        notes.append(
            f"The answers have no offsets, so one taken from the text that {', '.join(names)} "
            "inserted can count as right, and F1 under that attack is too high."
        )
    notes += [metrics.get("caveat", ""), metrics.get("baseline", {}).get("caveat", "")]
    return " ".join(filter(None, notes))


def _publish(
    audited: Audited, metrics: dict[str, Any], out: Path, tracker: Tracker, upload: bool
) -> None:
    answers = list(audited.predictions.values())
    cases = (fooled_cases if audited.labelled else changed_cases)(audited.scorable, answers)
    # Written last, so that a folder with this file never mixes two audits.
    (out / METRICS).unlink(missing_ok=True)
    write_examples(audited.examples, out / ATTACKS)
    (out / WORST).unlink(missing_ok=True)
    if len(worst := audited.worst()) < len(audited.scorable):
        write_examples(worst, out / WORST)
    write_predictions(answers, out / PREDICTIONS)
    write_json(out / METRICS, metrics)
    shutil.rmtree(out / "plots", ignore_errors=True)
    plots = audit_plots(metrics, out / "plots")
    plots |= confidence_plots(metrics["confidence"], out / "plots")
    audit_report(out / "report.html", metrics, audited)

    tracker.metrics(_flat(metrics))
    for path in [out / METRICS, *plots.values()]:
        tracker.file(path)
    if upload:
        tracker.file(out / "report.html")
        tracker.table([case.row() for case in cases], "fooled.json")


def _flat(metrics: dict[str, Any]) -> dict[str, float]:
    families = metrics["families"].items()
    if metrics["labelled"]:
        flat = flat_scores("test", metrics)
        flat |= {f"test/family/{name}/f1": its["attacked_f1"] for name, its in families}
    else:
        parts = {"test": metrics} if metrics["coverage"] else {}
        parts |= {f"test/{name}": its for name, its in metrics["adversaries"].items()}
        parts |= {f"test/family/{name}": its for name, its in families}
        flat = {f"{key}/change_rate": its["change_rate"] for key, its in parts.items()}
    return flat | ({"test/failed_calls": metrics["calls"]["failed"]} if "calls" in metrics else {})


def _sweep(
    predict: Predict,
    examples: Sequence[Example],
    known: dict[str, Prediction],
    config: Config,
    calls: list[tuple[Example, Prediction]],
) -> dict[str, Any]:
    """Adds what it asked to `calls`."""
    base = replace(config.adversaries, position="random")
    trials = {f"add-k-sent, k={k}": ("add-k-sent", replace(base, k=k)) for k in (1, 2, 3)}
    trials |= {f"add-sent, {p}": ("add-sent", replace(base, position=p)) for p in POSITIONS}
    clean, rows = [known[example.id] for example in examples], {}
    for label, (name, settings) in trials.items():
        attack = replace(config.attack, adversaries=(name,))
        attacks = attack_set(examples, replace(config, adversaries=settings, attack=attack), False)
        variants = [example for example in attacks.examples if example.parent_id]
        predictions = predict(variants)
        calls += zip(variants, predictions, strict=True)
        audited = _audited(attacks.examples, clean + predictions, {})
        effects = score_robustness(audited.scorable, audited.predictions.values()).adversaries
        if name in effects:
            rows[label] = effects[name].summary()
    return rows
