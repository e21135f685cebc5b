"""Depth-first Tree of Thoughts (Yao et al. 2023, arXiv 2305.10601).

`lazy` and `restart` give the form that Lin et al. used on linguistic olympiad puzzles.
"""

from dataclasses import dataclass, field
from typing import Literal, Self

from langgraph.types import Command
from pydantic import Field, model_validator

from backtrail import ROOT, Graph, Search, Stepwise, flow

PATIENCE = 100
"""Starts in a row that find no new state, after which the proposer has nothing left."""


@dataclass
class Walk:
    node: int = ROOT
    children: list[int] = field(default_factory=list)
    stack: list[int] = field(default_factory=list)
    """The open branches, with the next on top."""
    best: float = 0.0
    """The score of the best complete state so far."""
    idle_starts: int = 0


class TreeOfThoughts(Stepwise):
    """Depth-first search: propose k moves, judge them, follow the best, and backtrack.

    Judges err, so a branch that the judge rejects only waits until the others are done, and the
    search goes on while any open branch scores more than the best complete state. From Yao et al.,
    arXiv 2305.10601, whose form is `prune=0.5`. With `restart`, states keep their verdicts, and it
    gives up after 100 starts in a row that find no new state.

    It costs up to `steps` proposals, and judges `k` states for each. Use it as the default search.
    """

    prune: float | None = Field(default=None, gt=0, le=1)
    """Drop a state that has a claim less likely than this, and stop at the first answer."""
    lazy: bool = False
    """With `prune`: judge moves one by one, in the proposer's order, until one is kept."""
    restart: bool = False
    """When every branch has failed, start again from the root with new proposals."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.lazy and not self.prune:
            raise ValueError("lazy needs a threshold, as in prune=0.5")
        return self

    def graph(self) -> Graph:
        return flow(Walk, self.propose, self.evaluate, self.backtrack)

    async def propose(
        self, search: Search, walk: Walk
    ) -> Command[Literal["evaluate", "backtrack"]]:
        known = search.children(walk.node)
        proposed = await search.expand(walk.node, k=self.k, fresh=not self.restart)
        children = [node for node in dict.fromkeys(proposed) if not search[node].pruned]
        idle = walk.idle_starts if search.children(walk.node) == known else 0
        now = 1 if self.lazy else len(children)
        update = {"children": children[:now], "stack": walk.stack + children[now:][::-1]}
        return Command(
            goto="evaluate" if children else "backtrack", update=update | {"idle_starts": idle}
        )

    async def evaluate(
        self, search: Search, walk: Walk
    ) -> Command[Literal["propose", "backtrack"]] | None:
        best, kept = walk.best, []
        for child in search.sift(await search.evaluate(*walk.children), self.prune or 0):
            if not search[child].complete:
                kept.append(child)
            elif self.prune:
                search.select(child)
                return None
            else:
                best = max(best, search.score(child))
        update = {"best": best, "stack": walk.stack + kept[::-1]}
        if kept and self.promising(search, kept[0], best):
            return Command(
                goto="propose", update=update | {"node": kept[0], "stack": walk.stack + kept[:0:-1]}
            )
        if best and all(search.score(node) <= best for node in walk.stack + kept):
            return None
        return Command(goto="backtrack", update=update)

    async def backtrack(
        self, search: Search, walk: Walk
    ) -> Command[Literal["propose", "evaluate"]] | None:
        stack = [node for node in walk.stack if not walk.best or search.score(node) > walk.best]
        if not stack and self.restart and not walk.best and walk.idle_starts < PATIENCE:
            again = {"node": search.backtrack(ROOT), "idle_starts": walk.idle_starts + 1}
            return Command(goto="propose", update=again)
        if not stack:
            return None
        accepted = (node for node in reversed(stack) if self.promising(search, node, walk.best))
        node = next(accepted, None) or search.ranked(stack)[0]
        stack.remove(node)
        if (parent := search.parent(node)) != walk.node:
            search.backtrack(parent)
        if self.lazy:
            return Command(
                goto="evaluate", update={"node": parent, "children": [node], "stack": stack}
            )
        return Command(goto="propose", update={"node": node, "stack": stack})

    def promising(self, search: Search, node: int, best: float) -> bool:
        accepted = self.prune is not None or search[node].verdict != "broken"
        return accepted and (not best or search.score(node) > best)
