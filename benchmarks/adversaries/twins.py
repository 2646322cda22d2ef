"""Each adversary's loss of F1 beside that of the real source which it imitates.

Both are measured from the same clean questions, those that the adversary can attack.
"""

import argparse
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from advqa.adversaries import Bank
from advqa.core import Example, sample
from advqa.core.catalogue import load_data
from advqa.core.seeding import generator
from advqa.evaluation import score
from advqa.evaluation.statistics import paired_difference
from advqa.reader import Reader
from benchmarks.cached import cached_reader

TWINS = {
    "typo": "noiseqa-keyboard",
    "speech": "noiseqa-speech",
    "disfluent": "disflqa",
    "mirror-sent": "addsent",
    "casual": None,
    "keywords": None,
    "keywords+typo": None,
}
HALVES = {"tune": "even", "test": "odd"}
FACTOR, POINTS = 1.5, 2.0  # A loss within either of the real one predicts it.


@dataclass(frozen=True)
class Twins:
    """`real` has each clean question's real twin by id. `pool` is their half of SQuAD dev."""

    clean: list[Example]
    real: dict[str, Example]
    pool: list[Example]


def load_twins(source: str | None, half: str, questions: int) -> Twins:
    """Of AddSent's several distractors for a question, one is drawn. It has no tune half."""
    pool = load_data(f"squad1-{HALVES[half]}").examples
    if source is None or (source, half) == ("addsent", "tune"):
        return Twins(load_twins("noiseqa-speech", half, questions).clean, {}, pool)
    rows = load_data(f"{source}-{HALVES[half]}").examples
    generator(0, "twins").shuffle(rows)
    real = {row.parent_id: row for row in rows if row.parent_id}
    clean = [row for row in rows if not row.parent_id]
    return Twins(sample([row for row in clean if row.id in real], questions, 0), real, pool)


def f1(reader: Reader, examples: Sequence[Example]) -> list[float]:
    """By text alone: the real twins do not say which text was added."""
    return score(examples, reader.predict(examples), "squad").values("f1")


def compare(reader: Reader, twins: Twins, variants: Sequence[Example]) -> list[str]:
    parents = {example.id: example for example in twins.clean}
    clean = [parents[str(variant.parent_id)] for variant in variants]
    passages = [example.passage_id for example in clean]
    before, ours = f1(reader, clean), f1(reader, variants)
    loss = paired_difference(ours, before, passages)
    cells = [f"{len(clean)} of {len(parents)}", f"{np.mean(before):.1f}", str(loss)]
    if not twins.real:
        return [*cells, "", "", ""]
    theirs = f1(reader, [twins.real[example.id] for example in clean])
    real = paired_difference(theirs, before, passages)
    near = abs(loss.value - real.value) <= POINTS
    near = near or real.value / FACTOR <= loss.value <= real.value * FACTOR
    gap = paired_difference(ours, theirs, passages)
    return [*cells, str(real), str(gap), "yes" if near else "no"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--half", choices=HALVES, default="tune")
    parser.add_argument("--models", nargs="+", required=True)
    parser.add_argument("--adversaries", nargs="+", choices=TWINS, default=list(TWINS))
    parser.add_argument("--questions", type=int, default=150)
    options = parser.parse_args()
    print("| model | adversary | questions | clean F1 | loss | real loss | difference | near |")
    print("|---" * 8 + "|")
    for model in options.models:
        reader = cached_reader(model, abstain="never")
        for name in options.adversaries:
            twins = load_twins(TWINS[name], options.half, options.questions)
            with TemporaryDirectory() as cache:  # An edited adversary may have its old version.
                made = Bank(twins.clean, pool=twins.pool, cache=cache).attack([name]).examples
            cells = compare(reader, twins, made)
            print(f"| {' | '.join([Path(model).name, f'`{name}`', *cells])} |", flush=True)


if __name__ == "__main__":
    main()
