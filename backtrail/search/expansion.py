"""Turn a proposer's moves into nodes: ask again after a slip, and reach each position once."""

from collections.abc import AsyncIterator, Hashable, Sequence
from functools import partial

from backtrail.agents.acting import Acting
from backtrail.agents.actor import Actor
from backtrail.agents.proposer import Opening, Proposals, Proposer
from backtrail.agents.team import Agents
from backtrail.agents.writing_proposer import WritingProposer
from backtrail.problem import Move, State
from backtrail.search.tree import Tree


class Expansion:
    def __init__(self, tree: Tree, agents: Agents, retries: int) -> None:
        self._tree, self._retries = tree, retries
        # Listed moves come in one order, so only written ones reach a position twice.
        writes = isinstance(agents.proposer, WritingProposer | Actor)
        self._merges = writes and agents.merges
        self._nodes: dict[Hashable, int] = {}
        self._applied: dict[tuple[int, Move], State] = {}
        self._children: dict[tuple[int | None, State], int] = {}
        self._indexed = 0

    async def proposals(
        self, proposer: Proposer, parents: Sequence[int], k: int | None, advice: str, *, fresh: bool
    ) -> AsyncIterator[tuple[int, Proposals]]:
        """What the proposer offers at each node. A reply that cannot be read becomes a fault."""
        for node in parents:
            self._tree.log("expand", node)
            self._node_at(self._tree.state(node), node)
        last: dict[int, Proposals | None] = dict.fromkeys(range(len(parents)))
        have = [0] * len(parents)
        for _ in range(1 + self._retries):
            asked, answered = list(last), set()
            openings = [self._opening(parents[at], last[at], have[at], fresh) for at in asked]
            async for found in proposer.propose(openings, k, advice):
                at = asked[found.position]
                last[at], have[at] = found, have[at] + len(found.moves)
                self._keep_calls(parents[at], found)
                if not found.fault:
                    yield parents[at], found
                    # Only a proposer that is told what it gave can be asked for the rest.
                    if not found.mistake or (found.moves and not fresh):
                        answered.add(at)
            last = {at: last[at] for at in asked if last[at] and at not in answered}

    def child(self, parent: int, move: Move, found: Proposals) -> int:
        """The node that the move leads to, which is added unless the tree has it."""
        tree = self._tree
        state = self._after(parent, move)
        for node in tree.nodes[self._indexed :]:
            if not node.fault:
                self._children.setdefault((node.parent, tree.state(node.id)), node.id)
        self._indexed = len(tree.nodes)
        child = self._node_at(state, self._children.get((parent, state), len(tree.nodes)))
        if child == len(tree.nodes):
            text, problem = found.texts.get(move, ""), tree.problem
            if isinstance(problem, Acting) and move in problem.calls:
                problem.thoughts[state] = text
            is_answer = text and problem.free_text and problem.answer(state) is not None
            about = {"prior": found.moves[move], "calls": list(found.calls)}
            tree.add(parent, state, "proposer", text if is_answer else "", **about)
        tree[child].calls += [call for call in found.calls if call not in tree[child].calls]
        return child

    def _after(self, parent: int, move: Move) -> State:
        """Kept, since the user's `apply` may be slow."""
        if (parent, move) not in self._applied:
            self._applied[parent, move] = self._tree.problem.apply(self._tree.state(parent), move)
        return self._applied[parent, move]

    def _opening(self, node: int, last: Proposals | None, have: int, fresh: bool) -> Opening:
        children = (self._tree[child] for child in (self._tree.children(node) if fresh else ()))
        tried = {child.moves[0]: child.feedback for child in children if len(child.moves) == 1}
        is_new = partial(self._is_new, node, fresh) if self._merges else None
        mistake, unreadable = (last.mistake, last.fault == "unparseable") if last else ("", False)
        return Opening(self._tree.state(node), tried, is_new, mistake, unreadable, have)

    def _is_new(self, parent: int, fresh: bool, move: Move) -> bool:
        """Without `fresh`, a move may lead to any node but those on its own path."""
        problem = self._tree.problem
        known = self._nodes.get(problem.state_key(self._after(parent, move)))
        return known is None or (not fresh and known not in self._tree.path(parent))

    def _keep_calls(self, parent: int, found: Proposals) -> None:
        """Give a place in the tree to a reply that made no child."""
        if found.fault:
            state, calls = self._tree.state(parent), list(found.calls)
            self._tree.add(parent, state, "proposer", fault=found.fault, calls=calls)
        elif not found.moves:
            self._tree[parent].calls += found.calls

    def _node_at(self, state: State, otherwise: int) -> int:
        """The node at this state's position. Where there is none, `otherwise` becomes it."""
        if not self._merges:
            return otherwise
        return self._nodes.setdefault(self._tree.problem.state_key(state), otherwise)
