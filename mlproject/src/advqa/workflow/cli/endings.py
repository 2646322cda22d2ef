"""How `harden` and `audit` end: the table by threat, the conclusion, and a few examples."""

from collections.abc import Iterable, Iterator, Sequence, Set
from itertools import chain
from pathlib import Path

from rich.table import Table as Grid
from rich.text import Text

from advqa.workflow.cli.output import Shown, one_line
from advqa.workflow.config.schema import Config
from advqa.workflow.hardening.folder import HardeningFolder
from advqa.workflow.hardening.stages.report import answers_on, evidence_of, recommend
from advqa.workflow.inputs.attack_sets import family_by_name
from advqa.workflow.inputs.audits import Audited
from advqa.workflow.registry.rule import OWN_BASE, TOLERANCE
from advqa.workflow.reports.cases import Case, fooled_cases
from advqa.workflow.reports.finding import audit_finding
from advqa.workflow.reports.recommendation import Recommendation
from advqa.workflow.reports.showcase import fair_cases, story
from advqa.workflow.reports.tables import Summary
from advqa.workflow.reports.threats import (
    Threat,
    attack_table,
    audit_threats,
    hardening_threats,
    threat_table,
    trained_families,
)
from advqa.workflow.reports.wording import threat_title
from advqa.workflow.tracking.tracker import Tracker


def harden_ending(out: Path, config: Config, said: Set[str]) -> Iterator[Shown]:
    """Of a finished run. A note that is among `said` is not repeated."""
    folder = HardeningFolder(out, "harden")
    metrics, advice = folder.read("metrics.json"), advice_of(out, config)
    tests = {name: hardening_threats(*answers_on(folder, name)) for name in metrics["tests"]}
    yield from (threat_table(name, threats) for name, threats in tests.items())
    yield Text(f"{advice.headline}.", "bold green" if advice.finding.passed else "bold red")
    yield from [*advice.reasons, advice.basis]
    if (change := advice.finding.change) and change.clean.value < -TOLERANCE:
        yield _remedy(config)
    verdict = [metrics["verdict"]]
    if advice.finding.rival == OWN_BASE:  # The basis has then given the verdict's first sentence.
        verdict = metrics.get("reservations", verdict)  # The first release stored none.
    practice = _practice(metrics, chain(*tests.values()))
    notes = [*verdict, practice, metrics["search"]["verdict"], *metrics["notes"]]
    yield from (note for note in notes if note and note not in said)
    if not advice.reasons:
        repaired = [case for case in folder.cases() if case.repaired]
        yield from _examples(fair_cases(repaired, family_by_name), "Base", "Hardened")
    yield from ["", *results_of(out)]


def advice_of(out: Path, config: Config) -> Recommendation:
    folder = HardeningFolder(out, "harden")
    run_id = folder.read("registration.json")["run_id"]
    return recommend(evidence_of(folder), config, Tracker(run_id=run_id or ""))


def results_of(out: Path) -> Iterator[str]:
    """Where a finished run's model and report are."""
    record = HardeningFolder(out, "harden").read("registration.json")
    yield from [f"Model: {out / 'model'}", f"Report: {out / 'report.html'}"]
    if record["version"]:
        yield f"Registered: models:/{record['name']}/{record['version']}"


def audit_ending(out: Path, metrics: Summary) -> Iterator[Shown]:
    """Without labels there are no right answers to count or to show."""
    threats, cases = [], []
    if metrics["labelled"]:
        audited = Audited.load(out)
        threats = audit_threats(audited)
        fooled = fooled_cases(audited.scorable, list(audited.predictions.values()))
        cases = fair_cases(fooled, audited.family)
    if threats:
        yield attack_table(threats)
    finding = audit_finding(metrics, threats)
    yield Text(f"{finding.headline}.", "bold")
    yield from filter(None, [finding.basis])
    if metrics["caveat"]:
        yield Text(one_line(metrics["caveat"]), "bold")
    yield from _examples(cases, "Attacked", "Before")
    yield ""
    if gate := metrics.get("gate"):
        yield from [f"The gate failed: {why}." for why in gate["failures"]] or ["The gate passed."]
    yield f"Report: {out / 'report.html'}"


def _remedy(config: Config) -> str:
    """For a loss of clean F1."""
    text = (
        "To give up some of the gain for clean F1, run again into a new folder with a train.keep "
        f"below {config.train.keep:g}."
    )
    choice = " With --set data.keep_questions=2000, harden chooses it on up to 2,000 dev questions."
    return text + choice * (not config.fits_keep)


def _practice(metrics: Summary, threats: Iterable[Threat]) -> str:
    """Empty where the model was trained on none of these threats."""
    trained = trained_families(metrics)
    titles = ", ".join(dict.fromkeys(f"“{t.title}”" for t in threats if t.family in trained))
    return titles and (
        f"The model was trained on {titles} too, with other questions. On attacks that people "
        "write it may gain less."
    )


def _examples(cases: Sequence[tuple[str, Case]], wrong: str, right: str) -> Iterator[Shown]:
    """`wrong` and `right` label the two answers, which are shown in the order that they came."""
    for family, case in cases:
        grid = Grid.grid(padding=(0, 2), pad_edge=True)
        grid.add_column(style="dim", min_width=len("Question"))
        grid.add_column(overflow="fold")
        for label, line in story(case):
            grid.add_row(label, Text(one_line(line)))
        answers = [
            (wrong, Text(one_line(f"{case.fooled.text or '(no answer)'} (wrong)"), "red")),
            (right, Text(one_line(f"{(case.hardened or case.clean).text} (right)"), "green")),
        ]
        for row in answers if case.hardened else reversed(answers):
            grid.add_row(*row)
        yield Text(f"\n{one_line(threat_title(family))}", "bold")
        yield grid
