"""What --adapt reads, and what it keeps apart."""

import json

import pytest
from toy import toy_examples

from advqa.core import Answer, Example, InputError, write_examples
from advqa.core.sources import read_questions
from advqa.hardening.adapting import labelling
from advqa.hardening.adapting.labelling import label
from advqa.hardening.adapting.material import Material, read_material, without_repeats
from advqa.hardening.searching import why_no_search
from advqa.hardening.settings import DataSettings
from advqa.hardening.splits import prepare
from advqa.reader import Reader
from advqa.workflow import load_config
from advqa.workflow.jobs.fitting import train

ASKED = ["When, roughly, did it open?", "Who built it?"]
FERRY = "The ferry to the island leaves from the north pier at seven every morning except Sundays."
REFUND = "A refund reaches your card within five working days after we have received the parcel."
FOOTER = "If this page did not help you then please write to our support team at any hour."


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("log.txt", "\ufeff{0}\r\n\r\n {1} \r\n{1}"),
        ("log.csv", "Question\n{0}\n{1}\n"),
        ("log.csv", 'time;query;answer\n9:00;"{0}";1931\n\n9:05;{1}\n'),
        ("log.tsv", "question\tcontext\n{0}\t\n{1}\t\n"),
        ("log.jsonl", '{{"query": "{0}"}}\n{{"query": "{1}", "context": null}}\n'),
        ("log.json", '["{0}", "{1}"]'),
        ("log.ndjson", '{{"query": "{0}"}}\n{{"query": "{1}"}}\n'),
        ("log.txt", "time\tQuestion\r\n9:00\t{0}\r\n9:05\t{1}\r\n"),
        ("log.tsv", "question\ttext\n{0}\t\n{1}\t\n"),
        ("log.csv", 'question\n"When, roughly,\ndid it open?"\nWho built it?\n'),
    ],
)
def test_a_log_is_read_however_it_was_saved(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.format(*ASKED).encode())
    found = read_questions(str(tmp_path / name))
    assert [(e.question, e.context, e.labelled) for e in found] == [(q, "", False) for q in ASKED]


@pytest.mark.parametrize("name", ["flat.jsonl", "nested.json"])
def test_labels_are_ignored_aloud_and_passages_kept(tmp_path, name, caplog):
    write_examples(toy_examples()[:3], tmp_path / name)
    found = read_questions(str(tmp_path / name))
    assert [(e.context, e.title, e.label) for e in found] == [
        (e.context, e.title, "unlabelled") for e in toy_examples()[:3]
    ]
    assert "3 × label, ignored" in caplog.text


@pytest.mark.parametrize(
    ("name", "content", "problem"),
    [
        ("log.txt", "Who?".encode("utf-16"), "not UTF-8"),
        ("log.txt", b"\n\n", "no questions"),
        ("log.csv", b"question,Question\nWho?,When?", "repeats the column question"),
        ("log.txt.gz", b"\x1f\x8b\x08" + bytes(7) + b"\xff" * 20, "log.txt.gz is damaged"),
        ("log.txt", b"Who?", "add a folder of documents"),
        ("log.csv", b"time,asked\n9:00,Who?", "--column question=HEADER"),
        ("log.jsonl", b'{"question": "Who?"}\n{"time": 9}', "line 2: the question is missing"),
    ],
)
def test_a_log_that_cannot_be_used_is_named(tmp_path, name, content, problem):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=problem):
        read_material(DataSettings(adapt=(str(tmp_path / name),)), [], None, 0, print)


def test_rows_above_a_logs_header_are_counted(tmp_path, caplog):
    (tmp_path / "log.csv").write_text("Who built it?\nquestion\nWhen?\n")
    assert [e.question for e in read_questions(str(tmp_path / "log.csv"))] == ["When?"]
    assert "rows above the header, left out (rows 1 to 1)" in caplog.text


def material(folder, documents, questions=(), held_out=(), limit=None):
    (folder / "docs").mkdir()
    for number, text in enumerate(documents):
        (folder / f"docs/{number}.txt").write_text(text)
    (folder / "log.json").write_text(json.dumps(questions))
    data = DataSettings(adapt=(str(folder / "docs"), *[str(folder / "log.json")] * bool(questions)))
    notes = []
    return read_material(data, held_out, limit, 0, notes.append), " ".join(notes)


@pytest.mark.parametrize("abstain", ["allow", "never"])
def test_a_teacher_labels_by_its_best_span_unless_it_is_sure_of_none(
    tiny_model, abstain, monkeypatch
):
    teacher, notes = Reader.load(tiny_model, abstain=abstain, null_threshold=-1000), []
    questions = [Example.from_passages(q, q, [FERRY, REFUND]) for q in ASKED]
    mild, sure = sorted(teacher.predict(questions), key=lambda found: found.null_score)
    monkeypatch.setattr(labelling, "DOUBT", (mild.null_score + sure.null_score) / 2)
    rows = label(Material(questions, [], 0), teacher, load_config(), notes.append)
    best, row = mild.candidates[0], next(row for row in rows if row.question == mild.id)
    assert (row.context, row.gold_texts) == ([FERRY, REFUND][best.passage], (best.text,))
    assert teacher.settings.null_threshold == -1000
    assert rows[0].model_labelled
    assert len(rows) == {"allow": 1, "never": 2}[abstain]
    assert {"allow": "1 of 2 questions", "never": "cannot abstain"}[abstain] in notes[0]


@pytest.mark.parametrize(
    ("settings", "skipped"),
    [
        ({"preset": "standard", "trial.needs_target": False}, True),
        ({"preset": "standard", "search.trials": 3}, False),
        ({"preset": "standard", "trial.needs_target": False, "trial.min_dev": 5}, False),
        ({"preset": "quick"}, False),
        ({"preset": "paper"}, False),
    ],
)
def test_no_search_is_planned_on_a_few_dev_questions(settings, skipped):
    config = load_config(None, settings)
    splits = prepare(config.data, 0, train=toy_examples()[:60])
    assert ("too few for a search" in why_no_search(config, splits)) == skipped


def test_a_teacher_has_a_say_unless_that_is_turned_off():
    assert load_config(None, {"teacher": "t"}).train.distill == 0.8
    assert load_config(None, {"teacher": "t", "preset": "quick"}).train.distill == 0.9
    hard = load_config(None, {"data.adapt": "docs", "train.distill": 0})
    assert (hard.teacher, hard.train.distill) == ("deepset/roberta-base-squad2", 0)
    with pytest.raises(InputError, match=r"train\.distill is 0"):
        load_config(None, {"teacher": "t", "train.distill": 0})


def test_material_gets_fewer_variants_than_the_preset_gives_unless_the_user_sets_rates():
    def rates(**settings):
        return load_config(None, {"preset": "standard", **settings}).mixture.default

    adapting = {"data.adapt": "docs"}
    assert rates(**adapting) == pytest.approx({k: 0.3 * v for k, v in rates().items()})
    assert rates(**adapting, mixture={"default": {"typo": 2}}) == {"typo": 2}


@pytest.mark.parametrize("preset", ["quick", "standard", "full"])
def test_an_adapted_model_gets_shorter_variants_unless_the_user_says_otherwise(preset):
    adapting = {"preset": preset, "data.adapt": "docs"}
    config = load_config(None, adapting)
    assert (config.train.keep, config.mixture.sentences) == (0.5, 2)
    assert load_config(None, adapting | {"mixture.sentences": 4}).mixture.sentences == 4


def test_standard_adapts_to_more_questions_than_it_trains_on_unless_the_user_limits_those():
    adapting = {"preset": "standard", "data.adapt": "docs"}
    assert load_config(None, adapting).data.adapt_limit == 3000
    assert load_config(None, adapting | {"data.train_limit": 50}).data.adapt_limit is None


def test_the_papers_preset_is_not_changed_by_material():
    config = load_config(None, {"preset": "paper", "data.adapt": "docs"})
    assert (config.train.keep, config.mixture.sentences) == (1, None)


def test_train_keeps_its_material_apart_from_a_test_that_only_the_settings_name(tmp_path):
    write_examples(toy_examples()[:5], file := tmp_path / "test.jsonl")
    config = load_config(None, {"data.adapt": str(file), "data.test": str(file)})
    with pytest.raises(InputError, match="nothing is left to adapt to"):
        train(config, None, tmp_path / "model")


@pytest.mark.parametrize(("own", "expected"), [({}, 5), ({"data.adapt_limit": 9}, 9)])
def test_the_limit_of_train_holds_over_a_presets_limit_for_material(
    own, expected, tmp_path, monkeypatch
):
    def read_material(data, held_out, limit, *_):
        raise InputError(f"asked for {limit}")

    monkeypatch.setattr("advqa.workflow.jobs.fitting.read_material", read_material)
    config = load_config(None, {"preset": "standard", "data.adapt": "docs", **own})
    with pytest.raises(InputError, match=f"asked for {expected}$"):
        train(config, None, tmp_path / "model", limit=5)


TEST = [Example("t", "Which card?", REFUND, (Answer("card", REFUND.index("card")),))]


def test_documents_that_the_test_covers_are_adapted_to_and_the_report_says_so(tmp_path):
    asked = ["When does the ferry leave?", "How long does a refund take?", "Xyzzy?"]
    # The label's passage is a part of a document's, so the two texts are not equal.
    found, notes = material(tmp_path, [FERRY, f"Sorry. {REFUND}"], asked, TEST)
    assert [e.passage_texts[0] for e in found.questions] == [FERRY, f"Sorry. {REFUND}"]
    assert "held-out questions are about the documents that the model adapts to" in notes
    assert "1 of 3 questions to adapt to have no word in common" in notes
    assert not found.to_write


def test_documents_alone_are_written_about_with_no_note_if_the_test_is_on_others(tmp_path):
    documents = [f"Pier {number} is closed. {FOOTER}" for number in range(5)]
    found, notes = material(tmp_path, documents, held_out=TEST, limit=7)
    assert (len(found.documents), found.to_write, notes) == (5, 7, "")


def test_a_held_out_question_is_never_trained_on_in_any_wording():
    def row(question, context, answer):
        return Example(question, question, context, (Answer(answer, context.index(answer)),))

    rows = [
        row("which card", FERRY, "pier"),
        row("Where does my money go?", f"Sorry. {REFUND}", "card"),
        row("How long does it take?", f"Sorry. {REFUND}", "five"),
        row("What do you take?", "We take any card.", "card"),
    ]
    assert without_repeats(rows, TEST, print) == rows[2:]
