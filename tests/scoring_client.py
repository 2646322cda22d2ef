"""Asking a scoring server, and checking it against `advqa predict`."""

import json
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection

import pytest
from processes import LOOPBACK, run

from advqa.core import bundled_sample, write_examples
from advqa.core.predictions import read_predictions


def post(port, body, content_type="application/json", **beside):
    """`body` is a list of rows, or the request's own text."""
    connection = HTTPConnection(LOOPBACK, port, timeout=120)
    try:
        text = body if isinstance(body, str) else json.dumps({"dataframe_records": body, **beside})
        headers = {"Content-Type": content_type} if content_type else {}
        connection.request("POST", "/invocations", text.encode(), headers)
        response = connection.getresponse()
        return response.status, json.loads(response.read())
    finally:
        connection.close()


def assert_answers_as_predict(port, model, project):
    """200 requests from 8 concurrent clients."""
    examples = bundled_sample()[:200]
    write_examples(examples, project / "asked.jsonl")
    arguments = ["--model", model, "--data", "asked.jsonl", "--out", "answers.json"]
    run("advqa", "predict", *arguments, cwd=project)
    expected = read_predictions(project / "answers.json")
    requests = [[{"question": e.question, "context": e.context}] for e in examples]
    with ThreadPoolExecutor(8) as clients:
        responses = list(clients.map(lambda rows: post(port, rows), requests))
    assert len(responses) == 200
    for (status, body), p in zip(responses, expected, strict=True):
        assert status == 200
        (row,) = body["predictions"]
        assert (row["answer"], row["start"], row["end"]) == (p.text, p.start, p.end)
        scores = [row["confidence"], row["null_score"]]
        assert scores == pytest.approx([p.confidence, p.null_score], abs=1e-4)


def assert_reads_csv_as_json(port):
    rows = [{"question": "Which?", "context": text} for text in ("", "NA", "null", "007", "Zoë")]
    table = "question,context\n" + "".join(f"Which?,{row['context']}\n" for row in rows)
    status, body = post(port, table, "text/csv")
    assert (status, body) == post(port, rows)
    assert [bool(row["answer"]) for row in body["predictions"]] == [False, True, True, True, True]


def assert_guarded(port):
    rows = [{"question": "When?", "context": "In 1931."}]
    deep = ['{"inputs": ' + "[" * depth + "]" * depth + "}" for depth in (700, 100_000)]
    for (status, body), expected, reason in [
        (post(port, rows, None), 415, "no Content-Type"),
        (post(port, "[" + "0," * 10**7), 400, "the limit is 8,000,000 bytes"),
        (post(port, "question,context\nWhen?,In 1931, says Ann.\n", "text/csv"), 400, "line 2"),
        (post(port, "question,context,id\nWhen?,In 1931.,7,\n", "text/csv"), 400, "line 2"),
        (post(port, "question,context,context\nWhen?,A,B\n", "text/csv"), 400, "two columns"),
        (post(port, rows, params={"top_k": 3}), 400, "unknown parameter 'top_k'"),
        *((post(port, text), 400, "nested more than 64 deep") for text in deep),
    ]:
        assert (status, reason in body["message"]) == (expected, True)
