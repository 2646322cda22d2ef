"""The comparison of Pietruska and Nern's poster at small scale: each objective on four domains.

One command trains and scores every objective with each seed. Answers are kept under --work, so
a run resumes, and a later one with more seeds adds only those.
"""

import argparse
from dataclasses import asdict, replace
from pathlib import Path
from statistics import fmean, stdev

from training_workload import print_table

from advqa.core import read_examples, sample, split
from advqa.core.example import data_digest
from advqa.core.predictions import read_predictions, write_predictions
from advqa.core.seeding import digest
from advqa.core.splits import without_overlap
from advqa.evaluation import compare, score
from advqa.reader import Reader
from advqa.training import TrainSettings, train

OBJECTIVES = ("plain", "grla", "adva", "alum")
RECIPE = TrainSettings(epochs=1, max_empty_windows=1, freeze_embeddings=True)
SMALL = 127  # The size of the poster's low-resource files; Reddit is cut to it.


def load_sets(args):
    reddit, reddit_test = split(read_examples(args.reddit), (1, 1))
    training = {
        "SQuAD": sample(read_examples(args.squad), args.squad_questions),
        "DuoRC": read_examples(args.duorc[0]),
        "relations": read_examples(args.relations[0]),
        "Reddit": sample(reddit, SMALL),
    }
    tests = {
        "DuoRC": read_examples(args.duorc[1]),
        "relations": read_examples(args.relations[1]),
        "Reddit": sample(reddit_test, SMALL),
        "Amazon": sample(read_examples(args.amazon), args.amazon_questions),
    }
    examples = [replace(e, domain=name) for name, part in training.items() for e in part]
    kept = without_overlap(examples, [e for part in tests.values() for e in part])
    print(f"{len(kept)} training questions; {len(examples) - len(kept)} more overlap a test set")
    return kept, tests


def scores_of(args, examples, tests, objective, seed):
    """Each test set's scores. Without an objective, those of the base model."""
    settings = objective and replace(RECIPE, objective=objective)
    run = digest(args.model, settings and [asdict(settings), seed, data_digest(examples)])
    paths = {name: args.work / run / f"{data_digest(part)}.json" for name, part in tests.items()}
    if missing := [name for name, path in paths.items() if not path.exists()]:
        reader = Reader.load(args.model, new_head=True, abstain="never")
        if settings:
            train(reader, examples, settings, seed=seed, checkpoints=args.work / run)
        for name in missing:
            write_predictions(reader.predict(tests[name]), paths[name])
    return {name: score(tests[name], read_predictions(path)) for name, path in paths.items()}


def mean_over_seeds(runs):
    """Each question's mean F1, so that the intervals cover passages and not seeds."""
    rows = zip(*(run.questions for run in runs), strict=True)
    means = tuple(replace(row[0], f1=fmean(q.f1 for q in row)) for row in rows)
    return replace(runs[0], questions=means)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("squad", "reddit", "amazon"):
        parser.add_argument(f"--{name}", required=True)
    for name in ("duorc", "relations"):
        parser.add_argument(f"--{name}", required=True, nargs=2, metavar=("TRAIN", "TEST"))
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--untrained", action="store_true", help="add a row for the base model")
    parser.add_argument("--model", default="distilbert/distilbert-base-cased-distilled-squad")
    parser.add_argument("--squad-questions", type=int, default=3 * SMALL)
    parser.add_argument("--amazon-questions", type=int, default=2000)
    parser.add_argument("--work", type=Path, default=Path("runs/domains"))
    args = parser.parse_args()
    examples, tests = load_sets(args)

    runs = {
        objective: [scores_of(args, examples, tests, objective, seed) for seed in range(args.seeds)]
        for objective in OBJECTIVES
    }
    if args.untrained:
        runs["no training"] = [scores_of(args, examples, tests, None, 0)]
    plain = {name: mean_over_seeds([run[name] for run in runs["plain"]]) for name in tests}

    def cell(objective, name):
        seeds = [run[name] for run in runs[objective]]
        mean = mean_over_seeds(seeds)
        spread = f", sd {stdev(s.f1 for s in seeds):.1f}" if len(seeds) > 1 else ""
        if objective == "plain":
            return f"{mean.interval()}{spread}"
        return f"{mean.f1:.1f}: {compare(plain[name], mean)}{spread}"

    print_table(
        ["objective", *(f"{name} ({len(part):,})" for name, part in tests.items())],
        [[objective, *(cell(objective, name) for name in tests)] for objective in runs],
    )


if __name__ == "__main__":
    main()
