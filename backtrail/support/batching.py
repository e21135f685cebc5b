"""Gather what many tasks submit, and process it in groups on one worker thread."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class Batcher(Generic[Item, Result]):
    """Items that arrive while the thread is busy are processed together, in the next round.

    `group` splits a round into batches, as lists of positions; by default it is one batch.
    `linger` gives the seconds to wait for more items, from the number in the round before.
    """

    def __init__(
        self,
        process: Callable[[list[Item]], Sequence[Result]],
        group: Callable[[list[Item]], Iterable[Sequence[int]]] = lambda items: [range(len(items))],
        linger: Callable[[int], float] = lambda last: 0.005,
    ) -> None:
        self._process, self._group, self._linger = process, group, linger
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="backtrail")
        self._waiting: list[tuple[Item, asyncio.Future[Result]]] = []
        self._draining: asyncio.Task[None] | None = None
        self._last = 0

    def submit(self, item: Item) -> asyncio.Future[Result]:
        future: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        self._waiting.append((item, future))
        if self._draining is None or self._draining.done():
            self._draining = asyncio.create_task(self._drain())
        return future

    async def close(self, *, finish: bool) -> None:
        """End the thread. If `finish`, process the waiting items first; if not, drop them."""
        if self._draining:
            if not finish:
                self._draining.cancel()
            await asyncio.wait([self._draining])
        self._thread.shutdown(wait=finish)

    async def _drain(self) -> None:
        while self._waiting:
            await asyncio.sleep(self._linger(self._last))
            waiting, self._waiting, self._last = self._waiting, [], len(self._waiting)
            for positions in self._group([item for item, _ in waiting]):
                await self._settle([waiting[position] for position in positions])

    async def _settle(self, batch: list[tuple[Item, asyncio.Future[Result]]]) -> None:
        try:
            results = await asyncio.get_running_loop().run_in_executor(
                self._thread, self._process, [item for item, _ in batch]
            )
        except Exception as error:
            for _, future in batch:
                if not future.done():
                    future.set_exception(error)
        else:
            for (_, future), result in zip(batch, results, strict=True):
                if not future.done():
                    future.set_result(result)
