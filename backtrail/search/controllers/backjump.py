"""Conflict-directed backjumping (Prosser 1993), with a judge's claims as the constraints."""

from bisect import insort
from dataclasses import dataclass, field
from typing import Literal

from langgraph.types import Command

from backtrail import ROOT, Graph, Search, Stepwise, flow
from backtrail.search.controllers._conflicts import (
    Conflicts,
    culprits_known,
    learn,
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
    conflicts: Conflicts = field(default_factory=dict)
    excused: set[str | int] = field(default_factory=set)
    doubts: dict[str | int, float] = field(default_factory=dict)
    """The rejections of this pass, each with the chance that it is the judge's mistake."""
    around: list[tuple[int, float]] = field(default_factory=list)
    """The rejected nodes outside a pass that starts at an excused one, with the next last."""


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
        trail.waiting[node], trail.blame[node] = search.children(node), limiting_moves(search, node)
        return Command(goto="check", update={"waiting": trail.waiting, "blame": trail.blame})

    async def check(
        self, search: Search, trail: Trail
    ) -> Command[Literal["propose", "jump"]] | None:
        node, depth = trail.node, len(search.state(trail.node))
        waiting, blame, doubts = trail.waiting[node], trail.blame[node], trail.doubts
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
        trail.blame[trail.node] = blame
        update = {"node": node, "waiting": trail.waiting, "blame": trail.blame, "doubts": doubts}
        return Command(goto=goto, update=update)

    async def jump(self, search: Search, trail: Trail) -> Command[Literal["check", "excuse"]]:
        node = trail.node
        while not trail.waiting[node]:  # A jump may land on another dead end.
            state, culprits = search.state(node), trail.blame[node]
            latest = max(culprits, default=-1)
            before = [n for n in search.path(node) if len(search.state(n)) <= latest]
            if not before:
                return Command(goto="excuse")
            node = search.backtrack(before[-1])
            trail.blame[node] |= {p for p in culprits if p < len(search.state(node))}
            learn(trail.conflicts, state, culprits)
        update = {"node": node, "blame": trail.blame, "conflicts": trail.conflicts}
        return Command(goto="check", update=update)

    async def excuse(self, search: Search, trail: Trail) -> Command[Literal["propose"]] | None:
        doubts, update = trail.doubts, {"excused": trail.excused, "conflicts": {}, "doubts": {}}
        nodes = [(name, chance) for name, chance in doubts.items() if isinstance(name, int)]
        if len(nodes) == len(doubts):
            # No claim links one branch to another, so only the excused node has anything new.
            for rejected in nodes:
                insort(trail.around, rejected, key=lambda each: urgency(search, *each))
            if not trail.around or not trail.around[-1][1]:
                return None
            trail.excused.add(node := trail.around.pop()[0])
            if search[node].complete:
                search.select(node)
                return None
            search.backtrack(search.parent(node))
            return Command(goto="propose", update=update | {"node": node, "around": trail.around})
        if not trail.around:  # Or this pass has not seen all the rejections.
            if not any(doubts.values()):
                return None
            trail.excused.add(max(doubts, key=doubts.__getitem__))
        again = {"node": search.backtrack(ROOT), "around": []}
        return Command(goto="propose", update=update | again)


def urgency(search: Search, node: int, chance: float) -> tuple[float, list[int]]:
    """Of two rejections that are equally doubtful, the one that a pass meets first goes first."""
    return chance, [-step for step in search.path(node)]
