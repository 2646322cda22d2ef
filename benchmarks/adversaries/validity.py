"""Write a blind sheet of adversarial examples for a judge, and count the verdicts.

    python -m benchmarks.adversaries.validity sheet DATA FOLDER --round 1
    python -m benchmarks.adversaries.validity tally FOLDER

The judge reads FOLDER/sheet-N.txt and writes FOLDER/verdicts-N.txt. FOLDER/key.json, which says
which adversary made which item, is not for the judge.
"""

import argparse
import csv
import json
from pathlib import Path

from advqa.adversaries import ALL_ADVERSARIES, Bank
from advqa.core import Example, sample
from advqa.core.catalogue import load_data
from advqa.core.seeding import generator

QUESTIONS, PER_ADVERSARY, PER_SHEET = 1000, 50, 130
ASKED = ("label_right", "grammatical", "plausible")
INSTRUCTIONS = """\
Each item is a reading-comprehension example that a program has edited. Judge each on its own.

1. LABEL: would a careful reader of this passage give the labelled answer to this question?
   The labelled span is marked [[like this]]. Say no if the passage now supports another answer
   equally well, no longer supports this one, or if the question no longer asks for it. Where the
   label is NO ANSWER, say no if the passage does answer the question. Judge by the passage alone,
   not by what is true of the world. A question may be typed, spoken or shortened carelessly:
   say no only if the reader can no longer tell what it asks.
2. GRAMMAR: is all the text under NEW grammatical English? It need not be true or plausible.
3. PLAUSIBLE: does all the text under NEW make sense, as something that a person might write on
   this subject? It need not be true. Say no to nonsense, such as a city that updates its software.

Write one line for each item: its number, y or n for each of LABEL, GRAMMAR and PLAUSIBLE, and after
any n a few words on why. For example: 17 y n y verb does not agree
"""


def describe(example: Example, parent: Example) -> str:
    context, label = example.context, "NO ANSWER"
    if example.answers:
        gold = example.answers[0]
        context = f"{context[: gold.start]}[[{gold.text}]]{context[gold.end :]}"
        label = " / ".join(dict.fromkeys(example.gold_texts))
    new = [example.context[span.start : span.end].strip() for span in example.inserted]
    if example.passages:
        new = ["(whole passages)"]
    if example.changed:
        start = example.context.rfind(". ", 0, example.changed[0].start) + 1
        end = example.context.find(". ", example.changed[-1].end) + 1 or None
        new.append(example.context[start:end].strip())
    if example.question != parent.question:
        new.append(example.question)
    return (
        f"PASSAGE: {context}\nQUESTION: {example.question}\nLABEL: {label}\nNEW: {' | '.join(new)}"
    )


def write_sheets(data: Path, folder: Path, round_number: int, earlier: list[Path]) -> None:
    questions = sample(load_data(data).examples, QUESTIONS, 0)
    keys = [json.loads((other / "key.json").read_text("utf-8")) for other in earlier]
    judged = {question_id for key in keys for _, question_id in key}
    fresh = [question for question in questions if question.id not in judged]
    items = []
    for adversary in ALL_ADVERSARIES:
        order = generator(round_number, adversary).sample(fresh, len(fresh))
        found: list[tuple[Example, Example]] = []
        while order and (wanted := PER_ADVERSARY - len(found)):
            parents = {example.id: example for example in order[:wanted]}
            order = order[wanted:]
            attacks = Bank(parents.values(), pool=questions).attack([adversary])
            found += [(example, parents[example.parent_id]) for example in attacks.examples]
        items += found
    generator(round_number, "sheet").shuffle(items)
    folder.mkdir(parents=True, exist_ok=True)
    texts = [f"ITEM {number}\n{describe(*item)}\n" for number, item in enumerate(items, 1)]
    for sheet, start in enumerate(range(0, len(texts), PER_SHEET), 1):
        page = "\n".join([INSTRUCTIONS, *texts[start : start + PER_SHEET]])
        (folder / f"sheet-{sheet}.txt").write_text(page, "utf-8")
    key = [(example.adversary, example.parent_id) for example, _ in items]
    (folder / "key.json").write_text(json.dumps(key), "utf-8")


def tally(folder: Path) -> None:
    key = json.loads((folder / "key.json").read_text("utf-8"))
    files = sorted(folder.glob("verdicts-*.txt"))
    lines = [line.split() for file in files for line in file.read_text("utf-8").splitlines()]
    verdicts = {int(line[0]): [mark == "y" for mark in line[1:4]] for line in lines if line}
    if missing := sorted(set(range(1, len(key) + 1)) - set(verdicts)):
        raise SystemExit(f"no verdict for items {missing}")
    rows = sorted((*item, *map(int, verdicts[n])) for n, item in enumerate(key, 1))
    with (folder / "verdicts.csv").open("w", newline="", encoding="utf-8") as file:
        header = ("adversary", "question_id", *ASKED)
        csv.writer(file, lineterminator="\n").writerows([header, *rows])
    for name in (*ALL_ADVERSARIES, "all"):
        own = [row for row in rows if name in (row[0], "all")]
        counts = (f"{what} {sum(row[at] for row in own)}" for at, what in enumerate(ASKED, 2))
        print(f"{name:20} of {len(own)}:", *counts)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Judge the adversaries' validity blind.")
    commands = parser.add_subparsers(dest="command", required=True)
    sheet = commands.add_parser("sheet")
    sheet.add_argument("data", type=Path)
    sheet.add_argument("folder", type=Path)
    sheet.add_argument("--round", type=int, default=1, help="each round draws other examples")
    sheet.add_argument(
        "--after", type=Path, nargs="*", default=[], help="rounds whose questions are left out"
    )
    commands.add_parser("tally").add_argument("folder", type=Path)
    arguments = parser.parse_args()
    if arguments.command == "sheet":
        write_sheets(arguments.data, arguments.folder, arguments.round, arguments.after)
    else:
        tally(arguments.folder)
