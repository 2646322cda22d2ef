"""Every field of every format is given every wrong type in turn."""

import json
import re
from pathlib import Path

import pytest

from advqa.core import Edit, Example, InputError, apply_edits
from advqa.core.reading import load
from advqa.core.writing import to_row

EXPORTS = Path(__file__).parent / "exports"
ABSENT = object()
VALUES = [ABSENT, None, True, -7, 1.5, 10**30, "", "[x", "\ud83d", [], [1], [[1]], [{}], {"a": 1}]
PYTHONS_WORDS = re.compile(
    r"object (is|has|of)|NoneType|\b(int|str|dict|bool|float|tuple)\b|operand|indices|unhashable|"
    r"argument|unpack|zip\(|codec|literal"
)
ROW = {"id": "q", "question": "When?", "context": "In 1931."}
SPAN = {"start": [3], "end": [6]}
RETRIEVED = apply_edits(Example.from_passages("q", "?", ["a", "b c"], ["c"]), [Edit(0, 0, "x")])
TRIVIA = {"Value": "1931", "Aliases": ["31"], "HumanAnswers": ["1931"]}
DOCUMENTS = {
    "flat": ROW | {"answers": {"text": ["1931"], "answer_start": [3]}, "is_impossible": False},
    "mrqa": ROW | {"answers": ["1931"], "detected_answers": [{"char_spans": [[3, 6]]}]},
    "mrqa-by-column": ROW | {"answers": ["1931"], "detected_answers": {"char_spans": [SPAN]}},
    "newsqa": {
        "storyId": "s",
        "type": "dev",
        "text": "In 1931.",
        "questions": [{"q": "?", "consensus": {"s": 3, "e": 7}}],
    },
    "triviaqa": {
        "Data": [
            {"QuestionId": "t", "Question": "?", "Answer": TRIVIA}
            | {"SearchResults": [{"Filename": "1.txt"}]}
        ]
    },
    "dpr": {"question": "?", "answers": ["a"], "ctxs": [{"title": "T", "text": "a"}]},
    "dpr-training": {"question": "?", "answers": ["a"], "positive_ctxs": {"text": ["a"]}},
    "ragas": {"user_input": "?", "reference": "a", "retrieved_contexts": ["a"]},
    "ours": to_row(RETRIEVED),
    **{
        name: json.loads((EXPORTS / name).read_text().splitlines()[0])
        for name in ("prodigy.jsonl", "doccano.jsonl", "crlf.json")
    },
    **{
        name: json.loads((EXPORTS / name).read_text())[0]
        for name in ("ls-html.json", "ls-comment.json", "ls-emoji-no-text.json")
    },
    "ls-min": json.loads((EXPORTS / "ls-multiline.min.json").read_text())[0],
}


def spoiled(node):
    """Each copy of the node in which one value, at any depth, is replaced or absent."""
    if isinstance(node, dict):
        for key, child in node.items():
            for value in [*VALUES, *spoiled(child)]:
                yield {k: v for k, v in (node | {key: value}).items() if v is not ABSENT}
    elif isinstance(node, list):
        for copy in spoiled(dict(enumerate(node))):
            yield list(copy.values())


@pytest.mark.parametrize("name", DOCUMENTS)
def test_a_wrong_type_is_read_or_refused_in_the_files_own_terms(tmp_path, name):
    for folder in ("qa", "evidence/web"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "evidence/web/1.txt").write_text("In 1931.")
    path, refusals = tmp_path / "qa/file", set()
    path.write_text(json.dumps(DOCUMENTS[name]))
    assert load(path).examples[0].labelled
    for document in spoiled(DOCUMENTS[name]):
        path.write_text(json.dumps(document))
        try:
            examples = load(path).examples
        except InputError as error:
            refusals.add(str(error).replace(str(tmp_path), ""))
        else:
            json.dumps(list(map(to_row, examples)), ensure_ascii=False).encode()
    assert refusals
    assert not [refusal for refusal in refusals if PYTHONS_WORDS.search(refusal)]


@pytest.mark.parametrize("cell", ["[", "{[]: 1}", "{1}", "[b'x']", "[1j]", "[" * 999, "[(1, 2)]"])
@pytest.mark.parametrize("column", ["answers", "answer_start", "accepted"])
def test_a_cell_of_the_wrong_type_is_refused_by_its_row(read, cell, column):
    cells = {"question": "?", "context": "a", "answers": "a", column: f'"{cell}"'}
    with pytest.raises(InputError, match="row 2") as refusal:
        read(",".join(cells) + "\n" + ",".join(cells.values()))
    assert not PYTHONS_WORDS.search(str(refusal.value).partition("row 2")[2])
