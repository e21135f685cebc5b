"""Particle filtering (Puri et al. 2025, arXiv 2502.01618)."""

from dataclasses import dataclass
from typing import Literal

from langgraph.types import Command
from pydantic import Field

from backtrail import ROOT, Graph, Search, Stepwise, flow


@dataclass
class Swarm:
    nodes: list[int] | None = None
    """Where each particle is. Several can share a node."""


class Particles(Stepwise):
    """Each particle takes a random step; then all are drawn anew, the likelier ones more often.

    From Puri et al., arXiv 2502.01618. A particle's weight is the odds of its score. The best
    answer that any particle reached wins.

    Each level costs `samples` proposals and as many judgings. Use it when the proposer is good, and
    the judge is too noisy to prune by.
    """

    samples: int = Field(default=8, ge=1, le=10_000)
    """Particles."""
    k: int | None = Field(default=1, ge=1, le=1)
    """Always 1: a particle takes one move."""
    steps: int | None = Field(default=None, ge=1)
    """How often the proposer may be asked. The samples and the depth bound it anyway."""
    default_temperature = 0.7

    def graph(self) -> Graph:
        return flow(Swarm, self.step, self.weigh, self.resample)

    def most_steps(self, depth: int) -> int:
        return self.samples * depth

    async def step(self, search: Search, swarm: Swarm) -> Command[Literal["weigh"]] | None:
        nodes = swarm.nodes or [ROOT] * self.samples
        moved = await search.draw(*nodes)
        finished = [node for node in nodes if search[node].complete]
        return Command(goto="weigh", update={"nodes": finished + moved}) if moved else None

    async def weigh(self, search: Search, swarm: Swarm) -> Command[Literal["resample"]] | None:
        alive = search.sift(await search.evaluate(*swarm.nodes or ()))
        return Command(goto="resample", update={"nodes": alive}) if alive else None

    async def resample(self, search: Search, swarm: Swarm) -> Command[Literal["step"]]:
        nodes = swarm.nodes or []
        drawn = search.rng.choices(nodes, [odds(search.score(n)) for n in nodes], k=self.samples)
        for node in sorted(set(nodes) - set(drawn)):
            if not search[node].complete:
                search.prune(node)
        return Command(goto="step", update={"nodes": drawn})


def odds(score: float) -> float:
    """The weight that the authors' code gives: a softmax over the scores' log-odds."""
    return max(score, 1e-300) / max(1 - score, 1e-7)
