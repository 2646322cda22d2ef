"""A base model beside hardened or other models, with a row for each set of questions.

A question's worst variant counts, by its text alone. "No threat" is the base model's F1 on the same
questions without their variants, or on their own passage alone; the gap is what the threat costs
it. Models abstain only on a set that has unanswerable questions. Intervals are 95%, and paired.
"""

import argparse
from dataclasses import replace
from pathlib import Path

from advqa.core import Example, sample
from advqa.core.attack_set import originals
from advqa.core.catalogue import load_data
from advqa.evaluation import Scores, compare, score_robustness
from advqa.reader import Prediction, Reader
from advqa.training.logit_cache import CachedReader
from benchmarks.tables import print_table


def load(source: str) -> list[Example]:
    name, _, count = source.partition("=")
    rows = load_data(name).examples
    spoilt = {row.parent_id for row in rows if row.question == "#VALUE!"}  # As Disfl-QA has them.
    rows = [row for row in rows if not {row.id, row.parent_id} & (spoilt - {None})]
    return sample(rows, int(count)) if count else rows


def scored(reader: Reader, rows: list[Example]) -> Scores:
    abstains = any(row.label == "unanswerable" for row in rows)
    reader.settings = replace(reader.settings, abstain="allow" if abstains else "never")
    attacked = {row.parent_id for row in rows} - {None}
    answers = reader.predict([row for row in rows if row.id not in attacked])
    answers += [Prediction(str(id), "") for id in attacked]
    return score_robustness([replace(row, inserted=()) for row in rows], answers).robust


def without_threat(example: Example) -> Example:
    if not (example.passages and example.answers):
        return example
    own = example.passage_texts[example.passage_at(example.answers[0].start)]
    return Example.from_passages(example.id, example.question, [own], example.gold_texts)


def cells(rows: list[Example], base: Reader, models: list[Reader]) -> list[str]:
    easy = list(map(without_threat, originals(rows)))
    before, untouched = scored(base, rows), scored(base, easy).f1
    gap = untouched - before.f1
    found = [f"{len(easy):,}", f"{untouched:.1f}" if gap else "", f"{before.f1:.1f}"]
    for after in (scored(model, rows) for model in models):
        closed = f", {(after.f1 - before.f1) / gap:.0%} of the gap" if gap > 0 else ""
        found.append(f"{after.f1:.1f}: {compare(before, after)}{closed}")
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("base")
    parser.add_argument("models", nargs="*")
    parser.add_argument("--data", nargs="+", required=True, help="files or names; NAME=N samples")
    options = parser.parse_args()
    base, *models = (CachedReader(Reader.load(name)) for name in [options.base, *options.models])
    table = [[Path(name).name, *cells(load(name), base, models)] for name in options.data]
    print_table(["F1", "questions", "no threat", "base", *options.models], table)


if __name__ == "__main__":
    main()
