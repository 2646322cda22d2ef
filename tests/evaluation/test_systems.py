"""Whatever answers examples keeps one contract; a system's calls are bounded, and resume."""

import asyncio
import base64
import sys
import threading
import time
from collections import Counter
from contextlib import ExitStack
from dataclasses import replace
from email.utils import formatdate
from functools import partial
from types import SimpleNamespace

import pytest
from services import first_year, like_mlflow, plain, serving
from toy import toy_examples

from advqa.core import Example, InputError
from advqa.evaluation.systems import system as systems
from advqa.evaluation.systems.calls import Failed
from advqa.evaluation.systems.system import System
from advqa.reader import Reader

TOY = toy_examples()[:20]
KINDS = ["function", "coroutine", "service", "mlflow", "mlflow's path"]


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """The pauses between tries, which are not waited out."""
    taken = []
    monkeypatch.setattr(systems, "time", SimpleNamespace(sleep=taken.append))
    return taken


@pytest.fixture
def target():
    """Puts a function behind a kind of system."""

    def behind(kind, function):
        async def coroutine(question, context):
            return function(question, context)

        if kind in ("function", "coroutine"):
            return function if kind == "function" else coroutine
        address = stack.enter_context(
            serving((plain if kind == "service" else like_mlflow)(function))
        )
        return address + "/invocations" * (kind == "mlflow's path")

    with ExitStack() as stack:
        yield behind


@pytest.fixture(scope="module")
def reader(tiny_model):
    return Reader.load(tiny_model, abstain="never", precision="fp32")


@pytest.mark.parametrize("kind", ["reader", *KINDS])
def test_each_example_gets_its_own_answer_in_order(kind, target, reader, tmp_path):
    examples = [
        *TOY[:5],
        replace(TOY[0], id="the same text again"),
        Example("unlabelled", "Wer kam 🙂?", "Zoë 🙂 kam 1931.", labelled=False),
        Example.from_passages("several", "When?", ["Many use it.", TOY[7].context]),
        Example("blank", "When?", ""),
    ]
    behind = kind != "reader" and target(
        kind, lambda question, context: reader.ask(question, context).text
    )
    answerer = System(behind, tmp_path, concurrency=1) if behind else reader
    predictions = answerer.predict(examples)
    assert [p.id for p in predictions] == [e.id for e in examples]
    assert not any(isinstance(p, Failed) for p in predictions)
    assert [p.text for p in predictions] == [reader.predict([e])[0].text for e in examples]
    assert [bool(p.text) for p in predictions] == [True] * 8 + [False]
    assert answerer.predict([]) == []


def test_offsets_and_confidence_count_only_where_they_are_true(reader, tmp_path):
    several = Example.from_passages("several", "When?", ["Many use it.", TOY[7].context])
    for given, own in zip(
        System(reader.ask, tmp_path).predict([TOY[0], several]),
        reader.predict([TOY[0], several]),
        strict=True,
    ):
        assert (given.passage, given.start, given.end) == (own.passage, own.start, own.end)
        assert given.confidence == pytest.approx(own.confidence, abs=1e-4)
    untrue = {"answer": "old", "start": 0, "end": 3, "confidence": 7}
    [found] = System(lambda q, c: untrue, tmp_path).predict(TOY[:1])
    assert (found.text, found.start, found.confidence) == ("old", None, None)


@pytest.mark.parametrize("kind", KINDS[:4])
def test_a_failure_is_retried_a_bounded_number_of_times(kind, target, tmp_path, pauses):
    tries = Counter()

    def flaky(question, context):
        tries[question] += 1
        if question == TOY[0].question or (question == TOY[1].question and tries[question] < 3):
            raise RuntimeError("busy")
        return first_year(question, context)

    failed, *rest = System(target(kind, flaky), tmp_path, retries=2).predict(TOY)
    assert failed.reason in ("it raised RuntimeError", "HTTP status 500")
    assert [p.text for p in rest] == [e.gold_texts[0] for e in TOY[1:]]
    assert [tries[e.question] for e in TOY] == [3, 3] + [1] * 18
    assert max(pauses) == 2 * min(pauses)


@pytest.mark.parametrize("kind", ["function", "service"])
def test_a_call_that_hangs_is_given_up(kind, target, tmp_path):
    over = threading.Event()

    def hanging(question, context):
        return over.wait(60) if question == TOY[0].question else "1900"

    found = System(target(kind, hanging), tmp_path, timeout=1, retries=0).predict(TOY[:3])
    over.set()
    assert [getattr(p, "reason", p.text) for p in found] == ["no reply within 1 s", "1900", "1900"]


@pytest.mark.parametrize(("kind", "given", "most"), [("function", None, 1), ("service", 3, 3)])
def test_no_more_calls_run_at_once_than_allowed(kind, given, most, target, tmp_path):
    running, peaks = [], []

    def slow(question, context):
        running.append(question)
        peaks.append(len(running))
        time.sleep(0.02 * most**2)
        running.remove(question)
        return "1900"

    System(target(kind, slow), tmp_path, concurrency=given).predict(TOY[:9])
    assert max(peaks) == most


@pytest.mark.parametrize("kind", ["function", "service"])
def test_a_system_that_goes_down_is_soon_left_alone_and_then_resumed(kind, target, tmp_path):
    examples, asked, answered, room = toy_examples()[:100], [], [], [10]

    def mortal(question, context):
        asked.append(question)
        if len(asked) > room[0]:
            raise RuntimeError("down")
        answered.append(question)
        return first_year(question, context)

    start = partial(System, target(kind, mortal), tmp_path, retries=0, concurrency=1)
    with pytest.raises(InputError, match="has stopped answering"):
        start().predict(examples)
    assert len(asked) < 25
    room[0] = 1000
    again = start(resume=True)
    assert [p.text for p in again.predict(examples)] == [e.gold_texts[0] for e in examples]
    assert (len(answered), len(set(answered)), again.kept) == (100, 100, 10)


def test_answers_of_an_unfinished_run_are_dropped_unless_it_is_resumed(target, tmp_path):
    answer = ["old"]
    start = partial(System, target("service", lambda question, context: answer[0]), tmp_path)
    start().predict(TOY)
    answer[0] = "new"
    fresh = start()
    assert ({p.text for p in fresh.predict(TOY[:5])}, fresh.kept) == ({"new"}, 0)
    resumed = start(resume=True)
    assert ({p.text for p in resumed.predict(TOY)}, resumed.kept) == ({"new"}, 5)


def test_no_cookie_is_carried_to_the_next_question(tmp_path):
    def remembering(request, _):
        return 200, {"answer": request.headers.get("Cookie", "first")}, ("Set-Cookie", "chat=1")

    with serving(remembering) as address:
        found = System(address, tmp_path, concurrency=1).predict(TOY[:3])
    assert [p.text for p in found] == ["first"] * 3


def test_calls_of_an_async_system_share_one_open_loop(tmp_path):
    loops = []

    async def answer(question, context):
        loops.append(asyncio.get_running_loop())
        await asyncio.sleep(0)
        return sys.exit() if question == TOY[0].question else "1900"

    for _ in range(2):
        failed, *rest = System(answer, tmp_path, retries=0, concurrency=2).predict(TOY[:4])
        assert (failed.reason, {p.text for p in rest}) == ("it raised SystemExit", {"1900"})
    assert (len(loops), len(set(loops)), loops[0].is_closed()) == (8, 1, False)


@pytest.mark.parametrize(("ahead", "pause"), [(40, 40), (4000, 60), (-40, 0.5), (None, 0.5)])
def test_retry_after_may_be_a_date(ahead, pause, tmp_path, pauses):
    def busy(request, _):
        date = formatdate(time.time() + ahead, usegmt=True) if ahead else "soon"
        return 503, "", ("Retry-After", date)

    with serving(busy) as address, pytest.raises(InputError, match="503"):
        System(address, tmp_path, retries=1).predict(TOY[:1])
    assert pauses == [pytest.approx(pause, rel=0.2)]


def test_i_dont_know_is_no_answer_unless_it_is_the_passages_own_text(tmp_path):
    song = Example("song", "Which song?", "She sang I don't know in 1931.")
    found = System(lambda q, c: "I don't know", tmp_path).predict([TOY[0], song])
    assert [p.text for p in found] == ["", "I don't know"]


def test_many_failures_do_not_stop_a_system_that_answers_other_questions(tmp_path):
    def picky(question, context):
        return {TOY[0].question: "1900"}[question]

    system = System(picky, tmp_path, retries=0)
    system.predict(TOY[:1])
    assert [isinstance(p, Failed) for p in system.predict(TOY)] == [False] + [True] * 19


@pytest.mark.parametrize(
    ("reply", "reason", "tries"),
    [
        ((200, b"<html>"), "the reply is not JSON", 1),
        ((200, {"text": "1931"}), "the answer is not text", 1),
        ((200, {"answer": None}), "the answer is not text", 1),
        ((200, {"answer": "\ud83d"}), "the answer is not text", 1),
        ((200, b" " * 10_000_001), "over 10 MB", 1),
        ((401, "who?"), "HTTP status 401", 1),
        ((307, "", ("Location", "/elsewhere")), "a redirect is not followed", 1),
        ((429, "", ("Retry-After", "7")), "HTTP status 429", 3),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_reply_is_named_and_retried_only_if_it_may_pass(
    reply, reason, tries, tmp_path, pauses
):
    paths = []
    with (
        serving(lambda request, _: paths.append(request.path) or reply) as address,
        pytest.raises(InputError, match=f"answered no call: .*{reason}"),
    ):
        System(f"{address}/ask", tmp_path).predict(TOY[:1])
    assert (paths, pauses) == (["/ask"] * tries, [7] * (tries - 1))


def test_a_password_and_a_key_are_sent_and_never_shown(tmp_path):
    seen = []

    def echoing(request, _):
        seen.append((request.path, request.headers["Authorization"]))
        return 403, str(seen)

    with serving(echoing) as address:
        system = System(address.replace("//", "//me:p%40ss@") + "/ask?key=k3y", tmp_path)
        with pytest.raises(InputError) as refused:
            system.predict(TOY[:1])
    assert seen == [("/ask?key=k3y", f"Basic {base64.b64encode(b'me:p@ss').decode()}")]
    assert str(refused.value) == f"the system {address}/ask answered no call: HTTP status 403"


@pytest.mark.parametrize(
    ("system", "options", "problem"),
    [
        ("localhost:8000/ask", {}, "starts with http://"),
        ("http://", {}, "address is not valid"),
        ("absent_module:answer", {}, "cannot import"),
        ("math:pi", {}, "two arguments"),
        (lambda question: "", {}, "two arguments"),
        (first_year, {"model": "m"}, "needs an address"),
        (first_year, {"prompt": "{question}"}, "--system-model"),
        (first_year, {"timeout": 0}, "--timeout"),
        (first_year, {"retries": -1}, "--retries"),
        (first_year, {"concurrency": 0}, "--concurrency"),
    ],
)
def test_a_mistake_is_refused_before_any_call(system, options, problem, tmp_path):
    with pytest.raises(InputError, match=problem):
        System(system, tmp_path, **options)
