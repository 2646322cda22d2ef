"""Passages from documents for questions that have none."""

import csv

import pytest

from advqa.core import InputError, read_examples
from advqa.core.documents import read_documents
from advqa.core.library import Library
from advqa.core.predictions import CandidateSpan, Prediction
from advqa.core.sources import read_sources

CARDS = "# Refunds > Cards\n\nThey take 5 days. Click Undo to stop one."
PARCELS = "# Delivery\n\nParcels take 5 days. Refunds for postage are rare."
PHONE = "# Phone\n\nCall 555 0100."


@pytest.fixture
def documents(tmp_path):
    (folder := tmp_path / "help").mkdir()
    (folder / "a.md").write_text(
        "# Refunds\n## Cards\nThey take 5 days. Click **Undo** to stop one."
    )
    (folder / "b.md").write_text(f"{PARCELS}\n{PHONE}")
    return folder


def test_a_labelled_row_gets_the_best_passage_that_holds_its_answer(read, documents):
    rows = [
        "question,answer,document",
        "How long does a card refund take?,5 days,a.md",
        "How long does a parcel take?,5 days,",
        "Which refunds can I stop?,555 0100,",
        "How do I stop it?,click **Undo**,",
    ]
    examples = read("\n".join(rows), documents=documents, strict=True).examples
    assert [(e.context, e.title, e.gold_texts) for e in examples] == [
        (CARDS, "Refunds", ("5 days",)),
        (PARCELS, "Delivery", ("5 days",)),
        (PHONE, "Delivery", ("555 0100",)),
        (CARDS, "Refunds", ("Click Undo",)),
    ]
    assert {e.passage_id for e in examples} == {p.id for p in read_documents(documents)}


def test_every_answer_that_is_in_no_document_is_listed_and_kept(read, documents):
    answers = ["Cards", "a week", "55", "never", "Delivery"]  # A heading holds no answer.
    sheet = "question,answer\n" + "\n".join(f"Refund {n}?,{a}" for n, a in enumerate(answers))
    loaded = read(sheet, documents=documents)
    assert [(e.gold_texts, e.answers) for e in loaded.examples] == [((a,), ()) for a in answers]
    assert all(f"Refund {number}?" in loaded.report.lines()[0] for number in range(5))
    with pytest.raises(InputError, match=r"Refund 0.*in no document"):
        read(sheet, documents=documents, strict=True)


def test_a_log_gets_the_best_passages_that_share_a_word(tmp_path, documents):
    (tmp_path / "log.txt").write_text("card refund\nparcel\nxyzzy")
    [source] = read_sources(tmp_path / "log.txt", documents=documents)
    assert [e.passage_texts for e in source.examples] == [(CARDS, PARCELS), (PARCELS,), ("",)]
    assert not any(e.labelled for e in source.examples)


def test_a_row_keeps_its_own_passage(read, documents):
    rows = "question,context,answer\nCard refund?,Mine takes 5 days.,5 days\nParcel?,,no answer"
    assert [(e.context, e.label) for e in read(rows, documents=documents).examples] == [
        ("Mine takes 5 days.", "answerable"),
        (PARCELS, "unanswerable"),
    ]


def test_a_reader_declines_only_a_query_that_its_passage_does_not_cover(documents):
    span = CandidateSpan("5 days", 29, 35, 1.0, 0.2, passage=1)
    declined, library = Prediction("q", "", candidates=(span,)), Library(documents)
    answer = library.settle("refunds on cards", [PHONE, CARDS], declined)
    assert (answer.text, answer.passage) == (CARDS[answer.start : answer.end], 1)
    assert answer.text == "They take 5 days."
    assert library.settle("android app refund", [PHONE, CARDS], declined) == declined


def test_each_question_of_a_help_centre_finds_its_article(shared):
    folder = shared / "inputs/help-centre"
    examples = read_examples(folder / "questions.csv", documents=folder / "articles", strict=True)
    rows = csv.DictReader((folder / "questions.csv").read_text().splitlines())
    for example, row in zip(examples, rows, strict=True):
        article = read_documents(folder / "articles" / row["article"])
        assert example.passage_id in {passage.id for passage in article}
