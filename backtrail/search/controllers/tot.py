"""Depth-first Tree of Thoughts (Yao et al. 2023, arXiv 2305.10601).

`lazy` and `restart` give the form that Lin et al. used on linguistic olympiad puzzles.
"""

from bisect import insort_left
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
    rejected: list[int] = field(default_factory=list)
    """Those that wait until the stack is empty. In order, with the best last."""
    best: float = 0.0
    """The score of the best complete state so far."""
    newest: int = ROOT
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
        proposed = await search.expand(walk.node, k=self.k, fresh=not self.restart)
        children = [node for node in dict.fromkeys(proposed) if not search[node].pruned]
        newest = max([walk.newest, *proposed])
        idle = walk.idle_starts if newest == walk.newest else 0
        now = 1 if self.lazy else len(children)
        update = {"children": children[:now], "stack": walk.stack + children[now:][::-1]}
        progress = {"newest": newest, "idle_starts": idle}
        return Command(goto="evaluate" if children else "backtrack", update=update | progress)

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
        ahead = kept.pop(0) if kept and self.promising(search, kept[0], best) else None
        for node in reversed(kept):
            if self.prune is None and search[node].verdict == "broken":
                insort_left(walk.rejected, node, key=search.score)
            else:
                walk.stack.append(node)
        update = {"best": best, "stack": walk.stack, "rejected": walk.rejected}
        if ahead is not None:
            return Command(goto="propose", update=update | {"node": ahead})
        if best and all(search.score(node) <= best for node in walk.stack + walk.rejected[-1:]):
            return None
        return Command(goto="backtrack", update=update)

    async def backtrack(
        self, search: Search, walk: Walk
    ) -> Command[Literal["propose", "evaluate"]] | None:
        def beats_best(node: int) -> bool:
            return not walk.best or search.score(node) > walk.best

        if stack := list(filter(beats_best, walk.stack)):
            stack.remove(node := stack[-1])
        elif walk.rejected and beats_best(walk.rejected[-1]):
            node = walk.rejected.pop()
        elif self.restart and not walk.best and walk.idle_starts < PATIENCE:
            again = {"node": search.backtrack(ROOT), "idle_starts": walk.idle_starts + 1}
            return Command(goto="propose", update=again)
        else:
            return None
        if (parent := search.parent(node)) != walk.node:
            search.backtrack(parent)
        update = {"stack": stack, "rejected": walk.rejected}
        if self.lazy:
            return Command(goto="evaluate", update=update | {"node": parent, "children": [node]})
        return Command(goto="propose", update=update | {"node": node})

    def promising(self, search: Search, node: int, best: float) -> bool:
        accepted = self.prune is not None or search[node].verdict != "broken"
        return accepted and (not best or search.score(node) > best)
