"""python tables.py KIND FOLDER OUT: what the pipeline's commands left in a folder, as Markdown."""

import json
import math
import sys
from collections import defaultdict
from itertools import pairwise
from pathlib import Path
from statistics import fmean, median, stdev

import pandas as pd

from advqa.core import Policy

ROWS = ("base", "plain", "control", "uniform", "auto", "bayes")


def read(path):
    return json.loads(path.read_bytes())


def markdown(title, cells):
    """`cells` is by row, and then by column."""
    table = pd.DataFrame(cells.values(), index=list(cells)).fillna("")
    return f"{title}\n\n{table.to_markdown(disable_numparse=True)}\n"


def interval(change):
    return f"{change['value']:+.1f} [{change['low']:+.1f}, {change['high']:+.1f}]"


def comparisons(folder):
    """From COLUMN/ROW.json, which is `advqa compare --against ROW --json`."""
    tables, notes = defaultdict(lambda: defaultdict(dict)), {}
    for path in sorted(folder.glob("*/*.json")):
        compared = read(path)
        notes |= dict.fromkeys(compared["notes"])
        runs = {Path(name).name: run["sets"] for name, run in compared["runs"].items()}
        for row in sorted(runs, key=lambda row: (*ROWS, row).index(row)):
            for name, scores in runs[row].items():
                column, f1 = name if runs[row].keys() - {name} else path.parent.name, scores["f1"]
                both = f"{f1['value']:.1f} / {scores['exact']['value']:.1f}"
                tables["Test F1 / exact match, the mean of the seeds."][row][column] = both
                if "difference" in f1:
                    tables[f"F1 less that of {path.stem}."][row][column] = interval(
                        f1["difference"]
                    )
    return [*(markdown(*table) for table in tables.items()), " ".join(notes)]


def attacks(folder):
    """From MODEL/metrics.json, which `advqa audit` writes."""
    scores, changes = defaultdict(dict), defaultdict(dict)
    for path in sorted(folder.glob("*/metrics.json")):
        model, audit = path.parent.name, read(path)
        scores["none"][model] = f"{audit['clean']['f1']:.1f} / {audit['clean']['exact']:.1f}"
        for name, its in audit["adversaries"].items():
            scores[name][model] = f"{its['attacked_f1']:.1f} / {its['attacked_exact']:.1f}"
            changes[name][model] = f"{interval(its['change'])} on {its['coverage']:.0%}"
    return [
        markdown(
            "Dev F1 / exact match with one seed, on the questions that were attacked.", scores
        ),
        markdown("The change from those questions' clean F1, and their share of all.", changes),
    ]


def searches(folder):
    """Figure 2 and the methods' costs, from the journals."""
    costs, steps = {}, {}
    for path in sorted(folder.glob("*/search/journal.jsonl")):
        name, (_, *lines) = path.parents[1].name, path.read_bytes().splitlines()
        trials = [t for t in map(json.loads, lines) if t["round"] == "explore" and t["outcome"]]
        trials.sort(key=lambda trial: trial["number"])
        rewards = [trial["outcome"]["reward"] for trial in trials]
        best = rewards.index(max(rewards))
        first, *others = (pd.Series(trial["outcome"]["resamples"]) for trial in trials)
        costs[name] = {
            "trials": str(len(trials)),
            "minutes": f"{trials[-1]['elapsed'] / 60:.1f}",
            "best at trial": f"{best + 1}, after {trials[best]['elapsed'] / 60:.1f} minutes",
            "reward of uniform": f"{rewards[0]:.2f}",
            "best reward": f"{rewards[best]:.2f}",
            "spread": f"{stdev(rewards):.2f}",
            "noise": f"{median((other - first).std() for other in others) / math.sqrt(2):.2f}",
            "chosen": "uniform"
            if read(path.with_name("result.json"))["kept_default"]
            else "searched",
        }
        rates = pd.DataFrame(Policy.from_dict(t["policy"]).rates for t in trials).fillna(0)
        quarters = defaultdict(list)
        for number, pair in enumerate(pairwise(rates.to_numpy())):
            quarters[f"quarter {1 + 4 * number // (len(rates) - 1)}"].append(math.dist(*pair))
        steps[name] = {quarter: f"{fmean(its):.3f}" for quarter, its in quarters.items()}
    return [
        markdown("Figure 2: the mean distance between the rates of one trial and the next.", steps),
        markdown("What each search cost and found.", costs),
        "The spread is the rewards' standard deviation. The noise is what the choice of passages "
        "alone would give it: a search whose spread is no larger has told no policies apart.",
    ]


def probes(folder):
    """From OBJECTIVE/SEED/training.json. A training with too few passages has no probe."""
    cells = {}
    for objective in sorted(folder.iterdir()):
        last = pd.DataFrame(read(p)["history"][-1] for p in objective.glob("*/training.json"))
        cells[objective.name] = last.filter(like="probe_accuracy").mean().map("{:.0%}".format)
    return [markdown("How well a fresh probe tells the domains, the mean of the seeds.", cells)]


if __name__ == "__main__":
    kind, folder, out = sys.argv[1], *map(Path, sys.argv[2:])
    parts = {make.__name__: make for make in (comparisons, attacks, searches, probes)}[kind](folder)
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_text("\n".join(parts).rstrip() + "\n", encoding="utf-8")
