"""How often each rule for a right answer agrees with people's verdicts on chat models' answers.

The file is JSON Lines, gzipped, with `question`, `golds`, `answer` and the verdict `right`. Its
questions are split in two by a hash. `is_right` was tuned on one half, and the other is the test.
"""

import argparse
import gzip
import hashlib
import json
import time

from advqa.evaluation.matching import match, squad_tokens, triviaqa_tokens
from advqa.evaluation.rightness import is_right
from benchmarks.tables import print_table


def half_f1(answer, golds):
    return match(answer, golds, squad_tokens, abstaining=False)[1] >= 0.5


def half_the_words(answer, golds):
    said = set(triviaqa_tokens(answer))
    for words in filter(None, map(triviaqa_tokens, golds)):
        missing = [word for word in words if word not in said]
        if len(missing) <= len(words) / 2 and not any(map(str.isdigit, "".join(missing))):
            return True
    return False


RULES = {
    "an F1 of 50 or more": half_f1,
    "half of the gold's words, and all its numbers": half_the_words,
    "`is_right`": is_right,
}


def measure(rule, rows):
    start = time.process_time()
    verdicts = [(rule(row["answer"], row["golds"]), row["right"]) for row in rows]
    rate = len(rows) / (time.process_time() - start)
    passed = sum(ours and not theirs for ours, theirs in verdicts)
    agreed = sum(ours == theirs for ours, theirs in verdicts)
    shares = agreed / len(rows), passed / len(rows), passed / sum(not row["right"] for row in rows)
    return [*(f"{share:.1%}" for share in shares), f"{rate:,.0f}"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    halves = {"tune": [], "test": []}
    with gzip.open(parser.parse_args().file) as file:
        for row in map(json.loads, file):
            odd = hashlib.sha256(row["question"].encode()).digest()[0] % 2
            halves["test" if odd else "tune"].append(row)
    table = [
        [f"{half} ({len(rows):,})", name, *measure(rule, rows)]
        for half, rows in halves.items()
        for name, rule in RULES.items()
    ]
    passed = ["wrong and passed, of all answers", "of the wrong ones"]
    print_table(["half", "rule", "agrees", *passed, "answers a second"], table)


if __name__ == "__main__":
    main()
