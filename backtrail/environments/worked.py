"""Turn solved examples into worked ones, with mistakes to recover from."""

import inspect
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial

from backtrail.environments.base import Environment
from backtrail.environments.deferred import Deferred
from backtrail.problem import Check, Example, Problem, State, Worked
from backtrail.support.errors import InputError

Referee = Callable[[State], Check]
_SPARE_SEED, _SPARE_COUNT = -1, 20
_WIDEST_DEAD_END = 4


class WorkedExamples:
    """They come from the top of the data, and are generated where that has too few.

    So every problem sees much the same ones, and adding problems to a run changes none.
    """

    def __init__(self, environment: Environment, data: Iterable[Example]) -> None:
        self._environment, self._data = environment, Deferred.wrapping(data)
        self._solutions: dict[int, State | None] = {}
        self._worked: dict[tuple[object, ...], Worked] = {}

    def before(self, tested: Problem, count: int) -> list[Worked]:
        shown = self._environment.shown(tested, self._pool(), count) if count else []
        # Every other one has no mistake, so that a model does not learn always to make one.
        return [self._work(example, errs=place % 2 == 0) for place, example in enumerate(shown)]

    def _pool(self) -> Iterator[Example]:
        yield from filter(self._solved, self._data.from_the_top())
        yield from filter(self._solved, self._spare)

    @cached_property
    def _spare(self) -> list[Example]:
        try:
            count = _SPARE_COUNT + self._environment.exemplars
            return list(self._environment.generate(_SPARE_SEED, count))
        except InputError:
            return []

    def _solved(self, example: Example) -> bool:
        if id(example) not in self._solutions:
            self._solutions[id(example)] = example.key.solution() if example.key else None
        return self._solutions[id(example)] is not None

    def _work(self, example: Example, *, errs: bool) -> Worked:
        problem = example.problem
        key = (example.id, *problem.fields().values(), errs)
        if key not in self._worked:
            solution = (example.key.solution() if example.key else None) or ()
            referee = partial(_at_once, self._environment.referee(example))
            self._worked[key] = Worked(
                problem,
                solution,
                partial(_detour, problem, solution, referee) if errs else tuple,
                partial(_rejected, problem, solution, referee) if errs else lambda: None,
                partial(self._environment.staged, example, solution, errs=errs),
            )
        return self._worked[key]


def _at_once(referee: Referee, state: State) -> Check:
    """A prompt cannot wait for an async verifier, so its examples have no mistakes."""
    if inspect.iscoroutine(check := referee(state)):
        check.close()
        return Check("unknown")
    return check


def _strays(problem: Problem, solution: State) -> Iterator[State]:
    """The states that leave the solution's path by one listed move."""
    for depth, right in enumerate(solution):
        for move in problem.moves(solution[:depth]) or ():
            if move != right:
                yield problem.apply(solution[:depth], move)


def _detour(problem: Problem, solution: State, referee: Referee) -> list[tuple[State, Check]]:
    """A move that passes but leads nowhere, if there is one; else one that fails at once."""
    failing: list[tuple[State, Check]] = []
    for state in _strays(problem, solution):
        check, moves = referee(state), problem.moves(state) or ()
        if check.status == "broken":
            failing = failing or [(state, check)]
        elif 0 < len(moves) <= _WIDEST_DEAD_END:
            after = [(s, referee(s)) for s in (problem.apply(state, move) for move in moves)]
            if all(later.status == "broken" for _, later in after):
                return [(state, check), *after]
    return failing


def _rejected(problem: Problem, solution: State, referee: Referee) -> tuple[State, Check] | None:
    for stray in _strays(problem, solution):
        state = stray + solution[len(stray) :]
        if problem.answer(state) is not None and (check := referee(state)).status == "broken":
            return state, check
    return None
