"""Grow the tree by tool calls: one at a time, or a whole attempt in ReAct's loop."""

from dataclasses import replace

from backtrail.agents.actor import Actor
from backtrail.agents.solver import Attempt, Brief
from backtrail.agents.toolbox import Toolbox
from backtrail.problem import Move
from backtrail.search.closing import Closing
from backtrail.search.tree import ROOT, Tree


class Rollout:
    def __init__(self, tree: Tree, toolbox: Toolbox, closing: Closing, retries: int) -> None:
        self._tree, self._toolbox, self.problem = tree, toolbox, toolbox.problem
        self._closing, self._retries, self._answered = closing, retries, False

    async def attempt(self, actor: Actor, brief: Brief) -> int:
        """Think, call and observe until the model answers. Gives the answer's node, or a fault."""
        tree, node, slips = self._tree, ROOT, 0
        while True:
            state = tree.state(node)
            if not self._answered:  # Observations are worth little without a final answer.
                await self._closing.keep_back(node, brief.advice)
            tree.log("expand", node)
            turn = await actor.turn(state, brief, last=len(state) >= self.problem.max_depth)
            brief = replace(brief, fault=turn.fault)
            if turn.fault:
                failed = tree.add_attempt(node, Attempt(state, turn.fault, turn.calls, turn.text))
                if (slips := slips + 1) > self._retries:
                    return failed
            elif turn.moves[0] not in self.problem.calls:
                self._answered = True
                self._closing.release()
                answered = self.problem.apply(state, turn.moves[0])
                return tree.add_attempt(node, Attempt(answered, "", turn.calls, turn.text))
            thought, calls = turn.text, turn.calls
            for move in turn.moves[: self.problem.max_depth - len(state)]:
                node, thought, calls = await self.call(node, move, thought, calls), "", ()

    async def call(
        self, parent: int, move: Move, thought: str, calls: tuple[int, ...], *, watched: bool = True
    ) -> int:
        """Make a tool call after `parent`. `calls` are those of the model that asked for it."""
        tree, state = self._tree, self._tree.state(parent)
        # They wait at the parent, where they stay if the budget pays for no tool call.
        tree[parent].calls += [call for call in calls if call not in tree[parent].calls]
        uses = (await self._toolbox.observe(state, [move], watched=watched))[move]
        tree[parent].calls = [call for call in tree[parent].calls if call not in calls]
        self.problem.thoughts[*state, move] = thought
        return tree.add(parent, (*state, move), "proposer", calls=[*calls, *uses])
