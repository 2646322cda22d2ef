"""The commands of docs/paper.md run in their order, with toys in place of models and data."""

import json
import shlex
from dataclasses import replace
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


def write_toy_data():
    """A file of a catalogue set's name is found before that set is."""
    toys = iter(toy_examples()[::5])  # One for each title.

    def write(name, examples):
        assert name in CATALOGUE
        write_examples(examples, "toy.jsonl")
        Path("toy.jsonl").rename(name)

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

    page = (ROOT / "docs/paper.md").read_text("utf-8")
    for line in page.splitlines():
        if line.startswith("advqa "):
            foreign = [f"translation.translator={translator}"] * ("squad1-to-" in line)
            assert advqa(*shlex.split(line)[1:], *(f"--set={s}" for s in small + foreign)).out

    assert all(f"configs/paper/{path.name}" in page for path in ROOT.glob("configs/paper/*"))
    for run in ("to-newsqa", "to-triviaqa", "to-de", "to-ru", "to-tr"):
        first = json.loads(Path("paper", run, "search/result.json").read_text())["trials"][0]
        assert first["outcome"]["reward"] == first["outcome"]["metrics"]["dev/target_f1"]
