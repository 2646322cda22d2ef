"""Write the small data of configs/poster-small.yaml: five domains, with passages cut short.

Each passage is cut to two sentences around the answer, in the test sets too, so that a training of
1,000 steps takes minutes on a CPU.
"""

import argparse
from dataclasses import replace
from pathlib import Path

from advqa.adversaries.language.passages import excerpt
from advqa.core import sample, write_examples
from advqa.core.catalogue import load_data

SETS = {
    "train/squad": ("squad1-train", 2400),
    "train/amazon": ("squadshifts-amazon", 1400),
    "train/duorc": ("mrqa-duorc-tune", 127),
    "train/relations": ("mrqa-relation-extraction-tune", 127),
    "test/squad": ("squad1-odd", 500),
    "test/duorc": ("mrqa-duorc-test", 128),
    "test/relations": ("mrqa-relation-extraction-test", 128),
    "test/reddit": ("squadshifts-reddit", 500),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("domains"))
    args = parser.parse_args()
    for name, (source, count) in SETS.items():
        examples = sample([e for e in load_data(source).examples if e.answers], count)
        path = args.out / f"{name}.jsonl"
        write_examples((replace(excerpt(e, 2, 0), domain=path.stem) for e in examples), path)
        print(f"{path}: {len(examples):,} questions")


if __name__ == "__main__":
    main()
