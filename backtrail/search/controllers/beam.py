"""Breadth-first Tree of Thoughts (Yao et al. 2023, arXiv 2305.10601, algorithm 1).

`subtrees` is Hugging Face's diverse verifier tree search, which extends the beam search of Snell
et al. 2024 (arXiv 2408.03314).
"""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Literal, Self

from langgraph.types import Command
from pydantic import Field, model_validator

from backtrail import ROOT, Graph, Search, Stepwise, flow


@dataclass
class Level:
    beams: list[list[int]] = field(default_factory=lambda: [[ROOT]])
    """One for each subtree: its candidates, and after `keep` the best of them in order."""
    split: bool = False


class Beam(Stepwise):
    """Breadth-first search: propose moves from every kept state, judge them, and keep the best.

    From Yao et al., arXiv 2305.10601. It ends when the best kept state is complete. With `subtrees`
    equal to `width`, it is diverse verifier tree search.

    Each level costs `width` proposals, and judges `k` states for each. Use it for short, wide
    problems.
    """

    width: int = Field(default=5, ge=1, le=1000)
    """States to keep at each step: the paper's b."""
    rank: Literal["value", "vote"] = "value"
    """The judge values each state alone, or sees them all and votes for the best."""
    subtrees: int = Field(default=1, ge=1)
    """Split the beam after the first step into this many, which never compete for places."""
    steps: int | None = Field(default=None, ge=1)
    """How many states may be expanded. The width and the depth bound it anyway."""
    default_temperature = 0.7

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.width % self.subtrees:
            raise ValueError(f"width={self.width} cannot be split into {self.subtrees} subtrees")
        if self.rank == "vote" and not str(self.judge).startswith(("model", "@")):
            raise ValueError("rank=vote needs a judge that is a model")
        return self

    def graph(self) -> Graph:
        return flow(Level, self.propose, self.evaluate, self.keep)

    def most_steps(self, depth: int) -> int:
        return self.width * depth

    def most_quoted(self, solution: int) -> int:
        # A vote shows each kept state and each of its children.
        rivals = self.width * super().most_quoted(0) if self.rank == "vote" else 0
        return max(rivals * solution, super().most_quoted(solution))

    async def propose(self, search: Search, level: Level) -> Command[Literal["evaluate"]] | None:
        going = [beam for beam in level.beams if not search[beam[0]].complete]
        parents = [node for beam in going for node in beam if not search.refuted(node)]
        children = await search.expand(*parents, k=self.k, fresh=False)
        places: dict[int, list[int]] = defaultdict(list)
        for place, child in enumerate(children):
            places[search.parent(child)].append(place)
        beams = [
            [node for node in beam if search[node].complete] + [children[place] for place in own]
            for beam in going
            if (own := sorted({place for node in set(beam) for place in places[node]}))
        ]
        return Command(goto="evaluate", update={"beams": beams}) if beams else None

    async def evaluate(self, search: Search, level: Level) -> Command[Literal["keep"]]:
        if self.rank == "vote":
            for candidates in level.beams:
                await search.compare(*candidates)
        else:
            await search.evaluate(*(node for candidates in level.beams for node in candidates))
        return Command(goto="keep")

    async def keep(self, search: Search, level: Level) -> Command[Literal["propose"]]:
        beams = [ranked(search, candidates) for candidates in level.beams]
        if not level.split:
            beams = [beams[0][first :: self.subtrees] for first in range(self.subtrees)]
        beams = [beam[: self.width // self.subtrees] for beam in beams if beam]
        dropped = {n for beam in level.beams for n in beam} - {n for beam in beams for n in beam}
        for node in sorted(dropped):
            search.prune(node)
        return Command(goto="propose", update={"beams": beams, "split": True})


def ranked(search: Search, candidates: list[int]) -> list[int]:
    """Best first, ties in order. As in the paper's code, a repeated candidate is worth nothing."""
    first = {node: place for place, node in reversed(list(enumerate(candidates)))}
    values = [search.score(n) if first[n] == place else 0 for place, n in enumerate(candidates)]
    return [candidates[place] for place in sorted(range(len(values)), key=lambda p: -values[p])]
