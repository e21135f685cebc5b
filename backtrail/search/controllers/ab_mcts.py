"""Adaptive branching MCTS (Misaki et al. 2025, arXiv 2503.04412): variant A, with Beta priors."""

import random
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import ClassVar, Literal, NamedTuple

from langgraph.types import Command
from pydantic import Field

from backtrail import Graph, Judging, Search, flow
from backtrail.search.controllers._sampling import Sampler


class Sample(NamedTuple):
    lineage: tuple[int, ...]
    """The answers that this one grew from, oldest first."""
    node: int | None
    """None if the reply gave no answer."""
    score: float


@dataclass
class History:
    done: list[Sample] = field(default_factory=list)
    lineage: tuple[int, ...] = ()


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
        if len(history.done) == self.samples or any(sample.score == 1 for sample in history.done):
            return None
        return Command(goto="generate", update={"lineage": descend(history.done, search.rng)})

    async def generate(self, search: Search, history: History) -> Command[Literal["select"]]:
        lineage = history.lineage
        failed = [node for node in lineage if search[node].verdict == "broken"]
        advice = search.fill("refine", attempt=search.text(lineage[-1])) if lineage else ""
        made = await search.solve(style="cot", rejected=failed, advice=advice)
        judged = await search.evaluate(*(node for node in made if search[node].complete))
        node, score = (judged[0], search.score(judged[0])) if judged else (None, 0.0)
        return Command(
            goto="select", update={"done": [*history.done, Sample(lineage, node, score)]}
        )


def descend(samples: list[Sample], rng: random.Random) -> tuple[int, ...]:
    """From the root, go deeper for as long as refining seems likelier to pay than widening."""
    lineage: tuple[int, ...] = ()
    while children := [s.node for s in samples if s.lineage == lineage and s.node is not None]:
        wider = [s for s in samples if s.lineage == lineage]
        deeper = [s for s in samples if s.lineage != lineage]
        if thompson(wider, rng) >= thompson(deeper, rng):
            break
        families = {c: [s for s in samples if c in (s.node, *s.lineage)] for c in children}
        child = max(children, key=lambda child: thompson(families[child], rng))
        lineage, samples = (*lineage, child), [s for s in samples if child in s.lineage]
    return lineage


def thompson(samples: list[Sample], rng: random.Random) -> float:
    """A draw from the posterior of the mean score, from a prior of Beta(0.5, 0.5)."""
    won = sum(sample.score for sample in samples)
    return rng.betavariate(0.5 + won, 0.5 + len(samples) - won)
