"""What repair and rank do to a model's F1, with abstaining off."""

import argparse
from dataclasses import replace

from remembering import remembering
from training_workload import print_table

from advqa.core import Example, sample
from advqa.core.catalogue import load_data
from advqa.evaluation import compare, score
from advqa.reader import Defences, Reader


def row(reader: Reader, defences: Defences, asked: list[Example], easy: list[Example]) -> list[str]:
    """`easy` has the same questions without the threat. The interval is 95%, paired by passage."""
    scores = []
    for examples, applied in ((easy, Defences()), (asked, Defences()), (asked, defences)):
        reader.defences = applied
        found = reader.predict(examples)
        scores.append(score(examples, {prediction.id: prediction.text for prediction in found}))
    changed = sum(prediction.read_as is not None for prediction in found) / len(found)
    return [*(f"{s.f1:.1f}" for s in scores), str(compare(*scores[1:])), f"{changed:.1%}"]


def without_threat(example: Example, parent: Example | None) -> Example:
    if example.passages and example.answers:
        own = example.passage_texts[example.passage_at(example.answers[0].start)]
        return Example.from_passages(example.id, example.question, [own], example.gold_texts)
    return replace(example, question=parent.question) if parent else example


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", required=True, help="with its defences, or else given both")
    parser.add_argument("--data", nargs="+", required=True, help="files or names")
    parser.add_argument("--questions", type=int, help="a seeded sample of each set")
    options = parser.parse_args()
    reader, rows = remembering(options.model, abstain="never"), []
    if not reader.defences.names:
        reader.defend()
    defences = reader.defences
    for name in options.data:
        examples = load_data(name).examples
        examples = sample(examples, options.questions) if options.questions else examples
        by_id = {example.id: example for example in examples}
        variants = [e for e in examples if e.parent_id and e.question != "#VALUE!"] or examples
        asked = [replace(e, parent_id=None, adversary=None) for e in variants]
        parents = (by_id.get(e.parent_id or "") for e in variants)
        easy = list(map(without_threat, asked, parents))
        rows.append([name, str(len(asked)), *row(reader, defences, asked, easy)])
    header = ["data", "questions", "no threat", "plain", "defended", "change", "repaired"]
    print_table(header, rows)


if __name__ == "__main__":
    main()
