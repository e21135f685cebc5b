"""The one door to every model: cache, journal, spending cap, rate limits and retries."""

import asyncio
import uuid
from collections.abc import Awaitable, Callable, Collection, Coroutine, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from backtrail.models.base import CallFailed, Model
from backtrail.models.budget import Budget, Cap
from backtrail.models.cutoffs import CutOffWatch
from backtrail.models.sender import Sender
from backtrail.records import Attempt, Call, CallSource, CallStore, Request, Usage
from backtrail.support.errors import BacktrailError, RunHalted

NOT_RECORDED = "The journal has no reply to one of its requests."


class Memory:
    """Calls kept only for the life of the process, where there is no run to write to."""

    def __init__(self) -> None:
        self._calls: dict[str, Call] = {}

    def find(self, key: str, request: Request | None = None) -> Call | None:
        found = self._calls.get(key)
        return replace(found, request=request) if found and request else found

    async def record(self, call: Call, attempt: Attempt | None = None) -> None:
        """Without its prompt, which whoever asks again has. A reused call stays where it is."""
        if not call.reused:
            self._calls[call.key] = replace(call, request=Request(()))

    async def note(self, attempt: Attempt) -> None:
        pass


class Door:
    """Answers from the journal, then from `earlier` ones, then, unless `offline`, the model.

    `suspects` are the keys of calls that failed before the run was resumed.
    """

    def __init__(
        self,
        journal: CallStore | None,
        *,
        concurrency: int = 32,
        cap: Cap | None = None,
        earlier: Sequence[CallSource] = (),
        offline: bool = False,
        suspects: Collection[str] = (),
    ) -> None:
        self._journal, self._earlier, self._offline = journal or Memory(), earlier, offline
        self._slots = asyncio.Semaphore(concurrency)
        self._effect_slots = asyncio.Semaphore(concurrency)
        self._copy_slots = asyncio.Semaphore(concurrency)
        self._in_flight: dict[str, asyncio.Task[Call]] = {}
        self._cut_offs = CutOffWatch()
        self._too_long: set[str] = set()
        self.cap = cap or Cap(Budget(), Usage())
        self._sender = Sender(self._journal, self.cap, concurrency, suspects)

    @property
    def halted(self) -> BacktrailError | None:
        """Once set, nothing new is sent. Calls in flight still finish and are recorded."""
        return self._sender.halted

    @halted.setter
    def halted(self, reason: BacktrailError | None) -> None:
        self._sender.halted = reason

    def call(self, model: Model, request: Request, key: str, seed: int) -> asyncio.Future[Call]:
        """The recorded call with this key, made now if there is none.

        Others may share it, so a caller that can be cancelled must shield it.
        """
        return self._shared(key, partial(self._obtain, model, request, key, seed))

    def effect(
        self, key: str, request: Request, make: Callable[[], Awaitable[Call]], *, portable: bool
    ) -> asyncio.Future[Call]:
        """The same for the user's code, which `make` runs. It costs nothing, so no cap binds it."""
        return self._shared(key, partial(self._obtain_effect, key, request, make, portable))

    async def recall(self, key: str, request: Request, portable: bool) -> Call | None:
        """A recorded effect. Only a `portable` one is taken from another experiment's run."""
        if found := self._journal.find(key, request):
            return found
        # A new run grades anew, since a hash cannot see a mended module that a grader imports.
        replays = self._offline and isinstance(self._journal, Memory)
        inherits = replays or (request.kind != "grade" and (portable or self._offline))
        for journal in self._earlier if inherits else ():
            if found := journal.find(key, request):
                await self._journal.record(found := replace(found, reused=True))
                return found
        return None

    async def keep(self, call: Call) -> Call:
        await self._journal.record(call)
        return call

    def _shared(
        self, key: str, obtain: Callable[[], Coroutine[Any, Any, Call]]
    ) -> asyncio.Future[Call]:
        if key not in self._in_flight:
            task = self._in_flight[key] = asyncio.create_task(obtain())
            task.add_done_callback(partial(self._landed, key))
        return self._in_flight[key]

    def _landed(self, key: str, task: asyncio.Task[Call]) -> None:
        del self._in_flight[key]
        if not task.cancelled():
            task.exception()  # Or asyncio would log the failure of a call that nobody awaits.

    async def _obtain_effect(
        self, key: str, request: Request, make: Callable[[], Awaitable[Call]], portable: bool
    ) -> Call:
        if found := await self.recall(key, request, portable):
            return found
        async with self._effect_slots:
            call = await make()
        try:
            return await self.keep(call)
        except BacktrailError as error:
            self.halted = self.halted or error
            raise

    def watch_cap(self, model: Model, role: str, cap: int, *, cut_off: bool) -> None:
        """Halt the run if nearly all of this role's first replies have been cut off."""
        found = self._cut_offs.see(model.spec.model, role, cap, cut_off=cut_off)
        if found and not self._offline:
            self.halted = self.halted or found
            raise found

    async def close(self, grace: float) -> None:
        """Send no more, and wait `grace` seconds for the replies that are on their way."""
        self.halted = self.halted or RunHalted("The run has ended.")
        tasks = list(self._in_flight.values())
        try:
            if tasks and grace:
                await asyncio.wait(tasks, timeout=grace)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    async def _obtain(self, model: Model, request: Request, key: str, seed: int) -> Call:
        try:
            own = self._journal.find(key, request)
            if own and self._stands(own):
                return own
            for journal in self._earlier:
                # Or all the replies that are wanted would wait in memory for the disk at once.
                async with self._copy_slots:
                    if (found := journal.find(key, request)) and self._stands(found):
                        await self._record(found := replace(found, reused=True), own)
                        return found
            if self._offline:
                raise CallFailed(NOT_RECORDED)
            # The slot is held until the call is written, so a crash repeats no more than these.
            async with self._slots:
                call, attempt = await self._sender.send(model, request, key, seed)
                if call.reply.finish == "too_long":
                    self._too_long.add(key)
                await self._record(call, own, attempt)
            return call
        except BacktrailError as error:
            self.halted = self.halted or error
            raise

    def _stands(self, call: Call) -> bool:
        """A prompt that did not fit is asked again by a later process: the context may grow."""
        return call.reply.finish != "too_long" or self._offline or call.key in self._too_long

    def _record(
        self, call: Call, old: Call | None, attempt: Attempt | None = None
    ) -> Awaitable[Any]:
        written = self._journal.record(call, attempt)
        if old is None:
            return written
        tokens = old.reply.input_tokens, old.reply.output_tokens
        paid = Usage() if old.reused else Usage(1, *tokens, old.usd)
        replaced = Attempt(uuid.uuid4().hex, old.key, paid, "too_long")
        return asyncio.gather(written, self._journal.note(replaced))
