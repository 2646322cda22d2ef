"""The share of questions that each adversary can attack, and why it skips the others."""

import argparse
import tempfile

from advqa.adversaries import ADVERSARIES, Bank
from advqa.core import sample
from advqa.core.catalogue import load_data


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", default="sample", help="a file, or a name from the catalogue")
    parser.add_argument("--questions", type=int, default=1000)
    parser.add_argument("--adversaries", nargs="+", default=ADVERSARIES)
    options = parser.parse_args()
    source = load_data(options.data).examples
    examples = sample(source, options.questions, 0)
    print(f"| adversary | attacked, of {len(examples):,} | main reasons |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        bank, reached = Bank(examples, cache=folder), set()
        for name in options.adversaries:
            attacks = bank.attack([name])
            reasons = "; ".join(f"{why} ({n})" for why, n in attacks.skipped[name].most_common(2))
            share = len(attacks.examples) / len(examples)
            print(f"| `{name}` | {share:.1%} | {reasons} |", flush=True)
            reached |= {variant.parent_id for variant in attacks.examples}
    print(f"| any of them | {len(reached) / len(examples):.1%} | |")


if __name__ == "__main__":
    main()
