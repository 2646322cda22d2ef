"""Time and peak memory of `advqa predict` at one and at ten times an input.

Each size runs in a process of its own. Start-up, measured on one short question, is taken off
the time. `questions` takes a larger sample; `passages` repeats each passage.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from advqa.core import bundled_sample, sample, write_examples
from advqa.core.catalogue import load_data


def measure(examples, model):
    """Seconds, and the peak resident size in MB."""
    with tempfile.TemporaryDirectory() as folder:
        write_examples(examples, Path(folder, "data.jsonl"))
        command = [sys.executable, "-m", "advqa.workflow", "predict", "--model", model]
        command += ["--data", f"{folder}/data.jsonl", "--out", f"{folder}/answers.json"]
        began = time.monotonic()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise SystemExit("predict failed")
        unit = 1 if sys.platform == "darwin" else 1024
        return time.monotonic() - began, usage.ru_maxrss * unit / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="distilbert/distilbert-base-cased-distilled-squad")
    parser.add_argument("--data", default="sample", help="a file, or a name from the catalogue")
    parser.add_argument("--questions", type=int, default=10, help="the smaller input")
    parser.add_argument("--grow", choices=["questions", "passages"], default="questions")
    args = parser.parse_args()
    source = load_data(args.data).examples
    usual = sample(source, args.questions)
    if args.grow == "questions":
        larger = sample(source, 10 * args.questions)
    else:
        larger = [replace(e, context=" ".join([e.context] * 10)) for e in usual]

    start_up, _ = measure(bundled_sample()[:1], args.model)
    (seconds, peak), (more_seconds, higher_peak) = (measure(e, args.model) for e in (usual, larger))
    seconds, more_seconds = seconds - start_up, more_seconds - start_up
    print("| | usual | ten times | ratio |\n|---|---|---|---|")
    size, more = (sum(len(e.context) for e in examples) for examples in (usual, larger))
    print(f"| characters read | {size:,} | {more:,} | {more / size:.1f} |")
    print(f"| seconds | {seconds:.1f} | {more_seconds:.1f} | {more_seconds / seconds:.1f} |")
    print(f"| peak MB | {peak:.0f} | {higher_peak:.0f} | {higher_peak / peak:.2f} |")


if __name__ == "__main__":
    main()
