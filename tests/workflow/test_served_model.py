import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from mlflow.exceptions import MlflowException

from advqa.core import bundled_sample
from advqa.reader import Reader
from advqa.reader.confidence import Calibration
from advqa.workflow.registry import packaging
from advqa.workflow.registry.serving.batcher import Batcher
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


def behind_a_busy_one(batcher, calls):
    """Make each call, in order, while a batch runs. Returns their futures, and the batches."""
    work, batches, free = batcher._work, [], threading.Event()

    def held(requests):
        batches.append(requests)
        assert free.wait(60)
        return work(requests)

    batcher._work = held
    with ThreadPoolExecutor(len(calls)) as clients:
        futures = []
        for call in calls:
            futures.append(clients.submit(call))
            while not batches or len(batcher._waiting) < len(futures) - 1:
                assert not futures[-1].done()
                free.wait(0.001)
        free.set()
    return futures, batches


def test_requests_that_wait_are_batched_in_order_within_the_budget():
    batcher = Batcher(lambda numbers: [-number for number in numbers], budget=9)
    sizes = [1, 2, 3, 4, 20, 5, 1]
    futures, batches = behind_a_busy_one(batcher, [lambda n=n: batcher.submit(n, n) for n in sizes])
    assert [future.result() for future in futures] == [-size for size in sizes]
    assert batches == [[1], [2, 3, 4], [20], [5, 1]]


def test_a_request_that_fails_takes_no_batch_mate_with_it():
    batcher = Batcher(lambda numbers: [12 // number for number in numbers], budget=9)
    calls = [lambda n=n: batcher.submit(n, 1) for n in (1, 2, 0, 3)]
    (*_, before, bad, after), batches = behind_a_busy_one(batcher, calls)
    assert batches[1] == [2, 0, 3]
    assert (before.result(), after.result()) == (6, 4)
    assert isinstance(bad.exception(), ZeroDivisionError)
    assert batcher.submit(4, 1) == 3


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_answers_do_not_depend_on_their_batch(reader, tmp_path, monkeypatch, precision):
    reader.save(tmp_path)
    load = Reader.load
    monkeypatch.setattr(Reader, "load", lambda folder: load(folder, precision=precision))
    service = Service(str(tmp_path))
    rows = [{"question": e.question, "context": e.context} for e in bundled_sample()[::25]] + [ROW]
    calls = [lambda n=n: service.answer(rows[n : n + 2], 1 + n % 3) for n in range(len(rows))]
    alone = [row for call in calls for row in call()]
    futures, batches = behind_a_busy_one(service._batcher, calls)
    assert [len(batch) for batch in batches] == [1, len(rows) - 1]
    together = [row for future in futures for row in future.result()]
    for one, other in zip(alone, together, strict=True):
        for a, b in zip([one, *one.pop("answers")], [other, *other.pop("answers")], strict=True):
            assert a == pytest.approx(b, abs=1e-5)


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
