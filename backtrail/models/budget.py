"""Limits on spending: for an episode, and for a whole run."""

import asyncio
from collections import Counter
from collections.abc import Mapping

from pydantic import Field

from backtrail.records import Usage
from backtrail.support.errors import RunHalted
from backtrail.support.options import Options, write_options

_NOTHING = Usage()


class Budget(Options):
    calls: int | None = Field(default=None, ge=0)
    tokens: int | None = Field(default=None, ge=0)
    """Input and output together."""
    usd: float | None = Field(default=None, ge=0)
    tool_calls: int | None = Field(default=None, ge=0)
    """For an episode only."""

    @property
    def counts_tokens(self) -> bool:
        return self.tokens is not None or self.usd is not None

    def allows(self, usage: Usage) -> bool:
        return (
            (self.calls is None or usage.calls <= self.calls)
            and (self.tokens is None or usage.tokens <= self.tokens)
            and (self.usd is None or (usage.usd is not None and usage.usd <= self.usd))
        )

    def __str__(self) -> str:
        return write_options(self.model_dump(exclude_none=True))


class Reserved:
    """What the requests in flight may yet cost, as a running sum, since there can be thousands."""

    def __init__(self) -> None:
        self.total, self.count = _NOTHING, 0

    def add(self, usage: Usage) -> None:
        self.total, self.count = self.total + usage, self.count + 1

    def remove(self, usage: Usage) -> None:
        less = Usage(-usage.calls, -usage.input_tokens, -usage.output_tokens, -(usage.usd or 0))
        self.count -= 1
        self.total = self.total + less if self.count else _NOTHING  # No rounding is left over.


class Cap:
    """What a whole run may really spend. Reaching it suspends episodes, and scores none.

    `spent` has the calls, and `lost` the requests that have no call to show for them. `overruns`
    has, for each model, the most by which a reply has cost more than its request could.
    """

    def __init__(
        self,
        limit: Budget,
        spent: Usage,
        lost: Usage = _NOTHING,
        overruns: Mapping[str, Usage] | None = None,
    ) -> None:
        self.limit, self.spent, self.lost = limit, spent, lost
        self.binds = limit.calls is not None or limit.counts_tokens
        self._overruns = dict(overruns or {})
        self._held = Reserved()
        self._in_flight, self._replies = Counter[str](), Counter[str]()
        self._settled = asyncio.Event()

    async def hold(self, model: str, reservation: Usage) -> Usage:
        """Wait for room, and return what is held. Each hold must end with `release`."""
        while True:
            held = reservation + self._overruns.get(model, _NOTHING)
            fits = self.limit.allows(self.spent + self.lost + held + self._held.total)
            # Only replies show whether a server keeps to max_tokens, so a model starts with one
            # request in flight, and each reply lets in one more.
            tried = self._in_flight[model] <= self._replies[model] or not self.limit.counts_tokens
            if fits and tried:
                break
            if not self._held.count:
                raise self._stop(f"has reached its cap, {self.limit}")
            # Calls in flight usually cost less than they reserve, so wait and see.
            await self._settled.wait()
        self._held.add(held)
        self._in_flight[model] += 1
        return held

    def release(self, model: str, held: Usage) -> None:
        self._held.remove(held)
        self._in_flight[model] -= 1
        self._settled.set()
        self._settled.clear()

    def count(self, model: str, cost: Usage, overrun: Usage | None) -> RunHalted | None:
        """Count a reply. If it took the run past the cap, return the reason to stop."""
        self.spent += cost
        self._replies[model] += 1
        if not overrun:
            return None
        known = self._overruns.get(model, _NOTHING)
        self._overruns[model] = Usage(
            0,
            max(known.input_tokens, overrun.input_tokens),
            max(known.output_tokens, overrun.output_tokens),
            max(known.usd or 0, overrun.usd or 0),
        )
        if self.limit.allows(counted := self.spent + self.lost):
            return None
        dollars = f" and ${counted.usd:,.4f}" if counted.usd else ""
        return self._stop(f"has passed its cap, {self.limit}: {counted.tokens:,} tokens{dollars}")

    def _stop(self, what: str) -> RunHalted:
        said = [f"The run {what}."]
        for model, overrun in self._overruns.items():
            cause = "costs more than its requests should"
            if overrun.output_tokens:
                cause = f"ignores max_tokens, by up to {overrun.output_tokens:,} tokens"
            said.append(f"{model} {cause}, so each request now reserves that too.")
        if self.lost.calls:
            said.append(f"That counts {self.lost.calls:,} earlier or failed requests.")
        return RunHalted(" ".join([*said, "Give a higher --cap."]))


def overrun_of(cost: Usage, reserved: Usage) -> Usage | None:
    """What a reply cost beyond its reservation, if anything."""
    dollars = max(0.0, cost.usd - reserved.usd) if cost.usd and reserved.usd is not None else 0.0
    if cost.tokens <= reserved.tokens and not dollars:
        return None
    sent = max(0, cost.input_tokens - reserved.input_tokens)
    return Usage(0, sent, max(0, cost.output_tokens - reserved.output_tokens), dollars)
