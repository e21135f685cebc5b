"""Best-first search with a judge as its value function (Koh et al. 2024, arXiv 2407.01476)."""

from bisect import insort_left
from dataclasses import dataclass, field
from typing import Literal

from langgraph.types import Command

from backtrail import ROOT, Graph, Search, Stepwise, flow


@dataclass
class Frontier:
    node: int = ROOT
    open: list[int] = field(default_factory=list)
    """In order, with the best last."""


class BestFirst(Stepwise):
    """Always go on from the best open state, wherever in the tree it is.

    It ends when that state is complete. Of equal states it takes an answer first, then the deepest.
    After Koh et al., arXiv 2407.01476, who stop at a threshold instead.

    It costs as much as `tot`, or more if scores fall with depth. Use it when scores at different
    depths can be compared.
    """

    def graph(self) -> Graph:
        return flow(Frontier, self.propose, self.evaluate, self.take_best)

    async def propose(self, search: Search, frontier: Frontier) -> Command[Literal["evaluate"]]:
        await search.expand(frontier.node, k=self.k)
        return Command(goto="evaluate")

    async def evaluate(self, search: Search, frontier: Frontier) -> Command[Literal["take_best"]]:
        def merit(node: int) -> tuple[float, bool, int]:
            return search.score(node), search[node].complete, len(search.state(node))

        for child in search.sift(await search.evaluate(*search.children(frontier.node))):
            insort_left(frontier.open, child, key=merit)
        return Command(goto="take_best", update={"open": frontier.open})

    async def take_best(
        self, search: Search, frontier: Frontier
    ) -> Command[Literal["propose"]] | None:
        if not frontier.open:
            return None
        best = frontier.open.pop()
        if search[best].complete:
            search.select(best)
            return None
        if search.parent(best) != frontier.node:
            search.backtrack(search.parent(best))
        return Command(goto="propose", update={"node": best, "open": frontier.open})
