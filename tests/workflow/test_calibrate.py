import json
from dataclasses import replace

import pytest
from toy import toy_examples

from advqa.core import Example, Policy, write_examples
from advqa.evaluation import confidence_summary
from advqa.evaluation.confidence import Declined
from advqa.reader import Reader
from advqa.workflow import load_config
from advqa.workflow.jobs.calibrating import calibrate
from advqa.workflow.registry.card import write_card
from advqa.workflow.reports.charts import risk_charts, save_charts
from advqa.workflow.reports.confidence import confidence_tables
from advqa.workflow.tracking.store import connect

QUIET = ("--no-track", "--set", "reader.abstain=never", "--set", "reader.precision=fp32")


@pytest.fixture(scope="module")
def labelled(tiny_model, tmp_path_factory):
    """Rows of two passages, on which the tiny model is mostly right where it is surest."""
    toys = toy_examples()[:120]
    rows = [(e.id, e.question, [e.context, toys[-n].context]) for n, e in enumerate(toys, 1)]
    reader = Reader.load(tiny_model, abstain="never", precision="fp32")
    said = reader.predict([Example.from_passages(*row) for row in rows])
    ranked = sorted(said, key=lambda p: p.null_score)
    golds = {p.id: p.text if (n < 70) != (n % 20 == 0) else "Rome" for n, p in enumerate(ranked)}
    examples = [Example.from_passages(*row, [golds[row[0]]]) for row in rows]
    path = tmp_path_factory.mktemp("labelled") / "dev.jsonl"
    write_examples(examples, path)
    return path, examples, said


def test_the_calibrated_copy_declines_and_the_next_one_replaces_it(advqa, tiny_model, labelled):
    path, examples, raw = labelled
    command = ("calibrate", "--data", path, "--out", "sure", *QUIET)
    shown = advqa(*command, "--model", tiny_model, "--precision", 0.8).out
    assert "calibration error" in shown
    assert "For a precision of 0.8 the reader declines answers with a confidence below" in shown
    reader = Reader.load("sure", precision="fp32")
    said = reader.predict(examples)
    declined = [p for p in said if not p.text]
    assert 20 < len(declined) < 100
    assert all(p.candidates and p.passage is None for p in declined)
    assert all(p.confidence >= reader.calibration.threshold for p in said if p.text)
    summary = confidence_summary(examples, said, reader)
    assert summary["declining"]["precision"] == pytest.approx(0.8, abs=0.1)
    assert Reader.load(tiny_model).calibration is None

    assert "would overwrite the model" in advqa(*command, "--model", "sure", status=2).err
    assert "declining" not in advqa(*command, "--model", tiny_model, "--json").json
    again = Reader.load("sure", precision="fp32").predict(examples)
    assert [p.text for p in again] == [p.text for p in raw]


def test_a_given_reader_stays_as_it_is_and_the_run_is_tracked(
    advqa, tiny_model, labelled, tmp_path
):
    reader = Reader.load(tiny_model, abstain="never")
    result = calibrate(load_config(), labelled[1], "m", reader=reader)
    assert (reader.calibration, result["questions"]) == (None, 120)
    stored = json.loads((tmp_path / "m/calibration-report.json").read_text())
    assert stored == {"format": 1, **result}
    client = connect()
    (run,) = client.search_runs([e.experiment_id for e in client.search_experiments()])
    assert run.data.metrics["dev/auroc"] == result["calibrated"]["auroc"]


def test_an_onnx_export_stays_one(advqa, tiny_model, labelled):
    from advqa.reader.exporting import export_onnx

    path, examples, _ = labelled
    export_onnx(Reader.load(tiny_model, abstain="never"), "export")
    advqa("calibrate", "--model", "export", "--data", path, "--out", "m", *QUIET)
    reader = Reader.load("m")
    assert reader.backend.name == "onnx"
    summary = confidence_summary(examples, reader.predict(examples))
    assert summary["mean_confidence"] == pytest.approx(summary["right"], abs=0.01)


def test_mistakes_are_named_and_leave_no_model(advqa, tiny_model, labelled, tmp_path):
    path, examples, _ = labelled
    write_examples(
        [replace(e, answers=(), accepted=(), labelled=False) for e in examples],
        tmp_path / "blank.jsonl",
    )
    for arguments, message in [
        (("--model", "absent", "--data", "blank.jsonl"), "the data has no labels"),
        (("--model", "absent", "--data", path, "--limit", 9), "at least 50 labelled questions"),
        (("--model", "absent", "--data", path, "--precision", 90), "such as 0.9, not 90"),
        (("--model", tiny_model, "--data", path, "--precision", 0.999), "out of reach"),
    ]:
        assert message in advqa("calibrate", *arguments, "--out", "m", *QUIET, status=2).err
        assert not (tmp_path / "m/config.json").exists()
    command = ("calibrate", "--model", tiny_model, "--data", path, "--out", ".", *QUIET)
    assert "give --out a new folder" in advqa(*command, status=2).err


def test_reports_show_each_set_that_has_a_confidence(labelled, tmp_path):
    _, examples, said = labelled
    clean = confidence_summary(examples, said)
    cut = Declined(asked=0.9, threshold=0.5, answered=0.0, precision=None)
    attacked = replace(clean, auroc=None, without_confidence=5, declining=cut)
    sets = {"clean": clean, "_$x^": attacked, "a service": None}
    quality, declining = confidence_tables(sets)
    assert "not calibrated" in quality.title
    assert [(row[0], row[1], row[-1]) for row in quality.rows] == [
        ("clean", "120", f"{clean['auroc']:.3f}"),
        ("_$x^", "120 of 125", ""),
    ]
    assert declining.rows == [["_$x^", "0.500", "0.0%", "", "90.0%"]]
    assert save_charts(risk_charts(sets), tmp_path)[0].read_bytes().startswith(b"\x89PNG")
    assert (confidence_tables({"none": None}), risk_charts({"none": None})) == ([], {})


def test_the_copys_card_says_that_it_is_calibrated_and_declines(
    advqa, tiny_model, labelled, tmp_path
):
    reader = Reader.load(tiny_model)
    reader.save("source")
    write_card(tmp_path / "source", "base", [], Policy(), reader.settings, {})
    assert "is not calibrated" in (tmp_path / "source/README.md").read_text()
    given = ["--model", "source", "--data", labelled[0], "--precision", 0.8]
    advqa("calibrate", *given, "--out", "m", *QUIET)
    card = (tmp_path / "m/README.md").read_text()
    assert "is not calibrated" not in card
    assert f"Below a confidence of {Reader.load('m').calibration.threshold:.3f}" in card
