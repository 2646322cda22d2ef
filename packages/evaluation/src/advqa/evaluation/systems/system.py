"""Asking a system many questions: a few at a time, each with a time limit and retries."""

import json
import logging
import re
import time
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import replace
from pathlib import Path
from threading import Thread
from typing import Any, TypeVar

from advqa.core import Example
from advqa.core.errors import InputError, require
from advqa.core.key_values import KeyValues
from advqa.core.predictions import Prediction
from advqa.core.progress import progress
from advqa.core.seeding import digest
from advqa.core.user_code import load_named
from advqa.evaluation.systems.calls import CallFailed, Context, Endpoint, Failed, read_reply
from advqa.evaluation.systems.client import MAX_CONNECTIONS, Client
from advqa.evaluation.systems.endpoints import chat_endpoint, function_endpoint, service_endpoint

log = logging.getLogger(__name__)
FORMAT = 1
PATIENCE = 8  # Failed calls in a row that put a system in doubt.
Target = str | Callable[..., Any]
Outcome = Prediction | CallFailed
_STORED = ("text", "start", "end", "passage", "confidence")
T = TypeVar("T")


class System:
    """A function, `module:function` or an address, with the `predict` of a `Reader`.

    Each answer is written to `folder` as it comes. docs/systems.md has the protocols.

    Args:
        resume: Use the answers that an unfinished run left there. Otherwise they are dropped.
        model: The address is an OpenAI-compatible chat endpoint, and this is the model to ask.
        prompt: That model's message, with `{question}` and `{context}`.
        key_variable: The environment variable that holds a service's key.

    Attributes:
        kept: How many answers were taken from the unfinished run.
    """

    def __init__(
        self,
        target: Target,
        folder: Path,
        timeout: float = 30.0,
        retries: int = 2,
        concurrency: int | None = None,
        *,
        resume: bool = False,
        model: str | None = None,
        prompt: str | None = None,
        key_variable: str | None = None,
    ) -> None:
        self._timeout, self._retries = timeout, retries
        require(0 < timeout <= 86_400, "--timeout takes seconds, above 0 and up to 86,400")
        require(retries in range(11), "--retries takes a whole number from 0 to 10")
        self._endpoint = _endpoint(target, timeout, model, prompt, key_variable)
        self._concurrency = self._endpoint.concurrency if concurrency is None else concurrency
        require(
            self._concurrency in range(1, MAX_CONNECTIONS + 1),
            f"--concurrency takes a whole number from 1 to {MAX_CONNECTIONS}",
        )
        self.name, self.kept, self._resume = self._endpoint.name, 0, resume
        self._path = folder / f"answers-v{FORMAT}.sqlite"
        self._store = KeyValues(self._path, "record of answers")
        self._answers: dict[str, Prediction] = {}
        self._answerable: Example | None = None

    def predict(self, examples: Sequence[Example]) -> list[Prediction]:
        """One prediction for each example, in order; a `Failed` where the call gave none.

        Raises:
            InputError: The system is down. What it answered before is kept.
        """
        keys = [digest(self._endpoint.identity, e.question, _context(e)) for e in examples]
        distinct = dict(zip(keys, examples, strict=True))
        if not (self._resume or self._answers):
            self.forget()
        if kept := self._store.get(distinct.keys() - self._answers.keys()):
            self.kept += len(kept)
            for key, value in kept.items():
                self._answers[key] = Prediction("", **json.loads(value))
            self._answerable = distinct[next(iter(kept))]
        # In the order of the digests, so that failures in a row are not those of one passage.
        due = {key: distinct[key] for key in sorted(distinct) if key not in self._answers}
        with progress("Asking", len(due)) as advance:
            failures = self._ask(due, advance)
        return [
            Failed(example.id, "", reason=failures[key].reason)
            if key in failures
            else replace(self._answers[key], id=example.id)
            for key, example in zip(keys, examples, strict=True)
        ]

    def forget(self) -> None:
        self._answers = {}
        self._path.unlink(missing_ok=True)

    def _ask(
        self, due: dict[str, Example], advance: Callable[[float], None]
    ) -> dict[str, CallFailed]:
        failures: dict[str, CallFailed] = {}
        waiting, running, doubt = list(due), dict[Future[Outcome], str](), 0
        while waiting or running:
            while waiting and len(running) < self._concurrency and doubt < PATIENCE:
                key = waiting.pop()
                running[_in_thread(self._call, due[key])] = key
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                key, outcome = running.pop(future), future.result()
                if isinstance(outcome, CallFailed):
                    failures[key], last, doubt = outcome, outcome, doubt + 1
                else:
                    fields = {name: getattr(outcome, name) for name in _STORED}
                    self._store.put({key: json.dumps(fields).encode()})
                    self._answers[key], self._answerable, doubt = outcome, due[key], 0
                advance(1)
            if not running and (doubt >= PATIENCE or not (waiting or self._answerable)):
                self._check_up(last)
                doubt = 0
        for failure in {failure.reason: failure for failure in failures.values()}.values():
            log.warning("a call to %s failed: %s", self.name, failure)
        return failures

    def _check_up(self, failure: CallFailed) -> None:
        """A system that still answers what it answered before fails only on some questions."""
        if self._answerable is None:
            raise InputError(f"the system {self.name} answered no call: {failure}")
        if isinstance(outcome := self._call(self._answerable), CallFailed):
            raise InputError(
                f"the system {self.name} has stopped answering: {outcome}. Its answers so far are "
                "kept: run the same command with --resume when it is back"
            )

    def _call(self, example: Example) -> Outcome:
        for attempt in range(int(self._retries) + 1):
            reply = _in_thread(self._endpoint.call, example.question, _context(example))
            try:
                return read_reply(reply.result(self._timeout), example)
            except TimeoutError:
                failure = CallFailed(f"no reply within {self._timeout:g} s")
            except CallFailed as error:
                failure = error
            if not failure.passing or attempt == self._retries:
                break
            time.sleep(max(failure.wait, min(self._endpoint.pause * 2**attempt, 30)))
        return failure


def _context(example: Example) -> Context:
    return list(example.passage_texts) if example.passages else example.context


def _endpoint(
    target: Target, timeout: float, model: str | None, prompt: str | None, key_variable: str | None
) -> Endpoint:
    require(model or prompt is None, "a prompt is for a chat endpoint: give --system-model too")
    if isinstance(target, str) and target.lower().startswith(("http://", "https://")):
        client = Client(target, timeout, key_variable)
        return chat_endpoint(client, model, prompt) if model else service_endpoint(client)
    require(not (model or key_variable), "a model or a key needs an address as --system")
    if callable(target):
        return function_endpoint(target)
    # The message does not quote it, as it may be a mistyped address with a password.
    require(
        re.fullmatch(r"[\w.]+:(?!\d)[\w.]+", str(target)),
        "--system takes module:function, or an address that starts with http:// or https://",
    )
    return function_endpoint(load_named(target, f"the system {target}"), target)


def _in_thread(work: Callable[..., T], *arguments: object) -> Future[T]:
    """An executor would wait at exit for a call that hangs; a daemon thread is left behind."""
    future = Future[T]()

    def run() -> None:
        try:
            future.set_result(work(*arguments))
        except BaseException as error:
            future.set_exception(error)

    Thread(target=run, daemon=True).start()
    return future
