import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from mlflow.exceptions import MlflowException

from advqa.reader import Reader
from advqa.reader.confidence import Calibration
from advqa.workflow.registry import packaging
from advqa.workflow.registry.serving.service import Service

PASSAGES = ["Boats pass the town.", "The mill opened in 1931.", "It rained."]
ROW = {"question": "When did it open?", "passages": PASSAGES}


@pytest.fixture(scope="module")
def reader(tiny_model):
    return Reader.load(tiny_model, abstain="never")


@pytest.fixture
def service(reader, tmp_path):
    reader.save(tmp_path)
    return Service(str(tmp_path))


@pytest.mark.parametrize("large", [{"context": "word " * 20_000}, {"passages": ["a"] * 900}])
def test_a_small_request_does_not_wait_for_large_ones(service, monkeypatch, large):
    predict, begun, free = Reader.predict_with_answers, threading.Semaphore(0), threading.Event()

    def held(reader, examples, k):
        if examples[0].question == "Large?":
            begun.release()
            assert free.wait(60)
            return []
        return predict(reader, examples, k)

    monkeypatch.setattr(Reader, "predict_with_answers", held)
    with ThreadPoolExecutor(2) as clients:
        waiting = [clients.submit(service.answer, [{"question": "Large?"} | large]) for _ in "ab"]
        assert begun.acquire(timeout=60)
        assert service.answer([ROW])[0]["answer"]
        assert not any(future.done() for future in waiting)
        assert not begun.acquire(blocking=False)  # The large ones take turns.
        free.set()


def test_a_row_has_the_readers_passage_null_score_and_best_answers(service, reader):
    (row,), asked = service.answer([ROW], k=3), reader.ask(*ROW.values())
    assert (row["answer"], row["passage"], row["start"]) == (asked.text, asked.passage, asked.start)
    assert row["null_score"] == pytest.approx(asked.null_score, abs=0.01)
    assert [(a["answer"], a["passage"]) for a in row["answers"]] == [
        (span.text, span.passage) for span in reader.answers(*ROW.values(), k=3)
    ]


def test_passages_may_be_json_text_and_may_be_none(service):
    as_text = {"question": "When?", "context": "", "passages": '["It rained.", "In 1931."]'}
    as_list = {"question": "When?", "context": float("nan"), "passages": ["It rained.", "In 1931."]}
    assert service.answer([as_text]) == service.answer([as_list])
    (row,) = service.answer([ROW | {"passages": []}])
    assert (row["answer"], row["passage"], row["answers"]) == ("", None, [])


def test_many_short_passages_are_refused_as_one_long_one_is(service):
    with pytest.raises(MlflowException, match="3,000 passages; the limit is 2,000"):
        service.answer([ROW | {"passages": ["a"] * 1000}] * 3)


@pytest.mark.parametrize(("threshold", "answers"), [(0.4, True), (0.6, False)])
def test_the_saved_calibration_gives_the_confidence_and_declines(
    reader, tmp_path, threshold, answers
):
    reader.save(tmp_path)
    Calibration({"bias": 0.0}, {"bias": 0.0}, threshold).save(tmp_path)
    (row,) = Service(str(tmp_path)).answer([ROW])
    assert (bool(row["answer"]), row["confidence"]) == (answers, 0.5)


@pytest.mark.parametrize(("threshold", "answers"), [(50, True), (-50, False)])
def test_the_saved_null_threshold_is_applied(tiny_model, tmp_path, threshold, answers):
    Reader.load(tiny_model, abstain="allow", null_threshold=threshold).save(tmp_path)
    (row,) = Service(str(tmp_path)).answer([ROW])
    assert bool(row["answer"]) == answers


def test_each_version_in_a_process_runs_its_own_code_and_defences(tiny_model, tmp_path):
    reader = Reader.load(tiny_model, abstain="never")
    reader.defend(["repair"])
    reader.save(tmp_path / "weights")
    for name in ("first", "second"):
        packaging.export(tmp_path / "weights", tmp_path / name)
    (source,) = (tmp_path / "first").glob("code/*/reader/reader.py")
    source.write_text(
        source.read_text() + "\nReader._prediction = lambda *_: Prediction('', 'old')"
    )
    program = """
import mlflow, pandas
row = pandas.DataFrame([{"question": "Where no when was it?", "context": "town"}])
for name in ("first", "second"):
    (found,) = mlflow.pyfunc.load_model(name).predict(row)
    print(found["answer"], found["read_as"])
import advqa.workflow, advqa.reader
print(advqa.reader.__file__)
"""
    printed = subprocess.check_output([sys.executable, "-c", program], text=True, cwd=tmp_path)
    assert printed.splitlines() == [
        "old None",
        "town When was it?",
        sys.modules["advqa.reader"].__file__,
    ]
