"""Modularity maximisation (Momennejad et al. 2023, CogEval, supplementary experiment 1)."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any, ClassVar, Literal

from pydantic import Field

from backtrail.environments.base import Environment
from backtrail.environments.deferred import Deferred
from backtrail.environments.graph_files import MAX_NODES, simple_edges
from backtrail.environments.modularity.controls import greedy_merge, label_order
from backtrail.environments.modularity.graphs import (
    CLASSIC,
    Network,
    block_graphs,
    classic,
    read_networks,
)
from backtrail.environments.modularity.rules import METRICS, Division, DivisionKey
from backtrail.environments.modularity.stages import staged
from backtrail.problem import Example, Problem, Stage, State
from backtrail.support.errors import InputError
from backtrail.support.seeds import seeded
from backtrail.support.sharing import shared_list


class Modularity(Environment):
    """Divide a graph into the communities with the highest modularity."""

    graph: Literal["blocks", "classic", "karate", "florentine", "davis", "les-miserables"] = (
        "blocks"
    )
    """The paper's family, all four classic networks, or one of them."""
    blocks: int = Field(default=3, ge=2, le=MAX_NODES)
    """How many blocks a generated graph has."""
    block_size: int = Field(default=5, ge=3, le=500)
    """How many nodes a block has."""
    density: float | None = Field(default=None, gt=0, le=1)
    """Only the blocks whose density is nearest to this. By default all, from line to clique."""
    relabel: bool = False
    """Show shuffled numbers in place of the names in your file. Generated graphs always do."""
    claims: Literal["full", "simple"] = Field(default="full", repr=False)
    """Edition 1: a model judge only rates the groups, so it misses a doubled or invented node."""
    stages: Literal["full", "simple"] = Field(default="full", repr=False)
    """Edition 1: a stage in the examples of staged-prompt places one node, not a whole group."""

    metrics = METRICS
    plain_mean = False
    controls: ClassVar[Mapping[str, Any]] = {
        "label-order": label_order,
        "greedy-merge": greedy_merge,
    }

    def load(self, path: Path) -> Deferred:
        networks = shared_list(read_networks, path)
        return Deferred.of(networks, lambda each: _example(self._relabelled(each), self.claims))

    def generate(self, seed: int, count: int) -> Iterator[Example]:
        return (_example(network, self.claims) for network in self._generated(seed, count))

    def records(self, source: Path | None, seed: int, count: int) -> Iterator[Mapping[str, Any]]:
        written = 0
        for network in islice(
            self._read(source) if source else self._generated(seed, count), count
        ):
            written += 1
            yield network.model_dump(mode="json", exclude_defaults=True)
        if written < count:
            raise InputError(f"{source or self.graph} has only {written} graphs.")

    def shown(self, tested: Problem, pool: Iterable[Example], count: int) -> list[Example]:
        """Small graphs of their own, since a user's may be huge or be the tested one again."""
        return super().shown(tested, map(_worked, range(2 * count + 20)), count)

    def overlaps(self, shown: Example, tested: Problem) -> bool:
        assert isinstance(shown.problem, Division) and isinstance(tested, Division)
        return any(tested.graph.has_edge(a, b) for a, b in shown.problem.edges)

    def staged(self, shown: Example, solution: State, *, errs: bool) -> Sequence[Stage]:
        assert isinstance(shown.problem, Division)
        return staged(shown.problem, solution, errs=errs) if self.stages == "full" else ()

    def _read(self, path: Path) -> Iterator[Network]:
        return map(self._relabelled, read_networks(path))

    def _relabelled(self, network: Network) -> Network:
        return network.relabelled(seeded("labels", network.id)) if self.relabel else network

    def _generated(self, seed: int, count: int) -> Iterator[Network]:
        if self.graph == "blocks":
            return islice(block_graphs(seed, self.blocks, self.block_size, self.density), count)
        return (classic(name, seed) for name in CLASSIC if self.graph in {name, "classic"})


def _example(network: Network, claims: str = "full") -> Example:
    rng = seeded("edges", network.id)
    edges = simple_edges(network.edges, directed=False)
    rng.shuffle(edges)
    division = Division(
        network.names(),
        [(a, b) if rng.random() < 0.5 else (b, a) for a, b in edges],
        full_claims=claims == "full",
    )
    tags = {"graph": network.graph}
    if network.density is not None:
        tags["density"] = str(network.density)
    return Example(network.id, division, DivisionKey(division), tags)


@cache
def _worked(number: int) -> Example:
    """Their blocks differ in number and size, and their nodes are numbered from 101."""
    network = next(block_graphs(-1 - number, 2 + number % 3, 4 - number % 2, 0.9))
    return _example(network.relabelled(seeded("worked", number), first=101))
