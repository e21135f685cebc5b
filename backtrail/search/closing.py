"""The closing answer: what the model writes when a search has ended without an answer."""

from contextlib import suppress
from dataclasses import replace

from backtrail.agents.caller import Stopped
from backtrail.agents.solver import Brief, WritingSolver
from backtrail.agents.team import Agents
from backtrail.records import Usage
from backtrail.search.tree import ROOT, Tree

_CALLS_FOR_EACH_HELD = 8
"""A budget holds one call back for every so many that it has, so a small one still searches."""


class Closing:
    def __init__(self, tree: Tree, agents: Agents, retries: int) -> None:
        self._tree, self._agents, self._caller = tree, agents, agents.conversation.caller
        self._tries = 1 + retries if agents.concludes else 1
        self._advice: str | None = None
        """None until the price of an answer has been held back."""

    async def keep_back(self, node: int, advice: str) -> None:
        """Hold back the price of an answer that goes on from `node`."""
        solver, caller = self._agents.solver, self._caller
        if isinstance(solver, WritingSolver):
            brief = Brief(self._agents.style, advice, start=self._tree.state(node))
            price = caller.reservation(solver.role_model, await solver.request(brief))
            spare = (caller.budget.calls or 0) // _CALLS_FOR_EACH_HELD
            price = replace(price, calls=max(1, min(self._tries, spare)))
            caller.kept_back = max(price, caller.kept_back, key=lambda usage: usage.tokens)
            self._advice = advice

    def release(self) -> None:
        self._caller.kept_back = Usage()

    async def conclude(self, node: int) -> int:
        """The node to end on, written from as much of the path to `node` as can be paid for."""
        if self._advice is None:
            return node
        self.release()
        tree = self._tree
        starts = [(at, self._advice) for at in reversed(tree.path(node)) if not tree[at].fault]
        for start, advice in dict.fromkeys([*starts, (ROOT, "")]):
            if (made := await self._write(start, advice)) is not None:
                # A partial answer keeps its credit, unless the model has completed it.
                better = tree[made].complete or tree.problem.free_text or node == ROOT
                return made if better else node
        return node

    async def _write(self, start: int, advice: str) -> int | None:
        """The last answer written, or None if the budget paid for none."""
        brief, made = Brief(self._agents.style, advice, start=self._tree.state(start)), None
        with suppress(Stopped):
            for _ in range(self._tries):
                async for attempt in self._agents.solver.solve([brief]):
                    made = self._tree.add_after(start, attempt)
                    if self._tree[made].complete:
                        return made
                    brief = replace(brief, fault=attempt.fault or "unparseable")
        return made
