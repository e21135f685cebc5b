"""The side that holds the journal: it hands episodes to workers, and lets their calls through."""

import asyncio
import logging
import uuid
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any

import cloudpickle
import distributed
import structlog

from backtrail.experiments.cluster import worker
from backtrail.experiments.cluster.link import Link, Lost
from backtrail.experiments.cluster.parcel import Parcel
from backtrail.experiments.execution.runner import PendingEpisode, Runner
from backtrail.experiments.plan.plan import Plan
from backtrail.models.base import Model
from backtrail.models.door import Door
from backtrail.records import Call, Episode, Reply, Request, Trace
from backtrail.support.errors import BacktrailError, InputError, RunHalted

log = structlog.get_logger()

_PATIENCE = 120
"""Seconds to wait for a worker when there is none, or for one that is silent."""
_MOST_LOSSES = 5
"""An episode that was under way on this many dying workers is likely what kills them."""


class Crew:
    """The workers of a cluster, as they come and go."""

    def __init__(self, client: Any, parcel: bytes, plan: Plan, door: Door) -> None:
        self._client, self._parcel, self._door = client, parcel, door
        self._job = uuid.uuid4().hex
        self._models = [_RemoteModel(model, n, self) for n, model in enumerate(plan.pool.models)]
        self._load: dict[Link, int] = {}
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._refusal: BacktrailError | None = None
        self._joining = 0

    async def ask(self, name: str, *arguments: Any) -> Any:
        """Ask the least busy worker."""
        waited = 0.0
        while not self._load:
            if self._refusal or waited > _PATIENCE:
                self._door.halted = self._refusal or RunHalted("The cluster has no workers.")
                raise self._door.halted
            await asyncio.sleep(0.1)
            waited += 0 if self._joining else 0.1  # Loading a model may take long.
        link = min(self._load, key=self._load.__getitem__)
        self._load[link] += 1
        try:
            return await link.ask(name, *arguments)
        finally:
            if link in self._load:
                self._load[link] -= 1

    async def on_call(self, model: int, request: Request, key: str, seed: int) -> Call:
        call = await asyncio.shield(self._door.call(self._models[model], request, key, seed))
        return replace(call, request=Request(()))  # The worker has it.

    async def on_reply(self, model: int, role: str, cap: int, cut_off: bool) -> None:
        self._door.watch_cap(self._models[model], role, cap, cut_off=cut_off)

    async def on_recall(self, key: str, request: Request, portable: bool) -> Call | None:
        return await self._door.recall(key, request, portable)

    async def on_keep(self, call: Call) -> Call:
        """Two workers may have run the same code at once. Both go on from the first result."""

        async def given() -> Call:
            return call

        return await asyncio.shield(
            self._door.effect(call.key, call.request, given, portable=False)
        )

    async def recruit(self) -> None:
        while True:
            for address in await self._client.nthreads():
                if address not in self._tasks:
                    self._tasks[address] = asyncio.create_task(self._employ(address))
            await asyncio.sleep(1)

    async def dismiss(self) -> None:
        working = [address for address, task in self._tasks.items() if not task.done()]
        for task in self._tasks.values():
            task.cancel()
        ends = (self._run(address, worker.end) for address in working)
        with suppress(TimeoutError):
            await asyncio.wait_for(asyncio.gather(*ends, return_exceptions=True), 3)

    async def _run(self, address: str, function: Any, *arguments: Any) -> Any:
        running = self._client.run(function, self._job, *arguments, workers=[address])
        return (await asyncio.wait_for(running, _PATIENCE))[address]

    async def _employ(self, address: str) -> None:
        link = Link(self)

        async def send() -> None:
            while True:
                await self._run(address, worker.deliver, await link.collect())

        async def receive() -> None:
            while True:
                await link.deliver(await self._run(address, worker.collect))

        self._joining += 1
        try:
            await self._run(address, worker.start)
            async with asyncio.TaskGroup() as pumps:
                pumps.create_task(send())
                pumps.create_task(receive())
                await link.ask("begin", self._parcel)
                self._load[link], self._joining = 0, self._joining - 1
        except* BacktrailError as refusals:
            self._refusal = InputError(
                f"Worker {address} cannot run this: {refusals.exceptions[0]}"
            )
            log.warning(str(self._refusal))
        except* Exception as faults:
            log.warning(f"Worker {address} was lost ({faults.exceptions[0]!r:.200}). Others go on.")
        finally:
            self._joining -= self._load.pop(link, None) is None
            link.close()


class _RemoteModel(Model):
    """Stands at the door for a model that the workers hold."""

    def __init__(self, model: Model, number: int, crew: Crew) -> None:
        self.spec, self.price, self.identity = model.spec, model.price, model.identity
        self._number, self._crew, self._warned = number, crew, set()

    async def generate(self, request: Request, seed: int) -> Reply:
        reply: Reply = await self._crew.ask("send", self._number, request, seed)
        return reply

    choose = likelihood = generate


@dataclass(frozen=True, kw_only=True)
class ClusterRunner(Runner):
    crew: Crew

    async def play(self, pending: PendingEpisode) -> tuple[Episode, Trace]:
        """An episode whose worker dies starts again elsewhere, on the calls that it had made."""
        arm = pending.arm_runner.arm
        order = arm.name, arm.matches, arm.options.get("samples"), pending.position, pending.repeat
        for _ in range(_MOST_LOSSES):
            with suppress(Lost):
                played: tuple[Episode, Trace] = await self.crew.ask("play", *order)
                return played
        raise RunHalted(
            f"{_MOST_LOSSES} workers died while playing {arm.name} on {pending.example.id}."
        )


@asynccontextmanager
async def running(plan: Plan, door: Door, objects: Mapping[str, Any]) -> AsyncIterator[Runner]:
    try:
        parcel = cloudpickle.dumps(Parcel.of(plan, objects))
    except (TypeError, AttributeError) as error:
        raise InputError(
            f"An object cannot be sent to the workers: {error}. Name it by a spec."
        ) from None
    async with AsyncExitStack() as stack:
        client = await _connected(str(plan.experiment.cluster), stack)
        crew = Crew(client, parcel, plan, door)
        stack.push_async_callback(crew.dismiss)
        stack.callback(asyncio.create_task(crew.recruit()).cancel)
        yield ClusterRunner(plan.experiment, door, crew=crew)


async def _connected(cluster: str, stack: AsyncExitStack) -> Any:
    dask: Any = distributed
    if cluster.startswith("local:"):
        workers = dask.LocalCluster(
            n_workers=int(cluster.removeprefix("local:")),
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            protocol="tcp://",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            worker_dashboard_address="127.0.0.1:0",
            memory_limit=0,
            silence_logs=logging.CRITICAL,
            asynchronous=True,
        )
        cluster = (await stack.enter_async_context(workers)).scheduler_address
    try:
        client = dask.Client(cluster, asynchronous=True, timeout=10, set_as_default=False)
        return await stack.enter_async_context(client)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {cluster}: {error}") from None
