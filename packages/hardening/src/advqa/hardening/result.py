"""What hardening achieved: the models' audits, their comparisons, and the decision."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

from advqa.core.attack_set import CLEAN, WORST
from advqa.core.results import Result
from advqa.evaluation import Audit, Comparison, Decision
from advqa.evaluation import decision as rule
from advqa.evaluation.audits.audit import Confidences, confidences_summary
from advqa.evaluation.audits.threats import Threat, compared_threats
from advqa.evaluation.labels import label_caveats
from advqa.evaluation.scores import Scorecard
from advqa.hardening.folder import BASE, FORMAT, HARDENED
from advqa.hardening.splits import DEV, Splits
from advqa.search import SearchResult

Champions = Mapping[str, Mapping[str, Scorecard]]
"""By title and set: a registry's champion, and then the base model of every champion so far."""
_PAIRS = (
    ("control", BASE),
    ("uniform", BASE),
    (HARDENED, BASE),
    (HARDENED, "control"),
    (HARDENED, "uniform"),
)
_FINDINGS = {
    rule.SILENT: "answers none of the answerable questions, so its scores mean nothing",
    rule.UNATTACKED: "was attacked on no test question, so its robustness is unknown",
    rule.LESS_ROBUST: "is less robust than the base model",
    rule.LOWER: "scores lower under attack than the base model, which may be chance",
    rule.NO_GAIN: "is not measurably more robust than the base model",
    rule.SHY: "gains over the base model on unanswerable questions alone",
}


@dataclass(frozen=True, eq=False, repr=False)
class HardenResult(Result):
    """Its subscripts read what metrics.json holds.

    Attributes:
        model: The hardened model's folder.
        audits: By set and model: each test set, of which the first decides, and then dev.
        defended: By test set and defence, the audit with that defence and those before it.
        confidence: By test set and model.
        base_threshold: The base model's null threshold, as tuned on dev.
        screened: The adversaries that the model's screen learned from.
        champions: None where no registry was read.
    """

    model: Path
    splits: Splits
    search: SearchResult
    audits: Mapping[str, Mapping[str, Audit]]
    defended: Mapping[str, Mapping[str, Audit]]
    confidence: Mapping[str, Mapping[str, Confidences]]
    base_threshold: float
    tolerance: float
    screened: Sequence[str]
    champions: Champions | None = None

    @property
    def tests(self) -> list[str]:
        return self.splits.tests

    def scorecards(self, model: str) -> dict[str, Scorecard]:
        return {name: its[model].robustness.scorecard for name, its in self.audits.items()}

    @cached_property
    def against_base(self) -> Decision:
        return self._decided({})

    @cached_property
    def decision(self) -> Decision:
        """Whether to ship the model. It is what `advqa promote` would decide."""
        return self._decided(self.champions) if self.champions else self.against_base

    @cached_property
    def comparisons(self) -> dict[str, dict[str, Comparison]]:
        """By test set, and by pair of models as in `searched - base`."""

        def compared(name: str, after: str, before: str) -> Comparison:
            if (after, before) == (HARDENED, BASE):
                return self.against_base.comparisons[name]
            earlier, later = (self.audits[name][m].robustness.scorecard for m in (before, after))
            return Comparison([earlier], [later])

        pairs = [pair for pair in _PAIRS if self.audits[self.tests[0]].keys() >= set(pair)]
        return {name: {f"{a} - {b}": compared(name, a, b) for a, b in pairs} for name in self.tests}

    @cached_property
    def threats(self) -> dict[str, list[Threat]]:
        """By test set, the right answers of the base and of the hardened model."""
        tests = {name: self.audits[name] for name in self.tests}
        return {name: compared_threats(its[BASE], its[HARDENED]) for name, its in tests.items()}

    @cached_property
    def bought(self) -> dict[str, dict[str, Comparison]]:
        """By test set and defence, what it adds to the base model and the defences before it."""
        found = {}
        for name, audits in self.defended.items():
            cards = [a.robustness.scorecard for a in (self.audits[name][BASE], *audits.values())]
            steps = zip(audits, pairwise(cards), strict=True)
            found[name] = {defence: Comparison([old], [new]) for defence, (old, new) in steps}
        return found

    @cached_property
    def label_caveats(self) -> list[str]:
        return label_caveats({name: self.splits.sets[name] for name in self.tests})

    @cached_property
    def findings(self) -> list[str]:
        """The verdict on the first test set, and then each reservation."""
        first = self.audits[self.tests[0]][HARDENED]
        coverage = first.coverage_caveat() if first.coverage else ""
        said = verdict(self.against_base.comparisons, self.tolerance)
        return list(filter(None, [*said, coverage, *self.label_caveats]))

    @property
    def verdict(self) -> str:
        return " ".join(self.findings)

    @property
    def notes(self) -> list[str]:
        comparison = self.against_base.comparisons[self.tests[0]]
        size = f"With {comparison.after[0][CLEAN].total:,} test questions"
        if detectable := comparison.difference(WORST).detectable:
            reach = f"a true change of {detectable:.1f} robust F1 is detected four times in five"
        else:
            reach = "no answer's score changed, so the size of a detectable change is unknown"
        scope = "The 95% intervals cover the choice of passages, not training seeds."
        return [*self.splits.notes, f"{size}, {reach}. {scope}"]

    def summary(self) -> dict[str, Any]:
        dev, decision = self.against_base.comparisons[DEV], self.decision
        return {
            "format": FORMAT,
            "decision": {
                "ship": decision.passed,
                "reasons": list(decision.reasons),
                "against": decision.rival,
                "differences": decision.comparison and decision.comparison.summary(),
            },
            "verdict": self.verdict,
            "reservations": self.findings[1:],
            "notes": self.notes,
            "policy": self.search.policy.rates,
            "search": {
                key: getattr(self.search, key)
                for key in ("verdict", "kept_default", "hyperparameters")
            },
            "tests": {name: self._test_summary(name) for name in self.tests},
            "dev": self.audits[DEV][HARDENED].summary(),
            "constraint": {
                "tolerance": self.tolerance,
                "held": not rule.costs(dev, self.tolerance),
                "clean_f1": asdict(dev.difference(CLEAN)),
            },
            "data": self.splits.summary()["sets"],
        }

    def _test_summary(self, name: str) -> dict[str, Any]:
        base = self.audits[name][BASE]
        models = {model: audit.summary() for model, audit in self.audits[name].items()}
        for model, confidence in self.confidence[name].items():
            models[model]["confidence"] = confidences_summary(confidence)
        return {
            "questions": base.robustness.clean.total,
            "coverage": base.coverage,
            "skipped": base.attacks.skipped,
            "models": models,
            "threats": [asdict(threat) for threat in self.threats[name]],
            "differences": {pair: its.summary() for pair, its in self.comparisons[name].items()},
            "defences": {defence: its.summary() for defence, its in self.bought[name].items()},
            "detectable": self.against_base.comparisons[name].difference(WORST).detectable,
        }

    def _decided(self, champions: Champions) -> Decision:
        earlier, base = list(champions.items()), (rule.OWN_BASE, self.scorecards(BASE))
        rivals = dict([*earlier[:1], base, *earlier[1:]])
        return rule.promotion(self.scorecards(HARDENED), rivals, self.tolerance)


def verdict(comparisons: Mapping[str, Comparison], tolerance: float) -> list[str]:
    """A sentence on the first set, which decides, and one for each other set with a loss."""
    (_, first), *others = comparisons.items()
    finding = "is more robust than the base model"
    if fault := rule.shortfall(first):
        finding = _FINDINGS[fault]
    elif first.difference(CLEAN).value < -tolerance:
        finding += f", but lost over {tolerance:g} clean F1"
    elif losses := rule.losses(first, tolerance):
        finding += f", but {losses[0]}"
    sentences = [f"The hardened model {finding}: {first}."]
    if (dev := comparisons.get(DEV)) and (costs := rule.costs(dev, tolerance)):
        chance = (
            "" if rule.losses(dev, tolerance) else ", which may be chance and bars no promotion"
        )
        sentences.append(f"On the dev questions, {costs[0]}{chance}: {dev}.")
    for name, other in others:
        if name != DEV and (losses := rule.losses(other, tolerance)):
            sentences.append(f"On {name}, {' and '.join(losses)}: {other}.")
    return sentences
