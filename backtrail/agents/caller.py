"""Make one episode's model calls: derive their seeds and keys, and hold them to its budget."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from operator import attrgetter
from typing import Any, Literal, NamedTuple, TypeVar

from backtrail.agents.conventions import Conventions
from backtrail.models.base import Model
from backtrail.models.budget import Budget, Reserved
from backtrail.models.door import Door
from backtrail.models.spec import Sampling
from backtrail.records import Call, History, Message, Reply, Request, Stop, Usage, Use, Work, total
from backtrail.support.safe import well_formed
from backtrail.support.seeds import digest
from backtrail.support.tool_calls import ToolCall

T = TypeVar("T")
_REQUEST_FIELDS = attrgetter(
    "messages", "kind", "options", "max_tokens", "temperature", "top_p", "reasoning_effort"
)
"""What a call's seed and key derive from. Changing it would orphan every recorded call."""
_OPTIONAL_FIELDS = (
    *("thinking", "thinking_budget", "schema"),
    *("prefill", "logprobs", "stop", "tools", "tool_choice"),
)
"""These join them only when set, so that the keys of calls without them stand."""


class Stopped(Exception):
    """The episode can go no further. Shared code then returns its best answer so far."""

    def __init__(self, reason: Stop, detail: str = "") -> None:
        super().__init__(detail)
        self.reason = reason


@dataclass(frozen=True)
class RoleModel:
    """A model in a role, with that role's sampling settings."""

    role: str
    model: Model
    sampling: Sampling
    conventions: Conventions = field(default_factory=Conventions)
    cap_chosen: bool = True
    """The user set `max_tokens`."""

    @property
    def cap(self) -> int:
        return self.sampling.max_tokens or Request(()).max_tokens

    def request(
        self,
        messages: Sequence[Message],
        kind: Literal["generate", "choose", "likelihood"] = "generate",
        options: Sequence[str] = (),
        schema: str | None = None,
    ) -> Request:
        return Request(
            tuple(messages),
            kind,
            tuple(options),
            **{**vars(self.sampling), "max_tokens": self.cap},
            schema=schema,
            default_cap=self.conventions.fit_cap and not self.cap_chosen,
            choice_tokens=self.conventions.choice_tokens,
            needs_effort=self.conventions.needs_effort,
        )


class Response(NamedTuple):
    position: int
    """Index of the request that this reply answers."""
    reply: Reply
    calls: tuple[int, ...]
    """Positions in the episode's `uses`."""


Pending = list["asyncio.Future[Call]"]


class Caller:
    def __init__(self, door: Door, budget: Budget, seed: str) -> None:
        self.budget = budget
        self.uses: list[Use] = []
        self.history = History()
        self.charged: dict[str, Usage] = {}
        self.replies: dict[str, Counter[str]] = {}
        self.functions: dict[str, Work] = {}
        self.fault: BaseException | None = None
        """The first call that failed. It fails the episode, even if the controller caught it."""
        self.kept_back = Usage()
        """A part of the budget that is held for the final answer."""
        self.watch: Callable[[RoleModel, Request, Awaitable[Call]], Awaitable[Call]] | None = None
        """Awaits each call on the episode's behalf, so that it can report its start and its end."""
        self.watch_tool: Callable[[ToolCall, Awaitable[Call]], Awaitable[Call]] | None = None
        self._door, self._seed = door, seed
        self._reserved = Reserved()
        self._tool_calls = 0
        self._last: asyncio.Future[None] | None = None
        """Done once the latest group of calls is settled."""
        self._abandoned: list[tuple[Pending, Callable[[], Any]]] = []
        self._closed = False
        self._draws: Counter[str] = Counter()
        self._latest: tuple[Request | None, str] = None, ""
        self._needs_room: set[str] = set()

    def reservation(self, role_model: RoleModel, request: Request) -> Usage:
        return role_model.model.reservation(request) if self.budget.counts_tokens else Usage(1)

    @property
    def tool_calls_left(self) -> int | None:
        limit = self.budget.tool_calls
        return 0 if self._closed else None if limit is None else limit - self._tool_calls

    def count(self, role_model: RoleModel, fault: str) -> None:
        """Count a reply by what came of it. Raises `CutOff` if the run's cap is plainly too low."""
        self.replies.setdefault(role_model.role, Counter())[fault or "read"] += 1
        if role_model.conventions.stop_when_cut_off:
            self._door.watch_cap(
                role_model.model, role_model.role, role_model.cap, cut_off=fault == "truncated"
            )

    async def ask(
        self, role_model: RoleModel, requests: Sequence[Request]
    ) -> AsyncIterator[Response]:
        """The replies, as far as the budget goes; then it raises `Stopped`.

        A choice that was cut off before it could be read is asked for again with room to think,
        as a call of its own. Only such replies come out of order.
        """
        model, needs_room = role_model.model, role_model.role in self._needs_room

        def with_room(request: Request) -> Request | None:
            return model.second_try(request) if request.kind == "choose" else None

        first = [(needs_room and with_room(r)) or model.prepare(r) for r in requests]
        cut_off: list[tuple[Response, Request]] = []
        async for response in self._fan_out(role_model, first):
            unread = response.reply.finish == "length" and response.reply.probabilities is None
            if unread and not needs_room and (retry := with_room(requests[response.position])):
                cut_off.append((response, retry))
            else:
                yield response
        if cut_off:
            self._needs_room.add(role_model.role)
            async for response in self._fan_out(role_model, [retry for _, retry in cut_off]):
                earlier = cut_off[response.position][0]
                yield Response(earlier.position, response.reply, earlier.calls + response.calls)

    async def _fan_out(
        self, role_model: RoleModel, requests: Sequence[Request]
    ) -> AsyncIterator[Response]:
        """Admit requests in list order, await all that were admitted, and settle them together.

        So what an episode may spend never depends on the order in which calls finish.
        """
        done = 0
        while done < len(requests):
            admitted, reserved = self._admit(role_model, requests[done:])
            if not admitted:
                if self._closed or self._last is None or self._last.done():
                    raise Stopped("budget")
                await asyncio.wait([self._last])  # Calls usually cost less than they reserve.
                continue
            pending = [self._call(role_model.model, request) for request in admitted]
            if self.watch:
                watched = map(partial(self.watch, role_model), admitted, pending)
                pending = list(map(asyncio.ensure_future, watched))
            self._reserved.add(reserved)
            settle = partial(self._settle_all, role_model, pending, reserved, done)
            for response in await self._in_turn(pending, settle):
                if response.reply.finish != "too_long":
                    yield response
            for request, call in zip(admitted, pending, strict=True):
                if call.exception() and not self.history.failed_request:
                    turns = (Message(role, well_formed(text)) for role, text in request.messages)
                    self.history.failed_request = replace(request, messages=tuple(turns))
                if call.result().reply.finish == "too_long":
                    raise Stopped("too_long", call.result().reply.text)
            done += len(admitted)

    async def await_effects(
        self, role: str, pending: Pending, *, listed: bool = True, watched: Sequence[ToolCall] = ()
    ) -> list[tuple[Call, tuple[int, ...]]]:
        """Count and time calls to the user's code. Those `listed` get a position in `uses`."""
        if watched and self.watch_tool:
            pending = list(map(asyncio.ensure_future, map(self.watch_tool, watched, pending)))
        self._tool_calls += len(pending) * (role == "tool")

        def settle() -> list[tuple[Call, tuple[int, ...]]]:
            settled = []
            for _, call in self._succeeded(pending):
                work = self.functions.get(role, Work())
                self.functions[role] = Work(work.calls + 1, work.seconds + call.seconds)
                self.uses += [Use(call.key, role)] * listed
                settled.append((call, (len(self.uses) - 1,) * listed))
            return settled

        settled = await self._in_turn(pending, settle) if pending else []
        for call in pending:
            call.result()
        return settled

    async def close(self) -> None:
        """Admit no more, and charge the calls that the controller started and did not await."""
        self._closed = True
        if self._last and not self._last.done():
            await asyncio.wait([self._last])
        for pending, settle in self._abandoned:
            await asyncio.wait(pending)
            settle()
        self._abandoned.clear()

    async def _in_turn(self, pending: Pending, settle: Callable[[], T]) -> T:
        """Groups that are in flight together are settled in the order in which they began."""
        earlier: list[asyncio.Future[Any]] = (
            [self._last] if self._last and not self._last.done() else []
        )
        mine = self._last = asyncio.get_running_loop().create_future()
        try:
            # Unlike gather, wait passes no cancelling on to a call, which another arm may share.
            await asyncio.wait([*pending, *earlier])
        except asyncio.CancelledError:
            self._abandoned.append((pending, settle))
            raise
        finally:
            mine.set_result(None)
        return settle()

    def _admit(
        self, role_model: RoleModel, requests: Sequence[Request]
    ) -> tuple[Sequence[Request], Usage]:
        """The first requests that the budget has room for, and what they reserve."""
        reserved = Usage()
        if self._closed:
            return (), reserved
        if self.budget.calls is not None or self.budget.counts_tokens:
            taken = total([*self.charged.values(), self._reserved.total, self.kept_back])
            for count, request in enumerate(requests):
                if not count or request is not requests[count - 1]:
                    each = self.reservation(role_model, request)
                if not self.budget.allows(taken + (more := reserved + each)):
                    return requests[:count], reserved
                reserved = more
        return requests, reserved

    def _succeeded(self, pending: Pending) -> list[tuple[int, Call]]:
        faults = [call.exception() for call in pending]
        self.fault = self.fault or next(filter(None, faults), None)
        return [(at, call.result()) for at, call in enumerate(pending) if not faults[at]]

    def _settle_all(
        self, role_model: RoleModel, pending: Pending, reserved: Usage, first: int
    ) -> list[Response]:
        self._reserved.remove(reserved)
        return [
            Response(first + at, call.reply, (self._settle(role_model, call),))
            for at, call in self._succeeded(pending)
        ]

    def _call(self, model: Model, request: Request) -> "asyncio.Future[Call]":
        if self._latest[0] is not request:  # Samples of one request come in a row.
            extra = [(f, v) for f in _OPTIONAL_FIELDS if (v := getattr(request, f)) is not None]
            self._latest = request, digest(*_REQUEST_FIELDS(request), *extra)
        asked = self._latest[1]
        # A reward is no sample: one text has one, whoever asks.
        drawn = asked if request.kind == "reward" else digest(self._seed, asked, self._draws[asked])
        self._draws[asked] += 1
        seed = int(drawn, 16) % 2**31
        return self._door.call(model, request, digest(model.identity, drawn), seed)

    def _settle(self, role_model: RoleModel, call: Call) -> int:
        charge = role_model.model.charge(call.reply)
        self.charged[role_model.role] = self.charged.get(role_model.role, Usage()) + charge
        self.uses.append(Use(call.key, role_model.role))
        return len(self.uses) - 1
