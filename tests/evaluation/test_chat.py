"""A chat endpoint; tests/integration/test_system_servers.py asks a real one."""

import pytest
from openai.types.chat import ChatCompletion
from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming
from processes import LOOPBACK
from pydantic import TypeAdapter
from services import chatting, completion, first_year, serving
from toy import toy_examples

from advqa.core import Example, InputError
from advqa.evaluation.systems.system import System

TOY = toy_examples()[:4]


def asked(tmp_path, examples, reply=None, **options):
    """The predictions, and the headers and body of each request."""
    requests = []

    def recording(request, body):
        requests.append((request.headers, body))
        return reply(body) if reply else (200, completion("1931"))

    with serving(recording) as address:
        system = System(f"{address}/v1", tmp_path, concurrency=1, model="m", **options)
        return system.predict(examples), requests


@pytest.mark.parametrize("path", ["/v1", "/v1/", "/v1/chat/completions"])
def test_each_question_is_asked_with_its_passages(path, tmp_path):
    several = Example.from_passages("several", "When?", ["Many use it.", "It began in 1850."])
    examples = [*TOY, several, Example("none", "When?", "Long ago.")]
    with serving(chatting(first_year)) as address:
        found = System(address + path, tmp_path, model="m").predict(examples)
    assert [p.text for p in found] == [*(e.gold_texts[0] for e in TOY), "1850", ""]


def test_the_request_and_our_stand_in_fit_the_types_made_from_the_specification(tmp_path):
    _, [(_, body)] = asked(tmp_path, TOY[:1])
    checked = TypeAdapter(CompletionCreateParamsNonStreaming).validate_python(body)
    assert {**checked, "messages": list(checked["messages"])} == body
    assert ChatCompletion.model_validate(completion("1931")).choices[0].message.content == "1931"


def test_users_text_stays_text_in_a_prompt_of_ones_own(tmp_path):
    example = Example("q", r"What is {context} \1?", "{question} and {0.__class__}")
    _, [(_, body)] = asked(tmp_path, [example], prompt='{"a": 1} {question} | {context}')
    content = f'{{"a": 1}} {example.question} | {example.context}'
    assert body["messages"] == [{"role": "user", "content": content}]


@pytest.mark.parametrize("prompt", ["", "{context}", "{question} {contxt}"])
def test_a_prompt_that_would_lose_the_question_or_the_passage_is_refused(prompt, tmp_path):
    with pytest.raises(InputError, match="the prompt must hold"):
        asked(tmp_path, TOY, prompt=prompt)


@pytest.mark.parametrize(
    ("reply", "text"),
    [
        (completion("<think>1850? No.</think>\n1931"), "1931"),
        (completion(None, refusal="I will not."), ""),
        (completion(""), ""),
        (completion("In 1931, when", "length"), "In 1931, when"),
    ],
)
def test_the_answer_is_the_reply_without_reasoning(reply, text, tmp_path):
    [found], _ = asked(tmp_path, TOY[:1], lambda body: (200, reply))
    assert found.text == text


@pytest.mark.parametrize(
    "reply",
    [
        completion("<think>It may be 1931", "length"),
        completion(None, "tool_calls"),
        completion("", "content_filter"),
        {"choices": []},
        [],
    ],
)
def test_a_reply_without_text_is_a_failed_call_and_no_abstention(reply, tmp_path):
    with pytest.raises(InputError, match="no chat completion with a text"):
        asked(tmp_path, TOY[:1], lambda body: (200, reply))


def test_a_model_that_takes_no_temperature_is_asked_without_one(tmp_path):
    def reasoning(body):
        refusal = 400, {"error": {"param": "temperature", "code": "unsupported_value"}}
        return refusal if "temperature" in body else (200, completion("1931"))

    found, requests = asked(tmp_path, TOY[:2], reasoning)
    assert [p.text for p in found] == ["1931"] * 2
    assert [body.get("temperature") for _, body in requests] == [0, None, None]


def test_a_key_comes_only_from_the_named_variable(tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text(f"machine {LOOPBACK} login me password other")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    monkeypatch.setenv("OPENAI_API_KEY", "unnamed")
    monkeypatch.setenv("MINE", "s3cret\n")
    for variable, sent in ((None, None), ("MINE", "Bearer s3cret")):
        _, [(headers, _)] = asked(tmp_path, TOY[:1], key_variable=variable)
        assert headers["Authorization"] == sent


def test_a_key_is_never_stored_logged_or_quoted(tmp_path, monkeypatch, caplog):
    def picky(body):
        answered = TOY[0].question in body["messages"][0]["content"]
        return (200, completion("1931")) if answered else (401, "wrong key: s3cret")

    caplog.set_level("DEBUG")
    monkeypatch.setenv("MINE", "s3cret")
    found, _ = asked(tmp_path, TOY, picky, key_variable="MINE")
    stored = b"".join(file.read_bytes() for file in tmp_path.iterdir())
    assert b"1931" in stored and b"s3cret" not in stored
    assert "401" in caplog.text and "s3cret" not in caplog.text + repr(found)
    for variable, problem in (("MINE", "401"), ("s3cret", "is not set")):
        with pytest.raises(InputError, match=problem) as refused:
            asked(tmp_path, TOY[1:], picky, key_variable=variable)
        assert "s3cret" not in str(refused.value)
