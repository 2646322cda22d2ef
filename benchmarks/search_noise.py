"""Can a short trial tell policies apart, and does it rank them as a long one does?

These are the trials of `advqa search`, on fixed policies; a long one is the final training. --test
is only kept out of train and dev. Rewards are kept under --work, so a run resumes.
"""

import argparse
from pathlib import Path
from statistics import fmean, stdev

from scipy.stats import spearmanr
from training_workload import print_table

from advqa.core import Policy
from advqa.core.seeding import digest
from advqa.core.storage import read_json, write_json
from advqa.search import Candidate
from advqa.workflow.config_layers import load_config, parse_assignments, to_flat
from advqa.workflow.hardening.job import Job
from advqa.workflow.hardening.protocol import DEV, TRAIN, prepare
from advqa.workflow.hardening.searching import describe
from advqa.workflow.hardening.trials import TrialObjective

# With the preset's default, these span the compact space's total rate and its families.
RIVALS = (
    {"add-sent": 0.15},
    {"add-sent": 0.5},
    {"add-k-sent": 0.5},
    {"add-sent": 1.0},
    {"add-k-sent": 1.0},
    {"add-sent": 1.0, "add-k-sent": 1.0},
    {"add-sent": 0.7, "add-k-sent": 0.7, "add-answer-position": 0.6},
    {"add-sent": 0.5, "perturb-question": 0.5},
    {"add-answer-position": 1.0},
    {"perturb-answer": 0.5, "perturb-question": 0.5},
    {"add-sent": 0.25, "add-k-sent": 0.25, "add-answer-position": 0.25, "perturb-question": 0.25},
)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("train", "dev", "test"):
        parser.add_argument(f"--{name}", required=True)
    parser.add_argument("--preset", default="standard")
    parser.add_argument("--seeds", type=int, default=5, help="of the default policy's short trial")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--work", type=Path, default=Path("runs/search-noise"))
    args = parser.parse_args()
    settings = {f"data.{name}": [getattr(args, name)] for name in ("train", "dev", "test")}
    settings |= parse_assignments(args.set)
    config = load_config(None, settings, default_preset=args.preset)
    job = Job(config, args.work / digest(to_flat(config)))
    job.splits = prepare(config.data, config.seed)
    dev = job.attacked(DEV).examples
    objective = TrialObjective(config, job.splits.sets[TRAIN], dev, [], job.recipe)

    def measured(policy, budget, seed):
        """The reward, and the change in clean F1 that the constraint looks at."""
        path = job.out / f"{digest(policy.rates, float(budget), seed)}.json"
        if not path.exists():
            outcome = objective(Candidate(policy, budget=budget, seed=seed))
            write_json(path, [outcome.reward, outcome.slack - config.reward.tolerance])
        return read_json(path)

    policies = [job.recipe.default, *map(Policy.from_rates, RIVALS)]
    short = [measured(policy, 1, 0) for policy in policies]
    seeds = [measured(policies[0], 1, seed) for seed in range(args.seeds)]
    # Another seed, as in the search's finals, so that the two rounds share no luck.
    long = [measured(policy, 1 / config.trial.share, args.seeds) for policy in policies]
    print_table(
        ["policy", "short: reward", "clean change", "long: reward", "clean change"],
        [
            [describe(policy), f"{a[0]:.1f}", f"{a[1]:+.1f}", f"{b[0]:.1f}", f"{b[1]:+.1f}"]
            for policy, a, b in zip(policies, short, long, strict=True)
        ],
    )
    for column, name in enumerate(("reward", "clean change")):
        one, first, second = ([row[column] for row in rows] for rows in (seeds, short, long))
        rank = spearmanr(first, second)
        print(
            f"\n{name}: default over {len(one)} seeds {fmean(one):.1f}, sd {stdev(one):.2f}; "
            f"sd between policies {stdev(first):.2f} short, {stdev(second):.2f} long; "
            f"rank correlation {rank.statistic:.2f} (p = {rank.pvalue:.3f})"
        )


if __name__ == "__main__":
    main()
