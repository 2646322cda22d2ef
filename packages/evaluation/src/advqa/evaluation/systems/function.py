"""A user's function of a question and its context."""

import asyncio
import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from threading import Thread
from typing import Any

from advqa.core.errors import InputError
from advqa.evaluation.systems.calls import CallFailed, Context, Endpoint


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
