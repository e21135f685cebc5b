"""A worker's side: it plays the episodes that it is given, and sends what the door lets through."""

import asyncio
import pickle
import tempfile
from collections.abc import Coroutine
from dataclasses import replace
from typing import Any, TypeVar

from backtrail.experiments.cluster.link import Link
from backtrail.experiments.cluster.parcel import Parcel
from backtrail.experiments.execution import equal_compute
from backtrail.experiments.execution.runner import PendingEpisode, Runner
from backtrail.models.base import Model
from backtrail.models.door import Door
from backtrail.records import Call, Episode, Reply, Request, Trace
from backtrail.support import logs
from backtrail.support.errors import BacktrailError
from backtrail.support.waiting import background_loop

T = TypeVar("T")
_ABANDONED = 120
"""Seconds without a word from the coordinator, after which its run is dropped."""
_RUNS: dict[str, "WorkerRun"] = {}


class _RemoteDoor(Door):
    def __init__(self, link: Link, models: list[Model], concurrency: int) -> None:
        super().__init__(None, concurrency=concurrency)
        self._link, self._models = link, models

    def watch_cap(self, model: Model, role: str, cap: int, *, cut_off: bool) -> None:
        self._link.tell("reply", self._models.index(model), role, cap, cut_off)

    async def _obtain(self, model: Model, request: Request, key: str, seed: int) -> Call:
        try:
            call: Call = await self._link.ask("call", self._models.index(model), request, key, seed)
        except BacktrailError as error:
            self.halted = error
            raise
        return replace(call, request=request)

    async def recall(self, key: str, request: Request, portable: bool) -> Call | None:
        found: Call | None = await self._link.ask("recall", key, request, portable)
        return found

    async def keep(self, call: Call) -> Call:
        kept: Call = await self._link.ask("keep", call)
        return kept


class WorkerRun:
    """One run on one worker. It lives on a loop of its own, so that Dask's stays responsive."""

    def __init__(self, name: str) -> None:
        self.link, self._name = Link(self), name
        self._folder = tempfile.TemporaryDirectory(prefix="backtrail-")
        self._models: list[Model] = []
        self._timer: asyncio.TimerHandle | None = None

    async def on_begin(self, packed: bytes) -> None:
        logs.configure()
        parcel: Parcel = pickle.loads(packed)
        self._plan = await asyncio.to_thread(parcel.unpack, self._folder)
        self._models = self._plan.pool.models
        for model in self._models:
            await asyncio.to_thread(model.check)
        self._arm_runners = {
            arm_runner.arm.name: arm_runner for arm_runner in self._plan.arm_runners
        }
        door = _RemoteDoor(self.link, self._models, self._plan.experiment.concurrency)
        self._runner = Runner(self._plan.experiment, door)

    async def on_play(
        self, arm: str, matches: str, samples: int, position: int, repeat: int
    ) -> tuple[Episode, Trace]:
        if arm not in self._arm_runners:
            self._arm_runners[arm] = equal_compute.rival(
                self._plan, self._arm_runners[matches], samples
            )
        return await self._runner.play(PendingEpisode(self._arm_runners[arm], position, repeat))

    async def on_send(self, model: int, request: Request, seed: int) -> Reply:
        reply: Reply = await getattr(self._models[model], request.kind)(request, seed)
        return reply

    async def collect(self) -> bytes:
        if self._timer:
            self._timer.cancel()
        loop = asyncio.get_running_loop()
        self._timer = loop.call_later(_ABANDONED, lambda: loop.create_task(self.end()))
        return await self.link.collect()

    async def end(self) -> None:
        _RUNS.pop(self._name, None)
        self.link.cancel()
        for model in self._models:
            await model.close()
        self._folder.cleanup()


# The coordinator runs these on a worker.


async def start(run: str) -> None:
    _RUNS[run] = WorkerRun(run)


async def deliver(run: str, batch: bytes) -> None:
    await _in_background(_RUNS[run].link.deliver(batch))


async def collect(run: str) -> bytes:
    return await _in_background(_RUNS[run].collect())


async def end(run: str) -> None:
    await _in_background(_RUNS[run].end())


async def _in_background(work: Coroutine[Any, Any, T]) -> T:
    return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, background_loop()))
