"""Adaptive branching MCTS (Misaki et al. 2025, arXiv 2503.04412): variant A, with Beta priors."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Literal

from langgraph.types import Command
from pydantic import Field

from backtrail import ROOT, Graph, Judging, Search, flow
from backtrail.search.controllers._sampling import Sampler

Scores = dict[int, tuple[float, int]]
"""For each node, the sum of some scores and how many they are."""


@dataclass
class History:
    lineage: tuple[int, ...] = ()
    """The answers that the next one grows from, oldest first."""
    drawn: int = 0
    solved: bool = False
    children: dict[int, list[int]] = field(default_factory=dict)
    wider: Scores = field(default_factory=dict)
    """Of the answers that grew directly from each node."""
    deeper: Scores = field(default_factory=dict)
    """Of those that grew from its descendants."""
    family: Scores = field(default_factory=dict)
    """Of the node itself, and of all that grew from it."""

    def add(self, lineage: Sequence[int], made: Sequence[int], score: float) -> None:
        """`made` has the new answer, or nothing if the reply gave none."""
        *ancestors, parent = ROOT, *lineage
        self.drawn, self.solved = self.drawn + 1, score == 1
        self.children.setdefault(parent, []).extend(made)
        count(self.wider, [parent], score)
        count(self.deeper, ancestors, score)
        count(self.family, [*lineage, *made], score)


class AdaptiveBranching(Sampler, Judging):
    """Let Thompson sampling choose between a new answer and refining one that there is.

    From Misaki et al., arXiv 2503.04412: variant A, with Beta priors. A trace shows the answers
    side by side, and each prompt shows which answer it refines.

    It costs `samples` calls, one after another, and the judging of each. Use it when you do not
    know whether new samples or revisions pay more.
    """

    samples: int = Field(default=16, ge=1, le=10_000)
    """Whole answers to draw, new or refined. It stops sooner at a score of 1."""
    wording: ClassVar[Mapping[str, str]] = {
        "refine": "Check this earlier attempt, and improve on it if you can:\n{attempt}"
    }

    def graph(self) -> Graph:
        return flow(History, self.select, self.generate)

    def most_quoted(self, solution: int) -> int:
        return self.samples * solution

    async def select(self, search: Search, history: History) -> Command[Literal["generate"]] | None:
        if history.drawn == self.samples or history.solved:
            return None
        return Command(goto="generate", update={"lineage": descend(history, search.rng)})

    async def generate(self, search: Search, history: History) -> Command[Literal["select"]]:
        lineage = history.lineage
        failed = [node for node in lineage if search[node].verdict == "broken"]
        advice = search.fill("refine", attempt=search.text(lineage[-1])) if lineage else ""
        made = await search.solve(style="cot", rejected=failed, advice=advice)
        judged = await search.evaluate(*(node for node in made if search[node].complete))
        history.add(lineage, judged[:1], search.score(judged[0]) if judged else 0.0)
        return Command(goto="select", update=dict(vars(history)))


def count(scores: Scores, nodes: Sequence[int], score: float) -> None:
    for node in nodes:
        won, tried = scores.get(node, (0, 0))
        scores[node] = won + score, tried + 1


def descend(history: History, rng: random.Random) -> tuple[int, ...]:
    """From the root, go deeper for as long as refining seems likelier to pay than widening."""
    path = [ROOT]
    while children := history.children.get(node := path[-1]):
        if thompson(history.wider, node, rng) >= thompson(history.deeper, node, rng):
            break
        path.append(max(children, key=lambda child: thompson(history.family, child, rng)))
    return tuple(path[1:])


def thompson(scores: Scores, node: int, rng: random.Random) -> float:
    """A draw from the posterior of the mean score, from a prior of Beta(0.5, 0.5)."""
    won, tried = scores.get(node, (0, 0))
    return rng.betavariate(0.5 + won, 0.5 + tried - won)
