"""An HTTP service: plain JSON, or an MLflow scoring server.

An address may hold a password, or a key in its query. So no message quotes it, nor an exception
of the HTTP library, nor the error page of a service that was sent such a secret.
"""

import json
from typing import NamedTuple
from urllib.parse import SplitResult, unquote_to_bytes, urlsplit

import requests
from requests.adapters import HTTPAdapter

from advqa.core.errors import InputError
from advqa.core.seeding import digest
from advqa.evaluation.systems.calls import CallFailed, Context, Endpoint, timed_out

CONNECT_SECONDS = 5
MAX_CONNECTIONS = 256
MAX_REPLY_BYTES = 10_000_000
MAX_WAIT_SECONDS = 60  # Of a Retry-After header.
MLFLOW_PATH = "/invocations"


class _Route(NamedTuple):
    path: str
    mlflow: bool


class _Reply(NamedTuple):
    status: int
    body: bytes
    retry_after: str


def service_endpoint(address: str, timeout: float) -> Endpoint:
    service = _Service(_parsed(address), timeout)
    name = service.url._replace(query="").geturl()
    # The query may choose the model, so it is part of the identity.
    return Endpoint(name, digest(service.url.geturl()), service.call, concurrency=4, pause=0.5)


def _parsed(address: str) -> SplitResult:
    try:
        url = urlsplit(address)
        # An @ further on is most likely the end of a password that holds a / ? or #.
        if url.hostname and url.port != 0 and "@" not in url.path + url.query + url.fragment:
            requests.Request("POST", address).prepare()
            return url
    except ValueError:
        pass
    raise InputError(
        "the system's address is not valid: write http://HOST:PORT/PATH, and percent-encode any "
        "@ / ? or # in a password, and any @ after the host"
    )


class _Service:
    """Any number of threads may `call`. The first answer settles which protocol is spoken."""

    def __init__(self, url: SplitResult, timeout: float) -> None:
        self.url = url._replace(netloc=url.netloc.rpartition("@")[2], fragment="")
        self._timeout, self._has_secret = timeout, bool("@" in url.netloc or url.query)
        self._route: _Route | None = None
        self._session = requests.Session()
        self._session.mount(f"{url.scheme}://", HTTPAdapter(pool_maxsize=MAX_CONNECTIONS))
        if "@" in url.netloc:
            user, password = (unquote_to_bytes(p or "") for p in (url.username, url.password))
            self._session.auth = (user.decode("latin-1"), password.decode("latin-1"))

    def call(self, question: str, context: Context) -> object:
        row = {"question": question, "context": context}
        route = (settled := self._route) or _Route(self.url.path, mlflow=False)
        reply = self._post(route, row)
        if not settled and (other := _mlflow_route(route.path, reply)):
            second = self._post(other, row)
            if second.status not in (404, 405):
                route, reply = other, second
        if not 200 <= reply.status < 300:
            raise self._refusal(reply)
        try:
            answer = json.loads(reply.body)
        except (ValueError, RecursionError):
            raise CallFailed("the reply is not JSON", self._quote(reply), passing=False) from None
        self._route = route
        if isinstance(answer, dict) and "predictions" in answer and "answer" not in answer:
            rows = answer["predictions"]
            return rows[0] if isinstance(rows, list) and len(rows) == 1 else rows
        return answer

    def _post(self, route: _Route, row: dict[str, Context]) -> _Reply:
        """A redirect is not followed: the data goes to the given address and nowhere else."""
        try:
            with self._session.post(
                self.url._replace(path=route.path).geturl(),
                json={"dataframe_records": [row]} if route.mlflow else row,
                timeout=(min(CONNECT_SECONDS, self._timeout), self._timeout),
                allow_redirects=False,
                stream=True,
            ) as response:
                body = b""
                for chunk in response.iter_content(1 << 16):
                    if len(body := body + chunk) > MAX_REPLY_BYTES:
                        raise CallFailed("the reply is over 10 MB long", passing=False)
                return _Reply(response.status_code, body, response.headers.get("Retry-After", ""))
        except requests.ReadTimeout:
            raise timed_out(self._timeout) from None
        except requests.exceptions.SSLError:
            remedy = "for a private certificate authority, set REQUESTS_CA_BUNDLE"
            raise CallFailed("TLS failed", remedy, silent=True) from None
        except (OSError, ValueError):
            raise CallFailed("the connection failed", silent=True) from None

    def _refusal(self, reply: _Reply) -> CallFailed:
        moved = "a redirect is not followed: give the final address" * (300 <= reply.status < 400)
        wait = float(reply.retry_after) if reply.retry_after.isdecimal() else 0
        return CallFailed(
            f"HTTP status {reply.status}",
            moved or self._quote(reply),
            passing=reply.status in (408, 429) or reply.status >= 500,
            wait=min(wait, MAX_WAIT_SECONDS),
        )

    def _quote(self, reply: _Reply) -> str:
        return "" if self._has_secret else " ".join(reply.body.decode(errors="replace").split())


def _mlflow_route(path: str, reply: _Reply) -> _Route | None:
    """Where to try MLflow's form, if a plain request was refused as its server refuses one."""
    scoring = path.rstrip("/").endswith(MLFLOW_PATH)
    if reply.status in (400, 422) and (scoring or b"dataframe_records" in reply.body):
        return _Route(path, mlflow=True)
    if reply.status in (404, 405) and not scoring:
        return _Route(path.rstrip("/") + MLFLOW_PATH, mlflow=True)
    return None
