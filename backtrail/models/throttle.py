"""Keep to what an endpoint allows: its rates, its pauses, and as many requests as it can take."""

import asyncio
import math
import time
from collections import deque

from backtrail.models.base import TimedOut, TryAgain


class Throttle:
    """Requests are spaced evenly, since providers enforce a minute's limit second by second.

    A 429 or a timeout halves the requests in flight, and each round of successes adds one back.
    """

    def __init__(self) -> None:
        self.requests_per_minute = self.tokens_per_minute = math.inf
        self.answered = False
        self.window = math.inf
        self._in_flight = 0
        self._quick = math.inf
        """Once a request has timed out, only a reply within these seconds shows room for more."""
        self._waiting: deque[asyncio.Future[None]] = deque()
        self._paused_until = self._next_slot = self._last_cut = 0.0

    def limit(self, requests_per_minute: float | None, tokens_per_minute: float | None) -> None:
        self.requests_per_minute = min(self.requests_per_minute, requests_per_minute or math.inf)
        self.tokens_per_minute = min(self.tokens_per_minute, tokens_per_minute or math.inf)

    async def enter(self, tokens: int) -> float:
        """Wait for a turn, and return its time. Every turn must end with `leave`."""
        while True:
            now = time.monotonic()
            if self._in_flight + 1 > self.window:
                self._waiting.append(asyncio.get_running_loop().create_future())
                await self._waiting[-1]
            elif (delay := max(self._paused_until, self._next_slot) - now) > 0:
                await asyncio.sleep(delay)
            else:
                share = max(1 / self.requests_per_minute, tokens / self.tokens_per_minute)
                self._next_slot, self._in_flight = now + 60 * share, self._in_flight + 1
                return now

    def leave(self, entered: float, fault: BaseException | None) -> None:
        now = time.monotonic()
        if fault is None:
            self.answered = True
            self.window += (now - entered < self._quick) / self.window
        elif isinstance(fault, TryAgain):
            if isinstance(fault, TimedOut):
                self._quick = (now - entered) / 3
            self._paused_until = max(self._paused_until, now + fault.wait)
            # Requests that were already on their way say nothing about the smaller window.
            if fault.crowded and entered >= self._last_cut:
                self.window, self._last_cut = max(1.0, min(self.window, self._in_flight) / 2), now
        self._in_flight -= 1
        room = self.window - self._in_flight
        while self._waiting and room >= 1:
            if not (waiter := self._waiting.popleft()).done():
                waiter.set_result(None)
                room -= 1
