"""What the controllers share that answer without a model."""

import random
from abc import abstractmethod
from collections.abc import Sequence

from backtrail import ROOT, Controller, Graph, Move, Problem, Search, State, flow
from backtrail.search.controllers._prompting import Nothing


class Control(Controller):
    """An answer without a model, to set beside the others."""

    is_control = True
    uses_tools = False

    @abstractmethod
    def state(self, problem: Problem, rng: random.Random) -> State: ...

    def graph(self) -> Graph:
        return flow(Nothing, self.answer)

    async def answer(self, search: Search, state: Nothing) -> None:
        search.select(search.place(self.state(search.problem, search.rng)))


class ListedControl(Control):
    """A control that takes one of the listed moves at every step."""

    @abstractmethod
    def pick(self, moves: Sequence[Move], rng: random.Random) -> Move: ...

    def refusal(self, problem: Problem) -> str | None:
        return "its moves cannot be listed" if problem.moves(problem.start) is None else None

    def state(self, problem: Problem, rng: random.Random) -> State:
        return self.walk(problem, problem.start, rng)

    async def answer(self, search: Search, state: Nothing) -> None:
        search.select(search.place(self.walk(search.problem, search.state(ROOT), search.rng)))

    def walk(self, problem: Problem, state: State, rng: random.Random) -> State:
        while problem.answer(state) is None and len(state) < problem.max_depth:
            if not (moves := problem.moves(state)):
                break
            state = problem.apply(state, self.pick(moves, rng))
        return state
