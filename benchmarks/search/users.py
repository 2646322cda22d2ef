"""Does the search beat the default policy for a user who has a target?

The standard preset searches with the user's tune files as the target. Good policies are then
trained, and scored on the test halves. Users share the trainings that they have in common. Run the
same command again to resume; the times then lack whatever a hard kill cut short.
"""

import argparse
import json
import time
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from scipy.stats import spearmanr

from advqa.core import Policy, write_examples
from advqa.core.attack_set import originals
from advqa.core.catalogue import CATALOGUE
from advqa.core.example import data_digest
from advqa.core.identity import identify
from advqa.core.seeding import digest
from advqa.core.storage import read_json, write_json
from advqa.evaluation import score_robustness
from advqa.evaluation.null_threshold import tunable, tune_threshold
from advqa.evaluation.statistics import paired_difference
from advqa.hardening.estimate import plan
from advqa.hardening.fitting import fit_keep
from advqa.hardening.folder import HardeningFolder
from advqa.hardening.recipe import Recipe
from advqa.hardening.reward import without_twins
from advqa.hardening.searching import describe, search_mixture, trial_objective
from advqa.hardening.splits import DEV, TARGET_TEST, TRAIN, Splits
from advqa.reader import Prediction
from advqa.search import Candidate
from advqa.training.logit_cache import CachedReader
from advqa.workflow.config.layers import load_config, parse_assignments, to_flat
from advqa.workflow.hardening.running import checked, search
from advqa.workflow.models import load_reader
from benchmarks.retrieved import retrieved
from benchmarks.tables import print_table

SQUAD = {"train": ["squad1-train"], "dev": ["squad1-even"]}
# The first test set is the clean one. Without others, the target's own test half is scored.
USERS = {
    "spoken": SQUAD
    | {
        "target": ["noiseqa-speech-even", "disflqa-even"],
        "test": ["squad1-odd", "noiseqa-speech-odd", "disflqa-odd"],
    },
    "retrieved": SQUAD | {"target": ["retrieved-even"], "test": ["squad1-odd", "retrieved-odd"]},
    "abstaining": {
        "train": ["squad2-train"],
        "dev": ["squad2-even"],
        "target": ["squadshifts-amazon"],
        "test": ["squad2-odd"],
    },
}


def place(name, work):
    """The catalogue lacks the retrieved sets, so they are made here."""
    if name in CATALOGUE:
        return name
    if not (path := work / f"{name}.jsonl").exists():
        write_examples(retrieved(name.replace("retrieved", "squad1")), path)
    return str(path)


def settings(args):
    given = {
        f"data.{part}": [place(name, args.work) for name in names]
        for part, names in USERS[args.user].items()
    }
    given |= {"preset": "standard", "seed": args.seed, "tracking.enabled": False}
    if args.user != "abstaining":
        given["model"] = "distilbert/distilbert-base-cased-distilled-squad"
    return load_config(None, given | parse_assignments(args.set))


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


def fit(recipe, policy, share, checkpoints):
    """Leave `recipe.reader` trained as `harden` would, on a share of the data. Returns seconds."""
    seed = recipe.config.final_seed
    examples, settings = recipe.mixture(policy, share, seed), recipe.train_settings(share)
    key = digest(recipe.weights_digest, data_digest(examples), identify({"train": settings}), seed)
    return recipe.fit(examples, settings, seed, checkpoints=checkpoints / key).seconds


class Study:
    def __init__(self, config, work, share):
        self.share = share
        self.work, self.folder = work, HardeningFolder(work / "search")
        self.plan = remembered(
            work / "plan.json",
            lambda: dict(
                plan(checked(config, self.folder.path, "harden")[1].pipeline, search_only=False)
            ),
        )
        if not self.folder.has("search/result.json"):
            with clock(work / "seconds.json"):
                search(config, self.folder.path)
        self.splits, self.result = Splits.load(self.folder.path / "data"), self.folder.search()
        self.recipe = Recipe(load_reader(config), self.splits.sets[TRAIN], config)
        self.inputs = self.folder.attacks(DEV).examples, self.splits.target, self.folder.state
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
        return search_mixture(recipe, *self.inputs)[0].policy.rates

    def policies(self, count):
        """The four rivals, and others spread over the better half of the trials."""
        found = {"searched": self.result.policy, "default": self.recipe.default}
        random = remembered(self.work / "random.json", self.random_policy)
        found |= {"uniform": self.recipe.uniform, "random search": Policy.from_rates(random)}
        keys = {Candidate(policy).key for policy in found.values()}
        others = [t for t in self.explored if Candidate(t.policy).key not in keys]
        others.sort(key=lambda trial: -trial.outcome.reward)
        wanted = max(0, count - len(keys))
        spread = others[:: max(1, len(others) // (2 * wanted or 1))][:wanted]
        return found | {f"trial {trial.number}": trial.policy for trial in spread}

    def trained(self, policy):
        recipe, key = self.recipe, Candidate(policy).key

        def make():
            estimate = self.objective(Candidate(policy, round="explore")).reward
            seconds = fit(recipe, policy, self.share, self.work.parent / "checkpoints")
            fit_keep(recipe, self.splits.clean_dev)
            reader = CachedReader(recipe.reader)
            reward = self.objective.reward.value(self.objective.reward.measure(reader))
            record = {"estimate": estimate, "reward": reward, "seconds": seconds}
            return record | self.scores(reader)

        return remembered(self.work / f"policy-{key}-{self.share}.json", make)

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


def report(study, count):
    base = study.scores(CachedReader(study.recipe.restore()))
    policies = study.policies(count)
    records = {name: study.trained(policy) for name, policy in policies.items()}
    searched = records["searched"]
    rows = [
        [
            name,
            f"{r['estimate']:.1f}",
            f"{r['reward']:.1f}",
            f"{f1(r):.1f}",
            lead(searched, r, "target"),
            lead(r, base, "clean"),
        ]
        for name, r in records.items()
    ]
    head = ["policy", "reward: estimated", "trained", "test F1", "searched less this"]
    print_table([*head, "clean F1 less the base model's"], rows)
    print(f"\nThe base model scores {f1(base):.1f} on {len(base['target']):,} test questions.")
    print(f"Searched: {describe(policies['searched'])}\n{study.result.verdict}")
    distinct = {Candidate(policies[name]).key: record for name, record in records.items()}.values()
    estimates = [record["estimate"] for record in distinct]
    for name, truth in (("reward", lambda record: record["reward"]), ("test F1", f1)):
        rank = spearmanr(estimates, list(map(truth, distinct))).statistic
        print(f"Rank correlation with the trained {name}, {len(estimates)} policies: {rank:.2f}")
    seconds, whole = read_json(study.work / "seconds.json"), searched["seconds"] / study.share
    print(
        f"The search took {seconds:.0f} s with its bank and start-up, "
        f"{seconds / whole:.1f} times a whole training. --dry-run foresaw "
        f"{study.plan['seconds']['search']:.0f} s without those, and "
        f"{study.plan['estimated_minutes']:.0f} minutes for the whole of harden."
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("user", choices=USERS)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--share", type=float, default=1, help="of each final training")
    parser.add_argument("--policies", type=int, default=8, help="to train; the rivals always are")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--work", type=Path, default=Path("runs/search-users"))
    args = parser.parse_args()
    config = settings(args)
    work = args.work / f"{args.user}-{digest(to_flat(config))}"
    report(Study(config, work, args.share), args.policies)


if __name__ == "__main__":
    main()
