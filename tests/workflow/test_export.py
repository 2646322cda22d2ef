import shutil
from dataclasses import replace

import pytest
from tiny import save_tiny_model

from advqa.core import Answer, Example, bundled_sample, write_examples
from advqa.evaluation.fidelity import compare_answers
from advqa.reader import Prediction, Reader, exporting

ONNX = ["export", "--format", "onnx", "--out", "fast", "--set", "reader.abstain=never", "--json"]


@pytest.fixture(scope="module")
def other_export(tmp_path_factory):
    """The export of a model with other weights: what a broken conversion would give."""
    model, folder = (
        save_tiny_model(tmp_path_factory.mktemp("other"), 1),
        tmp_path_factory.mktemp("x"),
    )
    exporting.export_onnx(Reader.load(model, abstain="never"), folder / "export")
    return folder / "export"


def questions(count, **fields):
    return [
        Example(str(n), "Who?", f"Ann met Bob {n}.", **{"answers": (Answer("Ann", 0),)} | fields)
        for n in range(count)
    ]


def compared(examples, source, export):
    given = (
        [Prediction(e.id, text) for e, text in zip(examples, texts, strict=True)]
        for texts in (source, export)
    )
    return compare_answers(examples, *given, tolerance=1.0, least=90.0)


def test_an_export_answers_wherever_a_model_is_named(advqa, tiny_model, tmp_path):
    result = advqa(*ONNX, "--model", tiny_model, "--int8", "--limit", 40, "--tolerance", 5).json
    assert (result["out"], result["questions"], result["faults"]) == ("fast", 40, [])
    assert result["identical"] > 50
    assert Reader.load("fast").backend.name == "onnx-int8"
    assert "## ONNX export, int8" in (tmp_path / "fast/README.md").read_text()
    assert "not empty" in advqa(*ONNX, "--model", tiny_model, status=2).err
    again = advqa("export", "--format", "onnx", "--model", "fast", "--out", "again", status=2)
    assert "an ONNX export already" in again.err


@pytest.mark.parametrize(("labelled", "flag"), [(True, "--tolerance"), (False, "--agreement")])
def test_an_export_that_answers_worse_is_refused_and_leaves_nothing(
    advqa, tiny_model, other_export, tmp_path, monkeypatch, labelled, flag
):
    rows = [replace(e, answers=(), accepted=(), labelled=False) for e in bundled_sample()[::15]]
    if labelled:
        given = Reader.load(tiny_model, abstain="never").predict(rows)
        rows = [
            replace(e, answers=(Answer(p.text, p.start),), labelled=True)
            for e, p in zip(rows, given, strict=True)
        ]
    write_examples(rows, "own.jsonl")
    monkeypatch.setattr(
        exporting, "export_onnx", lambda _, to, int8: shutil.copytree(other_export, to)
    )
    result = advqa(*ONNX, "--model", tiny_model, "--data", "own.jsonl", status=1).json
    assert result["out"] is None
    assert [flag in fault for fault in result["faults"]] == [True]
    assert [path.name for path in tmp_path.iterdir()] == ["own.jsonl"]


def test_the_options_of_onnx_are_not_ignored_without_it(advqa, tiny_model):
    refusal = advqa("export", "--model", tiny_model, "--int8", "--out", "fast", status=2)
    assert "need --format onnx" in refusal.err


@pytest.mark.parametrize(("wrong", "refused"), [(1, False), (3, True)])
def test_a_loss_is_refused_past_the_tolerance(wrong, refused):
    result = compared(questions(200), ["Ann"] * 200, ["Bob"] * wrong + ["Ann"] * (200 - wrong))
    assert (result.change.value, result.identical) == pytest.approx((-wrong / 2, 100 - wrong / 2))
    assert bool(result.faults) == refused


def test_unlabelled_rows_are_judged_by_agreement_on_silence_too():
    examples = questions(4, answers=(), labelled=False)
    result = compared(examples, ["Ann", "", "", "Ann met Bob"], ["Ann", "", "Bob", "Ann"])
    assert (result.agreement, result.change) == (100 * (1 + 1 + 0 + 0.5) / 4, None)
    assert result.faults


def test_declining_everything_does_not_pass_for_the_same_f1():
    examples = questions(20) + questions(40, answers=())[20:]
    result = compared(examples, ["Ann"] * 40, [""] * 40)
    assert result.change.value == 0
    assert "answerable" in result.faults[0]
