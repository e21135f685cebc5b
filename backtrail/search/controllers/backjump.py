"""Conflict-directed backjumping (Prosser 1993), with a judge's claims as the constraints."""

from dataclasses import dataclass, field
from typing import Literal

from langgraph.types import Command

from backtrail import ROOT, Graph, Search, Stepwise, flow
from backtrail.search.controllers._conflicts import (
    Conflict,
    culprits_known,
    limiting_moves,
    objection,
)


@dataclass
class Trail:
    node: int = ROOT
    waiting: dict[int, list[int]] = field(default_factory=dict)
    """For each node that has been expanded, the children that this pass has yet to check."""
    blame: dict[int, frozenset[int]] = field(default_factory=dict)
    """For each, the positions of the moves that its children's failures are owed to."""
    conflicts: tuple[Conflict, ...] = ()
    excused: frozenset[str] = frozenset()
    doubts: dict[str, float] = field(default_factory=dict)
    """The rejections of this pass, each with the chance that it is the judge's mistake."""


class Backjump(Stepwise):
    """Check claims only until one fails, and from a dead end jump to the move that caused it.

    If every way is barred, it assumes that the judge has erred. The least certain rejection is
    excused, and the search runs again over the verdicts that it has. This is conflict-directed
    backjumping (Prosser, 1993), with claims as the constraints. It checks first the kind of claim
    that has failed most. It jumps only where a state's moves do not depend on earlier ones, as with
    a blank's options.

    Each state costs a proposal, and a call for each claim that is checked. It stops at the first
    answer whose claims all pass. Use it when judging is the main cost, and the judge seldom accepts
    a false claim.
    """

    def graph(self) -> Graph:
        return flow(Trail, self.propose, self.check, self.jump, self.excuse)

    async def propose(self, search: Search, trail: Trail) -> Command[Literal["check"]]:
        node = trail.node
        if node not in trail.waiting:
            await search.expand(node, k=self.k)
        waiting = trail.waiting | {node: search.children(node)}
        blame = trail.blame | {node: limiting_moves(search, node)}
        return Command(goto="check", update={"waiting": waiting, "blame": blame})

    async def check(
        self, search: Search, trail: Trail
    ) -> Command[Literal["propose", "jump"]] | None:
        node, depth = trail.node, len(search.state(trail.node))
        waiting, blame, doubts = list(trail.waiting[node]), trail.blame[node], dict(trail.doubts)
        goto: Literal["propose", "jump"] = "jump"
        while waiting and goto == "jump":
            child = waiting.pop(0)
            culprits = culprits_known(trail.conflicts, search.state(child))
            if culprits is None and (found := await objection(search, child, trail.excused)):
                culprits, doubts[found.name] = found.culprits, found.chance
            if culprits is None and search[child].complete:
                search.select(child)
                return None
            if culprits is None:
                goto, node = "propose", child
            else:
                blame |= {position for position in culprits if position < depth}
        update = {
            "waiting": trail.waiting | {trail.node: waiting},
            "blame": trail.blame | {trail.node: blame},
        }
        return Command(goto=goto, update=update | {"node": node, "doubts": doubts})

    async def jump(self, search: Search, trail: Trail) -> Command[Literal["check", "excuse"]]:
        state, culprits = search.state(trail.node), trail.blame[trail.node]
        latest = max(culprits, default=-1)
        before = [n for n in search.path(trail.node) if len(search.state(n)) <= latest]
        if not before:
            return Command(goto="excuse")
        target = search.backtrack(before[-1])
        earlier = {position for position in culprits if position < len(search.state(target))}
        learned = frozenset((position, state[position]) for position in culprits)
        blame = trail.blame | {target: trail.blame[target] | earlier}
        update = {"node": target, "blame": blame, "conflicts": (*trail.conflicts, learned)}
        return Command(goto="check", update=update)

    async def excuse(self, search: Search, trail: Trail) -> Command[Literal["propose"]] | None:
        if not any(trail.doubts.values()):
            return None
        excused = trail.excused | {max(trail.doubts, key=trail.doubts.__getitem__)}
        update = {"node": search.backtrack(ROOT), "excused": excused, "conflicts": (), "doubts": {}}
        return Command(goto="propose", update=update)
