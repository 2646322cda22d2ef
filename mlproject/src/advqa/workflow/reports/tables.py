"""The rows of each result's tables."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Literal

from advqa.adversaries.titles import threat_title
from advqa.core.attack_set import CLEAN, WORST, originals
from advqa.core.predictions import CandidateSpan
from advqa.evaluation import Audit, Robustness, Scores
from advqa.evaluation.audits.pairing import AuditComparison
from advqa.evaluation.audits.result import AuditResult
from advqa.evaluation.audits.threats import Threat
from advqa.evaluation.comparison import Comparison, Contrast, Standings
from advqa.evaluation.evaluations import BREAKDOWNS, Evaluation
from advqa.evaluation.robustness import AttackEffect
from advqa.hardening import HardenResult
from advqa.hardening.folder import model_title
from advqa.hardening.splits import Splits
from advqa.workflow.reports.table import Table

LISTED = 200
KINDS = {CLEAN: "clean", WORST: "robust"}


def threat_tables(result: AuditResult | HardenResult) -> list[Table]:
    """The share of right answers by threat: one table for each set that has labels."""

    def row(threat: Threat) -> list[str]:
        cells = [threat_title(threat.family), f"{threat.questions:,}", f"{threat.before:.1f}%"]
        clean = ["{:.1f}% → {:.1f}%".format(*threat.clean) if threat.clean else ""]
        return [*cells, f"{threat.after:.1f}%", str(threat.change), *clean][: len(header)]

    if isinstance(result, HardenResult):
        header = ["threat", "questions", "base", "hardened", "change", "same questions, clean"]
        sets = {f"{name}: right answers": its for name, its in result.threats.items()}
    else:
        header = ["threat", "questions", "clean", "attacked", "change"]
        sets = {"Right answers": result.threats} if result.audit.labelled else {}
    return [Table(title, header, list(map(row, its))) for title, its in sets.items() if its]


def harden_tables(result: HardenResult) -> list[Table]:
    tables = []
    for name in result.tests:
        models = {model_title(m): audit.robustness for m, audit in result.audits[name].items()}
        base = next(iter(models.values()))
        parts = _parts(base)
        rows = [
            [m, *(str(its.scorecard[p].interval()) for p in parts)] for m, its in models.items()
        ]
        rows += [
            [model_title(n), *_changes(its, parts)] for n, its in result.comparisons[name].items()
        ]
        title = f"{name}: {base.clean.total:,} questions"
        title += f", {base.coverage:.0%} attacked" if base.coverage else ""
        tables.append(Table(title, ["model", *(f"{KINDS[part]} F1" for part in parts)], rows))
        if base.clean.extra.get("NoAns_total"):
            tables.append(answerability_table(name, models))
    return tables


def defences_table(result: HardenResult) -> Table:
    rows = [
        [name, defence, *_changes(its, list(KINDS))]
        for name, defences in result.bought.items()
        for defence, its in defences.items()
    ]
    title = "What each defence bought, on top of those before it"
    return Table(title, ["set", "defence", "clean F1", "robust F1"], rows)


def audit_tables(result: AuditResult) -> list[Table]:
    audit = result.audit
    header = ["clean F1", "attacked F1", "change", "fooled", "coverage"]
    header = header if audit.labelled else ["answer changed", "replaced", "coverage"]
    rows = [
        [name, *(cells or [*[""] * len(header[1:]), "0%"])] for name, cells in _by_family(audit)
    ]
    title = (
        f"{audit.rightness.clean.total:,} questions{'' if audit.labelled else ' without labels'}"
    )
    tables = [Table(title, ["family, adversary", *header], rows)]
    if audit.labelled and "HasAns_f1" in audit.robustness.clean.extra:
        tables.append(answerability_table("all", {result.model: audit.robustness}))
    if sweep := result.sweep:
        rows = [
            [n, *cells]
            for n, its in sweep.items()
            for cells in _effects(its, "adversaries").values()
        ]
        tables.append(Table("Number and position of distractors", ["attack", *header], rows))
    if result.calls and result.calls.failures:
        named = {name or CLEAN: reasons for name, reasons in result.calls.failures.items()}
        tables.append(replace(skipped_table(named), title="Calls that failed"))
    if result.baseline:
        tables.append(audits_table(result.baseline, "A is the baseline, and B this audit"))
    return tables


def unlabelled_table(audit: Audit | None) -> Table:
    """Each question's answer, for a person to judge: the failed, the declined, the least sure."""
    asked, found = (originals(audit.examples), audit.predictions) if audit else ([], {})
    answers = [(e, found[e.id]) for e in asked if e.id in found]
    answers.sort(key=lambda pair: (bool(pair[1].text), pair[1].confidence or 0))
    rows = [[e.question, "(the call failed)", ""] for e in asked if e.id not in found]
    rows += [
        [e.question, p.text or "(no answer)", f"{p.confidence:.2f}" if p.confidence else ""]
        for e, p in answers
    ]
    del rows[LISTED:]
    title = f"Answers to {len(rows):,} of the {len(asked):,} questions without labels"
    return Table(title, ["question", "answer", "confidence"], rows)


def audits_table(compared: AuditComparison, title: str) -> Table:
    rows = [
        [name, *_contrast(its, its.adjusted_p), "loss" if its.loss else ""]
        for name, its in compared.rows()
    ]
    rows += [[name, *[""] * 4, f"left out: {why}"] for name, why in compared.left_out.items()]
    title += f": {compared.questions:,} questions"
    if compared.failed:
        title += f", without {compared.failed:,} rows whose call failed"
    measure = f"{next(iter(compared.comparisons))} answers, %"
    return Table(title, [measure, "A", "B", "B - A", "adjusted p", ""], rows)


def evaluation_tables(result: Evaluation) -> list[Table]:
    def row(name: str, scores: Scores | Evaluation) -> list[str]:
        return [name, f"{scores.total:,}", str(scores.interval("exact")), str(scores.interval())]

    rows, breakdowns = [], []
    for name, its in result.sets.items():
        rows.append(row(f"{name} (translated)" if its.translation else name, its.scores))
        if its.zero_shot:
            rows.append(row(f"{name} (zero-shot)", its.zero_shot[1]))
        for key in BREAKDOWNS:
            if len(groups := its.scores.by(key)) > 1:
                label = key.replace("_", " ")
                parts = [[k, f"{part.total:,}", str(part.interval())] for k, part in groups.items()]
                breakdowns.append(Table(f"{name} by {label}", [label, "questions", "F1"], parts))
    if len(result.sets) > 1:
        rows.append(row("macro average", result))
    return [*breakdowns, Table("", ["data", "questions", "exact", "F1"], rows)]


def comparison_table(contrasts: Mapping[str, Sequence[Contrast]]) -> Table:
    """Of each data set's contrasts, one for each metric."""
    rows = [
        [name, its.metric, *_contrast(its, its.difference.p)]
        for name, each in contrasts.items()
        for its in each
    ]
    return Table("", ["data", "metric", "A", "B", "B - A", "p"], rows)


def standings_table(standings: Standings) -> Table:
    def cell(name: str, column: str) -> str:
        f1 = standings.cells[name, column, "f1"]
        if name == standings.against:
            return str(f1.mean)
        change = f1.difference
        return f"{f1.mean.value:.1f}: {change.value:+.1f} [{change.low:+.1f}, {change.high:+.1f}]"

    rows = [
        [name, str(len(run.seeds)), *(cell(name, column) for column in standings.columns)]
        for name, run in standings.runs.items()
    ]
    title = f"F1, and its difference from {standings.against}" if rows[1:] else "F1"
    return Table(title, ["run", "seeds", *standings.columns], rows)


def data_table(splits: Splits) -> Table:
    sizes = ["questions", "passages", "model_labelled"]
    rows = [
        [name, *(f"{its.get(n, 0):,}" for n in sizes), ", ".join(its["origins"]), its["digest"]]
        for name, its in splits.summary()["sets"].items()
    ]
    header = ["set", "questions", "passages", "model-labelled", "from", "digest"]
    return Table("The sets as they were read", header, rows)


def answerability_table(name: str, models: Mapping[str, Robustness]) -> Table:
    kinds = {"HasAns_f1": "{:.1f}", "NoAns_f1": "{:.1f}", "answered": "{:.0%}"}
    rows = [
        [
            f"{model}, {KINDS[part]}",
            *(s.format(extra[k]) if k in extra else "" for k, s in kinds.items()),
        ]
        for model, scores in models.items()
        for part in _parts(scores)
        for extra in [scores.scorecard[part].extra]
    ]
    header = ["model", "F1 with an answer", "F1 without one", "answered"]
    return Table(f"{name}: questions with and without an answer", header, rows)


def answers_table(spans: Sequence[CandidateSpan]) -> Table:
    rows = [
        [span.text, str(span.passage or 0), f"{span.start}:{span.end}", f"{span.probability:.3f}"]
        for span in spans
    ]
    return Table("", ["answer", "passage", "offsets", "probability"], rows)


def policy_table(rates: Mapping[str, float]) -> Table:
    rows = [[name, f"{rate:.2f}"] for name, rate in rates.items()] or [["none", "0"]]
    return Table("Policy", ["adversary", "examples per original"], rows)


def skipped_table(skipped: Mapping[str, Mapping[str, int]]) -> Table:
    rows = [[name, why, f"{n:,}"] for name, counts in skipped.items() for why, n in counts.items()]
    return Table("Attacks that were not made", ["adversary", "reason", "count"], rows)


def _changes(comparison: Comparison, parts: Sequence[str]) -> list[str]:
    return [
        str(comparison.difference(p)) if p == CLEAN or comparison.attacked else "" for p in parts
    ]


def _parts(scores: Robustness) -> list[str]:
    return [CLEAN, WORST] if scores.coverage else [CLEAN]


def _by_family(audit: Audit) -> list[tuple[str, list[str] | None]]:
    """Each family and then its adversaries, if it has several. What reached nothing has None."""
    members, adversaries = audit.attacks.members(), _effects(audit, "adversaries")
    rows: list[tuple[str, list[str] | None]] = []
    for family, cells in _effects(audit, "families").items():
        if len(members[family]) == 1:
            rows.append((": ".join(dict.fromkeys([family, *members[family]])), cells))
        else:
            rows += [(family, cells), *((f"  {n}", adversaries.get(n)) for n in members[family])]
    made = {name for family in audit.rightness.families for name in members[family]}
    rows += [(name, None) for name in audit.attacks.skipped if name not in made]
    if audit.coverage:
        scores = audit.robustness.worst if audit.labelled else None
        rows.append(("worst of all", _cells(audit.rightness.worst, scores)))
    return rows


def _effects(audit: Audit, by: Literal["adversaries", "families"]) -> dict[str, list[str]]:
    scores = getattr(audit.robustness, by) if audit.labelled else {}
    return {n: _cells(its, scores.get(n)) for n, its in getattr(audit.rightness, by).items()}


def _cells(right: AttackEffect, scores: AttackEffect | None) -> list[str]:
    """Without labels there are no `scores`, and `right` counts the answers that stay the same."""
    if scores:
        cells = [f"{scores.clean.f1:.1f}", str(scores.attacked.interval()), str(scores.change)]
        return [*cells, f"{len(right.fooled())}/{right.right_before}", f"{right.coverage:.0%}"]
    same = right.attacked.interval("exact")
    rate = f"{100 - same.value:.0f}% [{100 - same.high:.0f}%, {100 - same.low:.0f}%]"
    return [rate, f"{right.replaced}/{right.attacked.total}", f"{right.coverage:.0%}"]


def _contrast(contrast: Contrast, p: float) -> list[str]:
    return [*(f"{mean:.1f}" for mean in contrast.means), str(contrast.difference), f"{p:.3g}"]
