"""A user's function of a question and its context."""

import asyncio
import inspect
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from advqa.core.errors import InputError
from advqa.core.seeding import digest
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

    def call(question: str, context: Context) -> object:
        try:
            reply = function(question, context)
            return asyncio.run(reply) if inspect.iscoroutine(reply) else reply
        except BaseException as error:  # In a thread, even `sys.exit` is only a failed call.
            raise CallFailed(f"it raised {type(error).__name__}", str(error)) from None

    return Endpoint(name, digest(name, _source(named)), call, concurrency=1, pause=0.1)


def _source(function: Any) -> list[str]:
    """With its whole file, so that answers are not kept across an edit of it."""
    texts = []
    for part in (function, inspect.getmodule(function) or function):
        with suppress(OSError, TypeError):
            texts.append(inspect.getsource(part))
    return texts
