"""The scores of a run of `harden`, with one seed or several, for `compare`."""

from pathlib import Path

from advqa.core.errors import require
from advqa.evaluation import Scores
from advqa.workflow.hardening.folder import HardeningFolder
from advqa.workflow.inputs.generation import label_caveats
from advqa.workflow.inputs.run_scores import RunScores
from advqa.workflow.seeds import seed_folders


def is_hardening(path: Path) -> bool:
    return ((seed_folders(path) or [path])[0] / "data/summary.json").exists()


def hardening_scores(path: Path) -> dict[str, RunScores]:
    """By model. The base model is the same for all seeds, and counts once."""
    folders = [HardeningFolder(folder, "harden") for folder in seed_folders(path) or [path]]
    for folder in folders:
        require(folder.has("metrics.json"), f"{folder.path} is not finished: run harden again")
    tests = folders[0].read("metrics.json")["tests"]

    def scores(folder: HardeningFolder, model: str) -> dict[str, Scores]:
        found = {}
        for name in tests:
            result = folder.scored(model, name)
            found[f"{name}, clean"] = result.clean
            if result.coverage:
                found[f"{name}, robust"] = result.robust
        return found

    caveats = label_caveats({name: folders[0].attacked(name).examples for name in tests})
    return {
        model: RunScores(
            [scores(folder, model) for folder in (folders[:1] if model == "base" else folders)],
            caveats,
            averaged=False,
        )
        for model in next(iter(tests.values()))["models"]
    }
