"""Staged Prompting (Knowledge Crosswords, section 4.1), with the loop in code."""

from dataclasses import dataclass
from typing import Literal

from langgraph.types import Command

from backtrail import ROOT, Graph, Search, Stepwise, flow

TRIES = 3
"""At a state whose moves cannot be listed."""


@dataclass
class Stage:
    node: int = ROOT


class Staged(Stepwise):
    """Make one move and verify it; on an error, go back and propose again, knowing what failed.

    From Ding et al., arXiv 2310.01290. It gives a state up after `k` moves from it have failed.

    Each move costs a proposal and its judging. Use it when the first idea is usually right, and the
    model learns from feedback.
    """

    def graph(self) -> Graph:
        return flow(Stage, self.solve, self.verify, self.go_back)

    async def solve(self, search: Search, stage: Stage) -> Command[Literal["verify", "go_back"]]:
        listed = search.problem.moves(search.state(stage.node))
        tries = self.k or (TRIES if listed is None else len(listed))
        if len(search.children(stage.node)) < tries:
            for child in await search.expand(stage.node, k=1):
                return Command(goto="verify", update={"node": child})
        return Command(goto="go_back")

    async def verify(
        self, search: Search, stage: Stage
    ) -> Command[Literal["solve", "go_back"]] | None:
        await search.evaluate(stage.node)
        verdict, complete = search[stage.node].verdict, search[stage.node].complete
        if verdict == "scored" and complete:  # It stays in the running while a better is sought.
            return Command(
                goto="solve", update={"node": search.backtrack(search.parent(stage.node))}
            )
        if verdict == "broken":
            return Command(goto="go_back")
        if complete:
            search.select(stage.node)
            return None
        return Command(goto="solve")

    async def go_back(self, search: Search, stage: Stage) -> Command[Literal["solve"]] | None:
        if stage.node == ROOT:
            return None
        search.prune(stage.node, search[stage.node].feedback or "Every way on from it failed.")
        return Command(goto="solve", update={"node": search.backtrack(search.parent(stage.node))})
