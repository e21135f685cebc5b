"""The two questions that one move answers: the best first step, and the number of clusters."""

from collections.abc import Sequence

from backtrail.drawing import Graph
from backtrail.environments.move_text import unlisted, without_reason
from backtrail.environments.planning.reading import read_count
from backtrail.environments.planning.rules import Told
from backtrail.problem import Answer, Check, Grade, GuidingKey, Move, State
from backtrail.support.replies import after_answer, plain


class FirstStep(Told):
    """Where some edges are unreliable, no whole route can be promised."""

    max_depth = 1
    answer_format = 'End with one line that starts with "Answer:" and names only that one.'
    move_format = '"go to" and where to go first'

    @property
    def question(self) -> str:
        return self.story.first_step_question

    def moves(self, state: State) -> Sequence[Move]:
        return [] if state else [self.go(p) for p in self.places if p != self.scenario.start]

    def answer(self, state: State) -> Answer | None:
        return {"first step": self.route(state)[1]} if state else None

    def compose(self, answer: Answer) -> State:
        return (self.go(answer["first step"]),)

    def verify(self, state: State) -> Check:
        route = self.route(state)
        if self.world.allows(route):
            return Check("sound")
        return Check("broken", f"False: {self.story.step(*route[:2])}")

    def read_answer(self, reply: str) -> State | None:
        """A whole route gives its first step."""
        stated = after_answer(reply) or plain(reply).strip().rpartition("\n")[2]
        start, routes = self.scenario.start, self.reader.routes(f"Answer: {stated}")
        steps = {place for place in self.reader.named(stated) if place != start}
        # A list of alternatives is no route.
        if routes and all(r[1:] and (r[0] == start or self.world.allows(r[:2])) for r in routes):
            steps = {route[route[0] == start] for route in routes}
        return (self.go(steps.pop()),) if len(steps) == 1 else None

    def read_move(self, state: State, line: str) -> Move | None:
        text = without_reason(unlisted(line), self.places)
        place = self.reader.next_place(text, [self.scenario.start])
        if place is None and len(routes := self.reader.routes(text)) == 1:
            return next(iter(self.read_answer(", ".join(routes[0])) or ()), None)
        return self.go(place) if place and place != self.scenario.start else None

    def explain(self, solution: State) -> str:
        return "\n".join(
            f"By way of {self.story.label(place)}, the expected reward is {float(value):g} dollars."
            for place, value in self.world.expected_rewards().items()
        )

    def draw(self, state: State) -> Graph | None:
        return self._draw(self.route(state))


class ClusterCount(Told):
    max_depth = 1
    answer_format = 'End with one line that starts with "Answer:" and gives only the number.'
    move_format = "the number of clusters"

    @property
    def question(self) -> str:
        return self.story.count_question

    def moves(self, state: State) -> Sequence[Move]:
        return [] if state else [str(count) for count in range(1, len(self.places) // 2 + 1)]

    def answer(self, state: State) -> Answer | None:
        return {"clusters": state[0]} if state else None

    def compose(self, answer: Answer) -> State:
        return (answer["clusters"],)

    def read_answer(self, reply: str) -> State | None:
        return None if (count := read_count(reply)) is None else (str(count),)

    def read_move(self, state: State, line: str) -> Move | None:
        return next(iter(self.read_answer(without_reason(unlisted(line))) or ()), None)

    def explain(self, solution: State) -> str:
        listed = (", ".join(map(self.story.label, group)) for group in self.world.clusters())
        return "\n".join(f"These are closely joined: {names}." for names in listed)

    def draw(self, state: State) -> Graph | None:
        return self._draw([])


class ChoiceKey(GuidingKey):
    def __init__(self, problem: FirstStep | ClusterCount) -> None:
        self._problem, self._stale = problem, list[Move]()
        if isinstance(problem, FirstStep):
            self._right = list(map(problem.go, problem.world.best_first_steps()))
            self._stale = list(map(problem.go, problem.story.first_map.best_first_steps()))
        else:
            self._right = [str(len(problem.world.clusters()))]

    def grade(self, state: State) -> Grade:
        solved = bool(state) and state[0] in self._right
        return Grade(
            solved, {"correct": float(solved)}, mistake="" if solved else self._mistake(state)
        )

    def _mistake(self, state: State) -> str:
        if not state:
            return "unparseable"
        if isinstance(self._problem, ClusterCount):
            return "wrong_count"
        if state[0] in self._stale:
            return "stale_map"
        possible = self._problem.world.allows(self._problem.route(state))
        return "wrong_goal" if possible else "hallucinated_edge"

    def viable(self, state: State) -> bool:
        return not state or state[0] in self._right

    def next_moves(self, state: State) -> Sequence[Move]:
        return [] if state else self._right
