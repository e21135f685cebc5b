"""Which earlier moves a failure is owed to. A set of positions in a state names them."""

from collections.abc import Container, Iterable, Sequence
from typing import NamedTuple

from backtrail import Move, Problem, Search, State

Conflict = frozenset[tuple[int, Move]]
"""Moves, each at its position, that cannot stand together."""


class Objection(NamedTuple):
    name: str
    """The claim that failed, or the node where the judge weighs no claims."""
    culprits: frozenset[int]
    chance: float
    """That the judge is wrong."""


async def objection(search: Search, node: int, excused: Container[str]) -> Objection | None:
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
        found = [Objection(f"node {node}", frozenset(every), verdict.weakest)]
    standing = (each for each in found if each.name not in excused)
    return min(standing, key=lambda each: max(each.culprits), default=None)


def culprits_known(conflicts: Iterable[Conflict], state: State) -> frozenset[int] | None:
    """Where the state has moves that are already known not to stand together."""
    placed = set(enumerate(state))
    repeated = next((conflict for conflict in conflicts if conflict <= placed), None)
    return None if repeated is None else frozenset(position for position, _ in repeated)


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
