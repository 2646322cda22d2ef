"""The rows of each result table, as text. The terminal and the reports show the same ones."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from advqa.core.predictions import CandidateSpan
from advqa.workflow.reports.wording import model_title

Summary = Mapping[str, Any]


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]


def estimate(interval: Summary) -> str:
    return "{value:.1f} [{low:.1f}, {high:.1f}]".format(**interval)


def signed(difference: Summary) -> str:
    return "{value:+.1f} [{low:+.1f}, {high:+.1f}]".format(**difference)


def notes_of(metrics: Summary) -> list[str]:
    """Whatever a run wants its reader to know."""
    return list(filter(None, [metrics.get("caveat"), *metrics.get("notes", ())]))


def harden_tables(metrics: Summary) -> list[Table]:
    tables = []
    for name, test in metrics["tests"].items():
        kinds = ["clean", "robust"] if test["coverage"] else ["clean"]
        header = ["model", *(f"{kind} F1" for kind in kinds)]
        rows = [
            [model_title(model), *(estimate(summary[kind]["intervals"]["f1"]) for kind in kinds)]
            for model, summary in test["models"].items()
        ]
        rows += [
            [model_title(contrast), *(signed(change[f"{kind}_f1"]) for kind in kinds)]
            for contrast, change in test["differences"].items()
        ]
        title = f"{name}: {test['questions']:,} questions"
        title += f", {test['coverage']:.0%} attacked" if test["coverage"] else ""
        tables.append(Table(title, header, rows))
        if test["models"]["searched"]["clean"].get("NoAns_total"):
            models = {model_title(model): its for model, its in test["models"].items()}
            tables.append(_answerability(name, models, kinds))
    return tables


def audit_tables(metrics: Summary) -> list[Table]:
    """Each family's row is followed by those of its adversaries."""
    tables = _score_tables(metrics) if metrics["labelled"] else [_stability_table(metrics)]
    if failures := metrics.get("calls", {}).get("failures"):
        named = {name or "(clean)": reasons for name, reasons in failures.items()}
        tables.append(replace(skipped_table(named), title="Calls that failed"))
    if "baseline" in metrics:
        tables.append(audits_table(metrics["baseline"], "A is the baseline, and B this audit"))
    return tables


def audit_contrasts(comparison: Summary) -> list[tuple[str, str, Summary]]:
    """What two audits were compared on: the questions, the metric, and the change."""
    parts = [("clean questions", comparison.get("clean", {})), *comparison["families"].items()]
    parts.append(("worst of all", comparison.get("robust", {})))
    return [
        (name, metric.replace("_", " ").replace("f1", "F1"), change)
        for name, changes in parts
        for metric, change in changes.items()
    ]


def audits_table(comparison: Summary, title: str) -> Table:
    rows = [
        [name, metric, *_contrast(d, "adjusted_p"), "loss" * d["loss"]]
        for name, metric, d in audit_contrasts(comparison)
    ]
    rows += [[name, f"left out: {why}", *[""] * 5] for name, why in comparison["left_out"].items()]
    title += f": {comparison['questions']:,} questions"
    if failed := comparison["failed"]:
        title += f", without {failed:,} rows whose call failed"
    return Table(title, ["", "metric", "A", "B", "B - A", "adjusted p", ""], rows)


def _by_family(metrics: Summary) -> Iterator[tuple[str, Summary | None]]:
    """A family of one has one row. An adversary that reached nothing has None."""
    for family, effect in metrics["families"].items():
        members = effect["adversaries"]
        if len(members) == 1:
            yield ": ".join(dict.fromkeys([family, *members])), effect
        else:
            yield family, effect
            yield from ((f"  {name}", metrics["adversaries"].get(name)) for name in members)
    listed = {name for effect in metrics["families"].values() for name in effect["adversaries"]}
    yield from ((name, None) for name in metrics["skipped"] if name not in listed)


def _stability_table(metrics: Summary) -> Table:
    def row(name: str, part: Summary | None) -> list[str]:
        if not (part and part["questions"]):
            return [name, "", "", "0%"]
        ends = part["change_interval"]
        rate = f"{part['change_rate']:.0%} [{ends['low']:.0%}, {ends['high']:.0%}]"
        return [name, rate, f"{part['replaced']}/{part['questions']}", f"{part['coverage']:.0%}"]

    rows = [row(*named) for named in (*_by_family(metrics), ("any attack", metrics))]
    header = ["family, adversary", "answer changed", "replaced", "coverage"]
    return Table(f"{metrics['total']:,} questions without labels", header, rows)


def _score_tables(metrics: Summary) -> list[Table]:
    header = ["clean F1", "attacked F1", "change", "coverage", "fooled"]
    rows = [
        _effect(name, effect) if effect else [name, "", "", "", "0%", ""]
        for name, effect in _by_family(metrics)
    ]
    if coverage := metrics["coverage"]:
        robust = estimate(metrics["robust"]["intervals"]["f1"])
        rows.append(
            ["worst of all", f"{metrics['clean_f1']:.1f}", robust, "", f"{coverage:.0%}", ""]
        )
    title = f"{metrics['clean']['total']:,} questions"
    tables = [Table(title, ["family, adversary", *header], rows)]
    if "HasAns_f1" in metrics["clean"]:
        kinds = ["clean", "robust"] if coverage else ["clean"]
        tables.append(_answerability("all", {metrics["model"]: metrics}, kinds))
    if sweep := metrics.get("sweep"):
        rows = [_effect(name, effect) for name, effect in sweep.items()]
        tables.append(Table("Number and position of distractors", ["attack", *header], rows))
    return tables


def evaluation_tables(summary: Summary) -> list[Table]:
    def row(name: str, scores: Summary) -> list[str]:
        intervals = scores["intervals"]
        return [
            name,
            f"{scores['total']:,}",
            estimate(intervals["exact"]),
            estimate(intervals["f1"]),
        ]

    rows, breakdowns = [], []
    for name, scores in summary["sets"].items():
        rows.append(row(f"{name} (translated)" if "translation" in scores else name, scores))
        if "zero_shot" in scores:
            rows.append(row(f"{name} (zero-shot)", scores["zero_shot"]))
        for key in ("question_type", "domain"):
            parts = [
                [k, f"{p['total']:,}", estimate(p["interval"])]
                for k, p in scores[f"by_{key}"].items()
            ]
            if len(parts) > 1:
                label = key.replace("_", " ")
                breakdowns.append(Table(f"{name} by {label}", [label, "questions", "F1"], parts))
    if len(summary["sets"]) > 1:
        rows.append(row("macro average", summary))
    return [*breakdowns, Table("", ["data", "questions", "exact", "F1"], rows)]


def comparison_table(differences: Summary) -> Table:
    rows = [
        [name, metric, *_contrast(d, "p")]
        for name, metrics in differences.items()
        for metric, d in metrics.items()
    ]
    return Table("", ["data", "metric", "A", "B", "B - A", "p"], rows)


def answers_table(spans: Sequence[CandidateSpan]) -> Table:
    rows = [
        [span.text, str(span.passage or 0), f"{span.start}:{span.end}", f"{span.probability:.3f}"]
        for span in spans
    ]
    return Table("", ["answer", "passage", "offsets", "probability"], rows)


def policy_table(rates: Mapping[str, float]) -> Table:
    rows = [[name, f"{rate:.2f}"] for name, rate in rates.items()] or [["none", "0"]]
    return Table("Policy", ["adversary", "examples per original"], rows)


def data_table(sets: Summary) -> Table:
    sizes = ["questions", "passages"]
    sizes += ["model_labelled"] * any("model_labelled" in its for its in sets.values())
    rows = [
        [name, *(f"{its.get(n, 0):,}" for n in sizes), ", ".join(its["origins"]), its["digest"]]
        for name, its in sets.items()
    ]
    header = ["set", *(size.replace("_", "-") for size in sizes), "from", "digest"]
    return Table("The sets as they were read", header, rows)


def skipped_table(skipped: Mapping[str, Mapping[str, int]]) -> Table:
    rows = [[name, why, f"{n:,}"] for name, counts in skipped.items() for why, n in counts.items()]
    return Table("Attacks that were not made", ["adversary", "reason", "count"], rows)


def _contrast(change: Summary, p: str) -> list[str]:
    return [f"{change['a']:.1f}", f"{change['b']:.1f}", signed(change), f"{change[p]:.3g}"]


def _effect(name: str, effect: Summary) -> list[str]:
    return [
        name,
        f"{effect['clean_f1']:.1f}",
        estimate(effect["attacked_interval"]),
        signed(effect["change"]),
        f"{effect['coverage']:.0%}",
        f"{effect['fooled']}/{effect['right_before']}",
    ]


def _answerability(name: str, models: Summary, kinds: list[str]) -> Table:
    parts = [(kind, part) for kind in kinds for part in ("HasAns", "NoAns")]
    cells = [(kind, f"{part}_f1", ".1f") for kind, part in parts]
    cells += [(kind, "answered", ".0%") for kind in kinds]
    rows = [
        [model, *(f"{own[kind][key]:{to}}" if key in own[kind] else "" for kind, key, to in cells)]
        for model, own in models.items()
    ]
    header = ["model", *(f"{kind} {part}" for kind, part in parts)]
    header += [f"{kind} answered" for kind in kinds]
    return Table(f"{name}: F1 with and without an answer", header, rows)
