"""Do `bayes` and `rl` beat random search? Each is judged by the true value of what it returns.

python -m benchmarks.search.methods [--seeds 5] [--first-seed 0] [--only bayes|rl]

Exits with status 1 if a method loses.
"""

import argparse
import math
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from advqa.core.policy import Policy
from advqa.core.seeding import generator
from advqa.search import Candidate, Outcome, SearchSettings, search
from advqa.search.factors import as_factors
from advqa.search.spaces import AutoAugmentSpace

Truth = Callable[[Policy], float]

DISTRACTORS = ("add-sent", "add-k-sent", "add-answer-position")
REWORDINGS = ("perturb-answer", "perturb-question")
ADVERSARIES = (
    *DISTRACTORS,
    *(f"{distractor}+{rewording}" for distractor in DISTRACTORS for rewording in REWORDINGS),
    *REWORDINGS,
    "invalidate-answer",
)


def hartmann(seed: int) -> tuple[Truth, float]:
    """Hartmann-6 (maximum 3.32) on six of the twelve probabilities, and its noise."""
    import torch
    from botorch.test_functions import Hartmann

    function = Hartmann(dim=6, negate=True)
    active = generator(seed, "active").sample(ADVERSARIES, 6)

    def truth(policy: Policy) -> float:
        point = [min(policy.rates.get(name, 0.0) * len(ADVERSARIES), 1.0) for name in active]
        return float(function(torch.tensor([point], dtype=torch.float64)))

    return truth, 0.1


def hidden_policy(seed: int) -> tuple[Truth, float]:
    """Minus the squared distance to a hidden policy's rates, and a tenth of its spread."""
    space, draw = AutoAugmentSpace(as_factors(ADVERSARIES)), generator(seed, "hidden")
    hidden, *others = (
        space.decode(tuple(draw.random() for _ in space.levels)).policy for _ in range(1001)
    )

    def truth(policy: Policy) -> float:
        ours, theirs = policy.rates, hidden.rates
        return -math.fsum((ours.get(name, 0) - theirs.get(name, 0)) ** 2 for name in ADVERSARIES)

    return truth, statistics.stdev(map(truth, others)) / 10


def true_value(truth: Truth, noise: float, settings: SearchSettings, seed: int) -> float:
    """The noiseless value of the policy that a search of the noisy objective returns."""

    def objective(candidate: Candidate) -> Outcome:
        luck = generator(candidate.seed, "noise", candidate.key).gauss(0, noise)
        return Outcome(truth(candidate.policy) + luck, error=noise)

    with tempfile.TemporaryDirectory() as folder:
        journal = Path(folder) / "journal.jsonl"
        return truth(search(objective, ADVERSARIES, settings, journal=journal, seed=seed).policy)


# No finals, so that `trials` counts every call of the objective.
CONTESTS = {
    "bayes": (
        hartmann,
        SearchSettings(method="bayes", space="bayesaugment", trials=40, finalists=0),
        SearchSettings(method="random", space="bayesaugment", trials=120, finalists=0),
    ),
    "rl": (
        hidden_policy,
        SearchSettings(method="rl", space="autoaugment", trials=1000, finalists=0),
        SearchSettings(method="random", space="autoaugment", trials=1000, finalists=0),
    ),
}


def run_contest(name: str, seeds: range) -> bool:
    """Print both sides' values, and say whether the method beat random search."""
    problem, *sides = CONTESTS[name]
    means = []
    for settings in sides:
        problems = [problem(seed) for seed in seeds]
        start = time.process_time()
        values = [true_value(*p, settings, seed) for p, seed in zip(problems, seeds, strict=True)]
        pace = (time.process_time() - start) / len(seeds) / settings.trials
        means.append(statistics.fmean(values))
        print(
            f"{problem.__name__:13} {settings.method:6} {settings.trials:4} trials: "
            f"mean {means[-1]:.4f} ({' '.join(f'{value:.4f}' for value in values)}); "
            f"{pace:.3f} CPU seconds a trial",
            flush=True,
        )
    return means[0] > means[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--only", choices=CONTESTS)
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.seeds)
    names = [arguments.only] if arguments.only else list(CONTESTS)
    if losers := [name for name in names if not run_contest(name, seeds)]:
        sys.exit(f"random search was not beaten by {', '.join(losers)}")


if __name__ == "__main__":
    main()
