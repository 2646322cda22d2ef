"""Published files that ask SQuAD's questions in other words, under SQuAD's own ids."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from advqa.core.edits import as_variant
from advqa.core.errors import InputError
from advqa.core.example import Example
from advqa.core.reading import load
from advqa.core.storage import read_json

_LOST = "#VALUE!"  # A spreadsheet's error, which Disfl-QA has in place of some questions.


def read_wordings(path: Path) -> dict[str, str]:
    """Questions by id, from a file in SQuAD's form or in Disfl-QA's."""
    document = read_json(path)
    try:
        if "data" in document:
            return {example.id: example.question.strip() for example in load(path).examples}
        return {id: row["disfluent"].strip() for id, row in document.items()}
    except (AttributeError, KeyError, TypeError) as error:
        raise InputError(f"{path} is neither in SQuAD's form nor in Disfl-QA's") from error


def reworded(examples: Iterable[Example], wordings: Mapping[str, str], kind: str) -> list[Example]:
    """Each example that has a different wording, followed by that as its variant."""
    pairs: list[Example] = []
    for example in examples:
        question = wordings.get(example.id, "")
        if question not in ("", _LOST, example.question.strip()):
            pairs += [example, as_variant(replace(example, question=question), kind)]
    return pairs
