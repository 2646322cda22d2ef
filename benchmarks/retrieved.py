"""Questions on several passages, as behind a retriever. As a script, it writes them to a file."""

import argparse
from dataclasses import replace

from advqa.adversaries import Bank
from advqa.core import Example, sample, write_examples
from advqa.core.catalogue import load_data

HELP = "a file or a name; questions with one passage get four wrong ones from BM25"


def retrieved(data: str, questions: int = 400) -> list[Example]:
    """A sample of the questions, under their own ids.

    Unless the data has several passages already, each gets the best matches among all of the
    data's passages that lack its answer.
    """
    pool = load_data(data).examples
    asked = sample(pool, questions)
    if any(example.passages for example in asked):
        return asked
    made = Bank(asked, pool=pool).attack(["add-passages"]).examples
    return [
        replace(e, id=str(e.parent_id), parent_id=None, adversary=None, inserted=(), origin=None)
        for e in made
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help=HELP)
    parser.add_argument("out", help="a .jsonl file")
    options = parser.parse_args()
    write_examples(retrieved(options.data), options.out)
