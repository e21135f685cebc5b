"""Recursive self-aggregation (Venkatraman et al. 2025, arXiv 2509.26626)."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import ClassVar, Literal

from langgraph.types import Command
from pydantic import Field

from backtrail import Graph, Search, flow
from backtrail.search.controllers._sampling import Voting


@dataclass
class Population:
    members: list[int] = field(default_factory=list)
    round: int = 0


class Aggregate(Voting):
    """Keep a population of answers, and write each new one from a few of the last generation.

    From Venkatraman et al., arXiv 2509.26626. The model sees the reasoning of each answer in its
    group. The last generation votes.

    It costs `samples` long calls for each generation. Use it when there is no judge, and wrong
    answers have right parts.
    """

    group: int = Field(default=3, ge=1)
    """Answers that each new one is written from: the paper's K."""
    rounds: int = Field(default=2, ge=1, le=100)
    """Generations after the first. Each has `samples` answers."""
    wording: ClassVar[Mapping[str, str]] = {
        "aggregate": (
            "Here are earlier attempts, any of which may be wrong. Keep what is right in them, "
            "settle where they disagree, and write one better solution. If all are wrong, try "
            "another way.\n{attempts}"
        )
    }

    def graph(self) -> Graph:
        return flow(Population, self.breed, self.count)

    def most_steps(self, depth: int) -> int:
        return self.samples * (1 + self.rounds)

    def most_quoted(self, solution: int) -> int:
        return min(self.group, self.samples) * solution

    async def breed(self, search: Search, last: Population) -> Command[Literal["breed", "count"]]:
        advice = [self.shown(search, last.members) for _ in range(self.samples)]
        with search.until_stopped():
            born = await search.solve(style="cot", advice=advice)
            members = [node for node in born if not search[node].fault] or last.members
            goto: Literal["breed", "count"] = "breed" if last.round < self.rounds else "count"
            return Command(goto=goto, update={"members": members, "round": last.round + 1})
        # The budget cut this generation short, so the one before fills its places.
        return Command(goto="count", update={"members": search.answers()[-self.samples :]})

    async def count(self, search: Search, population: Population) -> None:
        self.elect(search, population.members)

    def shown(self, search: Search, members: list[int]) -> str:
        group = search.rng.sample(members, min(self.group, len(members)))
        attempts = [f"\nAttempt {n}:\n{search.text(node)}" for n, node in enumerate(group, 1)]
        return search.fill("aggregate", attempts="\n".join(attempts))
