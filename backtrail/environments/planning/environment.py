"""CogEval's planning tasks (Momennejad et al. 2023)."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any, ClassVar, Literal

from pydantic import Field

from backtrail.environments.base import Environment
from backtrail.environments.deferred import Deferred
from backtrail.environments.graph_files import MAX_NODES, Name, holds_records
from backtrail.environments.planning import sources
from backtrail.environments.planning.choices import ChoiceKey, ClusterCount, FirstStep
from backtrail.environments.planning.conditions import GROUPS
from backtrail.environments.planning.controls import direct_hop, first_map, random_walk
from backtrail.environments.planning.exploring import (
    UnseenClusterCount,
    UnseenFirstStep,
    UnseenWalk,
)
from backtrail.environments.planning.families import FAMILIES, disguised
from backtrail.environments.planning.paper import GRAPHS
from backtrail.environments.planning.rules import METRICS, FullWalk, Told, Walk, WalkKey
from backtrail.environments.planning.scenario import LOBBY, Condition, Domain, Scenario
from backtrail.environments.planning.wording import DOMAINS
from backtrail.problem import Example, Problem
from backtrail.support.errors import InputError
from backtrail.support.seeds import seeded

PaperGraph = Literal["n7line", "n7tree", "n13line", "n15star", "n16cluster", "n21star"]
Family = Literal["line", "tree", "communities", "sparse"]
Group = Literal["Traversal", "RewReval", "TransReval", "Shortcut", "Detour"]


class Planning(Environment):
    """Find the best route on a map that is told in words, also after it has changed."""

    graph: Literal["paper", PaperGraph, Family] = "paper"
    """The paper's six graphs, one of them, or a seeded family."""
    size: int = Field(default=20, ge=7, le=MAX_NODES - 1)
    """How many places a family's map has."""
    domain: Literal["all", Domain] = "all"
    """Numbered rooms, named places, or people."""
    condition: Literal["all", Condition, Group] = "all"
    """One condition of the paper, or one group of them."""
    map: Literal["told", "explore"] = "told"
    """explore: the map is not stated. The agent has tools to look around and to take a step."""
    hint: Literal["none", "bfs", "dfs"] = "none"
    """A description of a search algorithm after the question."""
    claims: Literal["full", "simple"] = Field(default="full", repr=False)
    """Edition 1: a model judge checks only the steps and the end, so a longer route passes."""
    pairs: int = Field(default=1, ge=1, le=1000)
    """Starts and goals for each step-path condition, on a paper's graph or a graph file."""
    start: Name | None = None
    """For a graph file: where routes start."""
    goal: Name | None = None
    """For a graph file: ask only the way here from `start`. Without it, pose every condition."""
    directed: bool = False
    """For an edge list: each edge leads one way."""

    metrics = METRICS
    controls: ClassVar[Mapping[str, Any]] = {
        "direct-hop": direct_hop,
        "first-map": first_map,
        "random-walk": random_walk,
    }

    def load(self, path: Path) -> Deferred:
        return Deferred.of(self._read(path), self._example)

    def generate(self, seed: int, count: int) -> Iterator[Example]:
        return map(self._example, self._generated(seed, count))

    def records(self, source: Path | None, seed: int, count: int) -> Iterator[Mapping[str, Any]]:
        written = 0
        for scenario in islice(
            self._read(source) if source else self._generated(seed, count), count
        ):
            written += 1
            always = {"directed": scenario.directed, "condition": scenario.condition}
            yield scenario.model_dump(mode="json", exclude_defaults=True) | always
        if written < count:
            raise InputError(
                f"{source or self.graph} has only {written} problems with these settings."
            )

    def shown(self, tested: Problem, pool: Iterable[Example], count: int) -> list[Example]:
        """Small maps of their own, since problems on one map give each other's routes away."""
        assert isinstance(tested, Told)
        condition = tested.scenario.condition.replace("path", "3stepPath")
        pool = (
            _worked(tested.domain, condition, self.hint, self.claims, n)
            for n in range(2 * count + 20)
        )
        return super().shown(tested, pool, count)

    def overlaps(self, shown: Example, tested: Problem) -> bool:
        assert isinstance(shown.problem, Told) and isinstance(tested, Told)
        return any(tested.world.allows(edge) for edge in shown.problem.world.graph.edges)

    def _conditions(self) -> list[str]:
        return [name for name, group in GROUPS.items() if self.condition in {"all", name, group}]

    def _generated(self, seed: int, count: int) -> Iterator[Scenario]:
        self._refuse_file_settings()
        domains = [domain for domain in DOMAINS if self.domain in {"all", domain}]
        conditions = self._conditions()
        if self.graph in FAMILIES:
            yield from islice(
                sources.family(self.graph, self.size, domains, conditions, seed), count
            )
        for graph in GRAPHS:
            if self.graph in {"paper", graph}:
                yield from sources.paper_grid(graph, domains, conditions, self.pairs)

    def _read(self, path: Path) -> Iterator[Scenario]:
        if holds_records(path):
            self._refuse_file_settings()
            return filter(self._selects, sources.from_records(path))
        if self.goal and not self.start:
            raise InputError("A goal needs a start. Add --set start=NAME.")
        ends, conditions = (self.start, self.goal), self._conditions()
        return sources.from_graph_file(path, ends, conditions, self.pairs, directed=self.directed)

    def _refuse_file_settings(self) -> None:
        if self.start or self.goal or self.directed:
            raise InputError("The settings start, goal and directed are only for a graph file.")

    def _selects(self, scenario: Scenario) -> bool:
        return (
            self.graph in {"paper", scenario.graph}
            and (scenario.domain is None or self.domain in {"all", scenario.domain})
            and self.condition in {"all", scenario.condition, _group(scenario)}
        )

    def _example(self, scenario: Scenario) -> Example:
        domain = scenario.domain or self.domain
        if domain == "all":
            numbered = all(place.isdecimal() or place == LOBBY for place in scenario.places())
            domain = "ordRooms" if numbered else "unordSpatial"
        return _example(scenario, domain, self.hint, self.claims, told=self.map == "told")


def _group(scenario: Scenario) -> str:
    return GROUPS.get(scenario.condition, "Traversal")


def _example(
    scenario: Scenario, domain: Domain, hint: str, claims: str, *, told: bool = True
) -> Example:
    tags = {"graph": scenario.graph, "domain": domain, "condition": scenario.condition}
    tags["group"] = _group(scenario)
    counts = scenario.condition == "nClusters"
    if counts or (scenario.change and scenario.change.slips):
        forms = (FirstStep, ClusterCount) if told else (UnseenFirstStep, UnseenClusterCount)
        choice = forms[counts](scenario, domain, hint)
        return Example(scenario.id, choice, ChoiceKey(choice), tags)
    walk = (UnseenWalk if not told else FullWalk if claims == "full" else Walk)(
        scenario, domain, hint
    )
    return Example(scenario.id, walk, WalkKey(walk), tags)


@cache
def _worked(domain: Domain, condition: str, hint: str, claims: str, number: int) -> Example:
    """Rooms are numbered from 101, and other names are invented."""
    families, size = ["tree", "sparse", "line"], 9
    if condition == "nClusters":
        families, size = ["communities"], 12 + 4 * (number % 3)
    made = (
        scenario
        for name in families[number % 2 :] or families
        for scenario in sources.family(name, size, [domain], [condition], -1 - number)
    )
    return _example(
        disguised(next(made), domain, seeded("worked", number), first=101), domain, hint, claims
    )
