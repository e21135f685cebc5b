"""Planning on a map that is not told: the agent looks around, and walks."""

from collections.abc import Mapping, Sequence
from typing import Any

from backtrail.environments.planning.choices import ClusterCount, FirstStep
from backtrail.environments.planning.rules import FullWalk, Told, Walk
from backtrail.environments.planning.scenario import Domain, Scenario
from backtrail.environments.planning.wording import HINTS
from backtrail.problem import Problem, State
from backtrail.support.replies import folded
from backtrail.support.tool_calls import ToolCall


class Explorer:
    """It stands somewhere on the map as it now is, and sees only the ways out of there."""

    def __init__(self, problem: Told) -> None:
        self._problem, self.visited = problem, [problem.scenario.start]

    def look(self) -> str:
        """See where you are, where you can go from here, and any reward that is here."""
        story, world, here = self._problem.story, self._problem.world, self.visited[-1]
        exits = ", ".join(map(story.label, world.exits(here))) or "nowhere"
        told = [f"You are at {story.label(here)}. One step leads to: {exits}."]
        told += [story.rewards({here: world.rewards[here]})] if here in world.rewards else []
        change = self._problem.scenario.change
        told += [
            f"With probability {slip.chance:g}, the way to {story.label(slip.edge[1])} leads to "
            f"{story.label(slip.instead)} instead."
            for slip in (change.slips if change else ())
            if slip.edge[0] == here
        ]
        return " ".join(told)

    def go(self, place: str | int) -> str:
        """Take one step, or return to any place where you have been. Then look around."""
        story, asked = self._problem.story, folded(str(place))
        for near in (*self._problem.world.exits(self.visited[-1]), *self.visited):
            if asked in (folded(near), folded(story.label(near))):
                self.visited.append(near)
                return self.look()
        return f"You cannot go to {place} from here. {self.look()}"


class Unseen(Told):
    """Its rules and claims would give the map away, so a judge has only what was observed."""

    verify = Problem.verify

    def __init__(self, scenario: Scenario, domain: Domain, hint: str = "none") -> None:
        super().__init__(scenario, domain, hint)
        self.lead_in, self.tools = (), self.reset()
        self.max_tool_calls = 2 * len(self.places)

    def reset(self) -> Sequence[Any]:
        explorer = Explorer(self)
        return explorer.look, explorer.go

    def fields(self) -> Mapping[str, str]:
        story = self.story
        start = f"You have no map, and you start at {story.label(self.scenario.start)}."
        told = f"{story.words.setting} {story.ways} {start}"
        return {"map": told, "change": "", "question": self.question, "hint": HINTS[self._hint]}

    def claims(self, state: State) -> Any:
        return None

    def tool_moves(self, observed: Sequence[tuple[ToolCall, str]]) -> Sequence[ToolCall | str]:
        """Look; then step to a new place, or answer with the way that was walked."""
        if not observed:
            return [ToolCall("look", {})]
        explorer = Explorer(self)
        for (name, arguments), _ in observed:
            if name == "go" and isinstance(arguments, dict):
                explorer.go(arguments.get("place", ""))
        route = explorer.visited
        onward = (place for place in self.world.exits(route[-1]) if place not in route)
        steps = [ToolCall("go", {"place": self.story.label(place)}) for place in onward]
        if isinstance(self, ClusterCount):
            return [*steps, *(f"Answer: {count}" for count in self.moves(()))]
        answered = route if isinstance(self, Walk) else route[1:2]
        return [*steps, *[f"Answer: {', '.join(answered)}"] * bool(route[1:])]


class UnseenWalk(Unseen, FullWalk):
    pass


class UnseenFirstStep(Unseen, FirstStep):
    pass


class UnseenClusterCount(Unseen, ClusterCount):
    pass
