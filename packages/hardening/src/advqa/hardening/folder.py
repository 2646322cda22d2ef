"""The files in which a run of hardening keeps its values."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from advqa.adversaries.attack_sets import with_families
from advqa.core import Policy, write_examples
from advqa.core.attack_set import AttackSet, originals
from advqa.core.errors import require
from advqa.core.example import data_digest
from advqa.core.predictions import read_predictions
from advqa.core.storage import read_stored, refusing_damage, write_json, write_text
from advqa.evaluation import Audit
from advqa.hardening.splits import DEV, read_intact
from advqa.search import Outcome, SearchResult, Trial

FORMAT = 1
BASE, HARDENED, RIVALS = "base", "searched", ("control", "uniform")
SEARCH, TRAINING, METRICS = "search/result.json", "training/result.json", "metrics.json"


def model_title(name: str) -> str:
    """Of a model, or of a contrast such as `searched - base`."""
    return name.replace(HARDENED, "hardened")


@dataclass(frozen=True)
class HardeningFolder:
    path: Path

    @property
    def state(self) -> Path:
        """What only resuming needs. It is no stage's output, so DVC leaves it alone."""
        return self.path / ".state"

    def has(self, name: str) -> bool:
        return (self.path / name).exists()

    def read(self, name: str) -> dict[str, Any]:
        with refusing_damage(self.path / name):
            return read_stored(self.path / name, FORMAT)

    def write(self, name: str, document: dict[str, Any]) -> None:
        write_json(self.path / name, {"format": FORMAT, **document})

    def model(self, name: str) -> Path:
        return self.path / ("model" if name == HARDENED else f"rivals/{name}")

    def answers(self, model: str) -> Path:
        return self.path / ("baseline" if model == BASE else f"evaluation/{model}")

    def attacks(self, name: str) -> AttackSet:
        notes = self.read(f"bank/{name}.json")
        path = self.path / f"bank/{name}.jsonl"
        rows = read_intact(path, notes.get("digest"), path)
        return with_families(
            AttackSet(rows, notes["signature"], notes["skipped"], notes.get("families", {}))
        )

    def save_attacks(self, name: str, attacks: AttackSet) -> None:
        notes = {key: getattr(attacks, key) for key in ("signature", "skipped", "families")}
        self.write(f"bank/{name}.json", notes | {"digest": data_digest(attacks.examples)})
        write_examples(attacks.examples, self.path / f"bank/{name}.jsonl")

    def audit(self, model: str, name: str, attacks: AttackSet) -> Audit:
        path = self.answers(model) / f"{name}.json"
        with refusing_damage(path):
            audit = Audit.of(asked_of(model, name, attacks), read_predictions(path))
            require(not audit.failed, f"{path} lacks {audit.failed:,} answers")
        return audit

    def search(self) -> SearchResult:
        saved = self.read(SEARCH)
        trials = {row["number"]: _trial(row) for row in saved["trials"]}
        return SearchResult(
            Policy.load(self.path / "policy.json"),
            saved["hyperparameters"],
            tuple(trials.values()),
            tuple(trials[number] for number in saved["front"]),
            saved["kept_default"],
            saved["verdict"],
        )

    def save_search(
        self, result: SearchResult, adversaries: list[str], journal: Path | None
    ) -> None:
        rewards = [
            {"trial": t.number, "reward": t.outcome.reward} for t in result.trials if t.outcome
        ]
        write_json(self.path / "search/rewards.json", rewards)
        write_text(
            self.path / "search/journal.jsonl", journal.read_text("utf-8") if journal else ""
        )
        result.policy.save(self.path / "policy.json")
        summary = {
            "verdict": result.verdict,
            "kept_default": result.kept_default,
            "policy": result.policy.rates,
            "hyperparameters": dict(result.hyperparameters),
            "adversaries": adversaries,
            "front": [trial.number for trial in result.front],
            "trials": [_row(trial) for trial in result.trials],
        }
        self.write(SEARCH, summary)

    def trainings(self) -> dict[str, Any]:
        """By model, its policy and loss curves as JSON values."""
        return dict(self.read(TRAINING)["models"]) if self.has(TRAINING) else {}


def asked_of(model: str, name: str, attacks: AttackSet) -> AttackSet:
    """What a model answers of a set. On dev, the base model answers only the clean questions."""
    return AttackSet(originals(attacks.examples)) if (model, name) == (BASE, DEV) else attacks


def _row(trial: Trial) -> dict[str, Any]:
    """A trial for people to read: the resamples stay in the journal."""
    row = asdict(trial) | {"policy": trial.policy.rates}
    if trial.outcome:
        del row["outcome"]["resamples"]
    return row


def _trial(row: dict[str, Any]) -> Trial:
    outcome = row["outcome"] and Outcome(**row["outcome"])
    return replace(Trial(**row), policy=Policy.from_rates(row["policy"]), outcome=outcome)
