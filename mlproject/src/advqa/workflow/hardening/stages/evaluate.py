"""The models' scores, their paired differences and the verdict."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from advqa.evaluation import Robustness
from advqa.evaluation.changes import Change
from advqa.search import SearchResult
from advqa.workflow.hardening.protocol import Splits
from advqa.workflow.inputs.attack_sets import coverage_caveat
from advqa.workflow.inputs.generation import label_caveats
from advqa.workflow.tracking.tracker import flat_scores

CONTRASTS = (
    ("control", "base"),
    ("uniform", "base"),
    ("searched", "base"),
    ("searched", "control"),
    ("searched", "uniform"),
)


@dataclass(frozen=True)
class Comparison:
    """The models on one test set, and why some of its questions were not attacked.

    `confidence` has what `confidence_by_kind` says of some of the models.
    """

    results: Mapping[str, Robustness]
    skipped: Mapping[str, Any]
    confidence: Mapping[str, Any]

    def change(self, after: str = "searched", before: str = "base") -> Change:
        return Change.between(self.results[before].pair, self.results[after].pair)

    def summary(self) -> dict[str, Any]:
        base, models = self.results["base"], {m: r.summary() for m, r in self.results.items()}
        contrasts = [pair for pair in CONTRASTS if set(pair) <= models.keys()]
        for model, kinds in self.confidence.items():
            models[model]["confidence"] = kinds
        return {
            "questions": base.clean.total,
            "coverage": base.coverage,
            "skipped": self.skipped,
            "models": models,
            "differences": {f"{a} - {b}": self.change(a, b).summary() for a, b in contrasts},
            "detectable": self.change().robust.detectable,
        }


def collect(
    tests: Mapping[str, Comparison],
    dev: Mapping[str, Robustness],
    splits: Splits,
    search: SearchResult,
    tolerance: float | None,
) -> dict[str, Any]:
    """The content of metrics.json. `dev` has the base and the searched model.

    `reservations` are the sentences of `verdict` after its first.
    """
    summaries = {name: test.summary() for name, test in tests.items()}
    first = next(iter(summaries.values()))
    on_dev = Change.between((dev["base"].clean,) * 2, (dev["searched"].clean,) * 2)
    changes = {name: test.change() for name, test in tests.items()}
    caveat = first["coverage"] and coverage_caveat(first["models"]["searched"], first["skipped"])
    unsure = label_caveats({name: splits.sets[name] for name in tests})
    constraint = {"tolerance": tolerance, "held": not on_dev.costs(tolerance)}
    sentences = list(filter(None, [*verdict(changes, on_dev, tolerance), caveat, *unsure]))
    return {
        "verdict": " ".join(sentences),
        "reservations": sentences[1:],
        "notes": [*splits.notes, _power(first)],
        "policy": search.policy.rates,
        "search": {k: getattr(search, k) for k in ("verdict", "kept_default", "hyperparameters")},
        "tests": summaries,
        "dev": dev["searched"].summary(),
        "constraint": constraint | {"clean_f1": asdict(on_dev.clean)},
        "data": splits.summary()["sets"],
    }


def headline(metrics: dict[str, Any]) -> dict[str, float]:
    """Flat keys for MLflow and DVC. `test/…` is the hardened model on the first test set."""
    first = next(iter(metrics["tests"].values()))["models"]["searched"]
    flat = flat_scores("test", first) | flat_scores("dev", metrics["dev"])
    for name, test in metrics["tests"].items():
        for model, summary in test["models"].items():
            flat |= flat_scores(f"{name}/{model}", summary, each=False)
    return flat


def verdict(tests: Mapping[str, Change], dev: Change, tolerance: float | None) -> list[str]:
    """A sentence on the first test set, which decides, and one for each other set with a loss."""
    (_, change), *others = tests.items()
    if change.silent:
        finding = "answers none of the answerable questions, so its scores mean nothing"
    elif not change.attacked:
        finding = "was attacked on no test question, so its robustness is unknown"
    elif change.robust.high < 0:
        finding = "is less robust than the base model"
    elif not change.robust.is_gain:
        finding = "is not measurably more robust than the base model"
    elif change.answerable and change.answerable[1].value <= 0:
        finding = "gains over the base model on unanswerable questions alone"
    elif tolerance is not None and change.clean.value < -tolerance:
        finding = f"is more robust than the base model, but lost over {tolerance:g} clean F1"
    elif losses := change.losses(tolerance):
        finding = f"is more robust than the base model, but {losses[0]}"
    else:
        finding = "is more robust than the base model"
    sentences = [f"The hardened model {finding}: {change}."]
    if costs := dev.costs(tolerance):
        chance = "" if dev.losses(tolerance) else ", which may be chance and bars no promotion"
        sentences.append(f"On the dev questions, {costs[0]}{chance}: {dev}.")
    for name, other in others:
        if losses := other.losses(tolerance):
            sentences.append(f"On {name}, {' and '.join(losses)}: {other}.")
    return sentences


def _power(test: dict[str, Any]) -> str:
    size = f"With {test['questions']:,} test questions"
    reach = f"a true change of {test['detectable']:.1f} robust F1 is detected four times in five"
    if not test["detectable"]:
        reach = "no answer's score changed, so the size of a detectable change is unknown"
    return f"{size}, {reach}. The 95% intervals cover the choice of passages, not training seeds."
