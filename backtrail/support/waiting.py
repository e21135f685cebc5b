"""Wait for async work from plain code, also where an event loop is running, as in a notebook."""

import asyncio
import os
import signal
import sys
import threading
from collections.abc import Callable, Coroutine, Iterator
from concurrent import futures
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")
TERMINATED = "terminated"


def background_loop() -> asyncio.AbstractEventLoop:
    """One loop serves the whole process, as LangChain's clients stay tied to their first loop."""
    return _loop(os.getpid())


@cache
def _loop(process: int) -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="backtrail", daemon=True).start()
    return loop


async def off_loop(work: Callable[..., T], *arguments: Any) -> T:
    """Do slow work on a thread of its own. asyncio's few must stay free to look up hosts."""
    return await asyncio.wrap_future(_thread(os.getpid()).submit(work, *arguments))


@cache
def _thread(process: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(1, "backtrail-slow")


def wait(job: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine and return its result.

    Ctrl-C cancels it, and waits for it to clean up. So does SIGTERM, unless the program has its
    own handler: the cancellation then has the message `TERMINATED`, and the process exits.
    """
    ended, tasks = threading.Event(), list[Any]()

    async def watched() -> T:
        tasks.append(asyncio.current_task())
        try:
            return await job
        finally:
            ended.set()

    if threading.current_thread().name == "backtrail":
        job.close()
        raise RuntimeError("Inside a controller or a callback, await the async form instead.")
    loop = background_loop()
    future = asyncio.run_coroutine_threadsafe(watched(), loop)
    try:
        with _exiting_on_sigterm():
            # A signal that another thread happens to receive would not end an unlimited wait.
            while not futures.wait([future], timeout=0.2).done:
                pass
            return future.result()
    except (KeyboardInterrupt, SystemExit) as stop:
        why = TERMINATED if isinstance(stop, SystemExit) else None
        loop.call_soon_threadsafe(lambda: tasks[0].cancel(why) if tasks else future.cancel())
        ended.wait(10)
        raise


@contextmanager
def _exiting_on_sigterm() -> Iterator[None]:
    main = threading.current_thread() is threading.main_thread()
    if not main or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
