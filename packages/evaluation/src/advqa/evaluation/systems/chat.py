"""A model behind an OpenAI-compatible endpoint for chat completions."""

import re
from typing import Any

from advqa.core.errors import require
from advqa.core.seeding import digest
from advqa.evaluation.systems.calls import CallFailed, Context, Endpoint
from advqa.evaluation.systems.client import Client

PATH = "/chat/completions"
PROMPT = """Text:
{context}

Question: {question}

Answer briefly, from the text alone. If the text does not say, reply: I don't know."""
_FIELD = re.compile(r"\{(\w+)\}")


def chat_endpoint(client: Client, model: str, prompt: str | None) -> Endpoint:
    prompt = PROMPT if prompt is None else prompt
    require(
        set(_FIELD.findall(prompt)) - {"context"} == {"question"},
        "the prompt must hold {question}, may hold {context}, and takes no other field",
    )
    path = client.url.path.rstrip("/").removesuffix(PATH) + PATH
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
