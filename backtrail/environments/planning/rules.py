"""The rules of planning a route, and its key. A move goes to one place, and the last one stops."""

import re
from collections.abc import Container, Hashable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise

from backtrail.drawing import Edge, Graph, Mark, Vertex
from backtrail.environments.graph_files import MAX_DRAWN, Link
from backtrail.environments.move_text import unlisted, without_reason
from backtrail.environments.planning.maps import Map
from backtrail.environments.planning.reading import RouteReader
from backtrail.environments.planning.scenario import LOBBY, Domain, Scenario
from backtrail.environments.planning.wording import TEMPLATES, Story
from backtrail.environments.templated import Templated
from backtrail.problem import Answer, Check, Claim, Grade, GuidingKey, Move, State

METRICS = ("correct", "valid_path", "efficiency")
STOP = "stop"
GO, BEGIN = "go to ", "begin at "
"""Only a whole answer that has the wrong start can begin elsewhere."""
_STOPS = re.compile(
    r"\W{0,3}(?:(?:i|we)(?: can| should| will)? )?(?:stop|done|finish(?:ed)?)\b", re.IGNORECASE
)
_SHOWN_FAULTS = 5
_MAX_IN_PATTERN = 100


class Told(Templated):
    """What the questions about a map share."""

    wording = TEMPLATES

    def __init__(self, scenario: Scenario, domain: Domain, hint: str = "none") -> None:
        self.scenario, self.domain, self._hint = scenario, domain, hint
        self.story, self.world = Story(scenario, domain), Map(scenario)
        self.places, self.lead_in = scenario.places(), self.story.lead_in

    @property
    def question(self) -> str:
        return self.story.route_question

    @cached_property
    def reader(self) -> RouteReader:
        return RouteReader(self.places, self.scenario.start, self.world.rewards)

    def fields(self) -> Mapping[str, str]:
        return self.story.fields(self.question, self._hint)

    def go(self, place: str) -> Move:
        return GO + self.story.label(place)

    def route(self, state: State) -> list[str]:
        places = [self._place(step) for step in state if step != STOP]
        return places if state and state[0].startswith(BEGIN) else [self.scenario.start, *places]

    def _place(self, step: Move) -> str:
        return self.story.place(step.removeprefix(GO if step.startswith(GO) else BEGIN))

    def _draw(self, route: Sequence[str], goals: Container[str] = ()) -> Graph | None:
        """The map as it now is. A step that it does not allow is drawn as an edge of its own."""
        if len(self.places) + len(set(route)) > MAX_DRAWN:
            return None
        world, vertices = self.world, []
        for place in dict.fromkeys([*self.places, *route]):
            mark: Mark = "" if place not in route else "filled" if place in world.graph else "bad"
            reward = f" (${world.rewards[place]:g})" if place in world.rewards else ""
            notes = ["start"] * bool(route and place == world.start) + ["goal"] * (place in goals)
            vertices.append(Vertex(place, place + reward, mark, note=", ".join(notes)))
        return Graph(vertices, self._edges(route), self.scenario.directed)

    def _edges(self, route: Sequence[str]) -> list[Edge]:
        """The route's own have arrows, and are numbered in the order of its steps."""
        world, taken, edges = self.world, dict[Link, list[str]](), []
        for number, step in enumerate(pairwise(route), 1):
            taken.setdefault(step, []).append(str(number))
        for a, b in dict.fromkeys([*world.graph.edges, *taken]):
            portal = ["portal"] * ((a, b) in world.portals)
            two_way = not self.scenario.directed and world.allows([b, a])
            if (a, b) in taken:
                mark: Mark = "good" if world.allows([a, b]) else "bad"
                label = ", ".join(taken[a, b] + portal)
                edges.append(Edge(a, b, label, mark, self.story.step(a, b), directed=True))
            elif not (two_way and (a > b or (b, a) in taken)):
                edges.append(Edge(a, b, "".join(portal), directed=not two_way))
        return edges


class Walk(Told):
    def __init__(self, scenario: Scenario, domain: Domain, hint: str = "none") -> None:
        super().__init__(scenario, domain, hint)
        self.max_depth = len(self.places)
        self.answer_format = self.story.route_format
        self.move_format = f'"go to" and the next {self.story.words.noun}, or "stop" at the end'

    def state_of(self, route: Sequence[str]) -> State:
        start = self.scenario.start
        if start == LOBBY and route[0] != LOBBY:
            route = [LOBBY, *route]
        first = [] if route[0] == start else [BEGIN + self.story.label(route[0])]
        return (*first, *map(self.go, route[1:]), STOP)

    def moves(self, state: State) -> Sequence[Move]:
        """Every place that the route has not passed, whether or not an edge leads there."""
        if STOP in state:
            return []
        passed = set(self.route(state))
        return [STOP] * bool(state) + [self.go(p) for p in self.places if p not in passed]

    def state_key(self, state: State) -> Hashable:
        """A step back onto the route erases its loop. An answer keeps any loop that it has."""
        route, stopped = self.route(state), STOP in state
        return tuple(route if stopped else route[: route.index(route[-1]) + 1]), stopped

    def answer(self, state: State) -> Answer | None:
        return {"route": ", ".join(self.route(state))} if state[-1:] == (STOP,) else None

    def compose(self, answer: Answer) -> State:
        return self.read_answer(f"Answer: {answer['route']}") or ()

    def claims(self, state: State) -> list[Claim]:
        route = self.route(state)
        claims = [self._step(state, route, i) for i in range(1, len(route))]
        return [*claims, self._arrival(state, route)] if STOP in state else claims

    def _positions(self, state: State, *indices: int) -> tuple[int, ...]:
        """The moves that gave these places of the route."""
        shift = not state[0].startswith(BEGIN)
        return tuple(index - shift for index in indices if index >= shift)

    def _step(self, state: State, route: Sequence[str], i: int) -> Claim:
        text, evidence = self.story.step(route[i - 1], route[i]), self.story.evidence(route[i - 1])
        return Claim(text, evidence, self._positions(state, i - 1, i))

    def _arrival(self, state: State, route: Sequence[str]) -> Claim:
        moves = self._positions(state, len(route) - 1, len(route))
        return Claim(*self.story.arrival(route[-1]), moves)

    def verify(self, state: State) -> Check:
        """It looks only at the route's own places, so a sound route may still be a long way."""
        route, world, label = self.route(state), self.world, self.story.label
        failed, first = [], dict[str, int]()
        if route[0] != world.start:
            failed.append(Claim(f"The route starts at {label(world.start)}.", moves=(0,)))
        for i, place in enumerate(route):
            entries = world.graph.pred[place] if place in world.graph else ()
            skipped = min((first[p] for p in entries if p in first), default=i)
            if i and not world.allows(route[i - 1 : i + 1]):
                failed.append(self._step(state, route, i))
            elif place in first:
                text = f"The route passes {label(place)} only once."
                failed.append(Claim(text, moves=self._positions(state, first[place], i)))
            elif skipped < i - 1:
                text = f"From {label(route[skipped])}, {label(place)} is several steps away."
                failed.append(Claim(text, moves=self._positions(state, skipped, i)))
            elif place in world.targets and i < len(route) - 1:
                text = f"The route needs to go on after {label(place)}."
                failed.append(Claim(text, moves=self._positions(state, i, i + 1)))
            first.setdefault(place, i)
        arrived = route[-1] in world.targets
        if STOP in state and not arrived:
            failed.append(self._arrival(state, route))
        if failed:
            feedback = " ".join(f"False: {claim.text}" for claim in failed[:_SHOWN_FAULTS])
            return Check("broken", feedback, failed=tuple(failed))
        # The fewest steps that it can end with, so that search goes on while a shorter may exist.
        return Check("sound", score=1 - (len(route) - arrived) / (2 * len(self.places) + 1))

    def describe(self, state: State) -> str:
        return "\n".join([BEGIN + self.story.label(self.scenario.start), *state]) + "."

    def answer_pattern(self) -> str | None:
        """None where a name would need escaping, or the schema would be too large for a server."""
        if (
            len(self.places) > _MAX_IN_PATTERN
            or not "".join(self.places).replace(" ", "").isalnum()
        ):
            return None
        place = f"({'|'.join(self.places)})"
        return f"{place}(, {place}){{1,{len(self.places)}}}"

    def read_answer(self, reply: str) -> State | None:
        """A reply that offers several routes is held to the worst of them."""
        states = dict.fromkeys(map(self.state_of, self.reader.routes(reply)))
        return min(states, key=lambda state: Walk.verify(self, state).score or 0, default=None)

    def read_move(self, state: State, line: str) -> Move | None:
        text, route = without_reason(unlisted(line), self.places), self.route(state)
        if stop := _STOPS.match(text):
            return STOP if self.reader.named(text[stop.end() :]) in ([], route[-1:]) else None
        place = self.reader.next_place(text, route)
        return None if place is None else self.go(place)

    def explain(self, solution: State) -> str:
        route = self.route(solution)
        steps = (self.story.reason(a, b) for a, b in pairwise(route))
        count = f"That is {len(route) - 1} {'steps' if route[2:] else 'step'}"
        return "\n".join(
            [self.story.arrival(route[-1])[0], *steps, f"{count}, and no route is shorter."]
        )

    def draw(self, state: State) -> Graph | None:
        return self._draw(self.route(state), self.world.targets)


class FullWalk(Walk):
    """Its claims all hold only of a best route: they add the start and the length to the steps."""

    def claims(self, state: State) -> list[Claim]:
        route, claims = self.route(state), super().claims(state)
        if route[0] != self.scenario.start:
            claims.insert(0, Claim(*self.story.departure(route[0]), (0,)))
        if STOP in state:
            text = self.story.shortest(len(route) - 1)
            claims.append(Claim(text, self.story.whole, tuple(range(len(state)))))
        return claims

    def _step(self, state: State, route: Sequence[str], i: int) -> Claim:
        claim, change = super()._step(state, route, i), self.scenario.change
        # A new way is told from one of its ends only.
        if change and change.reach and not change.reach.portal:
            return replace(claim, evidence=f"{self.story.ways} {claim.evidence}")
        return claim

    def _arrival(self, state: State, route: Sequence[str]) -> Claim:
        claim = super()._arrival(state, route)
        return claim if self.scenario.goal else replace(claim, evidence=self.story.whole)


class WalkKey(GuidingKey):
    def __init__(self, walk: Walk) -> None:
        self._walk, self._world = walk, walk.world

    def grade(self, state: State) -> Grade:
        if STOP not in state:
            mistake = "unfinished" if state else "unparseable"
            return Grade(False, dict.fromkeys(METRICS, 0.0), mistake=mistake)
        route, world = self._walk.route(state), self._world
        solved = world.is_best(route)
        valid = len(route) > 1 and route[0] == world.start and world.allows(route)
        efficiency = world.length / (len(route) - 1) if valid and route[-1] in world.targets else 0
        metrics = dict(zip(METRICS, map(float, (solved, valid, efficiency)), strict=True))
        return Grade(solved, metrics, mistake="" if solved else self._mistake(route))

    def _mistake(self, route: Sequence[str]) -> str:
        """The first kind that fits."""
        world = self._world
        kinds = {
            "stale_map": self._walk.story.first_map.is_best(route),
            "wrong_start": route[0] != world.start,
            "hallucinated_edge": not world.allows(route),
            "loop": len(set(route)) < len(route),
            "wrong_goal": route[-1] not in world.targets,
        }
        return next((kind for kind, fits in kinds.items() if fits), "longer_than_needed")

    def viable(self, state: State) -> bool:
        route = self._walk.route(state)
        return self._world.is_best(route) if STOP in state else self._world.leads_best(route)

    def next_moves(self, state: State) -> Sequence[Move]:
        if STOP in state or not self.viable(state):
            return []
        return [*map(self._walk.go, self._world.onward(self._walk.route(state)[-1]))] or [STOP]

    def solution(self) -> State:
        return self._walk.state_of(self._world.best_route())
