"""Run the user's code as the door runs a model: once, off the event loop, and on record."""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from backtrail.models.base import CallFailed
from backtrail.models.door import Door
from backtrail.problem import Problem
from backtrail.records import Call, Message, Reply, Request
from backtrail.support import functions
from backtrail.support.code_hashes import code_hash
from backtrail.support.safe import well_formed
from backtrail.support.seeds import digest


@dataclass(frozen=True)
class Effects:
    """Those of one problem."""

    door: Door
    example: str
    problem: Problem
    scope: str
    """Tells this run's choices of settings apart, since two objects may have the same code."""
    time_limit: float

    @cached_property
    def _identity(self) -> str:
        """Tells the problem from others, in any run."""
        return digest(self.example, self.problem.fields(), self.problem.lead_in)

    def call(
        self,
        kind: Literal["judge", "grade", "tool"],
        code: object,
        name: str,
        arguments: Any,
        work: Callable[[], Awaitable[str]],
        *context: object,
    ) -> asyncio.Future[Call]:
        """The recorded result of `work`, which runs `code` on `arguments`.

        `context` is whatever else the result depends on.
        """
        portable = functions.is_portable(code)
        given = well_formed(json.dumps(arguments, ensure_ascii=False, sort_keys=True, default=str))
        where = self._identity, "" if portable else self.scope
        key = digest(kind, code_hash(code), name, where, given, context)
        request = Request((Message("user", given),), kind)

        async def make() -> Call:
            started = time.time()
            try:
                reply = Reply(well_formed(await work()))
            except functions.TimedOut as error:
                raise CallFailed(f"{name} {error}. Raise --time-limit if it needs more.") from None
            return Call(key, name, 0, request, reply, started, time.time() - started)

        return self.door.effect(key, request, make, portable=portable)

    async def run(self, work: Callable[[], Any]) -> Any:
        return await functions.run(work, self.time_limit)
