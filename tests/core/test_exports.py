"""Files of annotation tools and data frames. expected.json has labels, golds and offsets."""

import csv
import io
import json
from pathlib import Path

import numpy
import pytest

from advqa.core import Answer, InputError, read_examples
from advqa.core.reading import load

EXPORTS = Path(__file__).parent / "exports"
EXPECTED = json.loads((EXPORTS / "expected.json").read_text())
CONTEXT = "🚢🌊 The captain was Ivo Brandt [26], not [] Ivo Brandt."
TASK = {"text": CONTEXT, "question": "Who?"}
IVO = Answer("Ivo Brandt", 19)


def sheet(*rows):
    writer = csv.DictWriter(text := io.StringIO(), dict.fromkeys(k for row in rows for k in row))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize("name", EXPECTED)
def test_each_export_gives_its_reading(name):
    examples = load(EXPORTS / name, strict=name != "crlf.json").examples
    reading = [[e.label, list(e.gold_texts), [a.start for a in e.answers]] for e in examples]
    assert reading == EXPECTED[name]


def span(start, end, **more):
    return {"start": start, "end": end, "labels": ["Answer"], **more}


def label_studio(*tasks):
    """The three exports of tasks, each a list of annotations `{tag: value}`, the oldest first."""
    full, flat = [], []
    for id, views in enumerate(tasks):
        results = [[{"from_name": tag, "value": v} for tag, v in view.items()] for view in views]
        annotations = [{"created_at": f"202{n}", "result": r} for n, r in enumerate(results)]
        full.append({"id": id, "data": TASK, "annotations": annotations})
        for view in views[::-1] or [{}]:
            values = {tag: [v] if "start" in v else v["text"][0] for tag, v in view.items()}
            who = 1 if views else None
            flat.append({"id": id, **TASK, **values, "annotator": who, "annotation_id": who})
    cells = [{k: json.dumps(v) if isinstance(v, list) else v for k, v in r.items()} for r in flat]
    return full, flat, sheet(*cells)


def test_label_studios_three_exports_give_the_same_examples(read):
    exports = label_studio(
        [{"label": span(19, 29)}, {"label": span(23, 29, text="Brandt")}, {}],
        [],
        [{"comment": {"text": ["captain"]}}],
        [{"answer": {"text": ["captain"]}}],
        [{"answer": span(21, 31, text="Ivo Brandt"), "evidence": span(3, 6)}],  # In UTF-16 units.
    )
    full, flat, table = (read(export, strict=True).examples for export in exports)
    assert full == flat == table
    assert [(e.label, e.answers) for e in full] == [
        ("answerable", (Answer("Brandt", 23), IVO)),
        ("unlabelled", ()),
        ("unanswerable", ()),
        ("answerable", (Answer("captain", 7),)),
        ("answerable", (IVO,)),
    ]


def test_a_text_area_of_another_name_is_the_answer_when_the_user_says_so(read):
    for export in label_studio([{"reply": {"text": ["captain"]}}]):
        with pytest.raises(InputError, match="--column answer=TAG"):
            read(export)
        assert read(export, columns={"answer": "reply"}).examples[0].gold_texts == ("captain",)


def test_a_span_without_text_in_other_units_is_a_repair(read):
    export = label_studio([{"answer": span(21, 31)}])[0]
    assert read(export).examples[0].answers == (IVO,)
    with pytest.raises(InputError, match="other units"):
        read(export, strict=True)


def test_a_span_on_html_is_placed_by_the_shown_text_or_refused(read):
    data = {"text": '<p title="Ivo">Ivo &amp; <b>Ivo</b></p>', "question": "Who?"}
    value = span("/p[1]/b[1]", "/p[1]/b[1]", startOffset=0, globalOffsets={"start": 6, "end": 9})
    task = {"data": data, "annotations": [{"result": [{"value": value}]}]}
    with pytest.raises(InputError, match="HTML"):
        read([task])
    value["text"] = "Ivo"
    assert read([task], strict=True).examples[0].answers == (Answer("Ivo", 28),)


def test_prodigy_labels_only_accepted_tasks_and_joins_annotators(read):
    views = [
        ("a", "accept", [{"start": 19, "end": 29}, {"start": 3, "end": 6, "answer": "reject"}]),
        ("b", "reject", [{"start": 19, "end": 29}]),
        ("c", "ignore", []),
        ("d", "accept", []),
        ("a", "accept", [{"start": 23, "end": 29}]),
    ]
    rows = [
        {"text": CONTEXT, "meta": {"question": q}, "answer": a, "spans": s} for q, a, s in views
    ]
    assert [(e.label, e.gold_texts) for e in read(rows, strict=True).examples] == [
        ("answerable", ("Ivo Brandt", "Brandt")),
        ("unlabelled", ()),
        ("unlabelled", ()),
        ("unanswerable", ()),
    ]


def test_prodigys_verdict_is_never_taken_for_the_answer(read):
    task = TASK | {"_task_hash": 1, "spans": [{"start": 19, "end": 29}]}
    assert read([task | {"answer": " Accept"}]).examples[0].answers == (IVO,)
    with pytest.raises(InputError, match="not accept, reject or ignore"):
        read([task | {"answer": "accepted"}])
    reviewed = TASK | {"_task_hash": 1, "answers": ["captain"]}
    rows = [reviewed | {"id": verdict, "answer": verdict} for verdict in ("accept", "reject")]
    assert [e.gold_texts for e in read(rows).examples] == [("captain",), ()]


def test_accept_is_an_answer_like_another_outside_prodigy(read):
    row = {"question": "Do what?", "context": "Press accept.", "answer": "accept"}
    assert read([row]).examples[0].answers == (Answer("accept", 6),)


@pytest.mark.parametrize(
    "spans", [{"label": [[21, 31, "A"]]}, {"entities": [{"start_offset": 21, "end_offset": 31}]}]
)
def test_doccano_counts_utf16_units_and_no_span_is_no_label(read, spans):
    first, second = read([TASK | spans, TASK | {"id": 2, "label": []}], strict=True).examples
    assert (first.answers, second.label) == ((IVO,), "unlabelled")


def test_haystacks_table_joins_a_questions_answers_and_knows_no_answer(read):
    names = ("answer_id", "question_id", "text", "answer_start", "answer_category")
    rows = [(1, 7, "Ivo Brandt", 19, ""), (2, 8, "", 0, "NOT_GIVEN"), (3, 7, "Ivo", 19, "SHORT")]
    common = {"question": "Who?", "context": CONTEXT}
    examples = read(sheet(*(dict(zip(names, row, strict=True)) | common for row in rows))).examples
    assert [(e.id, e.label, e.gold_texts) for e in examples] == [
        ("7", "answerable", ("Ivo Brandt", "Ivo")),
        ("8", "unanswerable", ()),
    ]


def test_whatever_numpy_prints_is_read_back(read):
    golds = ["it's", 'a "b" c', "'both' \"kinds\"", "x\ny\\", "array(1, dtype=x)", "é 🚢" * 30, "…"]
    context = " ".join(golds)
    starts = [context.index(gold) for gold in golds]
    texts, offsets = numpy.array(golds, dtype=object), numpy.array(starts, dtype="int32")
    for cells in (
        {"answers": {"text": texts, "answer_start": offsets}},
        {"answers": {"text": numpy.array(golds), "answer_start": list(offsets)}},
        {"answers.text": texts, "answers.answer_start": offsets.astype(float)},
        {"answers": numpy.array([{"text": g, "answer_start": context.index(g)} for g in golds])},
    ):
        [example] = read(
            sheet({"question": "?", "context": context, **cells}), strict=True
        ).examples
        assert example.answers == tuple(map(Answer, golds, starts))


def test_an_array_that_numpy_cut_short_is_refused(read):
    with pytest.raises(InputError, match=r"row 2.*cut short"):
        read(sheet(TASK | {"answers": numpy.array(["Ivo"] * 2000)}))


def test_brackets_in_the_context_do_not_turn_a_list_into_an_answer(read):
    rows = [("['Ivo']", "[26]"), ("[]", "[]"), ("[]", ""), ("[26]", ""), ("[]", "40")]
    examples = read(sheet(*(TASK | {"answer": a, "start": s} for a, s in rows))).examples
    assert [e.gold_texts for e in examples] == [("Ivo",), (), (), ("[26]",), ("[]",)]


GERMAN = {"Frage": "Wer?", "Text": "a.txt", "Absatz": CONTEXT, "Lösung": " captain "}
COLUMNS = {"question": "frage", "context": "Absatz", "answer": "Lösung"}


@pytest.mark.parametrize("content", [sheet(GERMAN), "Stand: Mai, 2024\n" + sheet(GERMAN), [GERMAN]])
def test_the_user_says_which_column_is_which(read, content):
    with pytest.raises(
        InputError, match=r"'Frage', 'Text', 'Absatz', 'Lösung'.*--column question="
    ):
        read(content)
    [example] = read(content, columns=COLUMNS).examples
    assert (example.question, example.context) == ("Wer?", CONTEXT)
    assert example.gold_texts[0].strip() == "captain"


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"answer": "Losung"}, "'Losung': did you mean 'Lösung'"),
        ({"context": "Text"}, r"its context is the name 'a\.txt'"),
        ({"answer": "Text"}, "no answer is in its context"),
        ({"anwser": "Lösung"}, "did you mean 'answer'"),
        ({"id": ""}, "needs a header"),
    ],
)
def test_a_wrong_column_is_refused(read, change, problem):
    with pytest.raises(InputError, match=problem):
        read(sheet(GERMAN), columns=COLUMNS | change)


@pytest.mark.parametrize("name", EXPECTED)
def test_a_file_without_the_named_headers_is_read_as_usual(name):
    assert read_examples(EXPORTS / name, columns=COLUMNS) == read_examples(EXPORTS / name)


def test_questions_without_the_named_answer_column_are_unlabelled_aloud(read):
    loaded = read(sheet({"Frage": "Wer?", "Absatz": CONTEXT}), columns=COLUMNS)
    assert loaded.examples[0].label == "unlabelled"
    assert "not in this file (Lösung)" in loaded.report.lines()[-1]


@pytest.mark.parametrize(
    "cells",
    [
        {"text": CONTEXT, "answers.text": " ['Ivo Brandt']", "answers.answer_start": " [19]"},
        {"context": CONTEXT, "text": " Ivo Brandt", "start": 19, "answer_id": 1, "question_id": 1},
        {"retrieved_contexts": f" {[CONTEXT]}", "reference": " Ivo Brandt "},
    ],
)
def test_blanks_around_a_cell_are_no_part_of_the_answer(read, cells):
    [example] = read(sheet({"question": "Who?", **cells}), strict=True).examples
    assert (example.gold_texts, example.answers[0]) == (("Ivo Brandt",), IVO)


def test_an_answer_is_found_whichever_way_its_accents_are_stored(read):
    row = {"question": "?", "context": "In Zu\u0308rich.", "answer": "Z\u00fcrich"}
    assert read([row]).examples[0].answers == (Answer("Zu\u0308rich", 3),)


@pytest.mark.parametrize("spans", [[19, 28], [[19, 28]]])
def test_mrqa_takes_one_pair_or_a_list_of_pairs(read, spans):
    row = TASK | {"answers": ["Ivo"], "detected_answers": [{"char_spans": spans}]}
    assert read([row], strict=True).examples[0].answers == (IVO,)


@pytest.mark.parametrize(
    ("before", "counted"), [("\r\n" * 9, 9), ("🚢" * 9, 18), ("é" * 9, 18), ("\n" * 9, 18)]
)
def test_offsets_in_other_units_pick_the_right_occurrence(read, before, counted):
    for place in (0, 9):
        row = {"question": "?", "context": before + "5 euros, 5 euros", "answer": "5 euros"}
        rows = [row | {"start": counted + place}, row | {"answer": ",", "start": counted + 7}]
        assert read(rows).examples[0].answers[0].start == len(before) + place


def test_an_id_alone_makes_no_variant():
    examples = read_examples(EXPORTS / "hyphen-ids.jsonl")
    assert [e.parent_id for e in examples] == [None] * 8
    assert len({e.passage_id for e in examples}) == 8


@pytest.mark.parametrize(
    ("answer", "change", "parent"),
    [
        ("Ivo", {"text": CONTEXT + " Or Jo."}, "1"),
        ("Ivo", {"question": "Woh?"}, "1"),
        ("Ivo", {"answer": "captain"}, None),
        ("Ivo", {"question": "Who rows?", "text": "Ivo rows."}, None),
        (None, {"text": CONTEXT + " Or Jo."}, "1"),
        (None, {"question": "When?"}, None),
    ],
)
def test_a_variant_keeps_the_answer_and_the_question_or_passage(read, answer, change, parent):
    row = TASK | {"id": "1", "answer": answer}
    assert read([row, row | {"id": "1-1"} | change]).examples[1].parent_id == parent
