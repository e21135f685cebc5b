"""Which earlier moves a failure is owed to. A set of positions in a state names them."""

from collections.abc import Container, Sequence
from typing import Any, NamedTuple

from backtrail import Move, Problem, Search, State

Conflicts = dict[tuple[int, ...], dict[tuple[Move, ...], int]]
"""For some positions, the moves that cannot stand together there, and when that was learned."""


class Objection(NamedTuple):
    name: str | int
    """The claim that failed, or the node where the judge weighs no claims."""
    culprits: frozenset[int]
    chance: float
    """That the judge is wrong."""


async def objection(search: Search, node: int, excused: Container[Any]) -> Objection | None:
    """What the judge has against the node, if anything; of several, what reaches furthest back."""
    verdict, every = await search.check(node, excused), range(len(search.state(node)))
    search.sift([node])
    found = [
        Objection(claim.text, frozenset(claim.moves or every), verdict.claims[claim.text] or 0)
        for claim in verdict.failed
        if claim.text in verdict.claims
    ]
    falls_short = verdict.status == "scored" and search[node].complete
    if falls_short or (verdict.status == "broken" and not found):
        found = [Objection(node, frozenset(every), verdict.weakest)]
    standing = (each for each in found if each.name not in excused)
    return min(standing, key=lambda each: max(each.culprits), default=None)


def learn(conflicts: Conflicts, state: State, culprits: frozenset[int]) -> None:
    positions, when = tuple(sorted(culprits)), sum(map(len, conflicts.values()))
    conflicts.setdefault(positions, {}).setdefault(tuple(state[p] for p in positions), when)


def culprits_known(conflicts: Conflicts, state: State) -> frozenset[int] | None:
    """Where the state has moves that are already known not to stand together."""
    repeated = [
        (when, positions)
        for positions, known in conflicts.items()
        if (when := known.get(tuple(state[p] for p in positions if p < len(state)))) is not None
    ]
    return frozenset(min(repeated)[1]) if repeated else None


def limiting_moves(search: Search, node: int) -> frozenset[int]:
    """The moves that may have decided which children the node has.

    None, if it has all that are listed and other paths lead to the same list, as with the options
    of a blank. Otherwise all, so that no jump passes over a move that could have made a difference.
    """
    problem, state = search.problem, search.state(node)
    listed = problem.moves(state)
    tried = {search[child].moves[0] for child in search.children(node)}
    free = listed and tried >= set(listed)
    if free and all(_listed_along(problem, len(state), end) == listed for end in (0, -1)):
        return frozenset()
    return frozenset(range(len(state)))


def _listed_along(problem: Problem, depth: int, end: int) -> Sequence[Move] | None:
    """What is listed at this depth after always taking the move at one end of the list."""
    state: State = problem.start
    while (listed := problem.moves(state)) and len(state) < depth:
        state = problem.apply(state, listed[end])
    return listed
