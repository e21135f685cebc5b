"""Best-first search with a judge as its value function (Koh et al. 2024, arXiv 2407.01476)."""

from dataclasses import dataclass, field
from typing import Literal

from langgraph.types import Command

from backtrail import ROOT, Graph, Search, Stepwise, flow


@dataclass
class Frontier:
    node: int = ROOT
    open: list[int] = field(default_factory=list)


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
        children = await search.evaluate(*search.children(frontier.node))
        return Command(goto="take_best", update={"open": frontier.open + search.sift(children)})

    async def take_best(
        self, search: Search, frontier: Frontier
    ) -> Command[Literal["propose"]] | None:
        if not frontier.open:
            return None
        best = max(
            frontier.open, key=lambda n: (search.score(n), search[n].complete, len(search.state(n)))
        )
        if search[best].complete:
            search.select(best)
            return None
        if search.parent(best) != frontier.node:
            search.backtrack(search.parent(best))
        others = [node for node in frontier.open if node != best]
        return Command(goto="propose", update={"node": best, "open": others})
