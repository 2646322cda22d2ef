"""Fit calibrations on draws of tune questions, and measure each on test.

Each --tune set is paired with each --test set. A cell is the mean over the draws, with the lowest
and the highest.
"""

import argparse
from statistics import fmean

from advqa.core import InputError, sample
from advqa.core.sources import read_sources
from advqa.evaluation import calibrate_reader, confidence_summary
from benchmarks.cached import cached_reader
from benchmarks.tables import print_table


def fits(reader, examples, raw, precision, args):
    """A calibration for each draw on which the precision is within reach."""
    for seed in range(args.draws):
        drawn = sample(examples, args.questions, seed)
        try:
            calibrate_reader(reader, drawn, [raw[e.id] for e in drawn], precision=precision)
        except InputError as error:
            print(f"draw {seed}: {error}")
        else:
            yield reader.calibration


def measure(reader, calibration, examples, raw):
    reader.calibration = calibration
    said = [calibration.apply(e, raw[e.id]) for e in examples]
    whole = confidence_summary(examples, said, reader)
    last = whole["curve"][-1]
    undeclined = {"answered": last["coverage"], "precision": 1 - last["risk"]}
    return whole | whole.get("declining", undeclined)


def spread(results, key, form=".3f"):
    values = [result[key] for result in results if result[key] is not None]
    if not values:
        return ""
    return f"{fmean(values):{form}} ({min(values):{form}} to {max(values):{form}})"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("tune", "test"):
        parser.add_argument(f"--{name}", nargs="+", required=True)
    parser.add_argument("--model", default="distilbert/distilbert-base-cased-distilled-squad")
    parser.add_argument("--limit", type=int, help="questions from each file")
    parser.add_argument("--questions", type=int, default=300, help="questions in a draw")
    parser.add_argument("--draws", type=int, default=20)
    parser.add_argument("--precision", type=float, nargs="+", default=[0.9, 0.95])
    args = parser.parse_args()
    reader = cached_reader(args.model)
    reader.calibration = None
    tunes, tests = (read_sources(files, limit=args.limit) for files in (args.tune, args.test))
    raw = {s.location: {p.id: p for p in reader.predict(s.examples)} for s in [*tunes, *tests]}

    quality, declining = [], []
    keys = ("calibration_error", "noise_floor", "auroc")
    for test in tests:
        plain = confidence_summary(test.examples, raw[test.location].values())
        name = f"{test.name} ({plain['total']:,}, {plain['right']:.1%} right)"
        quality.append([name, "raw", *(f"{plain[key]:.3f}" for key in keys)])
    for tune in tunes:
        for precision in [None, *args.precision]:
            fitted = list(fits(reader, tune.examples, raw[tune.location], precision, args))
            for test in tests:
                results = [measure(reader, c, test.examples, raw[test.location]) for c in fitted]
                if precision is None:
                    quality.append([test.name, tune.name, *(spread(results, key) for key in keys)])
                    continue
                near = sum(abs((r["precision"] or 0) - precision) <= 0.03 for r in results)
                shares = (spread(results, key, ".1%") for key in ("precision", "answered"))
                cells = [f"{precision:.0%}", *shares, f"{near} of {len(results)}"]
                declining.append([test.name, tune.name, *cells])
    print_table(["test", "fitted on", "calibration error", "by chance", "AUROC"], sorted(quality))
    print()
    header = ["test", "fitted on", "asked for", "reached", "answered", "within 3 points"]
    print_table(header, sorted(declining))


if __name__ == "__main__":
    main()
