"""Posting JSON to a system's address.

The address may hold a password or a key. So no message quotes it, nor an exception of the HTTP
library, nor the error page of a service that was sent a secret.
"""

import json
import os
from contextlib import suppress
from http.cookiejar import DefaultCookiePolicy
from typing import Any, NamedTuple
from urllib.parse import SplitResult, unquote_to_bytes, urlsplit

import requests
from requests.adapters import HTTPAdapter
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from advqa.core.errors import InputError, require
from advqa.evaluation.systems.calls import CallFailed

CONNECT_SECONDS = 5
MAX_CONNECTIONS = 256
MAX_REPLY_BYTES = 10_000_000
MAX_WAIT_SECONDS = 60  # Of a Retry-After header.


class Reply(NamedTuple):
    status: int
    body: bytes
    retry_after: str


class Client:
    """Any number of threads may use it. It keeps no cookies, so no call sways another."""

    def __init__(self, address: str, timeout: float, key_variable: str | None) -> None:
        url = _parsed(address)
        self.url = url._replace(netloc=url.netloc.rpartition("@")[2], fragment="")
        self.name, self._timeout = self.url._replace(query="").geturl(), timeout
        self._has_secret = bool("@" in url.netloc or url.query or key_variable)
        self._session = requests.Session()
        self._session.mount(f"{url.scheme}://", HTTPAdapter(pool_maxsize=MAX_CONNECTIONS))
        self._session.cookies.set_policy(DefaultCookiePolicy(allowed_domains=[]))
        self._session.auth = lambda request: request  # Or else ~/.netrc would supply a password.
        if "@" in url.netloc:
            user, password = (unquote_to_bytes(p or "") for p in (url.username, url.password))
            self._session.auth = (user.decode("latin-1"), password.decode("latin-1"))
        if key_variable is not None:
            require("@" not in url.netloc, "give a key or a password in the address, not both")
            key = os.environ.get(key_variable, "").strip()
            require(  # The name is not quoted, as it may be the key itself.
                key and key.isascii() and key.isprintable(),
                "the environment variable that is named for the key is not set, or holds no key",
            )
            self._session.headers["Authorization"] = f"Bearer {key}"

    def post(self, path: str, request: Any) -> Reply:
        """A redirect is not followed: the data goes to the given address and nowhere else."""
        try:
            with self._session.post(
                self.url._replace(path=path).geturl(),
                json=request,
                timeout=(min(CONNECT_SECONDS, self._timeout), self._timeout),
                allow_redirects=False,
                stream=True,
            ) as response:
                body = b""
                for chunk in response.iter_content(1 << 16):
                    if len(body := body + chunk) > MAX_REPLY_BYTES:
                        raise CallFailed("the reply is over 10 MB long", passing=False)
                return Reply(response.status_code, body, response.headers.get("Retry-After", ""))
        except requests.ReadTimeout:
            raise TimeoutError from None
        except requests.exceptions.SSLError:
            remedy = "for a private certificate authority, set REQUESTS_CA_BUNDLE"
            raise CallFailed("TLS failed", remedy) from None
        except (OSError, ValueError):
            raise CallFailed("the connection failed") from None

    def read(self, reply: Reply) -> Any:
        """The JSON of a reply that succeeded; for any other, raises `CallFailed`."""
        quote = "" if self._has_secret else " ".join(reply.body.decode(errors="replace").split())
        if reply.status < 300:
            with suppress(ValueError, RecursionError):
                return json.loads(reply.body)
            raise CallFailed("the reply is not JSON", quote, passing=False)
        if reply.status < 400:
            quote = "a redirect is not followed: give the final address"
        passing, wait = reply.status in (408, 429) or reply.status >= 500, 0.0
        with suppress(InvalidHeader, ValueError):
            wait = min(Retry().parse_retry_after(reply.retry_after), MAX_WAIT_SECONDS)
        raise CallFailed(f"HTTP status {reply.status}", quote, passing=passing, wait=wait)


def _parsed(address: str) -> SplitResult:
    with suppress(ValueError):
        url = urlsplit(address)
        # An @ further on is most likely the end of a password that holds a / ? or #.
        if url.hostname and url.port != 0 and "@" not in url.path + url.query + url.fragment:
            requests.Request("POST", address).prepare()
            return url
    raise InputError(
        "the system's address is not valid: write http://HOST:PORT/PATH, and percent-encode any "
        "@ / ? or # in a password, and any @ after the host"
    )
