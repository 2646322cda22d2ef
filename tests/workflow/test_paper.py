"""The commands of docs/paper.md run in their order, with toys in place of models and data."""

import json
import shlex
from dataclasses import replace
from itertools import product
from pathlib import Path

import pytest
from evaluation.translation.toy_translators import PAIRS, train_transformers
from toy import toy_examples

from advqa.core import Answer, Example, write_examples
from advqa.core.catalogue import CATALOGUE

ROOT = Path(__file__).parents[2]
ENGLISH = [
    *(f"squad{version}-{part}" for version in (1, 2) for part in ("train", "tune", "test")),
    "mlqa-en-dev",
    "mlqa-en-test",
]
FOREIGN = ["mlqa-de-dev", "xquad-ru", "xquad-tr"]
PAPER, POSTER = (ROOT / "docs/paper.md").read_text("utf-8").split("## The poster's table")


def write(name, examples):
    """A file of a catalogue set's name is found before that set is."""
    assert name in CATALOGUE
    write_examples(examples, "toy.jsonl")
    Path("toy.jsonl").rename(name)


def write_toy_data():
    toys = iter(toy_examples()[::5])  # One for each title.
    for name in ENGLISH:
        examples = [next(toys) for _ in range(4)]
        if name.startswith("squad2"):
            examples[0] = replace(examples[0], question="Who sold it?", answers=())
        write(name, examples)
    for name in FOREIGN:
        texts = [text for text, _ in PAIRS[:4]]
        write(name, [Example(t, t, t, (Answer(t.split()[0], 0),)) for t in texts])

    stories = []
    for part in ("train", "dev", "test") * 4:
        toy = next(toys)
        consensus = {"s": toy.answers[0].start, "e": toy.answers[0].end}
        questions = [{"q": toy.question, "consensus": consensus}]
        stories.append(
            {"storyId": toy.id, "type": part, "text": toy.context, "questions": questions}
        )
    Path("newsqa.json").write_text(json.dumps({"data": stories}))

    trivia = []
    for folder in ("triviaqa/qa", "triviaqa/evidence/web"):
        Path(folder).mkdir(parents=True)
    for toy in (next(toys) for _ in range(4)):
        Path("triviaqa/evidence/web", toy.id).write_text(toy.context)
        trivia.append(
            {
                "QuestionId": toy.id,
                "Question": toy.question,
                "Answer": {"Value": toy.answers[0].text, "Aliases": []},
                "SearchResults": [{"Filename": toy.id}],
            }
        )
    Path("triviaqa/qa/web-dev.json").write_text(json.dumps({"Data": trivia, "Domain": "Web"}))


@pytest.mark.integration
def test_the_papers_commands_run(advqa, tiny_model, language_model, tmp_path):
    write_toy_data()
    Path("configs").symlink_to(ROOT / "configs")
    for name in ("FacebookAI/roberta-base", "distilbert/distilroberta-base"):
        Path(name).parent.mkdir()
        Path(name).symlink_to(tiny_model)
    translator = train_transformers("m2m100", tmp_path)
    small = [f"adversaries.language_model={language_model}", "tracking.enabled=false"]
    small += ["train.steps=1", "search.trials=2", "search.hyperparameter_trials=0"]

    for line in PAPER.splitlines():
        if line.startswith("advqa "):
            foreign = [f"translation.translator={translator}"] * ("squad1-to-" in line)
            assert advqa(*shlex.split(line)[1:], *(f"--set={s}" for s in small + foreign)).out

    assert all(f"configs/paper/{path.name}" in PAPER for path in ROOT.glob("configs/paper/*"))
    for run in ("to-newsqa", "to-triviaqa", "to-de", "to-ru", "to-tr"):
        first = json.loads(Path("paper", run, "search/result.json").read_text())["trials"][0]
        assert first["outcome"]["reward"] == first["outcome"]["metrics"]["dev/target_f1"]


@pytest.mark.integration
def test_the_posters_commands_run(advqa, tiny_model):
    toys = iter(toy_examples()[::5])
    small = product(("duorc", "race", "relation-extraction"), ("tune", "test"))
    for name, part in (*small, *product(("squad", "newsqa", "nq"), ("train",))):
        write(f"mrqa-{name}-{part}", [next(toys) for _ in range(4)])
    Path("configs").symlink_to(ROOT / "configs")
    Path("distilbert").mkdir()
    Path("distilbert/distilbert-base-uncased").symlink_to(tiny_model)
    for line in POSTER.splitlines():
        if line.startswith("advqa "):
            short = ["--no-track", "--seeds=1", "--set=train.steps=1"] * (" train " in line)
            printed = advqa(*shlex.split(line)[1:], *short).out
    assert all(word in printed for word in ("mrqa-race-test", "grla", "adva", "alum"))
