"""Do blended logits answer as merged weights do?

Give a base model and fine-tunes of it. Each --mix has a coefficient for each fine-tune.
"""

import argparse
import time
from statistics import fmean

import numpy as np
from training_workload import print_table

from advqa.core import sample
from advqa.evaluation.smooth import expected_f1
from advqa.reader import Reader
from advqa.training.remembering import RememberingReader
from advqa.workflow.hardening.blending import Blend, Recorder, add_change
from advqa.workflow.hardening.reward import without_twins
from advqa.workflow.inputs.sources import read_sources


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("base")
    parser.add_argument("tuned", nargs="+")
    parser.add_argument("--data", nargs="+", required=True)
    parser.add_argument("--questions", type=int, default=50, help="of each file")
    parser.add_argument("--mix", nargs="+", type=float, action="append", required=True)
    args = parser.parse_args()
    sources = read_sources(args.data)
    rows = [e for source in sources for e in without_twins(sample(source.examples, args.questions))]

    def read(reader):
        recorder = Recorder(RememberingReader(reader))
        return recorder.predict(rows), recorder.reading

    def f1(answers):
        return fmean(expected_f1(*pair, None) for pair in zip(rows, answers, strict=True))

    def same(first, second):
        return f"{fmean(a.text == b.text for a, b in zip(first, second, strict=True)):.0%}"

    base, *tuned = (Reader.load(name, precision="fp32") for name in [args.base, *args.tuned])
    (before, reading), readings = read(base), [read(reader)[1] for reader in tuned]
    start = base.model.state_dict()
    changes = [{k: v - start[k] for k, v in r.model.named_parameters()} for r in tuned]
    table = []
    for mix in args.mix:
        merged = Reader.load(args.base, precision="fp32")
        for change, coefficient in zip(changes, mix, strict=True):
            add_change(merged, {k: v.detach() for k, v in change.items()}, coefficient)
        truth, exact = read(merged)
        blend = Recorder(Blend(base, reading, list(zip(mix, readings, strict=True))))
        began = time.process_time()
        guess = blend.predict(rows)
        pace = 1000 * (time.process_time() - began) / len(reading)
        moves = [
            np.concatenate([(own[key] - reading[key]).ravel() for key in reading])
            for own in (exact, blend.reading)
        ]
        agreement = [f"{np.corrcoef(moves)[0, 1]:.2f}", same(guess, truth), same(before, truth)]
        scores = [f"{f1(truth):.1f}", f"{f1(guess):.1f}", f"{pace:.1f}"]
        table.append([", ".join(f"{c:g}" for c in mix), *agreement, *scores])
    print(f"{len(rows)} questions, {len(reading)} windows; the base model scores {f1(before):.1f}")
    head = ["correlation of the logits' changes", "blend's answer is the merge's", "base's is"]
    print_table(["coefficients", *head, "expected F1: merged", "blended", "ms a window"], table)


if __name__ == "__main__":
    main()
