"""Asking a scoring server, and checking it against `advqa predict`."""

import json
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection

import pytest
from processes import LOOPBACK, run

from advqa.core import bundled_sample, write_examples
from advqa.core.predictions import read_predictions


def post(port, body):
    connection = HTTPConnection(LOOPBACK, port, timeout=120)
    try:
        text = body if isinstance(body, str) else json.dumps({"dataframe_records": body})
        connection.request("POST", "/invocations", text, {"Content-Type": "application/json"})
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
        confidence = pytest.approx(p.confidence, abs=1e-4)
        row = {"answer": p.text, "start": p.start, "end": p.end, "confidence": confidence}
        assert (status, body) == (200, {"predictions": [row]})
