"""The folder of `harden`, `search` and `stage`: where each stage's values are kept."""

import hashlib
import logging
import shutil
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from advqa.core import Policy, write_examples
from advqa.core.errors import require
from advqa.core.example import data_digest
from advqa.core.predictions import Prediction, read_predictions
from advqa.core.reading import load
from advqa.core.storage import atomic, read_stored, write_json, write_text
from advqa.evaluation import Robustness, score_robustness
from advqa.search import Outcome, SearchResult, Trial
from advqa.workflow.config.layers import Flat
from advqa.workflow.hardening.protocol import DEV, Splits, read_summary
from advqa.workflow.inputs.attack_sets import AttackSet, originals
from advqa.workflow.reports.cases import Case, before_and_after
from advqa.workflow.run_folder import Inputs, RunFolder

log = logging.getLogger(__name__)
FORMAT = 1
BASE_THRESHOLD = "baseline/threshold.json"
UNSEALED = ("policy.json", "README.md", ".tmp-")  # A user may edit the first two.
RIVALS = ("control", "uniform")
DROP_RIVALS = "drop-rivals"  # In the state. A run that began without this mark keeps its rivals.


class HardeningFolder(RunFolder):
    """`harden` goes on from a folder of `search`, and the state outlives the run."""

    def read(self, name: str) -> dict[str, Any]:
        return read_stored(self.path / name, FORMAT)

    def write(self, name: str, document: dict[str, Any]) -> None:
        write_json(self.path / name, {"format": FORMAT, **document})

    def has(self, *names: str) -> bool:
        return all((self.path / name).exists() for name in names)

    def model(self, name: str) -> Path:
        return self.path / ("model" if name == "searched" else f"rivals/{name}")

    def predictions_file(self, model: str, set_name: str) -> Path:
        folder = "baseline" if model == "base" else f"evaluation/{model}"
        return self.path / folder / f"{set_name}.json"

    def predictions(self, model: str, set_name: str) -> list[Prediction]:
        return read_predictions(self.predictions_file(model, set_name))

    def splits(self) -> Splits:
        return Splits.load(self.path / "data")

    def attacked(self, name: str) -> AttackSet:
        notes, path = self.read(f"bank/{name}.json"), self.path / f"bank/{name}.jsonl"
        rows = load(path).examples
        if "digest" in notes:
            whole = notes["digest"] == data_digest(rows)
        else:  # The first release stored none.
            questions = read_summary(self.path / "data")["sets"][name]["questions"]
            whole = questions == len(originals(rows))
        require(whole, f"{path} is damaged: delete it, and run the bank stage or harden again")
        return AttackSet(rows, notes["signature"], notes["skipped"])

    def save_attacked(self, name: str, made: AttackSet) -> None:
        write_examples(made.examples, self.path / f"bank/{name}.jsonl")
        notes = {"signature": made.signature, "skipped": made.skipped}
        self.write(f"bank/{name}.json", notes | {"digest": data_digest(made.examples)})

    def scored(self, model: str, name: str) -> Robustness:
        attacked, predictions = self.attacked(name), self.predictions(model, name)
        if (model, name) == ("base", DEV):  # It answers only the clean questions there.
            return score_robustness(originals(attacked.examples), predictions)
        return score_robustness(attacked.examples, predictions, attacked.signature)

    def cases(self) -> list[Case]:
        """Attacks that fooled the base model on the first test set, with the hardened answer."""
        name = next(iter(self.read("metrics.json")["tests"]))
        answers = (self.predictions(model, name) for model in ("base", "searched"))
        return before_and_after(self.attacked(name).examples, *answers)

    def search(self) -> SearchResult:
        saved = self.read("search/result.json")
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
        self.write("search/result.json", summary)

    def borrow(self, other: Path, *outputs: str) -> None:
        """Copy those of the outputs that are missing here from another run."""
        for name in (name for name in outputs if not self.has(name)):
            with atomic(self.path / name) as copy:
                (shutil.copytree if (other / name).is_dir() else shutil.copyfile)(
                    other / name, copy
                )
            self.seal(name)

    def seal(self, *outputs: str) -> dict[str, str]:
        """Record the digest of each file in these outputs, and return them."""
        paths = [p for name in outputs for p in (self.path / name, *(self.path / name).rglob("*"))]
        files = [path for path in paths if path.is_file() and not path.name.startswith(UNSEALED)]
        digests = {p.relative_to(self.path).as_posix(): _digest(p) for p in files}
        self._reseal(outputs, digests)
        return digests

    def forget(self, *outputs: str) -> None:
        """Remove outputs that are out of date."""
        self._reseal(outputs, {})
        self.remove(*outputs)

    def keep_rivals(self) -> None:
        (self.state / DROP_RIVALS).unlink(missing_ok=True)

    def intact(self, *paths: Path) -> bool:
        """Whether the files exist, and those that were sealed are as they were then."""
        sealed = {self.path / name: digest for name, digest in self._sealed().items()}
        return all(path.exists() and sealed.get(path) in (None, _digest(path)) for path in paths)

    def set_aside_damaged(self, *outputs: str) -> dict[str, str]:
        """Move away the files that are not as they were sealed, and return their old digests."""
        damaged = {}
        for name, digest in self._sealed().items():
            path = self.path / name
            if name.split("/")[0] in outputs and not (path.exists() and _digest(path) == digest):
                damaged[name], aside = digest, self.state / "damaged" / name
                fate = (
                    f"has changed, so it moves to {aside} and" if path.exists() else "is gone and"
                )
                log.warning("%s %s is made again", path, fate)
                if path.exists():
                    aside.parent.mkdir(parents=True, exist_ok=True)
                    path.replace(aside)
        return damaged

    def _reseal(self, outputs: tuple[str, ...], digests: dict[str, str]) -> None:
        others = {k: v for k, v in self._sealed().items() if k.split("/")[0] not in outputs}
        write_json(self.state / "digests.json", {"format": FORMAT, "files": others | digests})

    def _sealed(self) -> dict[str, str]:
        state = self._read_state("digests.json", "the files here are then trusted as they are")
        return dict(state.get("files", {}))

    def _is_ours(self) -> bool:
        return self.config_file.exists() and self.state.is_dir()

    def _has_begun(self) -> bool:
        """Before its data is stored a run has nothing to lose, and another may take its place."""
        return super()._has_begun() and any(path.is_dir() for path in self.path.glob("[!.]*"))

    def _mark(self) -> None:
        """The settings and the state mark it."""
        if not self._has_begun():
            (self.state / DROP_RIVALS).touch()

    def _finish(self) -> None:
        if self.command == "harden":  # A search may go on with more trials.
            shutil.rmtree(self.state / "specialists", ignore_errors=True)
        shutil.rmtree(self.state / "checkpoints", ignore_errors=True)
        if (self.state / DROP_RIVALS).exists():
            self.remove("rivals")

    def _record(self) -> tuple[Flat, Inputs]:
        settings, inputs = super()._record()
        # The first release kept the digests in two other files.
        if not inputs and (base := self._read_state("base.json", "the model then goes unchecked")):
            inputs = {"the base model": base["weights"]}
            if (self.path / "data/summary.json").exists():
                sets = read_summary(self.path / "data")["sets"]
                inputs |= {f"the {name} data": kept["digest"] for name, kept in sets.items()}
        return settings, inputs


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _row(trial: Trial) -> dict[str, Any]:
    """A trial for people to read: the resamples stay in the journal."""
    row = asdict(trial) | {"policy": trial.policy.rates}
    if trial.outcome:
        del row["outcome"]["resamples"]
    return row


def _trial(row: dict[str, Any]) -> Trial:
    outcome = row["outcome"] and Outcome(**row["outcome"])
    return replace(Trial(**row), policy=Policy.from_rates(row["policy"]), outcome=outcome)
