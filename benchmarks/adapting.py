"""What adapting to a domain without its labels buys, on questions that people labelled.

The file is halved by passage. One half gives unlabelled questions, or its passages alone; the
other is the test. The adapted model and the control train as in `advqa harden`, on the default
policy. Checkpoints are kept under --work and answers in the cache, so a run resumes.
"""

import argparse
import logging
from dataclasses import replace
from pathlib import Path

from remembering import remembering
from training_workload import print_table

from advqa.core import Policy, split, write_examples
from advqa.core.catalogue import load_data
from advqa.core.example import data_digest
from advqa.core.seeding import digest
from advqa.core.storage import write_text
from advqa.evaluation import compare, score_robustness
from advqa.training.settings import deciding
from advqa.workflow.config.layers import load_config, parse_assignments
from advqa.workflow.config.schema import DEFAULT_MODEL
from advqa.workflow.hardening.protocol import TRAIN, prepare, with_material
from advqa.workflow.hardening.recipe import Recipe
from advqa.workflow.hardening.stages.train import without_material
from advqa.workflow.inputs.labelling import label
from advqa.workflow.inputs.models import load_reader


def halves(args):
    """The places of the material and of the test, which share no passage."""
    examples = [replace(example, title="") for example in load_data(args.file).examples]
    given, held_out = split(examples, (1, 1))
    folder = args.work / data_digest(examples)
    write_examples(held_out, folder / "held-out.jsonl")
    material = folder / ("documents" if args.documents else "questions.jsonl")
    if args.documents:
        for context in {example.context for example in given}:
            write_text(material / f"{digest(context)}.txt", context)
    else:
        write_examples(
            (replace(e, answers=(), accepted=(), labelled=False) for e in given), material
        )
    return str(material), str(folder / "held-out.jsonl")


def trained(recipe, examples, settings, work):
    seed, base = recipe.config.final_seed, [recipe.weights_digest, *recipe.teacher_digests]
    folder = work / digest(
        base, recipe.config.reader, data_digest(examples), deciding(settings), seed
    )
    if not (folder / "model/config.json").exists():
        recipe.fit(examples, settings, seed, checkpoints=folder / "checkpoints")
        recipe.reader.save(folder / "model")
    return remembering(folder / "model")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", help="a SQuADShifts file")
    parser.add_argument("--questions", type=int, default=2000, help="to adapt to")
    parser.add_argument("--documents", action="store_true", help="generate them from the passages")
    parser.add_argument("--train", nargs="*", default=[], help="by default the bundled sample")
    parser.add_argument("--also", nargs="*", default=[], help="more test sets, such as AddSent")
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--teacher")
    parser.add_argument("--set", nargs="*", default=[], metavar="KEY=VALUE")
    parser.add_argument("--work", type=Path, default=Path("runs/adapting"))
    args = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("advqa").setLevel(logging.INFO)

    material, held_out = halves(args)
    asked = {"model": args.model, "teacher": args.teacher, "data.train": args.train}
    asked |= {"data.adapt": material, "data.adapt_limit": args.questions}
    asked |= {"data.test": [held_out, *args.also], **parse_assignments(args.set)}
    config = load_config(None, asked, default_preset="standard")
    splits = prepare(config.data, config.seed)
    recipe = Recipe(load_reader(config), splits.sets[TRAIN], config)
    rows = label(splits.material, recipe.teacher, config, splits.note)
    labelled, splits = splits.sets[TRAIN], with_material(splits, rows, config.data, config.seed)
    recipe.extend(splits.sets[TRAIN][len(labelled) :])

    settings = recipe.settings()
    readers = {
        "base": remembering(config.model),
        "adapted": trained(recipe, recipe.mixture(recipe.default), settings, args.work),
        "control": trained(
            recipe, *without_material(recipe.mixture(Policy()), settings), args.work
        ),
    }
    table = []
    for test in splits.tests:
        examples = splits.sets[test]
        results = [score_robustness(examples, r.predict(examples)) for r in readers.values()]
        for kind in ["clean", "robust"] if results[0].coverage else ["clean"]:
            base, adapted, control = (getattr(result, kind) for result in results)
            scores = [f"{scores.f1:.1f}" for scores in (base, control, adapted)]
            changes = [str(compare(before, adapted)) for before in (base, control)]
            table.append([f"{test}, {kind}", f"{base.total:,}", *scores, *changes])
    models = ["base", "control", "adapted", "adapted - base", "adapted - control"]
    print_table([f"F1 after {settings.steps} steps", "questions", *models], table)


if __name__ == "__main__":
    main()
