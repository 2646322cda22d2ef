"""A task that the tiny model learns in seconds, and settings under which `harden` is quick."""

import itertools
import random

import yaml

from advqa.core import Answer, Example, write_examples

THINGS = ["bridge", "library", "museum", "school", "station", "harbour", "market", "hospital"]
KINDS = ["old", "new", "large", "small", "northern", "southern", "public", "first"]
TOWNS = ["Boston", "Chicago", "Denver", "Paris", "London"]


def toy_examples():
    draw, examples = random.Random(0), []
    for number, (thing, kind, town) in enumerate(itertools.product(THINGS, KINDS, TOWNS)):
        year = str(draw.randint(1800, 1999))
        context = f"The {kind} {thing} in {town} opened in {year}. Many people use it every day."
        question = f"When did the {kind} {thing} in {town} open?"
        answers = (Answer(year, context.index(year)),)
        examples.append(Example(f"t{number}", question, context, answers, title=f"{kind} {thing}"))
    return examples


def write_articles(folder, examples):
    """Each passage as a Markdown file in `articles`, and the questions in questions.txt."""
    (folder / "articles").mkdir()
    for example in examples:
        (folder / f"articles/{example.id}.md").write_text(example.context)
    (folder / "questions.txt").write_text("\n".join(example.question for example in examples))


def write_project(folder, model, **sections):
    """Write data/train/toy.jsonl and params.yaml; each section updates the quick defaults."""
    write_examples(toy_examples(), folder / "data/train/toy.jsonl")
    params = {
        "preset": "quick",
        "model": str(model),
        "teacher": None,
        "defences": ["weights"],
        "ranker": "unused",
        "rivals": True,
        "seed": 0,
        "training_seed": None,
        "generate": {},
        "data": {"train": ["data/train"], "train_limit": 60, "dev_limit": 12, "test_limit": 40},
        "reader": {"abstain": "never", "precision": "fp32"},
        "adversaries": {},
        "attack": {"adversaries": ["add-sent"]},
        "mixture": {"adversaries": ["add-sent", "add-k-sent"]},
        "train": {"learning_rate": 0.005, "steps": 50, "freeze_embeddings": False, "distill": 0},
        "search": {"method": "random", "trials": 2},
        "trial": {},
        "reward": {},
        "translation": {},
        "tracking": {},
    }
    # The tiny model knows nothing yet, so there is nothing to hold it to.
    params["train"] |= {"keep": 1, "freeze_layers": 0, "anchor": 0, "whiten": False}
    params["train"] |= {"temperature": 1, "dropout": None}
    params["mixture"] |= {"sentences": None, "screen": []}
    if not {"adversaries", "default"} & sections.get("mixture", {}).keys():
        params["mixture"]["default"] = {"add-sent": 0.75, "add-k-sent": 0.4}
    for name, values in sections.items():
        params[name] |= values
    (folder / "params.yaml").write_text(yaml.safe_dump(params))
    return folder
