"""The rows of each result's tables."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from advqa.core.attack_set import CLEAN, WORST, originals
from advqa.core.predictions import CandidateSpan
from advqa.evaluation import Audit, Robustness, Scores
from advqa.evaluation.audits.pairing import AuditComparison
from advqa.evaluation.audits.result import AuditResult
from advqa.evaluation.comparison import Contrast
from advqa.evaluation.evaluations import BREAKDOWNS, Evaluation
from advqa.evaluation.robustness import AttackEffect
from advqa.evaluation.standings import Standings
from advqa.hardening import HardenResult
from advqa.hardening.splits import Splits
from advqa.workflow.reports.table import Table, model_title

T = TypeVar("T")
LISTED = 200
KINDS = {CLEAN: "clean", WORST: "robust"}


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
            [model_title(pair), *(str(comparison.difference(part)) for part in parts)]
            for pair, comparison in result.comparisons[name].items()
        ]
        title = f"{name}: {base.clean.total:,} questions"
        title += f", {base.coverage:.0%} attacked" if base.coverage else ""
        tables.append(Table(title, ["model", *(f"{KINDS[part]} F1" for part in parts)], rows))
        if base.clean.extra.get("NoAns_total"):
            tables.append(answerability_table(name, models))
    return tables


def defences_table(result: HardenResult) -> Table:
    rows = [
        [
            name,
            defence,
            str(its.difference(CLEAN)),
            str(its.difference(WORST)) if its.attacked else "",
        ]
        for name, defences in result.bought.items()
        for defence, its in defences.items()
    ]
    title = "What each defence bought, on top of those before it"
    return Table(title, ["set", "defence", "clean F1", "robust F1"], rows)


def audit_tables(result: AuditResult) -> list[Table]:
    """Each family's row is followed by those of its adversaries."""
    tables = _score_tables(result) if result.audit.labelled else [_stability_table(result.audit)]
    if result.calls and result.calls.failures:
        named = {name or CLEAN: reasons for name, reasons in result.calls.failures.items()}
        tables.append(replace(skipped_table(named), title="Calls that failed"))
    if result.baseline:
        tables.append(audits_table(result.baseline, "A is the baseline, and B this audit"))
    return tables


def unlabelled_table(audit: Audit | None) -> Table:
    """Each question's answer, for a person to judge: first the declined, then the least sure."""
    answers = [(e, audit.predictions[e.id]) for e in originals(audit.scorable)] if audit else []
    answers.sort(key=lambda pair: (bool(pair[1].text), pair[1].confidence or 0))
    rows = [
        [e.question, p.text or "(no answer)", f"{p.confidence:.2f}" if p.confidence else ""]
        for e, p in answers[:LISTED]
    ]
    title = f"Answers to {len(rows):,} of the {len(answers):,} questions without labels"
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
    return Table(
        title,
        [f"{next(iter(compared.comparisons))} answers, %", "A", "B", "B - A", "adjusted p", ""],
        rows,
    )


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
    sets = splits.summary()["sets"]
    sizes = ["questions", "passages"]
    if any("model_labelled" in its for its in sets.values()):
        sizes.append("model_labelled")
    rows = [
        [name, *(f"{its.get(n, 0):,}" for n in sizes), ", ".join(its["origins"]), its["digest"]]
        for name, its in sets.items()
    ]
    header = ["set", *(size.replace("_", "-") for size in sizes), "from", "digest"]
    return Table("The sets as they were read", header, rows)


def answerability_table(name: str, models: Mapping[str, Robustness]) -> Table:
    parts = _parts(next(iter(models.values())))
    cells = [(part, kind, f"{kind}_f1", ".1f") for part in parts for kind in ("HasAns", "NoAns")]
    cells += [(part, "answered", "answered", ".0%") for part in parts]

    def cell(scores: Scores, key: str, style: str) -> str:
        return format(scores.extra[key], style) if key in scores.extra else ""

    rows = [
        [model, *(cell(its.scorecard[part], key, style) for part, _, key, style in cells)]
        for model, its in models.items()
    ]
    header = ["model", *(f"{KINDS[part]} {title}" for part, title, *_ in cells)]
    return Table(f"{name}: F1 with and without an answer", header, rows)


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


def _parts(scores: Robustness) -> list[str]:
    return [CLEAN, WORST] if scores.coverage else [CLEAN]


def _by_family(
    audit: Audit, families: Mapping[str, T], adversaries: Mapping[str, T]
) -> Iterator[tuple[str, T | None]]:
    """A family of one has one row. An adversary that reached nothing has None."""
    members = audit.attacks.members()
    for family, scores in families.items():
        if len(members[family]) == 1:
            yield ": ".join(dict.fromkeys([family, *members[family]])), scores
        else:
            yield family, scores
            yield from ((f"  {name}", adversaries.get(name)) for name in members[family])
    listed = {name for family in families for name in members[family]}
    yield from ((name, None) for name in audit.attacks.skipped if name not in listed)


def _stability_table(audit: Audit) -> Table:
    whole = audit.rightness

    def row(name: str, part: AttackEffect | None) -> list[str]:
        if not (part and part.coverage):
            return [name, "", "", "0%"]
        same = part.attacked.interval("exact")
        rate = f"{100 - same.value:.0f}% [{100 - same.high:.0f}%, {100 - same.low:.0f}%]"
        return [name, rate, f"{part.replaced}/{part.attacked.total}", f"{part.coverage:.0%}"]

    named = _by_family(audit, whole.families, whole.adversaries)
    rows = [row(*pair) for pair in (*named, ("any attack", whole.worst))]
    header = ["family, adversary", "answer changed", "replaced", "coverage"]
    return Table(f"{whole.clean.total:,} questions without labels", header, rows)


def _score_tables(result: AuditResult) -> list[Table]:
    audit, scores = result.audit, result.audit.robustness
    header = ["clean F1", "attacked F1", "change", "coverage", "fooled"]
    families = _effects(scores.families, audit.rightness.families)
    named = _by_family(audit, families, _effects(scores.adversaries, audit.rightness.adversaries))
    rows = [[name, *(cells or ["", "", "", "0%", ""])] for name, cells in named]
    if scores.coverage:
        worst = (
            f"{scores.clean.f1:.1f}",
            str(scores.robust.interval()),
            "",
            f"{scores.coverage:.0%}",
        )
        rows.append(["worst of all", *worst, ""])
    tables = [Table(f"{scores.clean.total:,} questions", ["family, adversary", *header], rows)]
    if "HasAns_f1" in scores.clean.extra:
        tables.append(answerability_table("all", {result.model: scores}))
    if result.sweep:
        rows = [
            [label, *cells]
            for label, its in result.sweep.items()
            for cells in _effects(its.robustness.adversaries, its.rightness.adversaries).values()
        ]
        tables.append(Table("Number and position of distractors", ["attack", *header], rows))
    return tables


def _contrast(contrast: Contrast, p: float) -> list[str]:
    return [*(f"{mean:.1f}" for mean in contrast.means), str(contrast.difference), f"{p:.3g}"]


def _effects(
    scores: Mapping[str, AttackEffect], rightness: Mapping[str, AttackEffect]
) -> dict[str, list[str]]:
    return {
        name: [
            f"{effect.clean.f1:.1f}",
            str(effect.attacked.interval()),
            str(effect.change),
            f"{effect.coverage:.0%}",
            f"{len(right.fooled())}/{right.right_before}",
        ]
        for name, effect in scores.items()
        for right in [rightness[name]]
    }
