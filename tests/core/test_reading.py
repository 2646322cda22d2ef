import gzip
import io
import json
import tarfile

import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

from advqa.core import Answer, Example, InputError, Span, limits, read_examples, write_examples
from advqa.core.reading import load

CONTEXT = "The mill opened in 1931. It burned in 1950 and was rebuilt in 1931 style."
QUESTION = "When did it open?"
ROW = {"id": "q", "context": CONTEXT, "question": QUESTION}
GOLD = {"text": "1931", "answer_start": 19}
COLUMNS = {"text": ["1931"], "answer_start": [19]}


def sheet(*lines):
    return "\r\n".join(lines).replace("$C", CONTEXT).replace("$Q", QUESTION)


@pytest.mark.parametrize(
    "content",
    [
        {**ROW, "answers": COLUMNS},
        [{**ROW, "answers": [GOLD]}],
        {"data": [{**ROW, "answers": COLUMNS}]},
        [{"context": CONTEXT, "qas": [{"question": QUESTION, "answers": [GOLD]}]}],
        [{"text": CONTEXT, "question": QUESTION, "answer": [{"start": 19, "text": "1931"}]}],
        [{**ROW, "answer": 1931}],
        [{**ROW, "answers": [{"text": "1931", "answer_start": "19"}]}],
        [
            {
                **ROW,
                "answers": ["1931"],
                "detected_answers": {"char_spans": [{"start": [19], "end": [22]}]},
            }
        ],
        gzip.compress(json.dumps([{**ROW, "answers": [GOLD]}], indent=2).encode()),
        sheet("Question\tPassage\tAnswer", "$Q\t$C\t 1931 "),
        sheet(
            "sep=;", "", "question;context;answer_text;answer start;", "$Q;$C;1931;19.0;", ";;;;"
        ),
        sheet("question,context,answers", "$Q,$C,\"{'text': ['1931'], 'answer_start': [19]}\""),
    ],
)
def test_every_dialect_gives_the_same_example(read, content):
    (example,) = read(content).examples
    assert (example.question, example.context) == (QUESTION, CONTEXT)
    assert example.answers == (Answer("1931", 19),)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_parquet_is_known_by_content(tmp_path, read, pack):
    table = pyarrow.Table.from_pylist([{**ROW, "answers": COLUMNS}])
    pyarrow.parquet.write_table(table, tmp_path / "data.bin")
    [example] = read(pack((tmp_path / "data.bin").read_bytes())).examples
    assert example.answers == (Answer("1931", 19),)


def test_a_json_column_of_parquet_is_decoded(read):
    answers = pyarrow.array([json.dumps(COLUMNS)], pyarrow.json_())
    table = pyarrow.Table.from_pylist([ROW]).append_column("answers", answers)
    pyarrow.parquet.write_table(table, file := io.BytesIO())
    assert read(file.getvalue()).examples[0].answers == (Answer("1931", 19),)


def test_a_users_columns_are_not_taken_for_ours_of_the_same_name(read):
    header = "question,context,answer,format,label,changed"
    [example] = read(sheet(header, "$Q,$C,1950,pdf,easy,2024-01-01")).examples
    assert (example.gold_texts, example.changed) == (("1950",), ())


def test_a_wrong_offset_moves_to_the_nearest_occurrence_and_is_counted(read):
    content = [{**ROW, "answers": [{"text": "1931", "answer_start": 55}]}]
    loaded = read(content)
    assert loaded.examples[0].answers[0].start == CONTEXT.rindex("1931")
    assert "1 × wrong offset" in loaded.report.lines()[0]
    with pytest.raises(InputError, match=r"'q'.*wrong offset.*--strict"):
        read(content, strict=True)


def test_offsets_found_without_case_survive_letters_that_change_length(read):
    row = {"question": "?", "context": "İİİ went to IZMIR", "answer": "izmir"}
    assert read([row]).examples[0].answers == (Answer("IZMIR", 12),)


def test_an_answer_outside_the_context_is_kept_for_scoring(read):
    loaded = read([{**ROW, "answer": "never"}])
    assert (loaded.examples[0].answers, loaded.examples[0].gold_texts) == ((), ("never",))
    assert "not in the context" in loaded.report.lines()[0]


def test_a_file_without_any_answer_is_unlabelled_unless_it_says_impossible(read):
    assert read([{**ROW, "answers": []}]).examples[0].label == "unlabelled"
    assert read([{**ROW, "answers": [], "is_impossible": True}]).examples[0].label == "unanswerable"
    not_given = [{"text": "", "answer_start": -1, "answer_category": "NOT_GIVEN"}]
    assert read([{**ROW, "answers": not_given}]).examples[0].label == "unanswerable"


def test_ids_never_collide_and_only_extensions_of_present_ids_get_parents(read):
    ids = ["a-b", "a-b", "a-b#2", "a-b-turk1", "c-d"]
    examples = read([{**ROW, "id": id, "answers": COLUMNS} for id in ids]).examples
    assert [e.id for e in examples] == ["a-b", "a-b#3", "a-b#2", "a-b-turk1", "c-d"]
    assert [e.parent_id for e in examples] == [None, None, None, "a-b", None]


def test_mrqa_trains_on_the_slice_and_scores_the_accepted_strings(read):
    detected = [{"text": "the mill", "char_spans": [[0, 7], [0, 7]]}]
    qas = [{"qid": "q", "question": "?", "answers": ["a mill"], "detected_answers": detected}]
    (example,) = read('{"header": {}}\n' + json.dumps({"context": CONTEXT, "qas": qas})).examples
    assert (example.answers, example.gold_texts) == ((Answer("The mill", 0),), ("a mill",))


def test_label_studio_tells_skipped_from_unanswerable(read):
    data = {"text": CONTEXT, "question": QUESTION}
    annotations = [[{"result": []}], [{"result": [], "was_cancelled": True}], []]
    annotations.append([{"result": [{"value": {"start": 19, "end": 23}}]}])
    tasks = [{"id": i, "data": data, "annotations": a} for i, a in enumerate(annotations)]
    labels = [e.label for e in read(tasks).examples]
    assert labels == ["unanswerable", "unlabelled", "unlabelled", "answerable"]


def test_one_split_of_newsqa_is_read_by_name(read):
    questions = [{"q": QUESTION, "consensus": {"s": 9, "e": 16}}]
    stories = [
        {"storyId": part, "type": part, "text": CONTEXT, "questions": questions}
        for part in ("train", "dev")
    ]
    (example,) = read({"data": stories}, "#dev").examples
    assert (example.title, example.answers) == ("dev", (Answer("opened", 9),))
    assert "several splits" in read({"data": stories}).report.lines()[0]


def trivia(filename):
    answer = {"Value": "The Mill", "Aliases": ["watermill"]}
    question = {"QuestionId": "t", "Question": "?", "Answer": answer}
    return json.dumps({"Data": [{**question, "SearchResults": [{"Filename": filename}]}]})


def test_triviaqa_reads_alike_as_a_file_a_folder_and_an_archive(tmp_path):
    files = {"qa/web-dev.json": trivia("1.txt"), "evidence/web/1.txt": CONTEXT}
    with tarfile.open(tmp_path / "set.tgz", "w:gz") as archive:
        for name, text in files.items():
            (tmp_path / "set" / name).parent.mkdir(parents=True)
            (tmp_path / "set" / name).write_text(text)
            archive.add(tmp_path / "set" / name, name)
        archive.addfile(tarfile.TarInfo("../escaped"), io.BytesIO())
    results = [read_examples(tmp_path / p) for p in ("set/qa/web-dev.json", "set", "set.tgz")]
    assert results[0] == results[1] == results[2]
    assert results[0][0].answers == (Answer("The mill", 0),)
    assert not list(tmp_path.parent.glob("escaped"))

    (tmp_path / "set/qa/web-dev.json").write_text(trivia("../../../set.tgz"))
    with pytest.raises(InputError, match="leaves evidence"):
        read_examples(tmp_path / "set")


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (sheet("question,context", "é,$C").encode("cp1252"), "not UTF-8"),
        (sheet("question,context", "$Q,$C").encode("utf-16"), "UTF-16"),
        (b"PK\x03\x04 workbook", "CSV UTF-8"),
        (gzip.compress(b"[]" * 999)[:-9], "cut short"),
        (json.dumps(ROW) + "\n{oops", "line 2"),
        ("[" * 100_000, "nested deeper"),
        (f"```json\n{json.dumps(ROW)}\n```", "code fence"),
        ([], "no questions"),
        ([1], "record 1"),
        ([{"question": "?"}], "context is missing"),
        ({"data": [{"paragraphs": [{"context": "x"}]}]}, "'qas' is missing"),
        ([{**ROW, "answers": {"text": ["a", "b"], "answer_start": [1]}}], "2 answer texts"),
        ([{**ROW, "format": 2, "label": "unlabelled"}], "upgrade advqa"),
        (sheet("question,context,answer", "$Q,one, two,two"), "row 2 has 4 cells"),
        (sheet("question,context,answer", '$Q,"open, and cut'), "broken quoting"),
        (sheet("question,context,answer", "$Q,,x"), "row 2 has no context"),
        (sheet("question,document", "$Q,refunds.html"), "row 2.*'refunds.html'.*--documents"),
        (sheet("question,context,answer,accepted", "$Q,$C,1950,yes"), "accepted is 'yes'"),
        (sheet("question,context,answer,Answer"), "repeats the column answer"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_a_broken_file_is_refused_with_its_name_and_the_cause(read, content, problem):
    with pytest.raises(InputError, match=f"file.*{problem}"):
        read(content)


def test_the_size_limit_counts_decompressed_bytes(read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 10_000)
    with pytest.raises(InputError, match="after decompression"):
        read(gzip.compress(b" " * 20_000))


@st.composite
def examples(draw):
    text, result = st.text(max_size=8), []
    for number in range(draw(st.integers(1, 4))):
        before, gold, labelled = draw(text), draw(text), draw(st.booleans())
        result.append(
            Example(
                "q" + "-x" * number,
                draw(text),
                before + gold,
                (Answer(gold, len(before)),) if gold and labelled else (),
                tuple(draw(st.lists(text, max_size=2 * labelled))),
                labelled,
                *(draw(text) for _ in ("title", "domain", "language", "passage")),
                draw(st.sampled_from([None, "parent"])),
                draw(st.sampled_from([None, "add-sent"])),
                *[(Span(0, len(before)),) * draw(st.integers(0, 1)) for _ in range(2)],
            )
        )
    return result


@given(examples())
def test_converting_between_the_formats_loses_nothing(tmp_path_factory, original):
    current = original
    for name in ("a.jsonl", "b.json", "c.jsonl.gz"):
        write_examples(current, tmp_path_factory.getbasetemp() / name)
        current = read_examples(tmp_path_factory.getbasetemp() / name)
        assert current == original


def test_every_public_set_loads(shared):
    data = shared / "data"
    skipped = {"lexical", "README.md"}
    files = [p for p in data.rglob("*") if p.is_file() and not skipped & set(p.parts)]
    loaded = {file.name: load(file) for file in files}
    covid = loaded["covidqa.json.gz"]
    assert len(covid.examples) == 1380
    assert [found.count for found in covid.report.findings.values()] == [234]
    assert len(loaded["train-v1.1.json.gz"].examples) == 78_795
    assert len({e.passage_id for e in loaded["addsent-half.json"].examples}) == 436
    assert sum(e.label == "unanswerable" for e in loaded["dev-v2.0.json.gz"].examples) == 5945


def test_rows_that_share_an_id_are_numbered_in_order(read):
    examples = read([{**ROW, "answers": COLUMNS}] * 500).examples
    assert [e.id for e in examples] == ["q", *(f"q#{number}" for number in range(2, 501))]


def test_one_wrong_offset_does_not_hide_how_the_others_count(read):
    context = "ёж и " * 20
    stated = [len(context[: 5 * number].encode()) for number in range(20)]
    rows = [{"question": "?", "context": context, "answer": "ёж", "start": at} for at in stated]
    examples = read([*rows, rows[0] | {"start": 2}]).examples
    assert [e.answers[0].start for e in examples] == [*range(0, 100, 5), 0]
