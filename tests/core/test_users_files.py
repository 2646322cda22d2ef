"""Files of retrieval tools, web pages, sheets and logs. Each expected.json has the readings."""

import csv
import io
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from advqa.core import InputError, read_examples
from advqa.core.documents import read_documents
from advqa.core.sources import read_questions

HERE = Path(__file__).parent
PIPELINES = json.loads((HERE / "pipelines/expected.json").read_text())
LOGS = json.loads((HERE / "logs/expected.json").read_text())


@pytest.mark.parametrize("name", [name for name in PIPELINES if "read" in PIPELINES[name]])
def test_data_gives_its_reading(name):
    expected = PIPELINES[name]
    examples = read_examples(HERE / "pipelines" / name, columns=expected.get("columns"))
    reading = [[e.label, list(e.gold_texts), [a.start for a in e.answers]] for e in examples]
    assert reading == expected["read"]
    if "passages" in expected:
        assert [list(e.passage_texts) for e in examples] == expected["passages"]


@pytest.mark.parametrize("name", [name for name in PIPELINES if "read" not in PIPELINES[name]])
def test_a_document_gives_its_reading(name):
    expected = PIPELINES[name]
    passages = [passage.text for passage in read_documents(HERE / "pipelines" / name)]
    assert [text for text in expected.get("has", ()) if text not in "\0".join(passages)] == []
    assert [text for text in expected.get("lacks", ()) if text in "\0".join(passages)] == []
    for key, units in (("together", passages), ("lines", "\n".join(passages).splitlines())):
        for group in expected.get(key, ()):
            assert any(all(text in unit for text in group) for unit in units), group


@pytest.mark.parametrize("name", LOGS)
def test_a_log_gives_its_questions_and_no_passage(name):
    found = read_questions(str(HERE / "logs" / name))
    assert [(e.question, e.context) for e in found] == [(q, "") for q in LOGS[name]]


def test_each_small_input_gives_its_reading(shared):
    for name, expected in json.loads((shared / "inputs/expected.json").read_text()).items():
        if "refuse" in expected:
            with pytest.raises(InputError, match=expected["refuse"]):
                read_examples(shared / "inputs" / name)
        else:
            examples = read_examples(shared / "inputs" / name)
            assert [[e.question, list(e.gold_texts)] for e in examples] == expected["read"], name


@pytest.mark.parametrize("header", ["answer,gold", "answer,note", "gold,note"])
def test_a_misspelt_answer_column_is_refused(read, header):
    with pytest.raises(InputError, match="--column 'golden'"):
        read(f"question,context,{header}\nWhen?,In 1931.,In,1931", columns={"answer": "golden"})


@pytest.mark.parametrize(
    ("cell", "label"),
    [
        *((cell, "unanswerable") for cell in ("no answer", "<No Answer>", "Unanswerable", "[]")),
        *((cell, "unlabelled") for cell in ("", " ", "#N/A", "TBD", "?")),
        *((cell, "answerable") for cell in ("null", "none", "%")),
    ],
)
def test_a_marker_is_no_gold_answer_unless_the_passage_says_it(read, cell, label):
    rows = f"question,context,answer\nWhen?,In 1931.,1931\nWhat?,It gives null or %.,{cell}"
    assert read(rows).examples[1].label == label


def test_hotpotqas_own_layout_is_read(read):
    context = [["Mill", ["It grinds rye.", " It dates from 1874."]], ["Ferry", ["It is green."]]]
    [example] = read([{"question": "When?", "answer": "1874", "context": context}]).examples
    assert example.passage_texts == ("It grinds rye. It dates from 1874.", "It is green.")
    assert example.title == "Mill"


@pytest.mark.parametrize(
    "content",
    [
        "time,asked\n9:00,Who?\n9:05,When?",
        "Questions\n\ntime;asked\n9:00;Who?\n9:05;When?",
        "Questions,,\ntime,asked,n\n9:00,Who?,1",
        "time, asked\n9:00, Who?\n9:05, When?",
    ],
)
def test_a_sheet_without_a_question_column_is_no_list(read, content):
    with pytest.raises(InputError, match="--column question=HEADER"):
        read(content, bare=True)


@pytest.mark.parametrize("line", ["question", "Question, please", '"exact words" here'])
def test_no_line_of_a_list_costs_the_others(read, line):
    lines = ["refund", "hi, help", "cancel", "price", "vat", line, "login"]
    assert [e.question for e in read("\n".join(lines), bare=True).examples] == lines


def test_a_header_may_have_a_cell_of_two_lines(read):
    [example] = read('"Day\n(UTC)",question\nMonday,Who?', bare=True).examples
    assert example.question == "Who?"


def test_a_log_with_only_a_header_has_no_questions(read):
    with pytest.raises(InputError, match="no questions"):
        read("date,question,count\n", bare=True)


PROSE = st.lists(st.sampled_from(["a b", ", ", "; ", '"', "\n", "\r\n", "1,000", "."])).map("".join)


@given(st.lists(PROSE, min_size=1, max_size=4), st.sampled_from(",;\t|"), st.booleans())
def test_a_sheet_that_is_quoted_rightly_is_read_exactly(tmp_path_factory, texts, mark, last):
    rows = [{"question": f"Q{n}?", "context": f"{text}x", "id": n} for n, text in enumerate(texts)]
    names = ["question", "id", "context"] if last else ["context", "question", "id"]
    writer = csv.DictWriter(sheet := io.StringIO(), names, delimiter=mark)
    writer.writeheader()
    writer.writerows(rows)
    (path := tmp_path_factory.getbasetemp() / "sheet").write_bytes(sheet.getvalue().encode())
    assert [e.context for e in read_examples(path)] == [row["context"] for row in rows]
