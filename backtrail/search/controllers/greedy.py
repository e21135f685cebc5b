"""Tree of thoughts without its backtracking."""

from dataclasses import dataclass, field
from typing import Literal

from langgraph.types import Command

from backtrail import ROOT, Graph, Search, Stepwise, flow


@dataclass
class Path:
    node: int = ROOT
    children: list[int] = field(default_factory=list)


class Greedy(Stepwise):
    """Take the move that the judge likes best, and never look back.

    Each move costs a proposal and the judging of `k` states. Use it to measure what backtracking
    adds.
    """

    def graph(self) -> Graph:
        return flow(Path, self.propose, self.evaluate)

    def most_steps(self, depth: int) -> int:
        return depth

    async def propose(self, search: Search, path: Path) -> Command[Literal["evaluate"]] | None:
        children = await search.expand(path.node, k=self.k)
        return Command(goto="evaluate", update={"children": children}) if children else None

    async def evaluate(self, search: Search, path: Path) -> Command[Literal["propose"]] | None:
        best, *_ = await search.evaluate(*path.children)
        if search[best].complete:
            search.select(best)
            return None
        return Command(goto="propose", update={"node": best})
