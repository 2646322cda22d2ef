"""`compare`: the scores that runs of `evaluate`, `train` and `harden` have saved."""

from pathlib import Path

from advqa.core.errors import require
from advqa.evaluation import Scores
from advqa.evaluation.comparison import RunScores, Standings
from advqa.evaluation.evaluations import saved_scores
from advqa.evaluation.labels import label_caveats
from advqa.hardening.folder import BASE, METRICS, HardeningFolder
from advqa.workflow.seeds import seed_folders


def standings(paths: list[Path], against: str | None = None) -> Standings:
    """A row for each path; a run of harden gives one for each of its models."""
    require(len(set(paths)) == len(paths), "a run is named twice")
    runs: dict[str, RunScores] = {}
    for path in paths:
        if is_hardening(path):
            prefix = f"{path}/" if paths[1:] else ""
            runs |= {prefix + model: scores for model, scores in _hardening_scores(path).items()}
        else:
            runs[str(path)] = saved_scores(seed_folders(path) or [path])
    return Standings(runs, str(Path(against)) if against else next(iter(runs)))


def is_hardening(path: Path) -> bool:
    return ((seed_folders(path) or [path])[0] / "data/summary.json").exists()


def _hardening_scores(path: Path) -> dict[str, RunScores]:
    """By model. The base model is the same for all seeds, and counts once."""
    folders = [HardeningFolder(folder) for folder in seed_folders(path) or [path]]
    for folder in folders:
        require(folder.has(METRICS), f"{folder.path} is not finished: run harden again")
    tests = folders[0].read(METRICS)["tests"]
    attacks = {name: folders[0].attacks(name) for name in tests}

    def scores(folder: HardeningFolder, model: str) -> dict[str, Scores]:
        found = {}
        for name, its in attacks.items():
            result = folder.audit(model, name, its).robustness
            found[f"{name}, clean"] = result.clean
            if result.coverage:
                found[f"{name}, robust"] = result.robust
        return found

    caveats = label_caveats({name: its.examples for name, its in attacks.items()})
    return {
        model: RunScores(
            [scores(folder, model) for folder in (folders[:1] if model == BASE else folders)],
            caveats,
            averaged=False,
        )
        for model in next(iter(tests.values()))["models"]
    }
