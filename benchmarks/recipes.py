"""Compare training recipes on the tune half of threats.py's questions.

Each recipe trains its default policy once, into --work, and is scored at every share of --keep.
"""

import tempfile
from dataclasses import replace
from pathlib import Path

from cached import cached_reader
from threats import arguments, chosen, report

from advqa.core import sample
from advqa.core.catalogue import load_data
from advqa.core.seeding import digest
from advqa.hardening.recipe import Recipe
from advqa.reader import Reader
from advqa.workflow.config.layers import load_config, parse_assignments, to_flat
from advqa.workflow.config.schema import Config
from advqa.workflow.models import load_reader


def trained(config: Config, train: str, work: Path) -> Reader:
    """With all of the change kept."""
    config = replace(config, train=replace(config.train, keep=1.0))
    folder = work / digest(to_flat(config), train)
    if not (folder / "model").exists():
        examples = sample(load_data(train).examples, config.data.train_limit, config.seed)
        recipe = Recipe(load_reader(config), examples, config)
        mixture = recipe.mixture(recipe.default)
        recipe.fit(
            mixture, recipe.train_settings(), config.seed, checkpoints=folder / "checkpoints"
        )
        recipe.reader.save(folder / "model")
    return Reader.load(folder / "model")


def keeping(share: float, config: Config, changed: Reader) -> Reader:
    reader, whole = load_reader(config), changed.model.state_dict()
    for name, weights in reader.model.state_dict().items():
        weights.lerp_(whole[name], share)
    with tempfile.TemporaryDirectory() as folder:
        reader.save(folder)
        return cached_reader(folder)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--train", default="squad1-train")
    parser.add_argument("--preset", default="standard")
    parser.add_argument("--keep", type=float, action="append", help="by default the recipe's")
    parser.add_argument("--work", type=Path, default=Path("runs/recipes"))
    parser.add_argument("recipes", nargs="*", default=[""], help="each as 'key=value key=value'")
    args, models = parser.parse_args(), {}
    for text in args.recipes:
        config = load_config(None, {"preset": args.preset} | parse_assignments(text.split()))
        changed = trained(config, args.train, args.work)
        for share in args.keep or [config.train.keep]:
            models[f"`{text or args.preset}`, keeping {share:.0%}"] = keeping(
                share, config, changed
            )
    report(chosen(args, "tune"), cached_reader(config.model), models)


if __name__ == "__main__":
    main()
