"""`compare`: paired differences between saved evaluations, of two runs or of many."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from advqa.core.errors import require, unknown
from advqa.core.storage import check_format, read_json
from advqa.evaluation import Scores, compare
from advqa.evaluation.scores import METRICS, Metric
from advqa.evaluation.statistics import Floats, over_seeds
from advqa.workflow.inputs.run_scores import RunScores
from advqa.workflow.seeds import seed_folders

log = logging.getLogger(__name__)
FORMAT = 1
FILE_NAME = "evaluation.json"
MEAN = "mean of sets"  # No file's name gives it.


def compare_evaluations(first: Path, second: Path) -> dict[str, Any]:
    """For each data set, the second evaluation minus the first."""
    runs = evaluation_scores(first), evaluation_scores(second)
    before = runs[0].seeds[0]
    after = _named_like(before, runs[1].seeds[0], first, second)
    for caveat in runs[0].caveats:
        log.warning("%s", caveat)
    return {
        name: {
            metric: {"a": getattr(scores, metric), "b": getattr(after[name], metric)}
            | asdict(compare(scores, after[name], metric))
            for metric in METRICS
        }
        for name, scores in before.items()
    }


def compare_runs(runs: Mapping[str, RunScores], against: str | None = None) -> dict[str, Any]:
    """Each run's mean over its seeds on each set, and its difference from the run `against`."""
    against = against or next(iter(runs))
    if against not in runs:
        raise unknown("run in --against", against, runs)
    reference = runs[against].seeds[0]
    columns = {name: [name] for name in reference}
    if len(columns) > 1 and runs[against].averaged:
        columns[MEAN] = list(reference)
    seeds = {
        name: [_named_like(reference, sets, against, name) for sets in run.seeds]
        for name, run in runs.items()
    }
    for name, own in seeds.items():
        for key, scores in reference.items():
            require(
                all(sets[key].signature == scores.signature for sets in own),
                f"{against} and {name} are not comparable on {key}: their data, scorer or attacks "
                "differ; score all on the same data in the same way",
            )

    def cell(name: str, sets: list[str], metric: Metric) -> dict[str, Any]:
        passages = [reference[key].passages() for key in sets]
        ours, theirs = (
            [_table([own[key] for own in seeds[run]], reference[key], metric) for key in sets]
            for run in (name, against)
        )
        found = asdict(over_seeds(ours, passages))
        found["by_seed"] = np.mean([table.mean(1) for table in ours], axis=0).tolist()
        if name != against:
            found["difference"] = asdict(over_seeds(ours, passages, theirs))
        return found

    notes = ["The 95% intervals cover the choice of passages, and of training seeds."]
    if single := [name for name, own in seeds.items() if len(own) == 1]:
        notes.append(f"With one seed, they cover passages alone for: {', '.join(single)}.")
    return {
        "against": against,
        "questions": {name: scores.total for name, scores in reference.items()},
        "runs": {
            name: {
                "seeds": len(own),
                "sets": {
                    column: {metric: cell(name, sets, metric) for metric in METRICS}
                    for column, sets in columns.items()
                },
            }
            for name, own in seeds.items()
        },
        "notes": [*notes, *runs[against].caveats],
    }


def evaluation_scores(path: Path) -> RunScores:
    """What `evaluate --out` or `train --test` saved, for each seed where there are several."""
    documents = [_saved(folder) for folder in seed_folders(path) or [path]]
    sets = documents[0].get("sets", {})
    return RunScores(
        [{n: Scores.from_dict(saved) for n, saved in d["scores"].items()} for d in documents],
        [f"In {name}, {found['caveat']}" for name, found in sets.items() if "caveat" in found],
    )


def _saved(path: Path) -> Mapping[str, Any]:
    file = path / FILE_NAME if path.is_dir() else path
    document = read_json(file) if file.exists() or not path.exists() else None
    scores = document.get("scores") if isinstance(document, dict) else None
    require(
        scores and isinstance(scores, dict) and all(isinstance(s, dict) for s in scores.values()),
        f"{path} has no per-question scores: name finished runs of `evaluate --out`, "
        "`train --test` or `harden`, or two audits",
    )
    return check_format(document, FORMAT, file)


def _named_like(
    before: Mapping[str, Scores], after: Mapping[str, Scores], first: object, second: object
) -> Mapping[str, Scores]:
    if len(before) == len(after) == 1:  # A copy under another name is still the same data.
        after = dict(zip(before, after.values(), strict=True))
    require(
        before.keys() == after.keys(),
        f"the evaluations are not comparable: {first} has {', '.join(before)}, and {second} has "
        f"{', '.join(after)}",
    )
    return after


def _table(seeds: Sequence[Scores], order: Scores, metric: Metric) -> Floats:
    """(seeds, questions), with the questions in the order of `order`."""
    rows = [{q.id: getattr(q, metric) for q in scores.questions} for scores in seeds]
    return np.array([[row[question.id] for question in order.questions] for row in rows])
