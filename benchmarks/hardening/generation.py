"""How many generated questions are kept, and what each costs in CPU time, from an empty cache.

    python -m benchmarks.hardening.generation squadshifts-amazon --out DIR

The help articles in data/help were written by a language model.
"""

import argparse
import os
import random
import tempfile
import time
from pathlib import Path

from advqa.adversaries.generation import drafts, writer  # noqa: F401  Imported outside the timing.
from advqa.adversaries.language.parsing import load_parser
from advqa.core import write_examples
from advqa.core.catalogue import load_data
from advqa.core.documents import Passage, read_documents
from advqa.hardening.adapting.generation import account, generate
from advqa.hardening.settings import GenerationSettings
from advqa.reader import Reader
from advqa.workflow.config.schema import Config


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reviews", help="A file or a name; 30 of its passages are used.")
    parser.add_argument("--writer", nargs="+", default=[GenerationSettings.writer])
    parser.add_argument(
        "--model", nargs="+", default=["distilbert/distilbert-base-cased-distilled-squad"]
    )
    parser.add_argument("--out", type=Path, help="A folder for the questions.")
    options = parser.parse_args()
    reviews = {
        e.passage_id: Passage(e.passage_id, e.title, e.context)
        for e in load_data(options.reviews).examples
    }
    sets = {
        "reviews": random.Random(0).sample(list(reviews.values()), 30),
        "help": read_documents(Path(__file__).parents[1] / "data" / "help"),
    }
    load_parser(Config().adversaries.pipeline)
    for model in options.model:
        checker = Reader.load(model)
        for name in options.writer:
            own = Config(generate=GenerationSettings(name))
            for kind, passages in sets.items():
                with tempfile.TemporaryDirectory() as cache:
                    os.environ["ADVQA_CACHE"], start = cache, time.process_time()
                    made = generate(passages, own, checker, None)
                each = (time.process_time() - start) / len(made.examples)
                print(model, name, kind, f"{each:.2f} s for each kept.", *account(made), flush=True)
                if options.out:
                    file = f"{Path(model).name}-{Path(name).name}-{kind}.jsonl"
                    write_examples(made.examples, options.out / file)


if __name__ == "__main__":
    main()
