"""Halve a labelled set by passage, to measure what adapting to it without labels buys.

One half becomes `questions.jsonl`, without its labels, and the folder `documents`, without its
questions. The other half becomes `test.jsonl`.
"""

import argparse
from dataclasses import replace
from pathlib import Path

from advqa.core import split, write_examples
from advqa.core.catalogue import load_data
from advqa.core.seeding import digest
from advqa.core.storage import write_text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="a file, or a name from the catalogue")
    parser.add_argument("out", type=Path, help="a folder")
    options = parser.parse_args()
    examples = [replace(example, title="") for example in load_data(options.data).examples]
    given, held_out = split(examples, (1, 1))
    write_examples(held_out, options.out / "test.jsonl")
    unlabelled = (replace(e, answers=(), accepted=(), labelled=False) for e in given)
    write_examples(unlabelled, options.out / "questions.jsonl")
    for context in {example.context for example in given}:
        write_text(options.out / "documents" / f"{digest(context)}.txt", context)


if __name__ == "__main__":
    main()
