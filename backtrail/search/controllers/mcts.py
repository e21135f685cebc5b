"""Monte Carlo tree search with UCT, as in LATS (Zhou et al. 2023, arXiv 2310.04406)."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import ClassVar, Literal, Self

from langgraph.types import Command
from pydantic import Field, model_validator

from backtrail import ROOT, Graph, Search, Stepwise, flow

MEMORY = 3
"""The latest reflections that the proposer is shown."""


@dataclass
class Statistics:
    node: int = ROOT
    visits: dict[int, int] = field(default_factory=dict)
    """The rollouts through each node."""
    rewards: dict[int, list[float]] = field(default_factory=dict)
    """Their sum, in the parts that `exact_sum` gives."""
    closed: set[int] = field(default_factory=set)
    """Nodes with nothing left to try below them."""
    reflections: tuple[str, ...] = ()


class MonteCarlo(Stepwise):
    """Pick a leaf by UCT, roll out along the judge's favourites, and pass the reward back up.

    A rollout ends at an answer, a dead end or a rejected state. The search ends at an answer that
    the judge accepts. This follows LATS (Zhou et al., arXiv 2310.04406), but it takes no reward
    from the answer key, and adds no self-consistency term to a value. The judge's score counts as a
    first visit. With `reflect`, proposals see the last three lessons.

    It costs up to `steps` proposals, and judges `k` states for each. Use it when early mistakes
    show only late.
    """

    samples: int | None = Field(default=None, ge=1)
    """Rollouts. By default as many as the steps and the budget allow."""
    exploration: float = Field(default=1.0, ge=0)
    """The weight in UCT of being little visited."""
    reflect: bool = False
    """After a failed rollout the model writes down what went wrong, for later proposals."""
    wording: ClassVar[Mapping[str, str]] = {
        "reflection": (
            "{task}\n\nThis attempt failed:\n{state}\n\nThe judge said: {feedback}\n\n"
            "In one or two sentences, say what went wrong and what to do differently."
        ),
        "reflections": "Lessons from attempts that failed:\n{reflections}",
    }

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.reflect and self.proposer in {"listed", "oracle"}:
            raise ValueError("reflect needs a proposer that is a model")
        return self

    def graph(self) -> Graph:
        return flow(Statistics, self.select, self.roll_out, self.back_up, self.look_back)

    def most_quoted(self, solution: int) -> int:
        return super().most_quoted(solution) + MEMORY * self.reflect

    async def select(
        self, search: Search, stats: Statistics
    ) -> Command[Literal["roll_out"]] | None:
        if ROOT in stats.closed or stats.visits.get(ROOT, 0) == self.samples:
            return None
        node = ROOT
        while children := self.open_children(search, stats.closed, node):
            node = max(children, key=lambda child: self.uct(search, stats, child))
        if node != ROOT:
            search.backtrack(search.parent(node))
        return Command(goto="roll_out", update={"node": node})

    async def roll_out(
        self, search: Search, stats: Statistics
    ) -> Command[Literal["roll_out", "back_up"]] | None:
        node = stats.node
        if search[node].complete and search[node].verdict == "sound":
            search.select(node)
            return None
        advice = search.fill("reflections", reflections="\n".join(stats.reflections))
        children = await search.evaluate(*await search.expand(node, k=self.k, advice=advice))
        if not (children := search.sift(children)):
            stats.closed.add(node)
            return Command(goto="back_up", update={"closed": stats.closed})
        rejected = search[children[0]].verdict == "broken"
        return Command(goto="back_up" if rejected else "roll_out", update={"node": children[0]})

    async def back_up(
        self, search: Search, stats: Statistics
    ) -> Command[Literal["select", "look_back"]]:
        dead_end = stats.node in stats.closed and not search[stats.node].complete
        reward = 0.0 if dead_end else search.score(stats.node)
        visits, rewards, closed = stats.visits, stats.rewards, stats.closed
        for node in reversed(search.path(stats.node)):
            visits[node] = visits.get(node, 0) + 1
            rewards[node] = exact_sum(*rewards.get(node, ()), reward)
            expanded = search.children(node) and not self.open_children(search, closed, node)
            if expanded or not search.can_grow(node):
                closed.add(node)
        update = {"visits": visits, "rewards": rewards, "closed": closed}
        more = ROOT not in closed and visits[ROOT] != self.samples
        return Command(goto="look_back" if self.reflect and more else "select", update=update)

    async def look_back(self, search: Search, stats: Statistics) -> Command[Literal["select"]]:
        feedback = search[stats.node].feedback or "No way on from it was found."
        lesson = await search.ask("reflection", stats.node, feedback=feedback)
        return Command(
            goto="select", update={"reflections": (*stats.reflections, lesson)[-MEMORY:]}
        )

    def uct(self, search: Search, stats: Statistics, node: int) -> float:
        """The judge's score counts as a first visit, so siblings need not all be rolled out."""
        visits = 1 + stats.visits.get(node, 0)
        parent_visits = 1 + stats.visits.get(search.parent(node), 0)
        mean = math.fsum([search.score(node), *stats.rewards.get(node, ())]) / visits
        return mean + self.exploration * math.sqrt(math.log(parent_visits) / visits)

    def open_children(self, search: Search, closed: set[int], node: int) -> list[int]:
        return [c for c in search.children(node) if c not in closed and not search[c].pruned]


def exact_sum(*values: float) -> list[float]:
    """A few floats that add up to the same, unrounded, so that equal means stay a tie."""
    parts: list[float] = []
    while rest := math.fsum([*values, *(-part for part in parts)]):
        parts.append(rest)
    return parts
