"""What adapting to a domain without its labels buys, on questions that people labelled.

Each file is halved by passage. One half gives unlabelled questions, or its passages alone; the
other is the test. The adapted model and the control train as in `advqa harden`, on the default
policy. Checkpoints are kept under --work and answers in the cache, so a run resumes.
"""

import argparse
import logging
from dataclasses import replace
from pathlib import Path

from advqa.core import Policy, split, write_examples
from advqa.core.catalogue import load_data
from advqa.core.example import data_digest
from advqa.core.identity import identify
from advqa.core.seeding import digest
from advqa.core.storage import write_text
from advqa.evaluation import compare, score_robustness
from advqa.hardening.adapting.labelling import label
from advqa.hardening.fitting import without_material
from advqa.hardening.recipe import Recipe
from advqa.hardening.splits import TRAIN, prepare, with_material
from advqa.reader import Reader
from advqa.training.logit_cache import CachedReader
from advqa.workflow.config.layers import load_config, parse_assignments
from advqa.workflow.models import load_reader, load_teacher
from benchmarks.tables import print_table


def halves(file, work, documents):
    """The places of the material and of the test, which share no passage."""
    examples = [replace(example, title="") for example in load_data(file).examples]
    given, held_out = split(examples, (1, 1))
    folder = work / data_digest(examples)
    test = folder / f"{Path(file).name.partition('.')[0]}.jsonl"
    write_examples(held_out, test)
    material = folder / ("documents" if documents else "questions.jsonl")
    if documents:
        for context in {example.context for example in given}:
            write_text(material / f"{digest(context)}.txt", context)
    else:
        write_examples(
            (replace(e, answers=(), accepted=(), labelled=False) for e in given), material
        )
    return str(material), str(test)


def trained(recipe, examples, settings, work):
    seed, base = recipe.config.final_seed, recipe.inputs()
    folder = work / digest(
        base, recipe.config.reader, data_digest(examples), identify({"train": settings}), seed
    )
    if not (folder / "model/config.json").exists():
        recipe.fit(examples, settings, seed, checkpoints=folder / "checkpoints")
        recipe.reader.save(folder / "model")
    return CachedReader(Reader.load(folder / "model"))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", help="labelled sets; one model is adapted to them all")
    parser.add_argument("--questions", type=int, default=2000, help="to adapt to")
    parser.add_argument("--documents", action="store_true", help="generate them from the passages")
    parser.add_argument("--no-control", action="store_true", help="saves half of the time")
    parser.add_argument("--train", nargs="*", default=[], help="by default the bundled sample")
    parser.add_argument("--also", nargs="*", default=[], help="more test sets, such as AddSent")
    parser.add_argument("--model", default="distilbert/distilbert-base-cased-distilled-squad")
    parser.add_argument("--teacher")
    parser.add_argument("--set", nargs="*", default=[], metavar="KEY=VALUE")
    parser.add_argument("--work", type=Path, default=Path("runs/adapting"))
    args = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("advqa").setLevel(logging.INFO)

    parts = [halves(file, args.work, args.documents) for file in args.files]
    material, held_out = map(list, zip(*parts, strict=True))
    asked = {"model": args.model, "teacher": args.teacher, "data.train": args.train}
    asked |= {"data.adapt": material, "data.adapt_limit": args.questions}
    asked |= {"data.test": [*held_out, *args.also], **parse_assignments(args.set)}
    config = load_config(None, {"preset": "standard"} | asked)
    splits = prepare(config.data, config.seed)
    rows = label(splits.material, teacher := load_teacher(config), config, print)
    splits = with_material(splits, rows, config.data, config.seed)
    recipe = Recipe(load_reader(config), splits.sets[TRAIN], config, teacher)

    settings = recipe.train_settings()
    readers = {
        "adapted": trained(recipe, recipe.mixture(recipe.default), settings, args.work),
        "base": CachedReader(Reader.load(config.model)),
    }
    if not args.no_control:
        without = without_material(recipe.mixture(Policy()), settings)
        readers["control"] = trained(recipe, *without, args.work)
    table = []
    for test in splits.tests:
        examples = splits.sets[test]
        results = [score_robustness(examples, r.predict(examples)) for r in readers.values()]
        for kind in ["clean", "robust"] if results[0].coverage else ["clean"]:
            adapted, *rivals = scores = [getattr(result, kind) for result in results]
            cells = [f"{s.f1:.1f}" for s in scores] + [str(compare(s, adapted)) for s in rivals]
            table.append([f"{test}, {kind}", f"{adapted.total:,}", *cells])
    leads = [f"adapted - {name}" for name in list(readers)[1:]]
    print_table([f"F1 after {settings.steps} steps", "questions", *readers, *leads], table)


if __name__ == "__main__":
    main()
