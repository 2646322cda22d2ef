"""Does the search beat the default policy for a user who has a target?

The standard preset searches with the user's tune files as the target. Eight good policies are then
trained in full, and scored on the test halves. Run the same command again to resume; the times
then lack whatever a hard kill cut short.
"""

import argparse
import json
import math
import time
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from scipy.stats import spearmanr
from training_workload import print_table

from advqa.core import Policy
from advqa.core.catalogue import CATALOGUE
from advqa.core.seeding import digest
from advqa.core.storage import read_json, write_json
from advqa.evaluation import score_robustness
from advqa.evaluation.statistics import paired_difference
from advqa.reader import Prediction
from advqa.search import Candidate
from advqa.workflow.config.layers import load_config, parse_assignments, to_flat
from advqa.workflow.hardening.folder import HardeningFolder
from advqa.workflow.hardening.protocol import DEV, TARGET_TEST, TRAIN
from advqa.workflow.hardening.recipe import Recipe
from advqa.workflow.hardening.reward import without_twins
from advqa.workflow.hardening.running import dry_run, search_policy
from advqa.workflow.hardening.stages.search import describe, search_mixture, trial_objective
from advqa.workflow.hardening.stages.train import fit_keep
from advqa.workflow.inputs.attack_sets import originals
from advqa.workflow.inputs.models import load_reader
from advqa.workflow.inputs.null_threshold import tunable, tune_threshold
from advqa.workflow.tracking.tracker import Tracker

POLICIES = 8
SCALED = ("train_limit", "dev_limit", "test_limit", "target_limit", "keep_questions")


def natural(*names):
    return {
        "train": ["squad1-train"],
        "dev": ["squad1-even"],
        "target": [f"natural/{name}-tune.jsonl.gz" for name in names],
        "test": ["squad1-odd", *(f"natural/{n}-test.jsonl.gz" for n in names)],
    }


# The first test file is the clean one. Without others, the target's own test half is scored.
USERS = {
    "spoken": natural("speech", "disfluent"),
    "retrieved": natural("retrieved"),
    "abstaining": {
        "train": ["squad2-train"],
        "dev": ["squad2-even"],
        "target": ["squadshifts/amazon.json.gz"],
        "test": ["squad2-odd"],
    },
}


def settings(args):
    given = {
        f"data.{part}": [name if name in CATALOGUE else str(args.data / name) for name in names]
        for part, names in USERS[args.user].items()
    }
    given |= {"preset": "standard", "seed": args.seed, "tracking.enabled": False}
    given |= {"trial.merge": True, "trial.min_dev": 0, "reward.target_alone": True}
    given |= {"model": "deepset/tinyroberta-squad2"} if args.user == "abstaining" else {}
    given |= parse_assignments(args.set)
    sizes = {name: getattr(load_config(None, given).data, name) for name in SCALED}
    scaled = {f"data.{name}": math.ceil(n * args.scale) for name, n in sizes.items() if n}
    return load_config(None, given | scaled)


def remembered(path, make):
    if not path.exists():
        write_json(path, make())
    return read_json(path)


@contextmanager
def clock(path):
    """Add the block's seconds to those in the file."""
    before, start = remembered(path, float), time.monotonic()
    try:
        yield
    finally:
        write_json(path, before + time.monotonic() - start)


class Study:
    def __init__(self, config, work):
        self.work, self.folder = work, HardeningFolder(work / "search", "search")
        self.plan = remembered(
            work / "plan.json", lambda: dry_run(config, self.folder.path, search_only=False)
        )
        if not self.folder.has("search/result.json"):
            with clock(work / "seconds.json"):
                search_policy(config, self.folder.path)
        self.splits, self.result = self.folder.splits(), self.folder.search()
        self.recipe = Recipe(load_reader(config), self.splits.sets[TRAIN], config)
        self.inputs = self.folder.attacked(DEV).examples, self.splits.target, self.folder.state
        self.objective = trial_objective(self.recipe, *self.inputs)
        self.explored = [t for t in self.result.trials if t.round == "explore" and t.outcome]
        self.clean, *others = (name for name in self.splits.tests if name != TARGET_TEST)
        self.targets = others or [TARGET_TEST]

    def random_policy(self):
        """From the same specialists, with as many trials as fit the first round's time."""
        lines = (self.folder.path / "search/journal.jsonl").read_text("utf-8").splitlines()
        rows = [row for row in map(json.loads, lines[1:]) if row["round"] == "explore"]
        count = round(max(row["elapsed"] for row in rows) / fmean(row["seconds"] for row in rows))
        config = self.recipe.config
        config = replace(config, search=replace(config.search, method="random", trials=count))
        recipe = Recipe(self.recipe.restore(), self.recipe.given, config)
        return search_mixture(recipe, *self.inputs, Tracker())[0].policy.rates

    def policies(self):
        """The four rivals, and others spread over the better half of the trials."""
        found = {"searched": self.result.policy, "default": self.recipe.default}
        random = remembered(self.work / "random.json", self.random_policy)
        found |= {"uniform": self.recipe.uniform, "random search": Policy.from_rates(random)}
        keys = {Candidate(policy).key for policy in found.values()}
        others = [t for t in self.explored if Candidate(t.policy).key not in keys]
        others.sort(key=lambda trial: -trial.outcome.reward)
        wanted = POLICIES - len(keys)
        spread = others[:: max(1, len(others) // (2 * wanted))][:wanted]
        return found | {f"trial {trial.number}": trial.policy for trial in spread}

    def trained(self, policy):
        """As `harden` trains it."""
        recipe, key = self.recipe, Candidate(policy).key

        def make():
            estimate = self.objective(Candidate(policy, round="explore")).reward
            run = recipe.mixture(policy), recipe.settings(), recipe.config.final_seed
            seconds = recipe.fit(*run, checkpoints=self.work / "checkpoints" / key).seconds
            keep = fit_keep(recipe, self.splits.clean_dev)
            reward = self.objective.reward.value(self.objective.reward.measure(recipe.reader))
            record = {"estimate": estimate, "reward": reward, "seconds": seconds, "keep": keep}
            return record | self.scores(recipe.reader)

        return remembered(self.work / f"policy-{key}.json", make)

    def scores(self, reader):
        """Each test question's F1 and passage. A question with variants is scored on those."""
        if tunable(reader, dev := self.splits.sets[DEV]):
            tune_threshold(reader, originals(dev))

        def rows(name):
            examples = self.splits.sets[name]
            answers = {e.id: Prediction(e.id, "") for e in examples}
            answers |= {answer.id: answer for answer in reader.predict(without_twins(examples))}
            questions = score_robustness(examples, answers.values()).robust.questions
            return [(question.f1, question.passage_id) for question in questions]

        return {"clean": rows(self.clean), "target": [r for n in self.targets for r in rows(n)]}


def lead(after, before, part):
    (ours, passages), (theirs, _) = (zip(*record[part], strict=True) for record in (after, before))
    return str(paired_difference(theirs, ours, passages))


def f1(record):
    return fmean(value for value, _ in record["target"])


def report(study):
    base = remembered(study.work / "base.json", lambda: study.scores(study.recipe.restore()))
    policies = study.policies()
    records = {name: study.trained(policy) for name, policy in policies.items()}
    searched = records["searched"]
    rows = [
        [
            name,
            f"{r['estimate']:.1f}",
            f"{r['reward']:.1f}",
            f"{r['keep']:.2f}",
            f"{f1(r):.1f}",
            lead(searched, r, "target"),
            lead(r, base, "clean"),
        ]
        for name, r in records.items()
    ]
    head = ["policy", "reward: estimated", "trained", "keep", "test F1", "searched less this"]
    print_table([*head, "clean F1 less the base model's"], rows)
    print(f"\nThe base model scores {f1(base):.1f} on {len(base['target']):,} test questions.")
    print(f"Searched: {describe(policies['searched'])}\n{study.result.verdict}")
    distinct = {Candidate(policies[name]).key: record for name, record in records.items()}.values()
    estimates = [record["estimate"] for record in distinct]
    for name, truth in (("reward", lambda record: record["reward"]), ("test F1", f1)):
        rank = spearmanr(estimates, list(map(truth, distinct))).statistic
        print(f"Rank correlation with the trained {name}, {len(estimates)} policies: {rank:.2f}")
    seconds = read_json(study.work / "seconds.json")
    print(
        f"The search took {seconds:.0f} s with its bank and start-up, "
        f"{seconds / searched['seconds']:.1f} times the final training. --dry-run foresaw "
        f"{study.plan['seconds']['search']:.0f} s without those, and "
        f"{study.plan['estimated_minutes']:.0f} minutes for the whole of harden."
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("user", choices=USERS)
    parser.add_argument("--data", type=Path, required=True, help="has natural/ and squadshifts/")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the size of every set")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--work", type=Path, default=Path("runs/search-users"))
    args = parser.parse_args()
    config = settings(args)
    report(Study(config, args.work / f"{args.user}-{digest(to_flat(config))}"))


if __name__ == "__main__":
    main()
