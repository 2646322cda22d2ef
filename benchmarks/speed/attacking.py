"""The bank's cost beside spaCy's parse and one DistilBERT epoch: CPU time on one thread.

Questions are taken by whole passages, as in a training set; a sample with one question to a
passage would make spaCy's parse look dearer. Models are loaded before the clock starts.
Set OMP_NUM_THREADS=1, which also holds numpy to one thread.
"""

import argparse
import tempfile
import time
from collections.abc import Callable, Sequence

import torch

from advqa.adversaries import ADVERSARIES, AdversarySettings, Bank, adversary_names
from advqa.adversaries.language.parsing import load_parser
from advqa.core import Example
from advqa.core.catalogue import load_data
from advqa.core.seeding import digest
from advqa.reader import Reader
from advqa.training import TrainSettings, train

WARM_UP = 8
WITHOUT_LANGUAGE_MODEL = [
    name
    for name in adversary_names()
    if name.split("+")[0] in ADVERSARIES and "perturb-answer" not in name
]


def seconds(work: Callable[[], object]) -> float:
    began = time.process_time()
    work()
    return time.process_time() - began


def build(examples: Sequence[Example], names: Sequence[str]) -> float:
    """One variant of each example by each adversary, with nothing parsed or stored before."""
    load_parser(AdversarySettings().pipeline).parses.clear()
    with tempfile.TemporaryDirectory() as folder:
        return seconds(lambda: Bank(examples, cache=folder).attack(names))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", default="sample", help="a file, or a name from the catalogue")
    parser.add_argument("--questions", type=int, default=100)
    parser.add_argument("--model", default="distilbert/distilbert-base-cased-distilled-squad")
    options = parser.parse_args()
    source = load_data(options.data).examples
    ordered = sorted((e for e in source if e.answers), key=lambda e: digest(e.context))
    examples, others = ordered[: options.questions], ordered[-WARM_UP:]
    passages = list(dict.fromkeys(example.context for example in examples))
    texts = [*passages, *(example.question for example in examples)]

    nlp = load_parser(AdversarySettings().pipeline).nlp
    reader = Reader.load(options.model, device="cpu")
    one_epoch = TrainSettings(epochs=1)
    torch.set_num_threads(1)
    build(others, ADVERSARIES)
    train(reader, others[:2], one_epoch)

    parse = min(seconds(lambda: list(nlp.pipe(texts))) for _ in range(3))
    add_sent = min(build(examples, ["add-sent"]) for _ in range(3))
    epoch = seconds(lambda: train(reader, examples, one_epoch))
    rest = build(examples, WITHOUT_LANGUAGE_MODEL)
    rewording = build(examples, ["perturb-answer"])
    print(f"{len(examples):,} questions on {len(passages):,} passages\n")
    print("| work | seconds | beside | seconds | ratio | target |\n|---|---|---|---|---|---|")
    for work, taken, yardstick, allowed, target in [
        ("`add-sent`", add_sent, "spaCy's parse of passages and questions", parse, 1.5),
        ("all without `perturb-answer`", rest, "one training epoch", epoch, 1),
        ("`perturb-answer`", rewording, "one training epoch", epoch, 2),
    ]:
        cells = [work, f"{taken:.1f}", yardstick, f"{allowed:.1f}", f"{taken / allowed:.2f}"]
        print(f"| {' | '.join(cells)} | at most {target} |")


if __name__ == "__main__":
    main()
