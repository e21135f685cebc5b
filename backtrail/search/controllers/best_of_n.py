"""Best-of-N with a verifier, plain or weighted (Snell et al. 2024, arXiv 2408.03314)."""

from typing import Literal

from langgraph.types import Command

from backtrail import Graph, Judging, Search, flow
from backtrail.search.controllers._prompting import Nothing
from backtrail.search.controllers._sampling import Sampler


class BestOfN(Sampler, Judging):
    """Sample several answers, have the judge score each, and take the best.

    From Snell et al., arXiv 2408.03314. It samples and judges in batches that double, so that a
    budget is never spent on samples alone.

    It costs `samples` calls, and the judging of each distinct solution. Use it when checking is
    easier than solving.
    """

    pick: Literal["top", "weighted"] = "top"
    """The answer with the highest score, or the one whose samples' scores add up to the most."""

    def graph(self) -> Graph:
        return flow(Nothing, self.sample, self.choose)

    async def sample(self, search: Search, state: Nothing) -> Command[Literal["choose"]]:
        # A budget that went on samples alone would leave none judged, so the batches double.
        drawn = 0
        with search.until_stopped():
            while size := min(max(drawn, 1), self.samples - drawn):
                answers = await search.solve(size, style="cot")
                await search.evaluate(*(node for node in answers if search[node].complete))
                drawn += size
        return Command(goto="choose")

    async def choose(self, search: Search, state: Nothing) -> None:
        judged = [node for node in search.answers() if search[node].verdict]
        weighted = self.pick == "weighted"
        top = next(iter(search.ranked(judged)), None)
        search.select(search.vote(judged, weighted=True) if weighted else top)
