"""An episode's tree: its nodes, what happened to them and in what order, and which is best."""

import random
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from langchain_core.runnables.config import var_child_runnable_config

from backtrail.agents.acting import Acting
from backtrail.agents.judge import UNKNOWN, Verdict
from backtrail.agents.solver import Attempt
from backtrail.problem import Answer, Problem, State
from backtrail.records import Event, History, Node, Replaced
from backtrail.support.replies import final_answer

ROOT = 0


class Tree:
    """Nodes are known by their ids, which are what a controller keeps in its graph state."""

    def __init__(self, problem: Problem, rng: random.Random, start: State | None = None) -> None:
        self.problem, self.rng = problem, rng
        start = problem.start if start is None else start
        self.forked = start != problem.start
        """Whether the root already has steps, which another search made."""
        self.nodes = [Node(ROOT, moves=start)]
        self.events: list[Event] = []
        self.history = History()
        self.chosen: int | None = None
        self.idle_steps = 0
        """Steps of the controller's graph since the last event. Many mean that it is stuck."""
        self.step: str | None = None
        """What is running outside the controller's graph. Inside it, LangGraph knows."""
        self.listeners: list[Callable[[Event, str], None]] = []
        """Each is told of every event, with the text that goes with it."""
        self.texts: dict[int, str] = {}
        """What a model wrote to give a node its answer."""
        self._states = [start]
        self._children: list[list[int]] = [[]]
        self._verdicts: dict[int, Verdict] = {}
        self._ballots: dict[object, Answer] = {}
        self._candidates: list[Answer] = []
        self._unusual: list[Answer] = []
        """The candidates that are not plain."""
        self._dated: dict[int, tuple[list[int], int]] = {}
        """Each node's list of calls, and how many of them already have their step."""

    def __getitem__(self, node: int) -> Node:
        return self.nodes[node]

    def state(self, node: int) -> State:
        """The moves from the root to the node."""
        return self._states[node]

    def answer(self, node: int) -> Answer | None:
        """The node's answer in the form that votes, or None if its state is not complete."""
        return self.problem.answer(self.state(node)) if self[node].complete else None

    def ballot(self, node: int) -> Answer | None:
        """What a node votes for: the first answer in the tree that is equivalent to its own."""
        answer = self.answer(node)
        if answer is None or type(self.problem).same_answer is Problem.same_answer:
            return answer
        if (key := frozenset(answer.items())) not in self._ballots:
            same = (k for k in self._to_compare(answer) if self.problem.same_answer(k, answer))
            self._ballots[key] = next(same, answer)
            if self._ballots[key] is answer:
                self._candidates.append(answer)
                self._unusual += [] if self.problem._is_plain(answer) else [answer]
        return self._ballots[key]

    def _to_compare(self, answer: Answer | None) -> Sequence[Answer]:
        """The earlier answers that this one has yet to be compared with."""
        if answer is None or frozenset(answer.items()) in self._ballots:
            return ()
        return self._unusual if self.problem._is_plain(answer) else self._candidates

    def written_answer(self, node: int) -> Answer | None:
        """The answer in the model's own spelling, where `answer` gives the form that votes."""
        text = self.texts.get(node, "") if self.problem.free_text else ""
        stated = text and (final_answer(text) or text.strip())
        same = stated and self.problem.read_answer(f"Answer: {stated}") == self.state(node)[-1:]
        answer = self.answer(node)
        return {"answer": stated} if same and list(answer or ()) == ["answer"] else answer

    def text(self, node: int) -> str:
        """A whole answer as its solver wrote it, reasoning included, even if it is unreadable."""
        if self[node].fault:
            return self.texts[node]
        return self.texts.get(node) or self.problem.write_answer(self.state(node))

    def solution(self, node: int) -> str:
        """All that was written to reach the node, for a judge to read."""
        if not (text := self.texts.get(node)):
            return self.problem.describe(self.state(node))
        steps = () if self[node].whole else self.state(self.parent(node))
        return f"{self.problem.describe(steps)}\n{text}" if steps else text

    def children(self, node: int) -> list[int]:
        """The node's children, oldest first, without those that stand for unreadable replies."""
        return [child for child in self._children[node] if not self[child].fault]

    def answers(self) -> list[int]:
        """The whole answers that could be read, oldest first."""
        return [node.id for node in self.nodes if node.role == "solver" and not node.fault]

    def path(self, node: int) -> list[int]:
        """From the root to the node."""
        path = [node]
        while (parent := self[path[-1]].parent) is not None:
            path.append(parent)
        return path[::-1]

    def parent(self, node: int) -> int:
        """The node's parent. The root is its own parent."""
        return self[node].parent or ROOT

    def verdict(self, node: int) -> Verdict:
        """The judge's verdict. Until there is one, nothing is known."""
        return self._verdicts.get(node) or Verdict("unknown", UNKNOWN, UNKNOWN)

    def score(self, node: int) -> float:
        """The judge's score for the node, from 0 to 1. It is 0.5 until the node is judged."""
        return self.verdict(node).score

    def refuted(self, node: int) -> bool:
        """Whether it is known to be broken. A model's rejection is never that sure."""
        return self.verdict(node).weakest == 0

    def ranked(self, nodes: Iterable[int]) -> list[int]:
        """Best first. Ties keep their order."""
        return sorted(nodes, key=self.score, reverse=True)

    def add(self, parent: int, state: State, role: str, text: str = "", **about: Any) -> int:
        """`text` is what a model wrote to give the node its answer, or its fault."""
        complete = not about.get("fault") and self.problem.answer(state) is not None
        steps = self.state(parent)
        whole = self.forked and not about.get("fault") and state[: len(steps)] != steps
        moves = state if whole else state[len(steps) :]
        node = Node(len(self.nodes), parent, moves, role, complete, whole=whole, **about)
        if moves and isinstance(self.problem, Acting):
            node.observation = self.problem.observations.get(state)
            node.thought = self.problem.thoughts.get(state, "")
        self.texts[node.id] = text
        self.nodes.append(node)
        self._states.append(state)
        self._children.append([])
        self._children[parent].append(node.id)
        self.log("add", node.id, text)
        return node.id

    def add_attempt(self, parent: int, attempt: Attempt) -> int:
        calls = list(attempt.calls)
        state, text = attempt.state, attempt.text
        return self.add(parent, state, "solver", text, fault=attempt.fault, calls=calls)

    def add_after(self, start: int, attempt: Attempt) -> int:
        """An answer follows free thoughts. Otherwise it is whole, and may leave the steps out."""
        start = self.parent(start) if self[start].complete else start
        steps = self.state(start)
        if self.problem.free_text or attempt.fault:
            return self.add_attempt(start, replace(attempt, state=steps + attempt.state))
        return self.add_attempt(start if attempt.state[: len(steps)] == steps else ROOT, attempt)

    def record(self, node: int, verdict: Verdict) -> None:
        self._keep_past(self[node])
        inherited = {} if self[node].whole else self.verdict(self.parent(node)).claims
        self._verdicts[node], judged = verdict, self[node]
        judged.verdict, judged.score, judged.feedback = (
            verdict.status,
            verdict.score,
            verdict.feedback,
        )
        judged.claims = {text: p for text, p in verdict.claims.items() if text not in inherited}
        judged.calls += verdict.calls
        self.log("judge", node, verdict.feedback)

    def prune(self, node: int, why: str = "") -> None:
        """Give a node up. A proposer that is asked again at its parent is told why."""
        if why:
            self._keep_past(self[node])
        self[node].pruned, self[node].feedback = True, why or self[node].feedback
        self.log("prune", node, why)

    def _keep_past(self, node: Node) -> None:
        """The next event replaces what was said of the node."""
        if node.verdict or node.pruned:
            said = node.verdict, node.score, node.feedback, node.claims
            self.history.replaced.append(Replaced(len(self.events) + 1, *said))

    def sift(self, nodes: Sequence[int], bar: float = 0.0) -> list[int]:
        """Prune the nodes that are refuted or have a claim below `bar`, and return the others."""
        for node in nodes:
            if not self[node].pruned and (self.refuted(node) or self.verdict(node).weakest < bar):
                self.prune(node)
        return [node for node in nodes if not self[node].pruned]

    def backtrack(self, node: int) -> int:
        """Note that the search goes back to `node`."""
        self.log("backtrack", node)
        return node

    def select(self, node: int | None) -> None:
        """Make `node` the episode's answer. Where a controller selects none, `best` is."""
        self.chosen = self.best() if node is None else node
        self.log("select", self.chosen)

    def log(self, kind: Any, node: int, text: str = "") -> None:
        step = self.step
        if step is None:
            active = (var_child_runnable_config.get() or {}).get("metadata", {})
            step = active.get("langgraph_node", "")
        self.events.append(event := Event(kind, node, step))
        calls, (before, dated) = self[node].calls, self._dated.get(node, (None, 0))
        for call in calls[dated if calls is before else 0 :]:
            self.history.steps.setdefault(call, len(self.events))
        self._dated[node] = calls, len(calls)
        self.idle_steps = 0
        for listener in self.listeners:
            listener(event, text)

    def tally(
        self, nodes: Iterable[int], *, weights: Mapping[int, float] | None = None
    ) -> dict[int, float]:
        """The votes for each complete answer, under the first node that gave it."""
        first: dict[object, int] = {}
        votes: dict[int, float] = {}
        for node in nodes:
            if (answer := self.ballot(node)) is not None:
                winner = first.setdefault(frozenset(answer.items()), node)
                votes[winner] = votes.get(winner, 0) + (weights[node] if weights else 1)
        return votes

    def vote(
        self,
        nodes: Sequence[int],
        *,
        weighted: bool = False,
        weights: Mapping[int, float] | None = None,
    ) -> int | None:
        """The complete answer with the most votes. Ties break by seed.

        A node's vote counts as its score if `weighted`, or as its entry in `weights`.
        """
        scores = {node: self.score(node) for node in nodes} if weighted else None
        votes = self.tally(nodes, weights=weights or scores)
        most = max(votes.values(), default=None)
        return self.rng.choice([n for n in votes if votes[n] == most]) if votes else None

    def vote_by_parts(self, nodes: Sequence[int]) -> int | None:
        """An answer whose every part won its own vote. It may be one that nobody gave."""
        answers = {node: answer for node in nodes if (answer := self.ballot(node)) is not None}
        ballots: dict[str, Counter[str]] = {}
        for answer in answers.values():
            for part, value in answer.items():
                ballots.setdefault(part, Counter())[value] += 1
        won = {
            part: self.rng.choice([value for value in votes if votes[value] == most])
            for part, votes in ballots.items()
            for most in [max(votes.values())]
        }
        same = next((node for node, answer in answers.items() if answer == won), None)
        return self.add(ROOT, self.problem.compose(won), "vote") if won and same is None else same

    def best(self) -> int:
        """The best complete answer, by score or by vote; failing that, the deepest sound state."""
        complete = [node.id for node in self.nodes if node.complete and not node.pruned]
        if complete:
            voted = None if self._verdicts else self.vote(complete)
            return self.ranked(complete)[0] if voted is None else voted
        partial = [
            node.id
            for node in self.nodes[1:]
            if not (node.complete or node.fault or node.verdict == "broken")
            and (node.verdict or not self._verdicts)
        ]
        if partial:
            return max(partial, key=lambda node: (len(self.state(node)), self.score(node)))
        faults = [node.id for node in self.nodes if node.fault]
        return faults[-1] if len(faults) == len(self.nodes) - 1 > 0 else ROOT
