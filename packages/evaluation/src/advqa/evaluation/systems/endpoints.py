"""The ways to call a system: plain JSON, MLflow's scoring protocol, OpenAI's chat, a function."""

import asyncio
import inspect
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from threading import Thread
from typing import Any

from advqa.core.errors import InputError, require
from advqa.core.seeding import digest
from advqa.evaluation.systems.calls import CallFailed, Context, Endpoint
from advqa.evaluation.systems.client import Client

CHAT_PATH, MLFLOW_PATH = "/chat/completions", "/invocations"
PROMPT = """Text:
{context}

Question: {question}

Answer briefly, from the text alone. If the text does not say, reply: I don't know."""
_FIELD = re.compile(r"\{(\w+)\}")


def service_endpoint(client: Client) -> Endpoint:
    """Plain JSON is tried first, and then MLflow's two forms. The first answer settles which."""
    scoring = client.url.path.rstrip("/").removesuffix(MLFLOW_PATH) + MLFLOW_PATH
    routes = [(client.url.path, ""), (scoring, "dataframe_records"), (scoring, "inputs")]

    def call(question: str, context: Context) -> object:
        row = {"question": question, "context": context}
        for path, key in tuple(routes):
            reply = client.post(path, {key: [row]} if key else row)
            if key:  # A model with type hints takes nothing but `inputs`, and says so.
                refused = reply.status in (400, 422) and b"'inputs' key" in reply.body
            else:
                refused = reply.status in ((400, 422) if path == scoring else (404, 405))
            if not refused:
                break
        answer, routes[:] = client.read(reply), [(path, key)]
        match answer:
            case {"predictions": [only]} if "answer" not in answer:
                return only
        return answer

    # The query may choose the model, so it is part of the identity.
    return Endpoint(client.name, digest(client.url.geturl()), call)


def chat_endpoint(client: Client, model: str, prompt: str | None) -> Endpoint:
    prompt = PROMPT if prompt is None else prompt
    require(
        set(_FIELD.findall(prompt)) - {"context"} == {"question"},
        "the prompt must hold {question}, may hold {context}, and takes no other field",
    )
    path = client.url.path.rstrip("/").removesuffix(CHAT_PATH) + CHAT_PATH
    sampling = {"temperature": 0}

    def call(question: str, context: Context) -> object:
        text = context if isinstance(context, str) else "\n\n".join(context)
        fields = {"question": question, "context": text}
        message = {"role": "user", "content": _FIELD.sub(lambda field: fields[field[1]], prompt)}
        request = {"model": model, "messages": [message]}
        reply = client.post(path, request | sampling)
        if reply.status == 400 and b"temperature" in reply.body:  # Reasoning models take none.
            sampling.clear()
            reply = client.post(path, request)
        return _content(client.read(reply))

    name = f"{model} at {client.name}"
    return Endpoint(name, digest(client.url.geturl(), model, prompt), call)


def _content(completion: Any) -> str:
    """The reply without its reasoning. A refusal is no answer."""
    match completion:
        case {"choices": [{"message": {"refusal": str(refusal)}}, *_]} if refusal:
            return ""
        case {"choices": [{"message": {"content": str(content)}} as choice, *_]}:
            text = content.rpartition("</think>")[2].partition("<think>")[0].strip()
            if text or choice.get("finish_reason") == "stop":
                return text
    raise CallFailed("the reply is no chat completion with a text", passing=False)


def function_endpoint(function: Callable[..., Any], name: str = "") -> Endpoint:
    """Called once at a time unless the user says otherwise: few pipelines are thread-safe."""
    named = function if hasattr(function, "__qualname__") else type(function)
    name = name or f"{named.__module__}:{named.__qualname__}"
    try:
        with suppress(ValueError):  # Compiled functions may have no signature.
            inspect.signature(function).bind("question", "context")
    except TypeError:
        raise InputError(
            f"the system {name} must be a function of two arguments, (question, context)"
        ) from None

    loop = _event_loop()

    def call(question: str, context: Context) -> object:
        try:
            if inspect.iscoroutine(reply := function(question, context)):
                return asyncio.run_coroutine_threadsafe(reply, loop).result()
            return reply
        except BaseException as error:  # In a thread, even `sys.exit` is only a failed call.
            raise CallFailed(f"it raised {type(error).__name__}", str(error)) from None

    return Endpoint(name, name, call, concurrency=1, pause=0.1)


@cache
def _event_loop() -> asyncio.AbstractEventLoop:
    """One for the whole process, since a client that calls share is bound to its first loop."""
    loop = asyncio.new_event_loop()

    def run() -> None:
        while True:
            with suppress(SystemExit, KeyboardInterrupt):  # The call that raised it has failed.
                loop.run_forever()

    Thread(target=run, daemon=True).start()
    return loop
