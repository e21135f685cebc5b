"""Verify-All (Knowledge Crosswords, section 4.2), with the loop in code."""

from dataclasses import dataclass, field
from typing import Literal

from langgraph.types import Command
from pydantic import Field

from backtrail import ROOT, Graph, Search, Searching, flow

PATIENCE = 3
"""Replies in a row that give no new answer, after which the proposer has none left."""


@dataclass
class Attempts:
    candidate: int = ROOT
    rejected: list[int] = field(default_factory=list)
    seen: set[str] = field(default_factory=set)
    """Their answers."""
    wasted: int = 0


class VerifyAll(Searching):
    """Propose a whole answer, verify all of it, and propose another until nothing fails.

    From Ding et al., arXiv 2310.01290. Its answers come from `proposer`, which is told every
    failure so far. An answer stands if the judge gives no verdict. The search gives up after three
    replies in a row that bring no new answer.

    Each attempt costs a call and its judging. Use it when the first answer is usually close, and
    the judge can name the flaw.
    """

    exemplars: int | None = Field(default=None, ge=0, le=100)
    """Worked examples. By default the environment's setting."""

    def graph(self) -> Graph:
        return flow(Attempts, self.propose, self.verify)

    def most_quoted(self, solution: int) -> int | None:
        return self.steps

    async def propose(
        self, search: Search, attempts: Attempts
    ) -> Command[Literal["verify", "propose"]] | None:
        style: Literal["cot", "direct"] = "cot" if self.reasoning else "direct"
        for candidate in await search.solve(style=style, rejected=attempts.rejected):
            if search[candidate].complete and spelled(search, candidate) not in attempts.seen:
                return Command(goto="verify", update={"candidate": candidate, "wasted": 0})
        if attempts.wasted + 1 < PATIENCE:
            return Command(goto="propose", update={"wasted": attempts.wasted + 1})
        search.stop = "exhausted"
        return None

    async def verify(
        self, search: Search, attempts: Attempts
    ) -> Command[Literal["propose"]] | None:
        await search.evaluate(attempts.candidate)
        if search.accepted(attempts.candidate):
            search.select(attempts.candidate)
            return None
        search.backtrack(ROOT)
        attempts.rejected.append(attempts.candidate)
        attempts.seen.add(spelled(search, attempts.candidate))
        return Command(
            goto="propose", update={"rejected": attempts.rejected, "seen": attempts.seen}
        )


def spelled(search: Search, node: int) -> str:
    return repr(sorted((search.answer(node) or {}).items()))
