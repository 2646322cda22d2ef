"""Does a search that is rewarded in another language beat the control there?

The standard preset searches with XQuAD's tune half as the target. The searched policy and the
control then train on SQuAD, and answer the test half: through --translator, or else as it is.
Run the same command again to resume.
"""

import argparse
from pathlib import Path

from advqa.core import Policy
from advqa.core.seeding import digest
from advqa.evaluation import compare, score
from advqa.evaluation.translation.translate_test import predictor, translation_for
from advqa.hardening.folder import HardeningFolder
from advqa.hardening.recipe import Recipe
from advqa.hardening.searching import describe
from advqa.hardening.splits import TRAIN, Splits
from advqa.training.logit_cache import CachedReader
from advqa.workflow.config.layers import load_config, parse_assignments, to_flat
from advqa.workflow.hardening.running import search
from advqa.workflow.models import load_reader
from benchmarks.search.users import SQUAD, fit
from benchmarks.tables import print_table


def settings(args):
    xquad = f"xquad-{args.language}"
    data = SQUAD | {"target": f"{xquad}-even", "test": f"{xquad}-odd"}
    given = {"preset": "standard", "model": args.model, "data": data, "tracking.enabled": False}
    if args.translator:
        given["translation"] = {"translator": args.translator, "language": args.language}
    return load_config(None, given | parse_assignments(args.set))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("language", help="one of XQuAD's, such as de")
    parser.add_argument("--model", default="distilbert/distilbert-base-cased-distilled-squad")
    parser.add_argument("--translator", help="leave it out for a multilingual --model")
    parser.add_argument("--share", type=float, default=1, help="of each final training")
    parser.add_argument("--set", nargs="*", default=[], metavar="KEY=VALUE")
    parser.add_argument("--work", type=Path, default=Path("runs/languages"))
    args = parser.parse_args()
    config = settings(args)
    folder = HardeningFolder(args.work / digest(to_flat(config)))
    if not folder.has("search/result.json"):
        search(config, folder.path)
    result, sets = folder.search(), Splits.load(folder.path / "data").sets
    print(f"Searched: {describe(result.policy)}\n{result.verdict}\n")

    recipe, test = Recipe(load_reader(config), sets[TRAIN], config), sets["test"]
    translation = translation_for(config.translation, test)

    def scored():
        return score(test, predictor(CachedReader(recipe.reader), translation)(test))

    scores = {"base": scored()}
    for name, policy in (("control", Policy()), ("searched", result.policy)):
        fit(recipe, policy, args.share, args.work / "checkpoints")
        scores[name] = scored()
    rows = [
        [name, f"{s.f1:.1f}", f"{s.exact:.1f}", str(compare(s, scores["searched"]))]
        for name, s in scores.items()
    ]
    print_table([f"{len(test):,} questions", "F1", "exact match", "searched less this"], rows)


if __name__ == "__main__":
    main()
