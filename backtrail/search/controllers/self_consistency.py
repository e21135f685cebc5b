"""Self-consistency (Wang et al. 2022, arXiv 2203.11171).

`window` is the early stopping of Li et al. 2024 (arXiv 2401.10480).
"""

from dataclasses import dataclass
from typing import Literal

from langgraph.types import Command
from pydantic import Field

from backtrail import Graph, Search, flow
from backtrail.search.controllers._sampling import Voting


@dataclass
class Poll:
    drawn: int = 0


class SelfConsistency(Voting):
    """Sample several chains of thought, and take the answer that most of them reach.

    From Wang et al., arXiv 2203.11171. Only complete answers vote, and the seed breaks ties.

    It costs `samples` calls. Use it when wrong answers scatter and right ones agree.
    """

    window: int | None = Field(default=None, ge=2)
    """Sample this many at a time, and stop as soon as all of one window agree."""

    def graph(self) -> Graph:
        return flow(Poll, self.poll)

    async def poll(self, search: Search, poll: Poll) -> Command[Literal["poll"]] | None:
        size, agreed = min(self.window or self.samples, self.samples - poll.drawn), None
        with search.until_stopped():
            window = await search.solve(size, style="cot")
            if list(search.tally(window).values()) == [self.window]:
                agreed = window
            elif poll.drawn + size < self.samples:
                return Command(goto="poll", update={"drawn": poll.drawn + size})
        self.elect(search, agreed or search.answers())
        return None
