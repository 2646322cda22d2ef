"""What hardened models gain on what people wrote, said and retrieved, and lose on clean questions.

advqa's own attacks cannot reveal a model that has only learned their style, so all rows but one
come from elsewhere. The files in data/ were written by a language model for questions of SQuAD 1.1
dev, and are model-labelled: keyword queries, and distractors that stand in for AddSent on the tune
half. A gap is the base model's loss from the same questions, clean.
"""

import argparse
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from cached import cached_reader
from retrieved import HELP, retrieved
from scorecard import scored
from training_workload import print_table
from twins import HALVES

from advqa.adversaries import Bank
from advqa.core import Edit, Example, apply_edits, sample
from advqa.core.catalogue import load_data
from advqa.core.edits import as_variant
from advqa.evaluation import compare
from advqa.reader import Reader

Threats = dict[str, list[Example]]  # Clean questions, and the variants of each.
REAL = {"disfluent": "disflqa", "speech": "noiseqa-speech", "keyboard": "noiseqa-keyboard"}


def written(name: str, squad: Mapping[str, Example]) -> Iterator[tuple[Example, dict[str, str]]]:
    lines = (Path(__file__).with_name("data") / name).read_text("utf-8").splitlines()
    return ((squad[row["id"]], row) for row in map(json.loads, lines) if row["id"] in squad)


def distracted(example: Example, sentence: str) -> Example:
    """At the end, as in AddSent. A distractor in front is repaired more easily."""
    end = len(example.context)
    return apply_edits(example, [Edit(end, end, f" {sentence}")])


def load_threats(half: str, several: str | None) -> Threats:
    cut = HALVES[half]
    squad = {e.id: e for e in load_data(f"squad1-{cut}").examples}

    def paired(variants: Sequence[Example]) -> list[Example]:
        return [row for e in variants for row in (squad[e.id], as_variant(e, "written"))]

    threats = {"clean": list(squad.values())}
    if half == "test":
        threats["AddSent"] = load_data("addsent-odd").examples
    else:
        sentences = written("natural-distractors.jsonl", squad)
        threats["distractors"] = paired([distracted(e, row["sentence"]) for e, row in sentences])
    threats |= {row: load_data(f"{name}-{cut}").examples for row, name in REAL.items()}
    queries = [replace(e, question=r["query"]) for e, r in written("keyword-queries.jsonl", squad)]
    asked = [squad[query.id] for query in queries]
    made = Bank(asked).attack(["keywords+typo"]).examples
    threats["keyword queries"] = paired(queries)
    threats["keywords+typo"] = [row for e in made for row in (squad[str(e.parent_id)], e)]
    return threats | {"retrieved": paired(retrieved(several or f"squad1-{cut}"))}


def report(threats: Threats, base: Reader, models: Mapping[str, Reader]) -> None:
    table = []
    for name, rows in threats.items():
        clean = [row for row in rows if row.parent_id is None]
        twins = [scored(r, clean).f1 for r in (base, *models.values())]
        before = scored(base, rows)
        cells = [name, f"{len(clean):,}", " → ".join(f"{f1:.1f}" for f1 in twins)]
        cells.append(f"{before.f1:.1f}")
        for reader in models.values():
            after = scored(reader, rows)
            gap = twins[0] - before.f1
            closed = f", {(after.f1 - before.f1) / gap:.0%} of the gap" if gap > 2 else ""
            cells.append(f"{after.f1:.2f}: {compare(before, after)}{closed}")
        table.append(cells)
    print_table(["F1", "questions", "clean twins", "base", *models], table)


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--retrieved", help=f"{HELP}; by default the half itself")
    parser.add_argument("--rows", nargs="+", help="by default all")
    parser.add_argument("--questions", type=int, help="a sample of each row")
    return parser


def chosen(options: argparse.Namespace, half: str) -> Threats:
    threats = load_threats(half, options.retrieved)
    return {name: sample(threats[name], options.questions) for name in options.rows or threats}


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--half", choices=HALVES, default="tune")
    parser.add_argument("base")
    parser.add_argument("models", nargs="*")
    options = parser.parse_args()
    models = {name: cached_reader(name) for name in options.models}
    report(chosen(options, options.half), cached_reader(options.base), models)


if __name__ == "__main__":
    main()
