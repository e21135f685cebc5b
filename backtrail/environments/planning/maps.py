"""A scenario's map before or after its change, and the best plans on it."""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import cached_property
from itertools import pairwise

import networkx as nx

from backtrail.environments.graph_files import Link, in_order
from backtrail.environments.modularity.measures import best_partitions
from backtrail.environments.planning.scenario import Change, Scenario

MAX_COUNTED = 200
"""Clusters are counted on maps of up to this many places."""


class Map:
    def __init__(self, scenario: Scenario, *, changed: bool = True) -> None:
        change = (scenario.change if changed else None) or Change()
        self.start, self._goal, self._directed = scenario.start, scenario.goal, scenario.directed
        self.rewards = scenario.rewards | change.rewards
        self._slips = {slip.edge: slip for slip in change.slips}
        self.graph: nx.DiGraph[str] = nx.DiGraph()
        self.graph.add_edges_from(self._arcs(scenario.edges))
        reached: list[Link] = []
        if reach := change.reach:
            ways = [(reach.place, place) for place in self.exits(reach.like)]
            reached = [(a, b) for a, b in (ways if reach.portal else self._arcs(ways)) if a != b]
        self.graph.remove_edges_from(self._arcs(change.remove))
        self.graph.add_edges_from(self._arcs(change.add))
        self.portals = set(reached if reach and reach.portal else ()).difference(self.graph.edges)
        self.graph.add_edges_from(reached)

    def _arcs(self, edges: Iterable[Link]) -> list[Link]:
        arcs = [(a, b) for a, b in edges if a != b]
        return arcs if self._directed else arcs + [(b, a) for a, b in arcs]

    def exits(self, place: str) -> list[str]:
        return in_order(self.graph[place]) if place in self.graph else []

    def allows(self, route: Sequence[str]) -> bool:
        return all(self.graph.has_edge(a, b) for a, b in pairwise(route))

    @cached_property
    def depth(self) -> dict[str, int]:
        """The steps from the start to each place that can be reached."""
        return dict(nx.single_source_shortest_path_length(self.graph, self.start))

    @cached_property
    def targets(self) -> set[str]:
        """Where a right route ends. There is no such place if none can be reached."""
        if self._goal is not None:
            return {self._goal} & self.depth.keys()
        within = {place: value for place, value in self.rewards.items() if place in self.depth}
        most = max(within.values(), default=None)
        return {place for place, value in within.items() if value == most}

    @cached_property
    def distance(self) -> dict[str, int]:
        """The steps from each place to the nearest target."""
        layers = nx.bfs_layers(self.graph.reverse(copy=False), sorted(self.targets))
        return {place: steps for steps, layer in enumerate(layers) for place in layer}

    @property
    def length(self) -> int:
        """Of a best route."""
        return self.distance[self.start]

    def onward(self, place: str) -> list[str]:
        """The next places of all best routes from this one."""
        return [p for p in self.exits(place) if self.distance.get(p) == self.distance[place] - 1]

    def best_route(self) -> list[str]:
        route = [self.start]
        while onward := self.onward(route[-1]):
            route.append(onward[0])
        return route

    def leads_best(self, route: Sequence[str]) -> bool:
        """Whether some best route begins with this one."""
        steps = enumerate(route)
        closer = all(self.distance.get(place) == self.length - taken for taken, place in steps)
        return route[0] == self.start and closer and self.allows(route)

    def is_best(self, route: Sequence[str]) -> bool:
        return route[-1] in self.targets and self.leads_best(route)

    def shares_a_best_route(self, other: "Map") -> bool:
        layer = {self.start} if self.length == other.length else set()
        for _ in range(self.length):
            layer = {p for place in layer for p in {*self.onward(place)} & {*other.onward(place)}}
        return bool(layer)

    def expected_rewards(self) -> dict[str, Fraction]:
        """For each first step, with the best choices after it. Empty if the map has a cycle."""
        flow = self.graph.copy()
        flow.add_edges_from((edge[0], slip.instead) for edge, slip in self._slips.items())
        if not nx.is_directed_acyclic_graph(flow):
            return {}
        value: dict[str, Fraction] = {}

        def through(a: str, b: str) -> Fraction:
            if not (slip := self._slips.get((a, b))):
                return value[b]
            chance = Fraction(str(slip.chance))
            return (1 - chance) * value[b] + chance * value[slip.instead]

        for place in reversed(list(nx.topological_sort(flow))):
            here = Fraction(str(self.rewards.get(place, 0)))
            value[place] = max([here, *(through(place, b) for b in self.exits(place))])
        return {place: through(self.start, place) for place in self.exits(self.start)}

    def best_first_steps(self) -> list[str]:
        values = self.expected_rewards()
        most = max(values.values(), default=None)
        return [place for place, value in values.items() if value == most]

    def clusters(self) -> list[list[str]]:
        """The communities that Leiden finds, if there is no doubt that each is a dense cluster."""
        if self._directed or len(self.graph) > MAX_COUNTED:
            return []
        edges = [(a, b) for a, b in self.graph.edges if a < b]
        best, *ties = best_partitions(in_order(self.graph), edges)
        groups = [[p for p in best if best[p] == group] for group in sorted({*best.values()})]
        dense = all(len(g) > 2 and nx.density(self.graph.subgraph(g)) >= 0.8 for g in groups)
        return groups if dense and len(groups) > 1 and not ties else []
