"""The user's own functions: how they are named, told apart by their code, and run."""

import asyncio
import contextvars
import inspect
import threading
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Annotated, Any

from pydantic import BeforeValidator, PlainSerializer

from backtrail.support.plugins import from_file, source_hash


def name_of(reference: object) -> str:
    if isinstance(reference, str):
        return reference
    if isinstance(reference, partial):
        return name_of(reference.func)
    return getattr(reference, "__name__", type(reference).__name__)


def loaded(reference: object) -> Any:
    return from_file(reference) if isinstance(reference, str) else reference


Reference = Annotated[str | Callable[..., Any], PlainSerializer(name_of, when_used="json")]
"""FILE.py:FUNCTION, or from Python the function itself."""
Function = Annotated[
    Callable[..., Any], BeforeValidator(loaded), PlainSerializer(name_of, when_used="json")
]
"""The type of an option that is a function. A user gives FILE.py:FUNCTION, or the function."""


def is_portable(function: object) -> bool:
    """Whether its hash is all that decides what it does, so that another run may reuse it."""
    plain = inspect.isfunction(function) and not function.__closure__
    return plain and bool(source_hash(function.__module__))


class TimedOut(Exception):
    """A function gave no result within its time limit."""


async def run(work: Callable[[], Any], seconds: float) -> Any:
    """Do `work` on a thread, and await its result if that is awaitable.

    A thread cannot be stopped. A late one is left behind, and does not keep the process alive.
    """
    done: Future[tuple[Any, BaseException | None]] = Future()
    done.set_running_or_notify_cancel()

    def attempt() -> None:
        try:
            done.set_result((work(), None))
        except BaseException as error:
            done.set_result((None, error))

    threading.Thread(target=contextvars.copy_context().run, args=[attempt], daemon=True).start()
    limit = asyncio.timeout(seconds)
    try:
        async with limit:
            result, error = await asyncio.wrap_future(done)
            if error:
                raise error
            return await result if inspect.isawaitable(result) else result
    except SystemExit as error:
        raise RuntimeError(f"SystemExit: {error}").with_traceback(error.__traceback__) from None
    except TimeoutError:
        if limit.expired():
            raise TimedOut(f"gave no result within {seconds:g} seconds") from None
        raise
