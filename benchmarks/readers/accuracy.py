"""The F1 that int8 loses, and F1 on several passages beside joining them and beside Haystack."""

import argparse
import tempfile
from pathlib import Path

from advqa.core import Example, sample
from advqa.core.catalogue import load_data
from advqa.core.storage import cache_dir
from advqa.evaluation import compare, score
from advqa.reader import Reader
from advqa.reader.exporting import export_onnx
from benchmarks.cached import cached_reader
from benchmarks.retrieved import HELP, retrieved
from benchmarks.speed.rivals import HAYSTACK, run_rivals
from benchmarks.tables import print_table

Answers = dict[str, str]


def answer(reader: Reader, examples: list[Example]) -> Answers:
    return {found.id: found.text for found in reader.predict(examples)}


def report(name: str, examples: list[Example], answers: dict[str, Answers]) -> None:
    """Differences are from the first row, with 95% intervals paired by passage."""
    first, rows = next(iter(answers.values())), []
    base = score(examples, first)
    for method, given in answers.items():
        scores = score(examples, given)
        same = sum(given[id] == first[id] for id in first) / len(first)
        rows.append([method, f"{scores.f1:.1f}", str(compare(base, scores)), f"{same:.1%}"])
    print(f"\n{name}: {len(base.questions)} questions in {len(examples)} rows\n")
    print_table(["method", "F1", "difference", "same answer"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", required=True)
    parser.add_argument("--data", nargs="*", default=[], help="files or names, for int8's loss")
    parser.add_argument("--retrieved", help=HELP)
    parser.add_argument("--questions", type=int, default=1000, help="a seeded sample of each set")
    parser.add_argument("--rivals", type=Path, help="the folder of the rivals' environment")
    options = parser.parse_args()
    reader = cached_reader(options.model, abstain="never")
    if options.data:
        with tempfile.TemporaryDirectory() as folder:
            export_onnx(reader, folder, int8=True)
            readers = {"torch fp32": reader, "int8 export": cached_reader(folder)}
            for name in options.data:
                examples = sample(load_data(name).examples, options.questions, 0)
                report(name, examples, {key: answer(r, examples) for key, r in readers.items()})
    if options.retrieved:
        examples = retrieved(options.retrieved, options.questions)
        joined = [Example(e.id, e.question, e.context, labelled=False) for e in examples]
        rivals = options.rivals or cache_dir("benchmarks") / "rivals"
        theirs = run_rivals(rivals, reader, [], 0, examples)[HAYSTACK]["answers"]
        answers = {
            "advqa, a list of passages": answer(reader, examples),
            "advqa, the passages joined": answer(reader, joined),
            HAYSTACK: dict(zip((example.id for example in examples), theirs, strict=True)),
        }
        report(options.retrieved, examples, answers)


if __name__ == "__main__":
    main()
