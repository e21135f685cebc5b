"""Behind the door: send a request within the cap and the rate limits, retry it, and count it."""

import time
import uuid
from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass, replace
from functools import partial

import structlog
import tenacity

from backtrail.models.base import Model, TimedOut, TryAgain, Unreachable
from backtrail.models.budget import Cap, overrun_of
from backtrail.models.outages import OutageWatch
from backtrail.models.spec import ModelSpec
from backtrail.models.throttle import Throttle
from backtrail.records import Attempt, Call, CallStore, Message, Reply, Request, Usage
from backtrail.support.errors import BacktrailError, RunHalted
from backtrail.support.safe import well_formed

log = structlog.get_logger()

_FIRST_CONTACT_ATTEMPTS = 3
"""A server that has never answered is more likely mistyped than busy."""
_MISCOUNT = 16
"""A server that keeps to `max_tokens` may still count a few tokens more."""
_TIMED_OUT = (
    "timed out, perhaps in its server's queue. Fewer requests are now sent at once. "
    "To avoid that wait, lower --concurrency or raise the model's timeout."
)

Answered = tuple[Call, Attempt | None]
"""A call, and the attempt in the journal whose place it takes."""


@dataclass(slots=True)
class _Order:
    model: Model
    request: Request
    key: str
    seed: int
    throttle: Throttle
    started: float


class Sender:
    def __init__(
        self, journal: CallStore, cap: Cap, concurrency: int, suspects: Collection[str]
    ) -> None:
        self._journal, self._cap = journal, cap
        self._throttles: dict[object, Throttle] = defaultdict(Throttle)
        self._outages = OutageWatch(concurrency, suspects)
        self.halted: BacktrailError | None = None

    async def send(self, model: Model, request: Request, key: str, seed: int) -> Answered:
        spec = model.spec
        throttle = self._throttles[spec.base_url, spec.model]
        throttle.limit(spec.requests_per_minute, spec.tokens_per_minute)
        order = _Order(model, _encodable(request), key, seed, throttle, time.time())
        try:
            return await self._attempt(order, 0)
        except TryAgain as fault:
            silence = self._outages.silence(throttle)
            try:
                return await _retried(partial(self._attempt, order), fault, spec, throttle)
            except TryAgain as last:
                self._outages.gave_up(throttle, silence, key, request, last)
                raise

    async def _attempt(self, order: _Order, retries: int) -> Answered:
        """Each attempt needs its own room under the cap, since a lost one may be billed too."""
        if not self._cap.binds:
            return self._count(order, await self._ask(order, None), retries), None
        name = order.model.spec.model
        held = await self._cap.hold(name, order.model.reservation(order.request))
        attempt = Attempt(uuid.uuid4().hex, order.key, held)
        try:
            return self._count(order, await self._ask(order, attempt), retries), attempt
        finally:
            self._cap.release(name, held)

    async def _ask(self, order: _Order, attempt: Attempt | None) -> Reply:
        """An `attempt` is written before it is sent, so that it counts even after a kill."""
        model, request, throttle = order.model, order.request, order.throttle
        tokens = model.reservation(request).tokens if model.spec.tokens_per_minute else 0
        entered, noted, sent = await throttle.enter(tokens), False, False
        try:
            if attempt and not self.halted:
                noted = True
                await self._journal.note(attempt)
            if self.halted:
                raise self.halted
            sent = True
            reply: Reply = await getattr(model, request.kind)(request, order.seed)
        except BaseException as error:
            throttle.leave(entered, error)
            log.debug("attempt failed", error=str(error))
            if sent and not isinstance(error, Unreachable):
                await self._lose(order, attempt, error)
            elif attempt and noted:
                await self._journal.note(replace(attempt, usage=Usage()))
            raise
        throttle.leave(entered, None)
        self._outages.answered(throttle)
        return reply

    def _lose(
        self, order: _Order, attempt: Attempt | None, error: BaseException
    ) -> Awaitable[None]:
        self._outages.failed(order.throttle, order.key)
        if isinstance(error, BacktrailError):
            self.halted = self.halted or error
        if isinstance(error, TimedOut):
            order.model.warn_once("timeout", _TIMED_OUT)
        if attempt is None:
            attempt = Attempt(uuid.uuid4().hex, order.key, order.model.reservation(order.request))
        if isinstance(error, BacktrailError) or getattr(error, "refused", False):
            attempt = replace(attempt, usage=Usage(1), fate="refused")
        self._cap.lost += attempt.usage
        return self._journal.note(attempt)

    def _count(self, order: _Order, reply: Reply, retries: int) -> Call:
        model, request = order.model, order.request
        tokens = reply.input_tokens, reply.output_tokens, reply.cached_tokens
        usd = model.price.of(*tokens) if model.price and reply.usd is None else reply.usd
        cost, overrun = Usage(1, reply.input_tokens, reply.output_tokens, usd), None
        if too_many := reply.output_tokens > request.max_tokens + _MISCOUNT:
            model.warn_once("overrun", "ignores max_tokens, so an episode may pass its budget.")
        if too_many or self._cap.limit.counts_tokens:
            overrun = overrun_of(cost, model.reservation(request))
        passed = self._cap.count(model.spec.model, cost, overrun)
        self.halted = self.halted or passed
        timing = order.started, time.time() - order.started, retries
        return Call(
            order.key, model.spec.model, order.seed, request, reply, *timing, usd, overrun=overrun
        )


def _encodable(request: Request) -> Request:
    """Servers and tokenizers refuse a lone surrogate."""
    if not request.options and all(turn.content.isascii() for turn in request.messages):
        return request
    messages = tuple(Message(role, well_formed(text)) for role, text in request.messages)
    return replace(request, messages=messages, options=tuple(map(well_formed, request.options)))


async def _retried(
    attempt: Callable[[int], Awaitable[Answered]],
    first: TryAgain,
    spec: ModelSpec,
    throttle: Throttle,
) -> Answered:
    """Retry after a `first` fault. Tenacity starts only here, to keep its CPU off good calls."""

    def gives_up(state: tenacity.RetryCallState) -> bool:
        fault = state.outcome.exception() if state.outcome else None
        never_reached = isinstance(fault, Unreachable) and not throttle.answered
        most = min(spec.attempts, _FIRST_CONTACT_ATTEMPTS) if never_reached else spec.attempts
        return state.attempt_number >= most

    try:
        async for turn in tenacity.AsyncRetrying(
            retry=tenacity.retry_if_exception_type(TryAgain),
            wait=tenacity.wait_exponential(spec.backoff, 60)
            + tenacity.wait_random(0, spec.backoff),
            stop=gives_up,
            reraise=True,
        ):
            with turn:
                if not (retries := turn.retry_state.attempt_number - 1):
                    raise first
                answered = await attempt(retries)
    except Unreachable as error:
        raise RunHalted(f"The server cannot be reached. {error}") from None
    return answered
