"""`audit`: a model's or a system's scores under every adversary, as a report and as a gate."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from advqa.adversaries.catalogue import Choice
from advqa.adversaries.settings import Position
from advqa.core import Example, sample
from advqa.core.attack_set import AttackSet, adversary_of, can_abstain, originals
from advqa.core.catalogue import SAMPLE
from advqa.core.errors import InputError, require
from advqa.core.predictions import Answerer, Prediction
from advqa.core.sources import Data, check_not_input, read_one
from advqa.core.storage import read_stored
from advqa.core.user_code import load_named
from advqa.evaluation import Audit
from advqa.evaluation.audits.audit import (
    ATTACKS,
    FORMAT,
    METRICS,
    WORST_ATTACKS,
    confidence_by_kind,
)
from advqa.evaluation.audits.gate import IGNORED, Calls, Gate
from advqa.evaluation.audits.pairing import DIFFERENT, compare_audits, in_common
from advqa.evaluation.audits.result import AuditResult
from advqa.evaluation.grounding import reads_context
from advqa.evaluation.rightness import Judge
from advqa.evaluation.systems.system import System, Target
from advqa.reader import Reader
from advqa.workflow.config.schema import Config
from advqa.workflow.jobs.audit_folder import publish, withdraw_pass
from advqa.workflow.models import described, load_reader
from advqa.workflow.registry.versions import pinned
from advqa.workflow.run import Run
from advqa.workflow.tracking.tracker import tracked

log = logging.getLogger(__name__)
POSITIONS: tuple[Position, ...] = ("start", "before-answer", "end")
SAMPLE_QUESTIONS = 25
# These need no language model, which would add a download and most of a minute.
SAMPLE_ADVERSARIES = ("add-sent", "typo", "keywords", "speech", "disfluent", "add-passages")
Asked = list[tuple[Example, Prediction]]


def audit(
    config: Config,
    data: Data | None,
    out: str | Path,
    *,
    reader: Reader | None = None,
    system: Target | None = None,
    adversaries: Sequence[Choice | Path] | None = None,
    limit: int | None = None,
    sweep: bool = False,
    gate: Gate | None = None,
    judge: Judge | str | None = None,
    junit: str | Path | None = None,
    **calling: Any,
) -> AuditResult:
    """Attack the data, and write the report to `out`.

    Args:
        data: Where it has variants already, such as an earlier audit's attacks.jsonl, it is
            replayed as it is. Without labels, the result is how often the answer changes. None
            replays the gate's baseline, or else takes a first look at a few bundled questions.
        reader: Stands in for `config.model`.
        system: So does a function of `(question, context)`, its `module:name`, or the address of
            a service.
        adversaries: Names, functions and files of variants, in place of those in `config`.
        sweep: Also vary the number and position of distractors, outside robust F1.
        judge: A function of `(question, answer, golds)`, or its name, in place of `is_right`.
        junit: A file for the gate's checks.
        calling: How the system is called, as `System` takes it.
    """
    out, junit, config = Path(out), Path(junit) if junit else None, described(config, reader)
    withdraw_pass(out, gate.baseline if gate else None, junit)
    calling = {name: value for name, value in calling.items() if value is not None}
    require(reader is None or system is None, "give either a reader or a system")
    require(system is not None or not calling, f"{', '.join(calling)}: only a --system takes that")
    require(gate or not junit, "--junit writes a gate's checks: add --baseline or --fail-under")
    judging = checked_judge(judge) if judge else None
    asked = None if system is None else System(system, out, **calling)
    config = replace(config, model=asked.name if asked else pinned(config.model))
    baseline = _baseline(Path(gate.baseline), out) if gate and gate.baseline else None
    if data is None and gate:
        require(gate.baseline, "--fail-under needs --data or --replay, or a --baseline")
        require(adversaries is None, "a baseline is replayed whole: --adversary needs --data")
        data = Path(str(gate.baseline), ATTACKS)
    elif data is None:
        earlier = read_stored(out / METRICS, FORMAT) if (out / METRICS).is_file() else None
        ours = earlier is None or earlier.get("data") == SAMPLE
        require(ours, f"{out} holds results on other data: give --data, or another --out")
        data, limit = SAMPLE, limit or SAMPLE_QUESTIONS
        names = config.attack.adversaries or SAMPLE_ADVERSARIES
        config = replace(config, attack=replace(config.attack, adversaries=names))
    source = read_one(data, **config.data.reading)
    require(originals(source.examples), f"{source.location} has no original questions to attack")
    labelled = [example for example in source.examples if example.labelled]
    require(
        labelled or not (gate or sweep),
        f"{source.location} has no labels, which a gate and --sweep need",
    )
    whole = labelled or source.examples
    examples = sample(whole, limit, config.seed)
    questions = originals(examples)
    bare = sample([e for e in originals(source.examples) if not e.labelled], limit, config.seed)
    if baseline:
        in_common(baseline.examples, questions)  # Other questions are refused before any work.
    attacker = config.attacker(examples, choices=adversaries, whole=whole)
    (run := Run(out, "audit")).check()
    for location in (*source.location.split(", "), source.location, *map(str, attacker.files)):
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
        reads = reads_context(predict, questions, clean) if asked else None
        attacks = attacker.attack(abstains and can_abstain(examples), () if labelled else clean)
        if baseline:
            _check_comparable(baseline, attacks.examples)
            attacks = replace(attacks, families={**attacks.families, **baseline.attacks.families})
        attacks = _on_questions_only(attacks) if reads is False else attacks
        with tracked(config, "audit", out) as tracker:
            run.announce("Answering the attacked questions", 2, 3)
            answers = clean + predict(attacks.variants if clean else attacks.examples)
            found = {prediction.id: prediction for prediction in answers}
            calls = [(example, found[example.id]) for example in attacks.examples]
            done = Audit.of(attacks, (found[e.id] for e in attacks.examples), judging)
            require(
                originals(done.scorable),
                "the call failed for every clean question: check the system",
            )
            swept = _sweep(predict, done, config, calls) if sweep and reads is not False else None
            if bare and labelled:
                calls += zip(bare, predict(bare), strict=True)
            found |= {example.id: prediction for example, prediction in calls}
            unlabelled = Audit.of(AttackSet(bare), (found[e.id] for e in bare))
            counted = Calls.of(calls, asked.kept) if asked else None
            compared = compare_audits(baseline, done) if baseline else None
            available = max(
                len(originals(rows)) for rows in (whole, baseline.examples if baseline else ())
            )
            result = AuditResult(
                config.model,
                source.location,
                done,
                confidence_by_kind(done.scorable, done.predictions.values(), reader, judging),
                swept,
                counted,
                compared,
                gate.decide(done, counted, compared, available) if gate else None,
                reads,
                unlabelled if unlabelled.predictions else None,
            )
            run.announce("Writing the report", 3, 3)
            tracker.sources("test", [replace(source, examples=examples)])
            publish(result, config, out, junit, tracker)
        if asked and not (counted and counted.failed):
            asked.forget()
    return result


def checked_judge(judge: Judge | str) -> Judge:
    """It is asked once about each answer, and its faults are the user's to mend."""
    function = load_named(judge, f"the judge {judge}") if isinstance(judge, str) else judge
    verdicts: dict[tuple[str, ...], bool] = {}

    def checked(question: str, answer: str, golds: Sequence[str]) -> bool:
        if (key := (question, answer, *golds)) not in verdicts:
            try:
                verdict = function(question, answer, list(golds))
            except Exception as error:
                raise InputError(f"the judge raised {error!r} on {question!r:.80}") from error
            require(verdict in (True, False), f"the judge must return a bool, not {verdict!r:.60}")
            verdicts[key] = bool(verdict)
        return verdicts[key]

    return checked


def _baseline(folder: Path, out: Path) -> Audit:
    require(folder.resolve() != out.resolve(), "--out would overwrite the baseline: name another")
    baseline = Audit.load(folder)
    require(baseline.labelled, f"the baseline {folder} has no labels, which a gate needs")
    require(
        not baseline.failed,
        f"{baseline.failed:,} calls of the baseline {folder} failed, and a loss could hide there: "
        "finish that audit with --resume",
    )
    return baseline


def _check_comparable(baseline: Audit, examples: Sequence[Example]) -> None:
    shared, left_out = in_common(baseline.examples, examples)
    different = [name for name, reason in left_out.items() if reason == DIFFERENT]
    remedy = "leave out --data and --replay, to replay the baseline's"
    require(not different, f"the baseline has other variants by {', '.join(different)}: {remedy}")
    require(
        any(example.parent_id for example in shared) or not left_out,
        f"the baseline shares no attack with this audit: {remedy}",
    )


def _on_questions_only(attacks: AttackSet) -> AttackSet:
    """Without the variants that change the passage, for a system that does not read it."""
    contexts = {example.id: example.context for example in originals(attacks.examples)}
    unread = {
        e.id: adversary_of(e)
        for e in attacks.variants
        if e.context != contexts.get(e.parent_id or "")
    }
    skipped = dict(attacks.skipped)
    for name, count in Counter(unread.values()).items():
        skipped[name] = {**skipped.get(name, {}), IGNORED: count}
    rows = [example for example in attacks.examples if example.id not in unread]
    return replace(attacks, examples=rows, skipped=skipped)


def _sweep(predict: Answerer, done: Audit, config: Config, calls: Asked) -> dict[str, Audit]:
    """Adds what it asked to `calls`."""
    base = replace(config.adversaries, position="random")
    trials = {f"add-k-sent, k={k}": ("add-k-sent", replace(base, k=k)) for k in (1, 2, 3)}
    trials |= {f"add-sent, {p}": ("add-sent", replace(base, position=p)) for p in POSITIONS}
    questions, audits = originals(done.examples), {}
    clean = [done.predictions[e.id] for e in questions if e.id in done.predictions]
    for label, (name, settings) in trials.items():
        attacker = replace(config, adversaries=settings).attacker(questions, choices=[name])
        attacks = attacker.attack(abstains=False)
        predictions = predict(attacks.variants)
        calls += zip(attacks.variants, predictions, strict=True)
        audits[label] = Audit.of(attacks, clean + predictions, done.judge)
    return audits
