"""The F1 that each adversary costs a model, with one candidate and with the worst of several."""

import argparse
import json
from pathlib import Path
from statistics import fmean

from advqa.adversaries import Bank
from advqa.core import Example, sample
from advqa.core.catalogue import load_data
from advqa.core.seeding import generator
from advqa.evaluation import score
from advqa.evaluation.victims import victim
from benchmarks.adversaries.validity import INSTRUCTIONS, PER_ADVERSARY, describe
from benchmarks.cached import cached_reader

RESAMPLES = 2000


def write_sheet(chosen: list[list[Example]], parents: list[Example], folder: Path) -> None:
    """A blind sample of each adversary's variants, for `validity tally`."""
    rng, by_id = generator(0, "sheet"), {parent.id: parent for parent in parents}
    items = [row for rows in chosen for row in rng.sample(rows, min(len(rows), PER_ADVERSARY))]
    rng.shuffle(items)
    texts = [f"ITEM {n}\n{describe(row, by_id[row.parent_id])}\n" for n, row in enumerate(items, 1)]
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "sheet-1.txt").write_text("\n".join([INSTRUCTIONS, *texts]), "utf-8")
    key = [(row.adversary, row.parent_id) for row in items]
    (folder / "key.json").write_text(json.dumps(key), "utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", required=True)
    parser.add_argument("--data", required=True)
    parser.add_argument("--questions", type=int, default=100)
    parser.add_argument("--worst-of", type=int, default=8)
    parser.add_argument("--adversaries", nargs="+", default=["perturb-answer", "perturb-question"])
    parser.add_argument("--abstain", choices=["allow", "never"], help="by default the model's own")
    parser.add_argument("--sheet", type=Path, help="a folder for a judge's sheet of the worst")
    options = parser.parse_args()
    examples, reader = (
        sample(load_data(options.data).examples, options.questions, 0),
        cached_reader(options.model, **({"abstain": options.abstain} if options.abstain else {})),
    )

    def f1(rows: list[Example]) -> dict[str, float]:
        values = score(rows, reader.predict(rows), "positional").values("f1")
        return {row.parent_id or row.id: value for row, value in zip(rows, values, strict=True)}

    bank, clean = Bank(examples), f1(examples)
    print(
        f"Clean F1 is {fmean(clean.values()):.1f}. A question that is not attacked loses nothing."
    )
    print("| adversary | worst of | attacked | F1 lost |\n|---|---|---|---|")
    chosen: dict[str, list[Example]] = {}
    for name in options.adversaries:
        for count in (1, options.worst_of):
            chosen[name] = bank.attack([name], worst_of=count, victim=victim(reader)).examples
            attacked = f1(chosen[name])
            lost = [value - attacked.get(id_, value) for id_, value in clean.items()]
            rng = generator(0, name, count)
            means = sorted(fmean(rng.choices(lost, k=len(lost))) for _ in range(RESAMPLES))
            low, high = means[RESAMPLES // 40], means[-RESAMPLES // 40]
            figures = f"{len(attacked)} | {fmean(lost):.1f} [{low:.1f}, {high:.1f}]"
            print(f"| `{name}` | {count} | {figures} |", flush=True)
    if options.sheet:
        write_sheet(list(chosen.values()), examples, options.sheet)


if __name__ == "__main__":
    main()
