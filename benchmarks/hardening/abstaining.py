"""Harden a model that can abstain with the default policy, and score it under each adversary.

Both models get a null threshold from dev. Checkpoints are kept under --work and logits in the
cache, so a run resumes.
"""

import argparse
from pathlib import Path

from advqa.adversaries import ADVERSARIES
from advqa.core import sample
from advqa.core.attack_set import interleaved
from advqa.core.catalogue import load_data
from advqa.core.seeding import digest
from advqa.evaluation import compare, score_robustness
from advqa.evaluation.null_threshold import tune_threshold
from advqa.hardening.recipe import Recipe
from advqa.hardening.splits import DEV, TRAIN, prepare
from advqa.training.logit_cache import CachedReader
from advqa.workflow.config.layers import load_config, parse_assignments, to_flat
from advqa.workflow.models import load_reader
from benchmarks.tables import print_table


def scored(reader, dev, tests):
    reader = CachedReader(reader)
    tune_threshold(reader, dev)
    print(f"null threshold, from dev: {reader.settings.null_threshold:.2f}")
    return [score_robustness(rows, reader.predict(rows)) for rows in tests]


def cells(before, after):
    """All questions, then the answerable and the unanswerable, by the label of the original."""
    parts = [[q.id for q in before.questions if q.answerable == kind] for kind in (True, False)]
    for ids in [[q.id for q in before.questions], *parts]:
        old, new = before.subset(ids), after.subset(ids)
        yield f"{old.f1:.1f} → {new.f1:.1f}: {compare(old, new)}" if ids else ""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="deepset/roberta-base-squad2")
    parser.add_argument("--attacked", type=int, default=300, help="test questions with variants")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--work", type=Path, default=Path("runs/abstaining"))
    args = parser.parse_args()
    settings = {"model": args.model, "data.train": ["squad2-train"]}
    settings |= {"data.dev": ["squad2-even"], "data.test": ["squad2-odd"]}
    settings |= {"attack.adversaries": ADVERSARIES} | parse_assignments(args.set)
    config = load_config(None, {"preset": "standard"} | settings)
    sets = prepare(config.data, config.seed).sets
    attacked = config.attacker(sample(sets["test"], args.attacked, config.seed)).attack(
        abstains=True
    )
    tests = interleaved(sets["test"], attacked.examples), load_data("addsent-odd").examples
    recipe = Recipe(load_reader(config), sets[TRAIN], config)
    base, base_addsent = scored(recipe.reader, sets[DEV], tests)
    examples, checkpoints = recipe.mixture(recipe.default), args.work / digest(to_flat(config))
    trained = recipe.fit(examples, recipe.train_settings(), config.seed, checkpoints=checkpoints)
    print(f"{trained.steps} steps took {trained.seconds / 60:.0f} minutes")
    model, addsent = scored(recipe.reader, sets[DEV], tests)
    pairs = {"none": (base.clean, model.clean)} | {
        name: (effect.attacked, model.adversaries[name].attacked)
        for name, effect in base.adversaries.items()
    }
    pairs["AddSent's originals"] = base_addsent.clean, addsent.clean
    pairs["AddSent"] = base_addsent.robust, addsent.robust
    print_table(
        ["adversary", "questions", "all", "answerable", "unanswerable", "exact match"],
        [
            [name, f"{old.total:,}", *cells(old, new), f"{old.exact:.1f} → {new.exact:.1f}"]
            for name, (old, new) in pairs.items()
        ],
    )


if __name__ == "__main__":
    main()
