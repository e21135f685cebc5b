"""Calls in both directions between two processes, carried as batches of messages."""

import asyncio
import itertools
import pickle
from typing import Any

from backtrail.models.base import TryAgain

_POLL = 1.0


class Lost(TryAgain):
    """The other end is gone."""


class Link:
    """`ask("name", ...)` awaits the method `on_name` of the other end's handler."""

    def __init__(self, handler: object) -> None:
        self._handler, self._numbers = handler, itertools.count()
        self._outbox: list[tuple[int, str, Any]] = []
        self._filled = asyncio.Event()
        self._asked: dict[int, asyncio.Future[Any]] = {}
        self._answering: set[asyncio.Task[None]] = set()
        self.closed = False

    async def ask(self, name: str, *arguments: Any) -> Any:
        if self.closed:
            raise Lost("A worker was lost.")
        number = next(self._numbers)
        answer = self._asked[number] = asyncio.get_running_loop().create_future()
        self._post(number, name, arguments)
        try:
            return await answer
        finally:
            del self._asked[number]

    def tell(self, name: str, *arguments: Any) -> None:
        """As `ask`, but its answer is not awaited."""
        self._post(next(self._numbers), name, arguments)

    async def collect(self) -> bytes:
        """What there is to send. After a second it may be nothing, which is a sign of life."""
        try:
            async with asyncio.timeout(_POLL):
                await self._filled.wait()
        except TimeoutError:
            pass
        messages, self._outbox = self._outbox, []
        self._filled.clear()
        return pickle.dumps(messages)

    async def deliver(self, batch: bytes) -> None:
        for number, name, content in pickle.loads(batch):
            if name not in {"result", "error"}:
                task = asyncio.create_task(self._answer(number, name, content))
                self._answering.add(task)
                task.add_done_callback(self._answering.discard)
            elif (answer := self._asked.get(number)) and not answer.done():
                (answer.set_result if name == "result" else answer.set_exception)(content)

    def close(self) -> None:
        self.closed = True
        for answer in self._asked.values():
            if not answer.done():
                answer.set_exception(Lost("A worker was lost."))

    def cancel(self) -> None:
        for task in self._answering:
            task.cancel()

    async def _answer(self, number: int, name: str, arguments: tuple[Any, ...]) -> None:
        try:
            self._post(number, "result", await getattr(self._handler, f"on_{name}")(*arguments))
        except Exception as error:
            ours = type(error).__module__.startswith("backtrail.")
            self._post(number, "error", error if ours else RuntimeError(repr(error)))

    def _post(self, number: int, name: str, content: Any) -> None:
        self._outbox.append((number, name, content))
        self._filled.set()
