"""Loopback services that answer with a function of `(question, context)`."""

import json
import re
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

from processes import LOOPBACK


def first_year(question, context):
    found = re.search(r"\d{4}", context if isinstance(context, str) else " ".join(context))
    return found[0] if found else ""


def plain(function):
    return lambda request, body: (200, {"answer": function(**body)})


def like_mlflow(function):
    """The statuses and shapes of MLflow's scoring server; tests/integration asks a real one."""

    def reply(request, body):
        if request.path != "/invocations":
            return 404, {"detail": "Not Found"}
        if "dataframe_records" not in body:
            return 400, {"error_code": "BAD_REQUEST"}
        return 200, {"predictions": [{"answer": function(**r)} for r in body["dataframe_records"]]}

    return reply


def completion(content, finish_reason="stop", **more):
    """What OpenAI's specification calls a `CreateChatCompletionResponse`."""
    message = {"role": "assistant", "content": content, "refusal": None, **more}
    choice = {"index": 0, "message": message, "finish_reason": finish_reason, "logprobs": None}
    return {"id": "c", "object": "chat.completion", "created": 0, "model": "m", "choices": [choice]}


def chatting(function):
    """A chat endpoint under /v1 that is sent advqa's own prompt."""

    def reply(request, body):
        if request.path != "/v1/chat/completions":
            return 404, {"detail": "Not Found"}
        prompt = body["messages"][-1]["content"]
        context, question = re.match(r"Text:\n(.*)\n\nQuestion: (.*)\n\n", prompt, re.S).groups()
        return 200, completion(function(question, context) or "I don't know.")

    return reply


@contextmanager
def serving(reply):
    """`reply(request, body)` gives a status, a body and perhaps headers; raising gives a 500."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            try:
                status, answer, *headers = reply(self, body)
            except Exception as error:
                status, answer, headers = 500, str(error), []
            with suppress(OSError):  # The client may have given up.
                self.send_response(status)
                for header in headers:
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(answer if type(answer) is bytes else json.dumps(answer).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer((LOOPBACK, 0), Handler) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://{LOOPBACK}:{server.server_port}"
        finally:
            server.shutdown()
